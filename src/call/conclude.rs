//! The end of a call, which comes exactly once.

use super::state::{Call, Conclusion, Phase};
use crate::prelude::*;
use crate::world::{Audience, World};
use crate::{Action, AttemptReport, Class, Detail, Ending, Failure, Outcome, Report, Skip};

impl Conclusion {
    pub(super) fn failed(failure: Box<Failure>) -> Self {
        Self {
            class: failure.class,
            ending: Ending::Failed(failure),
            outcome: Outcome::Failed,
            served_by: None,
            degraded: false,
        }
    }

    /// An answer that no target gave in this call.
    pub(super) fn served(ending: Ending, outcome: Outcome, degraded: bool) -> Self {
        Self { ending, outcome, class: Class::Ok, served_by: None, degraded }
    }
}

impl Call {
    pub(super) fn abort_all(&mut self, world: &mut World) {
        while !self.live.is_empty() {
            self.abort(world, 0, Class::Cancelled, false);
        }
    }

    pub(super) fn cancel(&mut self, world: &mut World) {
        // Work that is done, and paid for, is recorded all the same.
        if !matches!(self.phase, Phase::Recording { .. } | Phase::Settling { .. } | Phase::Effect | Phase::Done) {
            self.abort_all(world);
            let failure = self.failure(world, Class::Cancelled, "the caller gave up");
            self.conclude(world, Conclusion::failed(failure));
        }
    }

    /// Ends a call whose host is gone. Nobody is left to act, so its claim is left to expire.
    pub(super) fn abandon(&mut self, world: &mut World) {
        let pending = world.out.len();
        world.audience = Audience::default();
        self.abort_all(world);
        let failure = self.failure(world, Class::Cancelled, "");
        self.finish(world, Conclusion::failed(failure));
        world.out.truncate(pending);
    }

    pub(super) fn finish(&mut self, world: &mut World, conclusion: Conclusion) {
        let Conclusion { outcome, class, degraded, .. } = conclusion;
        self.leave_lines(world);
        self.chain.candidates.iter().for_each(|candidate| world.targets[candidate.target].calls -= 1);
        self.phase = Phase::Done;

        let (attempts, duration_ms) = (self.attempts.len() as u32, world.now - self.deadline.began);
        // A side effect has no chain, and is no part of the figures.
        if let Some(first) = self.chain.candidates.first() {
            let retried = self.attempts.iter().skip(1).any(|attempt| !attempt.hedge);
            world.count_call(first.target, self.profile.0.workflow, outcome, class, retried, duration_ms);
        }
        let served_by = &conclusion.served_by;
        world.emit(|_| Detail::Outcome {
            outcome,
            class,
            served_by: served_by.clone(),
            degraded,
            attempts,
            duration_ms,
        });
        let (attempts, skipped) = (core::mem::take(&mut self.attempts), core::mem::take(&mut self.chain.skipped));
        let report = self.report(world, &conclusion, attempts, skipped);
        world.out.push(Action::Done(conclusion.ending, report));
    }

    pub(super) fn report(
        &self,
        world: &World,
        conclusion: &Conclusion,
        mut attempts: Vec<AttemptReport>,
        skipped: Vec<Skip>,
    ) -> Report {
        for target in self.claim.iter().filter(|claim| claim.won).flat_map(|claim| claim.record.lost.iter().rev()) {
            attempts.insert(0, AttemptReport::unfinished(0, target.as_str().into()));
        }
        Report {
            id: world.report_id(self.number),
            outcome: conclusion.outcome,
            served_by: conclusion.served_by.clone(),
            degraded: conclusion.degraded,
            complete: conclusion.class == Class::Ok,
            attempts,
            skipped,
        }
    }
}
