//! The fallback selector: which targets one call may use, and which of them it uses next.

mod after_failure;
mod choose;
mod eligible;

pub(crate) use choose::{Choice, Terms};
pub(crate) use eligible::{Wanted, own_target};

use crate::health::Queue;
use crate::prelude::*;
use crate::time::Millis;
use crate::world::World;
use crate::{Detail, Reason, Skip};

/// One target, as one call has found it.
#[derive(Default)]
pub(crate) struct Candidate {
    pub target: usize,
    pub credential: u64,
    pub degraded: bool,
    /// The size of the request that it would get.
    pub input_tokens: u32,
    pub tries: u32,
    pub running: u32,
    /// It cannot serve this call, for this reason if it has had no attempt.
    pub barred: Option<Reason>,
    pub consented: bool,
    pub must_shrink: bool,
    pub shrinks: u32,
    /// It failed while the device was offline, and is tried again when that ends.
    pub awaits_network: bool,
    failures: u32,
    timeouts: u32,
    pub rejections: u32,
    failed_at: Millis,
    not_before: Millis,
    queue: Option<Queue>,
    /// A line or a stated wait paces its next attempt, so the retry budget need not.
    paced: bool,
    skip_reported: bool,
}

/// A call's candidates, in order of preference. The first is the one that the call starts from.
#[derive(Default)]
pub(crate) struct Chain {
    pub candidates: Vec<Candidate>,
    pub skipped: Vec<Skip>,
    /// The candidate that gets one more attempt, after a backoff, before the next one gets any.
    staying: Option<usize>,
}

impl Chain {
    /// Gives up every place in a line.
    pub fn leave_lines(&mut self, world: &mut World, ticket: u64) {
        (0..self.candidates.len()).for_each(|index| self.stand_in(world, index, ticket, None));
    }

    fn stand_in(&mut self, world: &mut World, index: usize, ticket: u64, queue: Option<Queue>) {
        let candidate = &mut self.candidates[index];
        let target = &mut world.targets[candidate.target];
        if let Some(left) = core::mem::replace(&mut candidate.queue, queue).filter(|old| Some(*old) != queue) {
            target.leave(world.now, left, ticket, candidate.credential);
        }
        if let Some(queue) = queue {
            target.join(world.now, queue, ticket, candidate.credential);
            candidate.paced = true;
        }
    }

    /// Ends our own pauses. What providers have stated, and breakers, are not ours to skip.
    pub fn skip_backoff(&mut self) {
        self.candidates.iter_mut().for_each(|candidate| candidate.not_before = 0);
    }

    fn report_skip(&mut self, world: &mut World, index: usize, reason: Reason) {
        let candidate = &mut self.candidates[index];
        if candidate.tries == 0 && !core::mem::replace(&mut candidate.skip_reported, true) {
            let target = world.targets[candidate.target].name.clone();
            world.emit(|_| Detail::Skip { target: target.clone(), reason });
            self.skipped.push(Skip { target, reason });
        }
    }

    /// The target that a first attempt would most likely go to.
    pub fn likely_first(&self, world: &World) -> Option<usize> {
        let mut usable = self.candidates.iter().filter(|candidate| candidate.barred.is_none());
        let ready = usable
            .clone()
            .find(|candidate| world.targets[candidate.target].ready_in(world.now, candidate.credential) == 0);
        ready.or(usable.next()).map(|candidate| candidate.target)
    }

    /// How long until any candidate could take a new call like this one.
    pub fn ready_in(&self, world: &World) -> Option<Millis> {
        let usable = self.candidates.iter().filter(|candidate| candidate.barred.is_none_or(Reason::may_pass));
        usable.map(|candidate| world.targets[candidate.target].ready_in(world.now, candidate.credential)).min()
    }
}
