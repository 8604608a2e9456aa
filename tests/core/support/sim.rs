//! A host on virtual time: it jumps from one timer or scripted reply to the next.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use llm_breakwater::*;
use serde_json::{Value, json};

use super::START;
use super::reply::{Reply, Step};
use super::store::Store;
use super::trace::Trace;

const NAMES: [&str; 3] = ["primary", "backup", "third"];

pub type Call = usize;

/// What the caller's hooks answer. Without `consent`, `supply` or `record`, that hook never returns.
pub struct Caller {
    pub accept: VecDeque<bool>,
    pub consent: Option<bool>,
    pub shrink: VecDeque<&'static [u8]>,
    pub supply: Option<bool>,
    pub record: Option<Option<String>>,
}

/// What becomes of one store operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Done,
    Refused,
    /// It is done, and reported as failed.
    Unconfirmed,
    Unanswered,
}

enum Due {
    Tick,
    News(u32, Step),
    Answer(Question),
    Stored(u32, Option<Option<String>>),
    Shared(u32, Option<Option<String>>),
}

pub struct Sim {
    pub engine: Engine,
    pub now: Millis,
    pub profile: Profile,
    pub scope: Option<ScopeId>,
    /// What the next call asks.
    pub request: Request<'static>,
    pub caller: Caller,
    pub store: Rc<RefCell<Store>>,
    /// The fates of the next store operations. Later ones are done.
    pub fates: VecDeque<Fate>,
    pub events: Vec<Event>,
    pub traces: Vec<Trace>,
    ids: Vec<CallId>,
    providers: [Box<dyn FnMut(Millis) -> Reply>; 3],
    agenda: BTreeMap<(Millis, u64), (Call, Due)>,
    timers: BTreeMap<Call, (Millis, u64)>,
    scheduled: u64,
}

fn place(name: &str) -> usize {
    NAMES.iter().position(|known| *known == name).unwrap()
}

fn stored(answer: &Option<Option<String>>) -> Stored<'_> {
    answer.as_ref().map_or(Stored::Failed, |found| Stored::Found(found.as_deref()))
}

impl Sim {
    /// The targets are named primary, backup and third. Each hangs until it is told what to serve.
    pub fn new(mut targets: Value, options: Value) -> Self {
        targets.as_array_mut().unwrap().iter_mut().zip(NAMES).for_each(|(target, name)| target["name"] = name.into());
        let mut engine = Engine::new(TargetSpec::list_from_json(&targets.to_string()).unwrap()).unwrap();
        engine.seed(7);
        let mut sim = Self {
            profile: engine.profile(Settings::default()).unwrap(),
            engine,
            now: START,
            scope: None,
            request: Request { hooks: Hooks { events: true, ..Hooks::default() }, ..Request::new(Interface::Run) },
            caller: Caller {
                accept: VecDeque::new(),
                consent: Some(true),
                shrink: VecDeque::new(),
                supply: Some(true),
                record: Some(Some("answer".into())),
            },
            store: Rc::default(),
            fates: VecDeque::new(),
            events: Vec::new(),
            traces: Vec::new(),
            ids: Vec::new(),
            providers: NAMES.map(|_| Box::new(|_| Reply::hang()) as _),
            agenda: BTreeMap::new(),
            timers: BTreeMap::new(),
            scheduled: 0,
        };
        sim.options(options);
        sim
    }

    pub fn lone(options: Value) -> Self {
        Self::new(json!([{}]), options)
    }

    /// The backup answers at once.
    pub fn pair(options: Value) -> Self {
        let mut sim = Self::new(json!([{}, {}]), options);
        sim.serve("backup", Reply::ok());
        sim
    }

    pub fn seeded(mut self, seed: u64) -> Self {
        self.engine.seed(seed);
        self
    }

    /// Replaces the options, for later calls.
    pub fn options(&mut self, options: Value) {
        self.profile = self.engine.profile(Settings::from_json(&format!("[{options}]")).unwrap()).unwrap();
    }

    /// Later calls are in this scope, inside the present one.
    pub fn enter_scope(&mut self, limits: Value) {
        let limits = ScopeLimits::from_json(&limits.to_string()).unwrap();
        self.scope = Some(self.engine.open_scope(self.now, self.scope, limits).unwrap());
    }

    pub fn serve(&mut self, target: &str, reply: Reply) {
        self.serve_with(target, move |_| reply.clone());
    }

