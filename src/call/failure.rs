//! A call that has no answer: what it says, and what it serves instead.

use core::fmt::Write;

use super::state::{Blame, Call, Conclusion, Phase};
use crate::prelude::*;
use crate::time::{Millis, SECOND};
use crate::world::World;
use crate::{Action, AfterOutput, Alert, Class, Ending, Failure, Handover, Interface, Outcome, Question, Reason};

const LEAST_RESCUE_TIME: Millis = 50;

impl Call {
    /// No target can be tried. With `resume`, waiting would still be possible if there is nothing to serve instead.
    pub(super) fn give_up(&mut self, world: &mut World, obstacle: Option<Reason>, resume: bool) {
        // A fallback's own fault was passed over. The cause is then whatever kept the call from its first target.
        let is_cause = |blame: &&Blame| blame.candidate == 0 || blame.verdict.class.may_pass() || obstacle.is_none();
        let class = self.blame.as_ref().filter(is_cause).map(|blame| blame.verdict.class).unwrap_or(match obstacle {
            None => Class::NoTarget,
            Some(Reason::Quota) => Class::Quota,
            Some(Reason::RetryAfter) => Class::RateLimited,
            Some(Reason::Deadline) => Class::Deadline,
            Some(_) => Class::Unavailable,
        });
        self.chain.report_skips(world, self.chain.candidates.len(), &self.terms());
        let failure = self.failure(world, class, "");
        self.rescue(world, failure, if resume { Class::Unavailable } else { class }, resume);
    }

    /// An attempt has failed with `last`, after which nothing may be sent.
    pub(super) fn stop(&mut self, world: &mut World, last: Class) {
        self.abort_all(world);
        let failure = self.failure(world, self.blame.as_ref().map_or(last, |blame| blame.verdict.class), "");
        self.rescue(world, failure, last, false);
    }

    /// The call fails for a reason of the policy's own.
    pub(super) fn fail(&mut self, world: &mut World, class: Class, why: &str) {
        self.abort_all(world);
        let failure = self.failure(world, class, why);
        self.rescue(world, failure, class, false);
    }

    /// The answer has broken off, perhaps after some of it was shown. `instead` overrides `afterOutput`.
    pub(super) fn break_off(&mut self, world: &mut World, class: Class, instead: Option<AfterOutput>) {
        if !self.shown {
            return self.fail(world, class, "the answer broke off");
        }
        let last = self.attempts.iter().rfind(|attempt| attempt.first_token_ms.is_some()).or(self.attempts.last());
        let served_by = last.map(|attempt| attempt.target.clone());
        let conclusion = match instead.unwrap_or(self.settings().after_output) {
            AfterOutput::Partial => {
                Conclusion { ending: Ending::Partial, outcome: Outcome::Partial, class, served_by, degraded: true }
            }
            _ => Conclusion::failed(self.failure(world, class, "the answer broke off")),
        };
        self.conclude(world, conclusion);
    }

    pub(super) fn rescue(&mut self, world: &mut World, failure: Box<Failure>, last: Class, resume: bool) {
        use Class::*;
        // A template would hide a mistake that the caller must mend.
        let mistake =
            matches!(last, InvalidRequest | Cancelled | Unknown | Auth | ModelNotFound | Limit | KeyConflict | Store);
        let allowed =
            (!mistake || self.settings().fallback_on.contains(&last)) && self.plan.interface != Interface::Once;
        self.leave_lines(world);
        self.asking = None;
        if last.may_pass() && !self.attempts.is_empty() && !resume && last != Cancelled {
            let raised =
                world.workflows[self.profile.0.workflow].alerts.observe(world.now, Alert::RetriesExhausted, true, None);
            world.alert(None, raised);
        }
        if allowed && let Some(until) = self.look_up_stale(world) {
            self.phase = Phase::Stale { until, failure, resume };
        } else if allowed && self.plan.hooks.last_resort {
            let report = self.report(
                world,
                &Conclusion::failed(failure.clone()),
                self.attempts.clone(),
                self.chain.skipped.clone(),
            );
            world.out.push(Action::Ask(Question::LastResort(Box::new((*failure.clone(), report)))));
            // A timer that fires late must not cost the caller its template.
            self.phase = Phase::LastResort { until: self.deadline.ends.max(world.now + LEAST_RESCUE_TIME), failure };
        } else if resume {
            self.phase = Phase::Racing;
        } else {
            self.conclude(world, Conclusion::failed(failure));
        }
    }

    pub(super) fn failure(&self, world: &World, class: Class, why: &str) -> Box<Failure> {
        let blame = self.blame.as_ref();
        let own = blame.filter(|blame| blame.verdict.class == class);
        // A provider's 400 for an empty balance is not retried by anyone.
        let status = own.and_then(|blame| blame.verdict.status).unwrap_or(class.status());
        let handover = match own {
            _ if self.plan.address.retries_blindly && matches!(status, 408 | 409 | 429 | 500..) => Handover::Thrown,
            Some(blame) if blame.as_sent => Handover::AsSent,
            _ => Handover::Made,
        };
        let ready_in = self.chain.ready_in(world).filter(|wait| *wait > 0);
        let held_for =
            self.claim.as_ref().and_then(|claim| claim.held_until).map(|until| (until - world.wall()).max(1));
        let retry_after_ms = held_for.or(ready_in).unwrap_or(self.settings().retry.base_ms.into());
        Box::new(Failure {
            class,
            message: self.explain(world, class, why),
            retry_after_ms: class.may_pass().then_some(retry_after_ms),
            blamed: blame.map(|blame| blame.number),
            provider_error: blame.and_then(|blame| blame.provider_error.clone()),
            handover,
        })
    }

    /// For example: `overloaded: gave up after 3 attempts in 41 s: primary overloaded 2 times, backup timeout`.
    fn explain(&self, world: &World, class: Class, why: &str) -> String {
        let mut message = [class.word(), ": ", why].concat();
        let (count, elapsed) = (self.attempts.len(), world.now - self.deadline.began);
        let (time, unit) = if elapsed < 10 * SECOND { (elapsed, "ms") } else { (elapsed / SECOND, "s") };
        let lead = if why.is_empty() { "" } else { "; " };
        let _ = match count {
            0 => write!(message, "{lead}nothing was sent in {time} {unit}"),
            _ => write!(
                message,
                "{lead}gave up after {count} attempt{} in {time} {unit}",
                if count == 1 { "" } else { "s" }
            ),
        };
        let mut separator = ": ";
        for (place, attempt) in self.attempts.iter().enumerate() {
            let alike = |other: &&crate::AttemptReport| other.target == attempt.target && other.class == attempt.class;
            if self.attempts[..place].iter().filter(alike).count() == 0 {
                let _ = write!(
                    message,
                    "{}{} {}",
                    core::mem::replace(&mut separator, ", "),
                    attempt.target,
                    attempt.class.word()
                );
                let _ = match self.attempts.iter().filter(alike).count() {
                    1 => Ok(()),
                    times => write!(message, " {times} times"),
                };
            }
        }
        for skip in &self.chain.skipped {
            let _ = write!(
                message,
                "{}{} skipped ({})",
                core::mem::replace(&mut separator, ", "),
                skip.target,
                skip.reason.word()
            );
        }
        message
    }
}
