//! Sending an attempt: a first one, a retry or a hedge.

use super::reply::Reply;
use super::state::{Call, Flight};
use crate::health::Sortie;
use crate::world::World;
use crate::{Action, AttemptReport, Detail, EndMarker};

impl Call {
    /// `hedge` is set for a hedge, and says whether it is free of the budget.
    pub(super) fn send(&mut self, world: &mut World, index: usize, probe: bool, hedge: Option<bool>) {
        let (now, wall, terms, id) = (world.now, world.wall(), self.terms(), world.next_serial());
        let (target, number) = (self.chain.candidates[index].target, self.attempts.len() as u32 + 1);
        if self.chain.take(world, index, &terms) && !probe && hedge.is_none() {
            world.targets[target].spend_retry(now, wall, terms.retry.budget);
        }
        match hedge {
            Some(false) => world.hedges.withdraw(),
            None if number == 1 => world.hedges.deposit(),
            _ => {}
        }
        let estimate = self.estimate(world, index);
        let reserved = world.scopes.reserve(now, self.scope, estimate);
        let sortie = world.targets[target].send(now, id, self.chain.pass(index, &terms), probe);
        world.announce(target);
        self.note_target(world, target);

        if let Some(late) = self.live.last_mut() {
            late.overtaken = true;
            world.emit(|world| Detail::Hedge { target: world.targets[target].name.clone(), number, late: late.number });
        }
        self.launch(world, index, sortie, reserved, hedge.is_some());
        world.emit(|_| {
            let AttemptReport { target, model, wait_ms, .. } = self.attempts[number as usize - 1].clone();
            Detail::Send { target, model, number, wait_ms, probe }
        });
        let (remaining_ms, rerouted) = (self.deadline.for_attempts() - now, self.is_rerouted(world, target));
        world.out.push(Action::Send { attempt: number, target, remaining_ms, rerouted });
        self.deadline.end_wait(now);
        self.announced = None;
    }

    /// Enters an attempt that its target has taken.
    pub(super) fn launch(&mut self, world: &World, index: usize, sortie: Sortie, reserved: f64, hedge: bool) {
        let (candidate, number, sent) = (&self.chain.candidates[index], self.attempts.len() as u32 + 1, sortie.sent);
        let target = &world.targets[candidate.target];
        // Nearly every call has one attempt, and there may be very many calls.
        self.attempts.reserve_exact(usize::from(number == 1));
        self.live.reserve_exact(1);
        self.attempts.push(AttemptReport {
            model: target.model.clone().or_else(|| self.plan.address.model.clone()),
            wait_ms: if hedge { 0 } else { sent - self.idle_since },
            hedge,
            shrunk: candidate.shrinks > 0,
            ..AttemptReport::unfinished(number, target.name.clone())
        });
        self.live.push(Flight {
            number,
            candidate: index,
            target: candidate.target,
            sortie,
            reply: Reply::new(self.plan.shape, target.spec.end_marker == Some(EndMarker::Optional)),
            reserved,
            alive_at: sent,
            progressed_at: sent,
            content_seen: 0,
            settled_at: None,
            held_up: 0,
            woke_at: None,
            judging: false,
            overtaken: false,
        });
    }
}
