//! The breaker: it keeps calls from a target that is failing, and finds out when it has recovered.

mod order;
mod window;

use fastrand::Rng;

use crate::time::{Millis, SECOND};
use crate::words::words;
use crate::{BreakerRules, jitter};
pub(crate) use order::SendingOrder;
use window::Window;

/// How often a target is probed for callers who have nowhere else to go.
const URGENT_PROBE_GAP: Millis = 1200;
/// A breaker that opens again this soon after closing, and with so few successes between, is in the same outage.
const RELAPSE: Millis = 10 * SECOND;
const SUCCESSES_TO_RECOVER: u32 = 5;

words! {
    /// A breaker's state.
    BreakerState {
        /// Calls flow.
        Closed = "closed",
        /// Calls go elsewhere.
        Open = "open",
        /// One attempt at a time may test the target.
        HalfOpen = "half_open",
    }
}

words! {
    /// Why a breaker last changed its state.
    Cause {
        /// Too many failures in a row.
        Streak = "streak",
        /// Most of the recent attempts failed.
        Rate = "rate",
        /// The configured number of failures within the configured time.
        Count = "count",
        /// Latency stayed far above its baseline.
        Slow = "slow",
        /// The cool-down ended and a probe went out.
        Probe = "probe",
        /// The probe failed.
        ProbeFailed = "probe_failed",
        /// The probe succeeded.
        ProbeSucceeded = "probe_succeeded",
        /// An operator opened it.
        Forced = "forced",
        /// An operator reset it.
        Reset = "reset",
        /// Another instance said so.
        Shared = "shared",
    }
}

enum State {
    Closed(Window),
    /// `urgent` is when a caller with no other target may probe, which can be before `until`.
    Open {
        until: Millis,
        urgent: Millis,
    },
    /// The lease ends by itself, because a cancelled Worker request never reports.
    HalfOpen {
        lease: Option<Lease>,
    },
    /// Open until it is reset.
    Forced,
}

#[derive(Clone, Copy)]
struct Lease {
    holder: u64,
    expires: Millis,
}

pub(crate) enum Passage {
    Free,
    Probe,
    /// `soonest` is the first time at which a probe could go, or the one that is out could succeed.
    Barred {
        soonest: Millis,
    },
    Forced,
}

pub(crate) struct Breaker {
    state: State,
    /// Counts changes of state. An attempt is stamped with it, and its result counts only while it is the same.
    pub generation: u32,
    pub cause: Option<Cause>,
    pub outage_began: Millis,
    probed_at: Millis,
    closed_at: Option<Millis>,
    /// The outage is one of slowness, so a slow probe does not end it.
    pub slow: bool,
}

impl Default for Breaker {
    fn default() -> Self {
        let state = State::Closed(Window::default());
        Self { state, generation: 0, cause: None, outage_began: 0, probed_at: 0, closed_at: None, slow: false }
    }
}

impl Breaker {
    pub fn state(&self) -> BreakerState {
        match self.state {
            State::Closed(_) => BreakerState::Closed,
            State::Open { .. } | State::Forced => BreakerState::Open,
            State::HalfOpen { .. } => BreakerState::HalfOpen,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.state, State::Closed(_))
    }

    pub fn is_forced(&self) -> bool {
        matches!(self.state, State::Forced)
    }

    pub fn open_until(&self) -> Option<Millis> {
        if let State::Open { until, .. } = self.state { Some(until) } else { None }
    }

    /// Open, probing, or with two failures in a row.
    pub fn is_suspect(&self) -> bool {
        !matches!(&self.state, State::Closed(window) if window.streak < 2)
    }

    pub fn passage(&self, now: Millis, is_urgent: bool) -> Passage {
        match self.state {
            State::Closed(_) => Passage::Free,
            State::Forced => Passage::Forced,
            State::Open { until, urgent } => match if is_urgent { urgent } else { until } {
                soonest if soonest > now => Passage::Barred { soonest },
                _ => Passage::Probe,
            },
            State::HalfOpen { lease: Some(lease) } if lease.expires > now => Passage::Barred { soonest: now },
            State::HalfOpen { .. } => Passage::Probe,
        }
    }

