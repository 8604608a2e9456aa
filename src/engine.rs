//! The engine: the health of all targets, and every live call.

use alloc::vec::Drain;

use fastrand::Rng;
use slotmap::{SlotMap, new_key_type};

use crate::call::{Call, Direct, DirectSend};
use crate::health::Target;
use crate::ledger::{self, Record, Shelf};
use crate::prelude::*;
use crate::time::{Millis, SECOND};
use crate::world::{Audience, MAX_TARGETS, World};
use crate::{
    Action, Cause, Class, Counted, Ending, Failure, Handover, Hooks, Input, OptionError, Outcome, Profile, Report,
    Route, ScopeId, ScopeLimits, Settings, StoreOp, Stored, TargetSpec,
};

/// The most calls that may be in flight or waiting at once. Further ones are shed.
pub const MAX_CALLS: usize = 100_000;
const SWEEP_EVERY: Millis = SECOND;

new_key_type! {
    /// A call. An id is never given out twice, so a late input cannot reach another call.
    pub struct CallId;
}

enum Slot {
    Direct(Option<Direct>),
    Whole(Box<Call>),
}

impl Slot {
    fn call(&mut self, world: &mut World) -> Option<&mut Call> {
        if let Self::Direct(direct) = self {
            *self = Self::Whole(direct.take()?.into_call(world));
        }
        if let Self::Whole(call) = self { Some(call) } else { None }
    }
}

/// Makes every decision for any number of calls. `now` is always the host's clock, which may stand still or jump.
pub struct Engine {
    world: World,
    calls: SlotMap<CallId, Slot>,
    opened: u64,
    swept_at: Millis,
    last_direct: Option<Report>,
}

impl Engine {
    /// An engine for these targets. With none, each call goes where its caller sends it.
    pub fn new(targets: Vec<TargetSpec>) -> Result<Self, OptionError> {
        if targets.len() > MAX_TARGETS {
            return Err(OptionError(format!(
                "targets may have at most {MAX_TARGETS} entries, but has {}",
                targets.len()
            )));
        }
        for (place, TargetSpec { name, .. }) in targets.iter().enumerate() {
            if name.is_empty() {
                return Err(OptionError(format!("targets[{place}].name is required")));
            }
            if targets[..place].iter().any(|earlier| earlier.name == *name) {
                return Err(OptionError(format!("targets[{place}].name is \"{name}\", which an earlier target has")));
            }
        }
        Ok(Self { world: World::new(targets), calls: SlotMap::default(), opened: 0, swept_at: 0, last_direct: None })
    }

    /// Seeds the jitter and the ids. Give each engine its own seed before its first call, or all will retry in step.
    pub fn seed(&mut self, seed: u64) {
        self.world.rng = Rng::with_seed(seed);
        // 48 bits fit a JSON number.
        self.world.instance = self.world.rng.u64(..) >> 16 | 1 << 47;
    }

    /// Checks settings against the targets.
    pub fn profile(&mut self, settings: Settings) -> Result<Profile, OptionError> {
        Profile::new(&mut self.world, settings)
    }

    /// Opens a call and starts its deadline. Its first input is [`Input::Begin`], or a tick if the request is not read yet.
    pub fn open(&mut self, now: Millis, profile: &Profile, scope: Option<ScopeId>) -> CallId {
        self.set_time(now);
        self.opened += 1;
        self.calls.insert(Slot::Whole(Box::new(Call::new(
            &self.world,
            self.world.now,
            self.opened,
            profile.clone(),
            scope,
        ))))
    }

    /// A short cut for [`Self::open`] and [`Input::Begin`], for a `Run` with no scope, key, request or hook.
    ///
    /// It gives `None` unless the first attempt can simply go. If it can, the call goes on like any other.
    pub fn open_direct(&mut self, now: Millis, profile: &Profile) -> Option<(CallId, DirectSend)> {
        self.set_time(now);
        let room = (self.calls.len() < MAX_CALLS).then_some(self.opened + 1)?;
        let (direct, send) = Direct::begin(&mut self.world, room, profile)?;
        self.opened += 1;
        Some((self.calls.insert(Slot::Direct(Some(direct))), send))
    }

    /// A short cut for [`News::Returned`](crate::News::Returned) on such a call. If it gives a report, the call is
    /// over and `value` is its answer. If not, nothing has changed.
    pub fn finish_direct(&mut self, now: Millis, id: CallId, value: Option<&[u8]>) -> Option<&Report> {
        self.world.now = self.world.clock.read(now);
        let Slot::Direct(Some(direct)) = self.calls.get_mut(id)? else { return None };
        let room = self.last_direct.take().map(|report| report.attempts).unwrap_or_default();
        self.last_direct = Some(direct.finish(&mut self.world, value, room)?);
        self.calls.remove(id);
        self.world.tape.release_if_large();
        self.last_direct.as_ref()
    }

