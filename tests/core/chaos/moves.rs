//! What may happen next in a random sequence.

use llm_breakwater::*;

use super::setup::{self, Order};
use super::watch::{Watch, assert_stores_no_secret};
use super::{Chaos, FAILING, Scope, provider};
use crate::support::reply::Step;

const MOST_LIVE: usize = 6;
const DEFAULT_DEADLINE: u32 = 570_000;

impl Chaos<'_> {
    /// With `erratic`, the clock jumps and hosts vanish.
    pub(super) fn make_move(&mut self, erratic: bool) {
        let live: Vec<_> = (0..self.calls.len()).filter(|call| self.calls[*call].is_live()).collect();
        if live.is_empty() || (live.len() < MOST_LIVE && self.dice.chance(15)) {
            return self.open_call();
        }
        let call = self.dice.pick(&live);
        match self.dice.below(100) {
            0..12 => {
                let ms = self.dice.pick(&[0, 1, 20, 100, 100, 400, 400, 1_500, 6_000]);
                self.pass(ms, 50);
            }
            12 => self.step(call, Input::Cancel),
            13 => self.step(call, Input::Skip),
            14 => self.step(call, Input::Tick),
            15 => {
                let input = [Input::Online(false), Input::Online(true), Input::Backpressure(700)];
                let input = self.dice.pick(&input);
                self.step(call, input);
            }
            16 => self.operate(),
            17 => self.open_or_close_scope(),
            18..20 if erratic => self.upset_clock(),
            20 if erratic => (self.calls[call].abandoned, self.punctual) = (true, false),
            21..29 if self.wild => self.talk_nonsense(),
            40..43 => self.failing = self.dice.pick(&FAILING),
            29..40 if !self.shares.is_empty() => self.answer_share(),
            _ => self.make_progress(call),
        }
    }

    fn open_call(&mut self) {
        let instance = self.dice.below(self.instances.len());
        let profile = self.dice.pick(&self.instances[instance].profiles);
        let scoped = instance == 0 && !self.scopes.is_empty() && self.dice.chance(70);
        let scope = scoped.then(|| self.dice.below(self.scopes.len()));
        let own = self.steady + Millis::from(profile.settings().deadline_ms.unwrap_or(DEFAULT_DEADLINE));
        let order = match self.calls.last().filter(|_| self.dice.chance(50)) {
            Some(last) => last.order.clone(),
            None => Order::draw(&mut self.dice, self.sharing),
        };
        self.calls.push(Watch {
            id: self.instances[instance].engine.open(self.wall, &profile, scope.map(|index| self.scopes[index].id)),
            deadline: scope.map_or(own, |index| own.min(self.scopes[index].ends)),
            order,
            instance,
            scope,
            profile,
            wake: None,
            attempts: Vec::new(),
            questions: Vec::new(),
            store_ops: Default::default(),
            denied: Vec::new(),
            begun: false,
            cancelled: false,
            was_offline: false,
            misled: false,
            abandoned: false,
            committed: None,
            concluding: false,
            done: false,
        });
        let call = self.calls.len() - 1;
        if self.dice.chance(90) { self.make_progress(call) } else { self.step(call, Input::Tick) }
    }

    fn make_progress(&mut self, call: usize) {
        let watch = &mut self.calls[call];
        if !std::mem::replace(&mut watch.begun, true) {
            let order = watch.order.clone();
            return self.step(call, Input::Begin(order.request()));
        }
        if let Some((ticket, op)) = watch.store_ops.pop_front() {
            if let Some(answer) = self.use_store(&op) {
                self.step(
                    call,
                    Input::Stored(
                        ticket,
                        answer.as_ref().map_or(Stored::Failed, |found| Stored::Found(found.as_deref())),
                    ),
                );
            }
        } else if !watch.questions.is_empty() && self.dice.chance(70) {
            let question = watch.questions.remove(0);
            self.answer(call, question);
        } else if !watch.attempts.is_empty() {
            // Mostly the newest attempt. News of an older one may well come after its abort.
            let newest = watch.attempts.len() - 1;
            let index = if self.dice.chance(75) { newest } else { self.dice.below(newest + 1) };
            for _ in 0..1 + self.dice.below(6) {
                let Some(step) = self.calls[call].attempts[index].script.steps.pop_front() else { break };
                self.bring(call, index as u32 + 1, &step);
            }
        }
    }

    fn bring(&mut self, call: usize, number: u32, step: &Step) {
        let attempt = self.calls[call].attempts.get_mut((number as usize).wrapping_sub(1));
        if let (Some(attempt), Step::Closed | Step::Returned(_) | Step::Threw(_)) = (attempt, step) {
            attempt.open = false;
        }
        self.step(call, Input::Attempt(number, step.news()));
    }

    fn answer(&mut self, call: usize, question: Question) {
        let yes = self.dice.chance(70);
        let input = match question {
            Question::Accept(attempt) => Input::Attempt(attempt, News::Accepted(yes)),
            Question::Consent { to, .. } => {
                self.calls[call].denied.extend((!yes).then_some(to));
                Input::Consented(yes)
            }
            Question::Shrink(_) => Input::Shrunk(self.dice.maybe(80, &[&b"{}"[..], br#"["a few words"]"#, b"{"])),
            Question::LastResort(_) | Question::Effect => Input::Supplied(yes),
            Question::Record => Input::Recorded(yes.then_some("\"an answer\"")),
        };
        self.step(call, input);
    }

    /// The outer `None` is an answer that never comes, and the next a failure.
    pub(super) fn use_store(&mut self, op: &StoreOp) -> Option<Option<Option<String>>> {
        let fate = self.dice.below(25);
        let found = if fate < 2 { None } else { self.store.apply(self.steady, op) };
        match fate {
            0 | 2 => None,
            1 | 3 => Some(None),
            4..8 if self.wild => {
                let garbled = self.dice.garble(found.unwrap_or_default().as_bytes());
                Some(Some(Some(String::from_utf8_lossy(&garbled).into())))
            }
            _ => Some(Some(found)),
        }
    }

    pub(super) fn answer_share(&mut self) {
        let (instance, ticket, op) = self.shares.swap_remove(self.dice.below(self.shares.len()));
        assert_stores_no_secret(&op);
        if let Some(answer) = self.use_store(&op) {
            let stored = answer.as_ref().map_or(Stored::Failed, |found| Stored::Found(found.as_deref()));
            let hooks = self.hooks();
            let actions: Vec<_> = self.instances[instance].engine.shared(self.wall, ticket, stored, hooks).collect();
            (self.observe)(&Input::Stored(ticket, stored), &actions);
            self.take_shares(instance, actions);
        }
    }

    fn hooks(&self) -> Hooks {
        Hooks { events: true, shared_store: self.sharing, ..Hooks::default() }
    }

    /// Any call may be told anything, even one that has ended. Only ticks stop at the end, as `step` requires.
    fn talk_nonsense(&mut self) {
        let call = self.dice.below(self.calls.len());
        let watch = &mut self.calls[call];
        if watch.abandoned {
            return;
        }
        watch.misled = true;
        let (order, newest, yes) = (watch.order.clone(), watch.attempts.len() as u32, self.dice.chance(50));
        let number = self.dice.pick(&[newest, newest, newest, 0, 1, 2, u32::MAX]);
        let inputs = [
            Input::Begin(order.request()),
            Input::Backpressure(if yes { Millis::MAX } else { Millis::MIN }),
            Input::Attempt(number, News::Accepted(yes)),
            Input::Consented(yes),
            Input::Shrunk(yes.then_some(b"{}")),
            Input::Supplied(yes),
            Input::Recorded(yes.then_some("")),
            Input::Stored(number, if yes { Stored::Found(None) } else { Stored::Failed }),
        ];
        if self.dice.chance(50) {
            let input = self.dice.pick(&inputs);
            self.step(call, input);
        } else {
            let step = provider::nonsense(&mut self.dice, &order);
            self.bring(call, number, &step);
        }
    }

    fn operate(&mut self) {
        let (index, target, open) = (self.dice.below(self.instances.len()), self.dice.below(4), self.dice.chance(40));
        let (hooks, instance) = (self.hooks(), &mut self.instances[index]);
        let change = if open { Engine::force_open } else { Engine::reset };
        let actions = change(&mut instance.engine, self.wall, &format!("t{target}"), hooks).map(Vec::from_iter);
        assert_eq!(actions.is_some(), target < self.targets.len());
        instance.forced.remove(&target);
        instance.forced.extend((open && actions.is_some()).then_some(target));
        self.take_shares(index, actions.unwrap_or_default());
    }

    fn open_or_close_scope(&mut self) {
        let engine = &mut self.instances[0].engine;
        let other = (!self.scopes.is_empty() && self.dice.chance(60)).then(|| self.dice.below(self.scopes.len()));
        let (limits, parent) = (setup::scope(&mut self.dice), other.map(|index| &self.scopes[index]));
        match parent {
            Some(scope) if self.dice.chance(20) => engine.close_scope(scope.id),
            _ => {
                let own = limits.deadline_ms.map_or(Millis::MAX, |ms| self.steady + Millis::from(ms));
                let ends = parent.map_or(own, |parent| own.min(parent.ends));
                let opened = engine.open_scope(self.wall, parent.map(|parent| parent.id), limits);
                self.scopes.extend(opened.map(|id| Scope { id, limits, parent: other, ends, sends: 0 }));
            }
        }
    }

    fn upset_clock(&mut self) {
        self.punctual = false;
        let ms = self.dice.pick(&[3_000, 8_000, 70_000, 200_000, 40 * 86_400_000, 1_000_000_000_000]);
        if self.dice.chance(60) {
            return self.jump(ms);
        }
        // An engine can tell that the clock was set back only from readings on both sides of the change.
        for wall in [self.wall, (self.wall - ms).max(0)] {
            self.wall = wall;
            self.instances.iter_mut().for_each(|instance| drop(instance.engine.stats(wall)));
        }
    }
}
