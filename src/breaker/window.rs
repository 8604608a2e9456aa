//! A closed breaker's memory of recent outcomes, and the rules that open it.

use alloc::collections::VecDeque;

use super::Cause;
use crate::BreakerRules;
use crate::options::MAX_FAILURES;
use crate::time::Millis;

const STREAK: u32 = 5;
/// A bare count would trip on a busy day at a low error rate, so the default rule is a share: 14 of the last 20.
const RECENT: u32 = 20;
const FAILED_OF_RECENT: u32 = 14;

#[derive(Default)]
pub(super) struct Window {
    /// One bit an outcome, newest lowest, set for a failure.
    recent: u32,
    pub streak: u32,
    pub successes: u32,
    /// Kept only for the literal rule.
    failed_at: VecDeque<Millis>,
}

impl Window {
    pub fn succeed(&mut self) {
        (self.recent, self.streak, self.successes) = (self.recent << 1, 0, self.successes.saturating_add(1));
    }

    /// Returns the rule that now opens the breaker, if any does. The default rules must also hold in the order of
    /// sending, where `hopeful` has a bit for each earlier attempt that has succeeded or still may.
    pub fn fail(&mut self, now: Millis, hopeful: u32, rules: &BreakerRules) -> Option<Cause> {
        (self.recent, self.streak) = (self.recent << 1 | 1, self.streak.saturating_add(1));
        let failures = rules.failures.unwrap_or(STREAK).min(MAX_FAILURES);
        if let Some(within) = rules.within_ms {
            self.failed_at.push_back(now);
            while self.failed_at.front().is_some_and(|at| now - at > within.into()) {
                self.failed_at.pop_front();
            }
            return (self.failed_at.len() as u32 >= failures).then_some(Cause::Count);
        }
        let of_last = |count: u32, bits: u32| (bits & ((1 << count) - 1)).count_ones();
        if rules.failures.is_some() {
            (self.streak >= failures).then_some(Cause::Streak)
        } else if self.streak >= STREAK && of_last(STREAK - 1, hopeful) == 0 {
            Some(Cause::Streak)
        } else {
            let failed = of_last(RECENT, self.recent).min(RECENT - of_last(RECENT - 1, hopeful));
            (failed >= FAILED_OF_RECENT).then_some(Cause::Rate)
        }
    }
}