    /// Takes in one input, and returns all that is to be done. After [`Action::Done`], send the call no more ticks.
    pub fn step(&mut self, now: Millis, id: CallId, input: Input) -> Drain<'_, Action> {
        self.world.now = self.world.clock.read(now);
        self.world.crowded = self.calls.len() > MAX_CALLS;
        match self.calls.get_mut(id).and_then(|slot| slot.call(&mut self.world)) {
            Some(call) => {
                call.step(&mut self.world, &input);
                if call.is_done() {
                    self.calls.remove(id);
                }
            }
            None if matches!(input, Input::Tick) => self.world.out.push(self.given_up_for_lost()),
            None => {}
        }
        self.world.tape.release_if_large();
        self.sweep();
        self.world.out.drain(..)
    }

    /// The caller's `url` and `body`, readdressed to `target`. `None` if the call is over.
    pub fn route(&mut self, id: CallId, target: usize, url: &str, body: &[u8]) -> Option<Route> {
        self.calls.get_mut(id)?.call(&mut self.world)?.route(&mut self.world, target, url, body)
    }

    /// Takes in the store's answer to [`Action::Share`], which may come after its call has ended.
    pub fn shared(&mut self, now: Millis, ticket: u32, stored: Stored, hooks: Hooks) -> Drain<'_, Action> {
        self.set_time(now);
        self.world.audience = Audience { call: None, listening: hooks.events, sharing: false };
        self.world.hear(ticket, stored);
        self.world.out.drain(..)
    }

    /// Opens a target's breaker until [`Self::reset`]. `None` if no target has that name.
    pub fn force_open(&mut self, now: Millis, name: &str, hooks: Hooks) -> Option<Drain<'_, Action>> {
        self.operate(now, name, hooks, |target, _| target.breaker.force_open(Cause::Forced))
    }

    /// Closes a target's breaker and lifts its benches. `None` if no target has that name.
    pub fn reset(&mut self, now: Millis, name: &str, hooks: Hooks) -> Option<Drain<'_, Action>> {
        self.operate(now, name, hooks, Target::reset)
    }

    fn operate(
        &mut self,
        now: Millis,
        name: &str,
        hooks: Hooks,
        change: fn(&mut Target, Millis),
    ) -> Option<Drain<'_, Action>> {
        self.set_time(now);
        let index = self.world.targets.iter().position(|target| &*target.name == name)?;
        change(&mut self.world.targets[index], self.world.now);
        self.world.audience = Audience { call: None, listening: hooks.events, sharing: hooks.shared_store };
        self.world.announce(index);
        Some(self.world.out.drain(..))
    }

    /// Opens a scope, inside `parent` if there is one.
    pub fn open_scope(
        &mut self,
        now: Millis,
        parent: Option<ScopeId>,
        limits: ScopeLimits,
    ) -> Result<ScopeId, OptionError> {
        self.set_time(now);
        if limits.max_cost_usd.is_some() && self.world.targets.iter().all(|target| target.spec.price.is_none()) {
            return Err(OptionError("scope.maxCostUsd cannot be kept, because no target has a price".into()));
        }
        Ok(self.world.scopes.open(self.world.now, parent, limits))
    }

    /// Forgets a scope. One with a deadline is forgotten at that deadline in any case.
    pub fn close_scope(&mut self, scope: ScopeId) {
        self.world.scopes.close(scope);
    }

    /// The write that settles a side effect whose fate was unknown, with `value` as its recorded result.
    pub fn settlement(&self, now: Millis, profile: &Profile, key: &str, value: &str) -> StoreOp {
        let record = Record::new(String::new(), String::new(), now.clamp(0, crate::time::LATEST));
        ledger::overwrite(Shelf::Effect, Shelf::Effect.key(&profile.0.workflow_name, 0, key), record, None, value)
    }

    /// How long until any target of the chain would take a call.
    pub fn ready_in(&mut self, now: Millis, profile: &Profile) -> Millis {
        self.set_time(now);
        let targets = profile.0.chain.iter().filter_map(|index| self.world.targets.get(*index));
        targets.map(|target| target.ready_in(self.world.now, target.credential.unwrap_or(0))).min().unwrap_or(0)
    }

    /// Asks the store for news of the chain's targets, for a host that makes no calls while it waits for them.
    pub fn refresh(&mut self, now: Millis, profile: &Profile, hooks: Hooks) -> Drain<'_, Action> {
        self.set_time(now);
        self.world.audience = Audience { call: None, listening: hooks.events, sharing: hooks.shared_store };
        profile.0.chain.iter().for_each(|target| self.world.announce(*target));
        self.world.out.drain(..)
    }

    /// All that has been counted.
    pub fn stats(&mut self, now: Millis) -> Counted {
        self.set_time(now);
        let World { now, targets, workflows, .. } = &self.world;
        Counted {
            targets: targets
                .iter()
                .map(|target| (target.name.clone(), target.health(*now), target.tally.figures()))
                .collect(),
            workflows: workflows.iter().map(|workflow| (workflow.name.clone(), workflow.tally.figures())).collect(),
            live_calls: self.calls.len() as u32,
        }
    }

    fn set_time(&mut self, now: Millis) {
        self.world.now = self.world.clock.read(now);
        self.sweep();
    }

    fn sweep(&mut self) {
        if self.world.now - self.swept_at >= SWEEP_EVERY {
            self.swept_at = self.world.now;
            self.calls.retain(|_, slot| {
                matches!(slot, Slot::Direct(Some(direct)) if direct.wake_at >= self.world.now)
                    || slot.call(&mut self.world).is_some_and(|call| {
                        call.sweep(&mut self.world);
                        !call.is_done()
                    })
            });
            self.world.scopes.sweep(self.world.now);
        }
    }

    /// The end of a call whose timer came after the sweep had taken it for abandoned.
    fn given_up_for_lost(&self) -> Action {
        let message = "deadline: the call's timers stood still for too long".into();
        let failure = Failure {
            class: Class::Deadline,
            message,
            retry_after_ms: Some(0),
            blamed: None,
            provider_error: None,
            handover: Handover::Made,
        };
        let (served_by, degraded, complete, attempts, skipped) = Default::default();
        let report = Report {
            id: self.world.report_id(0),
            outcome: Outcome::Failed,
            served_by,
            degraded,
            complete,
            attempts,
            skipped,
        };
        Action::Done(Ending::Failed(Box::new(failure)), report)
    }
}
