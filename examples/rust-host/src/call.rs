//! The host loop. It tells the engine what happened, does what the engine says, and decides nothing.

use std::collections::HashMap;

use futures_channel::mpsc::{self, UnboundedSender};
use futures_util::StreamExt;
use gloo_timers::callback::Timeout;
use js_sys::Date;
use llm_breakwater::*;

use crate::Chat;
use crate::attempt::{Attempt, Heard};

enum Happening {
    Tick,
    Heard(u32, Heard),
}

pub struct Call<'a> {
    chat: &'a Chat,
    prompt: &'a str,
    id: CallId,
    attempts: HashMap<u32, Attempt>,
    /// Dropping it clears it.
    timer: Option<Timeout>,
    answer: Transcript,
}

impl<'a> Call<'a> {
    pub fn open(chat: &'a Chat, prompt: &'a str) -> Self {
        let id = chat.engine.borrow_mut().open(Date::now() as Millis, &chat.profile, None);
        Self { chat, prompt, id, attempts: HashMap::new(), timer: None, answer: Transcript::default() }
    }

    pub async fn run(mut self, mut show: impl FnMut(&str)) -> Result<Report, Box<Failure>> {
        let (sender, mut happenings) = mpsc::unbounded();
        let hooks = Hooks { reset: true, ..Hooks::default() };
        let mut actions = self.step(Input::Begin(Request { hooks, ..Request::new(Interface::Stream) }));
        loop {
            for action in actions {
                if self.answer.follow(&action) {
                    show(self.answer.text());
                }
                match action {
                    Action::Send { attempt, target, .. } => self.send(attempt, target, sender.clone()),
                    Action::Abort(attempt) => drop(self.attempts.remove(&attempt)),
                    Action::Wake(delay) => self.wake(delay, sender.clone()),
                    Action::Done(Ending::Failed(failure), _) => return Err(failure),
                    Action::Done(_, report) => return Ok(report),
                    // Questions, events and store operations come only to a request that asks for them.
                    _ => {}
                }
            }
            actions = match happenings.next().await.expect("this function holds a sender") {
                Happening::Tick => self.step(Input::Tick),
                Happening::Heard(attempt, heard) => self.step(Input::Attempt(attempt, heard.news())),
            };
        }
    }

    fn step(&self, input: Input) -> Vec<Action> {
        self.chat.engine.borrow_mut().step(Date::now() as Millis, self.id, input).collect()
    }

    fn send(&mut self, number: u32, target: usize, sender: UnboundedSender<Happening>) {
        let tell = move |heard| drop(sender.unbounded_send(Happening::Heard(number, heard)));
        self.attempts.insert(number, Attempt::start(&self.chat.targets[target], self.prompt, tell));
    }

    fn wake(&mut self, delay: Millis, sender: UnboundedSender<Happening>) {
        // A longer timer would fire at once. An early tick does no harm.
        let delay = delay.min(i32::MAX.into()) as u32;
        self.timer = Some(Timeout::new(delay, move || drop(sender.unbounded_send(Happening::Tick))));
    }
}

impl Drop for Call<'_> {
    /// Gives back the call's slots and probe. After its end, this changes nothing.
    fn drop(&mut self) {
        self.step(Input::Cancel);
    }
}