    pub fn lease_probe(&mut self, now: Millis, holder: u64, expires: Millis) {
        self.probed_at = now;
        if self.state() != BreakerState::HalfOpen {
            self.change(State::HalfOpen { lease: None }, Cause::Probe);
        }
        self.state = State::HalfOpen { lease: Some(Lease { holder, expires }) };
    }

    /// Frees the probe's place, whether or not it brought evidence.
    pub fn release_probe(&mut self, holder: u64) {
        if let State::HalfOpen { lease } = &mut self.state {
            lease.take_if(|lease| lease.holder == holder);
        }
    }

    pub fn succeed(&mut self, now: Millis, generation: u32) {
        match &mut self.state {
            _ if generation != self.generation => {}
            State::Closed(window) => window.succeed(),
            State::HalfOpen { .. } => self.close(now, Cause::ProbeSucceeded),
            State::Open { .. } | State::Forced => {}
        }
    }

    /// `hopeful` is what [`SendingOrder`] says of the attempts before this one.
    pub fn fail(&mut self, now: Millis, generation: u32, hopeful: u32, rules: &BreakerRules, rng: &mut Rng) {
        let cause = match &mut self.state {
            _ if generation != self.generation => None,
            State::Closed(window) => window.fail(now, hopeful, rules),
            State::HalfOpen { .. } => Some(Cause::ProbeFailed),
            State::Open { .. } | State::Forced => None,
        };
        if let Some(cause) = cause {
            self.trip(now, cause, rules, rng);
        }
    }

    pub fn trip(&mut self, now: Millis, cause: Cause, rules: &BreakerRules, rng: &mut Rng) {
        if let State::Closed(window) = &self.state {
            self.slow = cause == Cause::Slow;
            if window.successes >= SUCCESSES_TO_RECOVER || self.closed_at.is_none_or(|at| now - at > RELAPSE) {
                self.outage_began = now;
            }
        }
        // A probe that hung has old news, and the next may take as long. Both waits are part of the cool-down.
        let served = if cause == Cause::ProbeFailed { 2 * (now - self.probed_at) } else { 0 };
        let pause = rules.open_ms.map_or_else(|| jitter::cool_down(now - self.outage_began, served, rng), Millis::from);
        self.open(now, now + pause, cause, rules);
    }

    pub fn open(&mut self, now: Millis, until: Millis, cause: Cause, rules: &BreakerRules) {
        // A pause that the user has set is kept to the letter.
        let urgent = if rules.open_ms.is_some() { until } else { until.min(now + URGENT_PROBE_GAP) };
        self.change(State::Open { until, urgent }, cause);
    }

    pub fn force_open(&mut self, cause: Cause) {
        self.change(State::Forced, cause);
    }

    pub fn close(&mut self, now: Millis, cause: Cause) {
        (self.closed_at, self.slow) = ((cause != Cause::Reset).then_some(now), false);
        self.change(State::Closed(Window::default()), cause);
    }

    fn change(&mut self, state: State, cause: Cause) {
        (self.state, self.cause) = (state, Some(cause));
        self.generation = self.generation.wrapping_add(1);
    }
}

/// Whether these outcomes, oldest first and each with its time and its weight in failures, would open a breaker.
pub(crate) fn would_open(outcomes: &mut dyn Iterator<Item = (Millis, u32)>, rules: &BreakerRules) -> bool {
    let (mut window, mut opens) = (Window::default(), false);
    for (at, failures) in outcomes {
        if failures == 0 {
            window.succeed();
        }
        // Only the end counts: a streak that successes have followed is over.
        opens = (0..failures.min(2)).filter(|_| window.fail(at, 0, rules).is_some()).count() > 0;
    }
    opens
}
