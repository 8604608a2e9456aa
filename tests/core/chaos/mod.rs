//! Seeded random sequences. One or two engines share a store, under a host that is late, forgetful and at times
//! nonsensical. A sequence panics if the core breaks an invariant.

mod dice;
mod moves;
mod provider;
mod setup;
mod watch;
mod wind_down;

use std::collections::BTreeSet;

use dice::Dice;
use llm_breakwater::*;
use watch::{Attempt, Watch};

use crate::support::START;
use crate::support::store::Store;

/// The percentages of replies that fail, in good times and bad.
const FAILING: [usize; 4] = [5, 40, 70, 100];

struct Instance {
    engine: Engine,
    profiles: Vec<Profile>,
    forced: BTreeSet<usize>,
}

struct Scope {
    id: ScopeId,
    limits: ScopeLimits,
    parent: Option<usize>,
    ends: Millis,
    sends: u32,
}

struct Chaos<'a> {
    dice: Dice,
    targets: Vec<TargetSpec>,
    instances: Vec<Instance>,
    /// All belong to the first instance.
    scopes: Vec<Scope>,
    calls: Vec<Watch>,
    store: Store,
    shares: Vec<(usize, u32, StoreOp)>,
    /// The workflow and key of each side effect that has run.
    effects: BTreeSet<(String, &'static str)>,
    wall: Millis,
    /// Like `wall`, but never set back.
    steady: Millis,
    sharing: bool,
    /// Inputs may be nonsense, and the store may lie.
    wild: bool,
    /// No timer has been late, so no lease can have run out.
    punctual: bool,
    failing: usize,
    observe: &'a mut dyn FnMut(&Input, &[Action]),
}

/// Runs one sequence, and shows each step to `observe`.
pub fn run(seed: u64, observe: &mut dyn FnMut(&Input, &[Action])) {
    let mut dice = Dice::seeded(seed);
    let targets = setup::targets(&mut dice);
    let settings: Vec<_> = (0..1 + dice.below(2)).map(|_| setup::settings(&mut dice, &targets)).collect();
    let instances = (0..dice.pick(&[1, 1, 2])).map(|_| {
        let mut engine = Engine::new(targets.clone()).unwrap();
        engine.seed(dice.bits());
        let profiles = settings.iter().map(|settings| engine.profile(settings.clone()).unwrap()).collect();
        Instance { engine, profiles, forced: BTreeSet::new() }
    });
    let mut chaos = Chaos {
        instances: instances.collect(),
        scopes: Vec::new(),
        calls: Vec::new(),
        store: Store::default(),
        shares: Vec::new(),
        effects: BTreeSet::new(),
        wall: dice.pick(&[START, START, START, 0]),
        steady: 0,
        sharing: dice.chance(35),
        wild: dice.chance(40),
        punctual: true,
        failing: dice.pick(&FAILING),
        targets,
        dice,
        observe,
    };
    let (moves, erratic) = (chaos.dice.pick(&[30, 60, 60, 120, 120, 400]), chaos.dice.chance(50));
    (0..moves).for_each(|_| chaos.make_move(erratic));
    chaos.wind_down();
}

impl Chaos<'_> {
    fn step(&mut self, call: usize, input: Input) {
        let watch = &mut self.calls[call];
        let (instance, id) = (watch.instance, watch.id);
        match input {
            Input::Tick => watch.wake = None,
            Input::Cancel => watch.cancelled = true,
            Input::Online(false) => watch.was_offline = true,
            _ => {}
        }
        let actions: Vec<_> = self.instances[instance].engine.step(self.wall, id, input).collect();
        (self.observe)(&input, &actions);
        for action in &actions {
            self.calls[call].check(self.steady, action, &self.targets);
            match action {
                Action::Send { target, .. } => self.send(call, *target),
                Action::Ask(Question::Effect) => self.perform_effect(call),
                _ => {}
            }
        }
        self.take_shares(instance, actions);
        // A host still does the writes that an ended call does not wait for.
        while self.calls[call].done
            && let Some((_, op)) = self.calls[call].store_ops.pop_front()
        {
            self.use_store(&op);
        }
        assert!(self.calls[call].done || self.calls[call].wake.is_some(), "every live call has a wake-up");
    }

    fn take_shares(&mut self, instance: usize, actions: Vec<Action>) {
        for action in actions {
            match action {
                Action::Share(ticket, op) => self.shares.push((instance, ticket, op)),
                Action::Event(event) => assert!(!format!("{event:?}").contains("SECRET"), "{event:?} reveals a secret"),
                _ => {}
            }
        }
    }

    fn perform_effect(&mut self, call: usize) {
        let Watch { profile, order, .. } = &self.calls[call];
        let first = self.effects.insert((profile.settings().workflow.clone(), order.request.key.unwrap()));
        assert!(first || self.wild, "a side effect runs at most once");
    }

    fn send(&mut self, call: usize, target: usize) {
        let watch = &mut self.calls[call];
        let (instance, scope) = (watch.instance, watch.scope);
        let script = provider::script(&mut self.dice, &watch.order, self.failing);
        watch.attempts.push(Attempt { target, script, open: true });
        let body = if self.wild { self.dice.garble(&watch.order.body) } else { watch.order.body.clone() };
        self.instances[instance].engine.route(watch.id, target, &watch.order.url, &body);

        let forced = self.instances[instance].forced.contains(&target);
        assert!(!forced || self.sharing, "a target that is forced open gets nothing");
        let running = |counts: &dyn Fn(&Watch, &Attempt) -> bool| {
            let live = self
                .calls
                .iter()
                .filter(|watch| !watch.done && !watch.concluding && watch.instance == instance && self.punctual);
            live.flat_map(|watch| watch.attempts.iter().filter(move |attempt| attempt.open && counts(watch, attempt)))
                .count()
        };
        let slots = self.targets.get(target).and_then(|target| target.max_concurrent).unwrap_or(u32::MAX);
        assert!(running(&|_, attempt| attempt.target == target) as u32 <= slots, "a target's maxConcurrent holds");
        let lineage = |scope| std::iter::successors(scope, |index: &usize| self.scopes[*index].parent);
        let above: Vec<_> = lineage(scope).collect();
        for &index in &above {
            let inside = running(&|watch, _| lineage(watch.scope).any(|other| other == index)) as u32;
            assert!(
                inside <= self.scopes[index].limits.max_concurrent.unwrap_or(u32::MAX),
                "a scope's maxConcurrent holds"
            );
        }
        for index in above {
            let scope = &mut self.scopes[index];
            scope.sends += 1;
            assert!(scope.sends <= scope.limits.max_calls.unwrap_or(u32::MAX), "a scope's maxCalls holds");
        }
    }

    /// Lets `ms` pass, firing each timer on time, or up to `coarseness` late.
    fn pass(&mut self, ms: Millis, coarseness: Millis) {
        let end = self.steady + ms;
        loop {
            let timers = (0..self.calls.len()).filter(|call| self.calls[*call].is_live());
            let next =
                timers.filter_map(|call| Some((self.calls[call].wake?, call))).min().filter(|next| next.0 <= end);
            let Some((due, call)) = next else { break };
            if due > self.steady {
                self.jump((due - self.steady).max(coarseness).min(end - self.steady));
            }
            self.step(call, Input::Tick);
        }
        self.jump(end - self.steady);
    }

    /// Moves the clock, and fires no timer.
    fn jump(&mut self, ms: Millis) {
        (self.wall, self.steady) = (self.wall + ms, self.steady + ms);
    }
}
