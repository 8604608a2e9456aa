//! What a target learns from an attempt.

use fastrand::Rng;

use super::shared::topic_of;
use super::{Sortie, Target};
use crate::latency::{Latency, Measure, Pace, per_token};
use crate::pacing::Bench;
use crate::sharing::{Pause, SharedBench, Topic};
use crate::stats::Raised;
use crate::time::{Millis, SECOND};
use crate::{Alert, BreakerRules, Cause, Class, Name, Verdict};

const QUOTA_BENCH: Millis = 30 * SECOND;
/// How many failures a lost race counts for.
const LOST_RACE: u32 = 2;
/// The pace after a recovery is cut by this factor for each refusal, and gains this much for each answer.
const RECOVERY_SLOW_DOWN: f64 = 0.88;
const RECOVERY_SPEED_UP: f64 = 0.1;

/// The circumstances in which an attempt's result is read.
pub(crate) struct Reading<'a> {
    pub now: Millis,
    pub wall: Millis,
    pub rules: &'a BreakerRules,
    pub workflow: &'a Name,
    pub rng: &'a mut Rng,
    /// There is another target to use. Where there is none, a slow answer is better than an open breaker.
    pub has_alternative: bool,
}

impl Target {
    /// A stream has its first content. `timed` is false if the device slept meanwhile.
    pub fn first_token(&mut self, at: &mut Reading, sortie: &Sortie, timed: bool) -> Raised {
        self.answered(at, sortie);
        let raised = if timed { self.time(at, sortie, Measure::FirstToken, at.now - sortie.sent) } else { None };
        if sortie.probe && !self.breaks_midstream && !self.breaker.slow {
            self.breaker.succeed(at.now, sortie.generation);
        }
        raised
    }

    /// An answer is whole. `typical` says that its duration is a fair sample for whole calls.
    pub fn completed(
        &mut self,
        at: &mut Reading,
        sortie: &Sortie,
        tokens: Option<u32>,
        timed: bool,
        typical: bool,
    ) -> Raised {
        let (duration, pass) = (at.now - sortie.sent, sortie.pass);
        if !pass.streamed {
            self.answered(at, sortie);
        }
        if timed && typical {
            self.time(at, sortie, Measure::Whole, duration);
        }
        let tokens = tokens.filter(|_| timed);
        let raised = tokens.and_then(|tokens| self.time(at, sortie, Measure::PerToken, per_token(duration, tokens)));
        self.latency(pass.workflow).add_size(pass.input_tokens);
        self.retries.deposit();
        self.order.set(sortie.serial, true);
        if sortie.generation == self.breaker.generation {
            self.note(at.wall, Topic::Outcome, None, 0);
        }
        self.breaker.succeed(at.now, sortie.generation);
        raised
    }

    fn answered(&mut self, at: &Reading, sortie: &Sortie) {
        self.evidence.answered(sortie.sent);
        self.lanes.of(at.now, sortie.pass.credential).answered(at.now);
        self.recovery.speed_up(at.now, RECOVERY_SPEED_UP);
        if sortie.patient {
            // Whatever it took is the new normal.
            (*self.latency(sortie.pass.workflow), self.breaker.slow) = (Latency::default(), false);
        }
    }

    fn time(&mut self, at: &mut Reading, sortie: &Sortie, measure: Measure, sample: Millis) -> Raised {
        let latency = self.latency(sortie.pass.workflow);
        if latency.is_oversize(sortie.pass.input_tokens) {
            return None;
        }
        let pace = latency.observe(at.now, measure, sample, at.rules);
        self.note(at.wall, topic_of(measure), Some(at.workflow), u32::try_from(sample).unwrap_or(u32::MAX));
        if at.has_alternative && sortie.generation == self.breaker.generation {
            if sortie.probe && self.breaker.slow && pace != Pace::Normal {
                self.breaker.fail(at.now, sortie.generation, 0, at.rules, at.rng);
            } else if pace == Pace::SlowTooLong && self.breaker.is_closed() {
                self.latency(sortie.pass.workflow).end_slowdown();
                self.breaker.trip(at.now, Cause::Slow, at.rules, at.rng);
            }
        }
        match pace {
            Pace::Slow => None,
            _ => self.alerts.observe(at.now, Alert::Latency, pace == Pace::SlowTooLong, None),
        }
    }