    /// The last reply stands for all later attempts.
    pub fn serve_in_turn(&mut self, target: &str, replies: impl Into<Vec<Reply>>) {
        let mut replies = replies.into();
        self.serve_with(target, move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() });
    }

    /// The provider is told the time since [`START`].
    pub fn serve_with(&mut self, target: &str, provider: impl FnMut(Millis) -> Reply + 'static) {
        self.providers[place(target)] = Box::new(provider);
    }

    pub fn start(&mut self) -> Call {
        let call = self.open();
        self.tell(call, Input::Begin(self.request));
        call
    }

    pub fn open(&mut self) -> Call {
        self.ids.push(self.engine.open(self.now, &self.profile, self.scope));
        self.traces.push(Trace { began: self.now, ..Trace::default() });
        self.ids.len() - 1
    }

    pub fn finish(&mut self, call: Call) -> Trace {
        while self.traces[call].done.is_none() {
            let (&(next, _), _) = self.agenda.first_key_value().expect("a live call has a wake-up");
            self.advance((next - self.now).max(0));
        }
        self.traces[call].clone()
    }

    pub fn run(&mut self) -> Trace {
        let call = self.start();
        self.finish(call)
    }

    /// Runs calls one after another, while the primary serves `reply`.
    pub fn run_many(&mut self, count: usize, reply: Reply) -> Vec<Trace> {
        self.serve("primary", reply);
        (0..count).map(|_| self.run()).collect()
    }

    /// Replies to the call's newest attempt.
    pub fn reply(&mut self, call: Call, reply: Reply) {
        self.script(call, self.traces[call].sends.len() as u32, reply);
        self.advance(0);
    }

    pub fn tell(&mut self, call: Call, input: Input) {
        self.step(call, input);
        self.advance(0);
    }

    /// The call's host runs no more code, like a Worker request that is cancelled.
    pub fn abandon(&mut self, call: Call) {
        self.agenda.retain(|_, (owner, _)| *owner != call);
    }

    pub fn operate(&mut self, target: &str, open: bool) {
        let change = if open { Engine::force_open } else { Engine::reset };
        let actions = change(&mut self.engine, self.now, target, self.request.hooks).unwrap().collect();
        self.carry_out(Call::MAX, actions);
        self.advance(0);
    }

    pub fn health(&mut self, target: &str) -> Health {
        self.engine.stats(self.now).targets.swap_remove(place(target)).1
    }

    pub fn breaker(&mut self) -> BreakerState {
        self.health("primary").breaker
    }

    pub fn advance(&mut self, ms: Millis) {
        let end = self.now + ms;
        while let Some(entry) = self.agenda.first_entry().filter(|entry| entry.key().0 <= end) {
            self.now = self.now.max(entry.key().0);
            match entry.remove() {
                (_, Due::Shared(ticket, answer)) => {
                    let actions = self.engine.shared(self.now, ticket, stored(&answer), self.request.hooks).collect();
                    self.carry_out(Call::MAX, actions);
                }
                (call, _) if self.traces[call].done.is_some() => {}
                (call, Due::Tick) => self.step(call, Input::Tick),
                (call, Due::News(attempt, step)) => self.step(call, Input::Attempt(attempt, step.news())),
                (call, Due::Stored(ticket, answer)) => self.step(call, Input::Stored(ticket, stored(&answer))),
                (call, Due::Answer(question)) => self.answer(call, question),
            }
        }
        self.now = end;
    }

    fn answer(&mut self, call: Call, question: Question) {
        let record = self.caller.record.clone();
        let input = match question {
            Question::Accept(attempt) => {
                Some(Input::Attempt(attempt, News::Accepted(self.caller.accept.pop_front().unwrap_or(true))))
            }
            Question::Consent { .. } => self.caller.consent.map(Input::Consented),
            Question::Shrink(_) => Some(Input::Shrunk(self.caller.shrink.pop_front())),
            Question::LastResort(_) | Question::Effect => self.caller.supply.map(Input::Supplied),
            Question::Record => record.as_ref().map(|text| Input::Recorded(text.as_deref())),
        };
        input.into_iter().for_each(|input| self.step(call, input));
    }

    fn step(&mut self, call: Call, input: Input) {
        let actions = self.engine.step(self.now, self.ids[call], input).collect();
        self.carry_out(call, actions);
    }

    fn carry_out(&mut self, call: Call, actions: Vec<Action>) {
        let began = self.traces.get(call).map_or(0, |trace| trace.began);
        let at = self.now - began;
        for action in actions {
            match action {
                Action::Send { attempt, target, remaining_ms, .. } => {
                    self.traces[call].sends.push((at, NAMES[target]));
                    self.traces[call].remaining.push(remaining_ms);
                    let reply = self.providers[target](self.now - START);
                    self.script(call, attempt, reply);
                }
                Action::Wake(delay) => {
                    self.traces[call].wake_ups += 1;
                    let timer = self.schedule(delay, call, Due::Tick);
                    self.timers.insert(call, timer).map(|replaced| self.agenda.remove(&replaced));
                }
                Action::Ask(question) => {
                    self.traces[call].questions.push((at, question.clone()));
                    self.schedule(0, call, Due::Answer(question));
                }
                Action::Store(ticket, op) => {
                    self.use_store(call, &op, |answer| Due::Stored(ticket, answer));
                    self.traces[call].store_ops.push((at, op));
                }
                Action::Share(ticket, op) => self.use_store(call, &op, |answer| Due::Shared(ticket, answer)),
                Action::Abort(attempt) => self.traces[call].aborts.push((at, attempt)),
                Action::Wait { until, reason } => self.traces[call].waits.push((until - began, reason)),
                Action::Reset => self.traces[call].resets += 1,
                Action::Event(event) => self.events.push(*event),
                Action::Done(ending, report) => self.traces[call].done = Some((at, ending, report)),
                Action::Hold(..) | Action::Commit { .. } | Action::Deliver { .. } => {}
            }
        }
    }

    fn use_store(&mut self, call: Call, op: &StoreOp, due: impl Fn(Option<Option<String>>) -> Due) {
        let fate = self.fates.pop_front().unwrap_or(Fate::Done);
        let found = matches!(fate, Fate::Done | Fate::Unconfirmed).then(|| self.store.borrow_mut().apply(self.now, op));
        if fate != Fate::Unanswered {
            self.schedule(0, call, due(found.filter(|_| fate == Fate::Done)));
        }
    }

    fn script(&mut self, call: Call, attempt: u32, reply: Reply) {
        let mut elapsed = 0;
        for (delay, step) in reply.0 {
            elapsed += delay;
            self.schedule(elapsed, call, Due::News(attempt, step));
        }
    }

    fn schedule(&mut self, delay: Millis, call: Call, due: Due) -> (Millis, u64) {
        self.scheduled += 1;
        let slot = (self.now + delay, self.scheduled);
        self.agenda.insert(slot, (call, due));
        slot
    }
}
