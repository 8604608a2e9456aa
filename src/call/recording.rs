//! Recording a call's result, under its key and as a stale answer, and finding such an answer again.

use super::state::{Call, Conclusion, Phase};
use crate::ledger::{self, Record, Shelf, Stage};
use crate::prelude::*;
use crate::store::STORE_TIMEOUT;
use crate::time::Millis;
use crate::world::World;
use crate::{Action, Class, Ending, Question, StoreOp, Stored};

/// Even past the deadline, a paid answer is worth this long a wait for the store.
const LEAST_SETTLE_TIME: Millis = 250;

impl Call {
    /// Starts the search for a stale answer, if there is one to make. Returns until when it may take.
    pub(super) fn look_up_stale(&mut self, world: &mut World) -> Option<Millis> {
        let slot = self.stale.as_mut().filter(|slot| !slot.looked_up)?;
        slot.looked_up = true;
        let op = StoreOp::Get { key: slot.key.clone() };
        self.ask_store(world, op);
        // Half of what is left stays for the last resort.
        Some(world.now + ((self.deadline.ends - world.now) / 2).clamp(1, STORE_TIMEOUT))
    }

    pub(super) fn fresh_enough(&self, world: &World, stored: Stored) -> Option<Record> {
        let Stored::Found(Some(text)) = stored else { return None };
        let (oldest, slot) = (world.wall() - Millis::from(self.settings().stale_ms?), self.stale.as_ref()?);
        Record::read(text)
            .filter(|record| record.stage == Stage::Done && record.at >= oldest && record.request == slot.request)
    }

    /// The call's result is known. It is over once the store has that too.
    pub(super) fn conclude(&mut self, world: &mut World, conclusion: Conclusion) {
        self.leave_lines(world);
        let won = self.claim.as_ref().is_some_and(|claim| claim.won);
        match conclusion.ending {
            Ending::Answer if won || (self.stale.is_some() && !conclusion.degraded) => {
                self.phase = Phase::Recording { until: world.now + STORE_TIMEOUT, conclusion: Box::new(conclusion) };
                world.out.push(Action::Ask(Question::Record));
            }
            _ => {
                let op = self.claim.as_mut().and_then(|claim| claim.release(world.wall()));
                let awaited = won && conclusion.class != Class::Cancelled;
                self.settle(world, op, awaited, conclusion);
            }
        }
    }

    pub(super) fn recorded(&mut self, world: &mut World, text: Option<&str>) {
        let conclusion = match core::mem::replace(&mut self.phase, Phase::Racing) {
            Phase::Recording { conclusion, .. } => *conclusion,
            other => return self.phase = other,
        };
        let (target, settings) = (conclusion.served_by.as_deref().map(String::from), self.settings());
        let (stale_life, life) = (settings.stale_ms.map(Millis::from), settings.replay_ms.into());
        let op = self.claim.as_mut().filter(|claim| claim.won).map(|claim| {
            (claim.record.target, claim.record.degraded) = (target.clone(), conclusion.degraded);
            claim.settle(world.wall(), life, text)
        });
        let stale = self.stale.take().zip(text).filter(|_| !conclusion.degraded).map(|(slot, text)| {
            let mut record = self.record(world, slot.request);
            record.target = target;
            ledger::overwrite(Shelf::Stale, slot.key, record, stale_life, text)
        });
        let place = world.out.len() + usize::from(op.is_some());
        self.settle(world, op, true, conclusion);
        // Nobody waits for the stale copy: it goes after the key's write, with a ticket that is never awaited.
        stale.into_iter().for_each(|op| world.out.insert(place, Action::Store(u32::MAX, op)));
    }

    fn settle(&mut self, world: &mut World, op: Option<StoreOp>, awaited: bool, conclusion: Conclusion) {
        let awaited = awaited && op.is_some();
        op.into_iter().for_each(|op| self.ask_store(world, op));
        if !awaited {
            return self.finish(world, conclusion);
        }
        let until = world.now + (self.deadline.ends - world.now).clamp(LEAST_SETTLE_TIME, STORE_TIMEOUT);
        self.phase = Phase::Settling { until, tries: 0, again: None, conclusion: Box::new(conclusion) };
    }
}
