//! The parts of a call that use the store: claiming a key, and waiting for the store's and the host's answers.

use super::state::{Call, Conclusion, Phase, StaleSlot};
use crate::json::Json;
use crate::ledger::{Claim, Finding, Record, Shelf};
use crate::prelude::*;
use crate::store::STORE_TIMEOUT;
use crate::time::Millis;
use crate::world::World;
use crate::{Action, Class, Ending, Interface, Outcome, Question, Reason, Request, StoreOp, Stored};

/// The pause before the last write is repeated. It doubles each time.
const SETTLE_BACKOFF: Millis = 25;

impl Call {
    pub(super) fn open_ledger(&mut self, world: &World, request: &Request, body: Option<Json>) {
        let (stale_ms, is_effect) = (self.settings().stale_ms, request.interface == Interface::Once);
        if request.key.is_none() && stale_ms.is_none() {
            return;
        }
        let (workflow, digest) = (&self.profile.0.workflow_name, request.digest(body));
        let credential = match self.profile.0.chain.first() {
            _ if is_effect => 0,
            _ if request.interface == Interface::Fetch => {
                request.credential_tag()
                    ^ self.plan.address.own.and_then(|own| world.targets[own].credential).unwrap_or(0) << 1
            }
            first => first.and_then(|first| world.targets[*first].credential).unwrap_or(0),
        };
        // Only a model's answers are worth serving stale: not an upload's receipt, nor a job's status.
        let is_answer = request.interface != Interface::Fetch || self.plan.address.format.is_some();
        if stale_ms.is_some() && request.body.is_some() && is_answer && !self.plan.acts {
            let key = Shelf::Stale.key(workflow, credential, &digest);
            self.stale = Some(Box::new(StaleSlot { key, request: digest.clone(), looked_up: false }));
        }
        if let Some(key) = request.key {
            let shelf = if is_effect { Shelf::Effect } else { Shelf::Key };
            let mut record = self.record(world, if is_effect { String::new() } else { digest });
            record.target = self.chain.likely_first(world).map(|target| world.targets[target].spec.name.clone());
            self.claim = Some(Box::new(Claim::new(shelf, shelf.key(workflow, credential, key), record)));
        }
    }

    pub(super) fn record(&self, world: &World, request: String) -> Record {
        Record::new(request, world.report_id(self.number).to_string(), world.wall())
    }

    pub(super) fn ask_store(&mut self, world: &mut World, op: StoreOp) {
        self.store_ticket += 1;
        world.out.push(Action::Store(self.store_ticket, op));
    }

    /// The phases in which the call waits for the store or for one of the caller's hooks.
    pub(super) fn await_host(&mut self, world: &mut World) -> Option<Millis> {
        let (now, ends) = (world.now, self.deadline.for_attempts());
        match self.phase {
            Phase::Claiming { until, .. } if now < until.min(ends) => return Some(until.min(ends)),
            Phase::Claiming { asked: true, .. }
                if self.claim.as_ref().is_some_and(|claim| claim.held_until.is_none() || now < ends) =>
            {
                self.stored(world, Stored::Failed)
            }
            Phase::Claiming { .. } if now < ends => self.claim_key(world),
            Phase::Claiming { .. } => match self.claim.as_ref().and_then(|claim| claim.held_until) {
                Some(_) if self.plan.interface == Interface::Once => self.conclude_unknown(world),
                Some(_) => self.fail(world, Class::Deadline, "another call still holds the key"),
                None => self.fail(world, Class::Deadline, ""),
            },
            Phase::Effect if now < self.deadline.ends => return Some(self.deadline.ends),
            Phase::Effect => self.conclude_unknown(world),
            Phase::Settling { until, ref mut again, .. } if now < until => match again.take_if(|(at, _)| *at <= now) {
                Some((_, op)) => self.ask_store(world, op),
                None => return Some(again.as_ref().map_or(until, |(at, _)| until.min(*at))),
            },
            Phase::Stale { until, .. } | Phase::LastResort { until, .. } | Phase::Recording { until, .. }
                if now < until =>
            {
                return Some(until);
            }
            Phase::LastResort { .. } => self.supplied(world, false),
            Phase::Recording { .. } => self.recorded(world, None),
            _ => self.stored(world, Stored::Failed),
        }
        None
    }

    fn claim_key(&mut self, world: &mut World) {
        let until = world.clock.wall(self.deadline.ends) + Claim::margin(self.deadline.length());
        if let Some(op) = self.claim.as_mut().map(|claim| claim.lease(world.wall(), until)) {
            self.ask_store(world, op);
        }
        self.phase = Phase::Claiming { until: world.now + STORE_TIMEOUT, asked: true };
    }