    /// Counts `failures` against the breaker.
    pub fn failed(&mut self, at: &mut Reading, sortie: &Sortie, failures: u32, midstream: bool) {
        if sortie.generation == self.breaker.generation {
            self.breaks_midstream = midstream;
            self.note(at.wall, Topic::Outcome, None, failures);
        }
        // Beside an attempt that hung, those that are still running give no hope.
        let hopeful = if failures == LOST_RACE { 0 } else { self.order.hopeful_before(sortie.serial) };
        (0..failures).for_each(|_| self.breaker.fail(at.now, sortie.generation, hopeful, at.rules, at.rng));
    }

    /// Its answer was rejected, and another's to the same request was not.
    pub fn was_outdone(&mut self, at: &mut Reading) {
        self.breaker.fail(at.now, self.breaker.generation, 0, at.rules, at.rng);
    }

    /// Heeds what a refusal says about when to send again.
    pub fn refused(&mut self, at: &Reading, sortie: &Sortie, verdict: &Verdict) {
        let lane = self.lanes.of(at.now, sortie.pass.credential);
        match verdict.class {
            Class::RateLimited => lane.rate_limited(at.now, &sortie.receipt),
            Class::Overloaded if !sortie.probe && self.recovery.is_engaged() => {
                self.recovery.refused(at.now, Some(RECOVERY_SLOW_DOWN))
            }
            _ => {}
        }
        let least = if verdict.class == Class::Quota { QUOTA_BENCH } else { 0 };
        let pause = verdict.pause_ms.unwrap_or(0).max(least);
        if pause > 0 {
            lane.bench(Bench { until: at.now + pause, class: verdict.class });
            if let Some(gossip) = &mut self.gossip {
                gossip.bench(SharedBench(sortie.pass.credential, Pause(at.wall + pause, pause), verdict.class));
            }
        }
    }

    /// Another target has answered first, with `tokens` if it was a whole answer.
    pub fn lost_race(&mut self, at: &mut Reading, sortie: &Sortie, tokens: Option<u32>) {
        let (elapsed, latency) = (at.now - sortie.sent, self.latency(sortie.pass.workflow));
        match tokens.and_then(|tokens| latency.explains(elapsed, tokens)) {
            // It was only long. Answers like it must not look late again.
            Some(usual) => {
                latency.add(Measure::Whole, usual.max(elapsed));
                latency.hedge_was(false);
                self.evidence.clear();
            }
            None => {
                latency.hedge_was(true);
                self.evidence.lost_race(at.now);
                self.failed(at, sortie, LOST_RACE, false);
            }
        }
    }

    /// A second attempt on the same target has answered first. Leaving the loser out would make all look faster, but
    /// counting one that hung would make hanging look normal.
    pub fn straggled(&mut self, at: &Reading, sortie: &Sortie) {
        let (elapsed, latency) = (at.now - sortie.sent, self.latency(sortie.pass.workflow));
        latency.hedge_was(true);
        if !sortie.pass.streamed {
            self.evidence.lost_race(at.now);
        } else if latency.lateness(Measure::FirstToken, 0).is_none_or(|lateness| elapsed < 2 * lateness.late) {
            latency.add(Measure::FirstToken, elapsed);
        }
    }

    pub fn spend_retry(&mut self, now: Millis, wall: Millis, saved: u32) {
        self.retries.withdraw(now, saved);
        self.note(wall, Topic::Retry, None, saved);
    }

    fn note(&mut self, wall: Millis, topic: Topic, workflow: Option<&Name>, value: u32) {
        if let Some(gossip) = &mut self.gossip {
            gossip.note(wall, topic, workflow.cloned(), value);
        }
    }
}
