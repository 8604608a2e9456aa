//! Budgets that bound retries and hedges across calls, so that an outage cannot multiply the load.

use crate::time::{Millis, SECOND};

const RETRY_EARNED_EVERY: Millis = 10 * SECOND;
const HEDGES_SAVED: u32 = 10;
const CALLS_PER_HEDGE: u32 = 10;

/// Counts what is owed instead of what is left, so that workflows with different budgets can share it.
#[derive(Default)]
pub(crate) struct RetryBudget {
    /// When time alone will have paid for every retry so far.
    repaid_at: Millis,
}

impl RetryBudget {
    pub fn allows(&self, now: Millis, saved: u32) -> bool {
        (self.repaid_at - now).max(0) + RETRY_EARNED_EVERY <= Millis::from(saved) * RETRY_EARNED_EVERY
    }

    pub fn withdraw(&mut self, now: Millis, saved: u32) {
        let most = now + Millis::from(saved) * RETRY_EARNED_EVERY;
        self.repaid_at = (self.repaid_at.max(now) + RETRY_EARNED_EVERY).min(most.max(self.repaid_at));
    }

    pub fn deposit(&mut self) {
        self.repaid_at = (self.repaid_at - RETRY_EARNED_EVERY).max(0);
    }
}

#[derive(Default)]
pub(crate) struct HedgeBudget {
    calls_owed: u32,
}

impl HedgeBudget {
    pub fn allows(&self) -> bool {
        self.calls_owed + CALLS_PER_HEDGE <= HEDGES_SAVED * CALLS_PER_HEDGE
    }

    pub fn withdraw(&mut self) {
        self.calls_owed += CALLS_PER_HEDGE;
    }

    pub fn deposit(&mut self) {
        self.calls_owed = self.calls_owed.saturating_sub(1);
    }
}