    /// A stream that the default deadline spares outlives its first lease.
    pub(super) fn renew_lease(&mut self, world: &mut World) {
        let (wall, length) = (world.wall(), self.deadline.length());
        if let Some(claim) = self.claim.as_mut().filter(|claim| wall > claim.record.until - Claim::margin(length)) {
            let op = claim.lease(wall, wall + length);
            self.ask_store(world, op);
        }
    }

    /// If this process dies, the key's next owner is to learn who may have billed.
    pub(super) fn note_target(&mut self, world: &mut World, target: usize) {
        let name = &world.targets[target].spec.name;
        if let Some(claim) = self.claim.as_mut().filter(|claim| claim.record.target.as_ref() != Some(name)) {
            claim.record.target = Some(name.clone());
            let op = claim.lease(world.wall(), claim.record.until);
            self.ask_store(world, op);
        }
    }

    pub(super) fn stored(&mut self, world: &mut World, stored: Stored) {
        match (core::mem::replace(&mut self.phase, Phase::Racing), &mut self.claim) {
            (Phase::Claiming { asked: true, .. }, Some(claim)) => {
                let finding = claim.find(world.wall(), stored);
                self.act_on(world, finding);
            }
            (Phase::Stale { failure, resume, .. }, _) => match self.fresh_enough(world, stored) {
                Some(Record { value: Some(value), target, .. }) => {
                    let conclusion = Conclusion::served(Ending::Recorded(value), Outcome::Stale, true);
                    self.conclude(world, Conclusion { served_by: target.map(Into::into), ..conclusion });
                }
                _ => self.rescue(world, failure, Class::Unavailable, resume),
            },
            (Phase::Settling { until, tries, conclusion, .. }, Some(claim)) => {
                let at = world.now + (SETTLE_BACKOFF << tries.min(8));
                match claim.retry(stored).filter(|_| at < until) {
                    Some(op) => {
                        self.phase = Phase::Settling { until, tries: tries + 1, again: Some((at, op)), conclusion }
                    }
                    None => self.finish(world, *conclusion),
                }
            }
            (other, _) => self.phase = other,
        }
    }

    fn act_on(&mut self, world: &mut World, finding: Finding) {
        let is_effect = self.plan.interface == Interface::Once;
        match finding {
            Finding::Won if is_effect => {
                self.phase = Phase::Effect;
                world.out.push(Action::Ask(Question::Effect));
            }
            Finding::Won => (self.idle_since, self.announced) = (world.now, None),
            Finding::Vacant => self.phase = Phase::Claiming { until: world.now, asked: false },
            Finding::Held(nap) => {
                self.announce_wait(world, None, Reason::Key, self.deadline.for_attempts());
                self.phase = Phase::Claiming { until: world.now + nap, asked: false };
            }
            Finding::Answered(record) if record.value.is_none() && !is_effect => self.fail(
                world,
                Class::KeyConflict,
                "this key was answered, but its answer was too large or not JSON, and is not stored",
            ),
            Finding::Answered(record) => {
                let conclusion = Conclusion::served(
                    Ending::Recorded(record.value.unwrap_or_else(|| "{}".into())),
                    Outcome::Replayed,
                    record.degraded,
                );
                self.conclude(world, Conclusion { served_by: record.target.map(Into::into), ..conclusion });
            }
            Finding::Unknown => self.conclude_unknown(world),
            Finding::Conflict => self.fail(world, Class::KeyConflict, "this key was used with another request"),
            Finding::Unreadable => {
                self.fail(world, Class::Store, "the key's record is damaged, or from a later version")
            }
            Finding::StoreFailed => self.fail(world, Class::Store, "the store failed, or did not answer in time"),
        }
    }

    fn conclude_unknown(&mut self, world: &mut World) {
        self.conclude(
            world,
            Conclusion { class: Class::Incomplete, ..Conclusion::served(Ending::Unknown, Outcome::Failed, false) },
        );
    }

    pub(super) fn supplied(&mut self, world: &mut World, supplied: bool) {
        let conclusion = match core::mem::replace(&mut self.phase, Phase::Racing) {
            Phase::LastResort { .. } if supplied => Conclusion::served(Ending::Answer, Outcome::LastResort, true),
            Phase::LastResort { failure, .. } => Conclusion::failed(failure),
            Phase::Effect if supplied => Conclusion::served(Ending::Answer, Outcome::Primary, false),
            Phase::Effect => Conclusion::failed(self.failure(world, Class::Unknown, "the effect threw")),
            other => return self.phase = other,
        };
        self.conclude(world, conclusion);
    }
}
