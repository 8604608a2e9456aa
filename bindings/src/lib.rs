//! The wasm boundary of `llm-breakwater`. It converts values and decides nothing.
//!
//! Bulk input is written to the inbox, and a method is told its `length`, which is negative for none. Each step
//! returns the address of its actions.

#![cfg_attr(feature = "standalone", no_std)]

extern crate alloc;

mod outbox;
#[cfg(feature = "standalone")]
mod standalone;
mod values;

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ptr;

use llm_breakwater::*;
pub use outbox::{Op, Shortcut};
use outbox::{Outbox, to_json};
pub use values::Hook;
use values::{handle, hooks, key, optional_key, stored, type_error};
use wasm_bindgen::prelude::*;

type Actions = *const f64;

/// Inputs that carry at most a number.
#[wasm_bindgen]
pub enum Signal {
    Tick,
    Cancel,
    Skip,
    Online,
    Backpressure,
    Consented,
    Supplied,
    /// Its number is a length in the inbox, as is that of the next.
    Shrunk,
    Recorded,
}

/// The kinds of news of an attempt. All but the last two are read from the inbox.
#[wasm_bindgen]
pub enum Tidings {
    Bytes,
    Item,
    Returned,
    Threw,
    Closed,
    Accepted,
}

/// One policy's engine.
#[wasm_bindgen]
pub struct Core {
    engine: Engine,
    seeded: bool,
    profiles: Vec<Profile>,
    inbox: Vec<u8>,
    outbox: Outbox,
}

fn bytes(inbox: &[u8], length: f64) -> Option<&[u8]> {
    inbox.get(..length as usize).filter(|_| length >= 0.0)
}

fn text(inbox: &[u8], length: f64) -> Option<&str> {
    str::from_utf8(bytes(inbox, length)?).ok()
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(targets: &str, seed: Option<f64>) -> Result<Core, JsValue> {
        let mut engine = TargetSpec::list_from_json(targets).and_then(Engine::new).map_err(type_error)?;
        engine.seed(seed.unwrap_or(0.0).to_bits());
        Ok(Self { engine, seeded: seed.is_some(), profiles: Vec::new(), inbox: Vec::new(), outbox: Outbox::default() })
    }

    /// Workers give no random numbers at module scope, so this waits for the first use.
    fn seed(&mut self) {
        if !self.seeded
            && let Ok(seed) = getrandom::u64()
        {
            self.engine.seed(seed);
            self.seeded = true;
        }
    }

    /// Replaces the inbox with one of `size` bytes, and returns its address.
    pub fn inbox(&mut self, size: usize) -> *mut u8 {
        // The old one goes first, so that its room can be used.
        self.inbox = Vec::new();
        self.inbox = vec![0; size];
        self.inbox.as_mut_ptr()
    }

    /// The next of the values that go with the last step's actions.
    pub fn take(&mut self) -> JsValue {
        self.outbox.values.pop_front().unwrap_or_default()
    }

    pub fn add_profile(&mut self, levels: &str) -> Result<usize, JsValue> {
        let profile = Settings::from_json(levels).and_then(|settings| self.engine.profile(settings));
        self.profiles.push(profile.map_err(type_error)?);
        Ok(self.profiles.len() - 1)
    }

    pub fn clear_profiles(&mut self) {
        self.profiles.clear();
    }

    pub fn check_for_fetch(&self, profile: usize) -> Result<(), JsValue> {
        self.profiles[profile].check_for_fetch().map_err(type_error)
    }

    pub fn serves_stale(&self, profile: usize) -> bool {
        self.profiles[profile].settings().stale_ms.is_some()
    }

    pub fn output_cap(&self, profile: usize) -> Option<u32> {
        self.profiles[profile].settings().limits.output_tokens
    }

    pub fn chain(&self, profile: usize) -> Vec<usize> {
        self.profiles[profile].chain().to_vec()
    }

    pub fn open(&mut self, now: f64, profile: usize, scope: f64) -> f64 {
        self.seed();
        handle(self.engine.open(now as Millis, &self.profiles[profile], optional_key(scope)))
    }

    /// Returns the address of the call's handle, its target, the time left and the wake-up; or 0.
    pub fn open_direct(&mut self, now: f64, profile: usize) -> Actions {
        self.seed();
        self.engine.open_direct(now as Millis, &self.profiles[profile]).map_or(ptr::null(), |(call, send)| {
            self.outbox.write_numbers([handle(call), send.target as f64, send.remaining_ms as f64, send.wake_in as f64])
        })
    }

    /// Returns the address of the report, or 0.
    pub fn finish_direct(&mut self, now: f64, call: f64, length: f64) -> Actions {
        let report = self.engine.finish_direct(now as Millis, key(call), bytes(&self.inbox, length));
        report.map_or(ptr::null(), |report| self.outbox.write_report(report))
    }

    /// `without` is a set of targets, in two halves.
    #[allow(clippy::too_many_arguments, reason = "plain numbers cross the boundary at no cost")]
    pub fn begin(
        &mut self,
        now: f64,
        call: f64,
        interface: usize,
        bits: u32,
        without: u32,
        without_high: u32,
        name: Option<String>,
        length: f64,
    ) -> Actions {
        let request = Request {
            body: bytes(&self.inbox, length),
            key: name.as_deref(),
            hooks: hooks(bits),
            without: u64::from(without_high) << 32 | u64::from(without),
            ..Request::new(Interface::ALL[interface])
        };
        self.outbox.write(self.engine.step(now as Millis, key(call), Input::Begin(request)))
    }

    /// `lines` are the method, the URL, the user agent and the credentials.
    pub fn begin_fetch(
        &mut self,
        now: f64,
        call: f64,
        bits: u32,
        lines: &str,
        name: Option<String>,
        length: f64,
    ) -> Actions {
        let mut lines = lines.splitn(4, '\n');
        let [method, url, user_agent, credential] = [(); 4].map(|()| lines.next().unwrap_or_default());
        let (body, hooks) = (bytes(&self.inbox, length), hooks(bits));
        let request = Request {
            method,
            url,
            user_agent,
            credential,
            body,
            key: name.as_deref(),
            hooks,
            ..Request::new(Interface::Fetch)
        };
        self.outbox.write(self.engine.step(now as Millis, key(call), Input::Begin(request)))
    }

    pub fn signal(&mut self, now: f64, call: f64, signal: Signal, number: f64) -> Actions {
        let input = match signal {
            Signal::Tick => Input::Tick,
            Signal::Cancel => Input::Cancel,
            Signal::Skip => Input::Skip,
            Signal::Online => Input::Online(number > 0.0),
            Signal::Backpressure => Input::Backpressure(number as Millis),
            Signal::Consented => Input::Consented(number > 0.0),
            Signal::Supplied => Input::Supplied(number > 0.0),
            Signal::Shrunk => Input::Shrunk(bytes(&self.inbox, number)),
            Signal::Recorded => Input::Recorded(text(&self.inbox, number)),
        };
        self.outbox.write(self.engine.step(now as Millis, key(call), input))
    }

    pub fn news(&mut self, now: f64, call: f64, attempt: u32, tidings: Tidings, number: f64) -> Actions {
        let news = match tidings {
            Tidings::Bytes => News::Bytes(bytes(&self.inbox, number).unwrap_or_default()),
            Tidings::Item => News::Item(bytes(&self.inbox, number).unwrap_or_default()),
            Tidings::Returned => News::Returned(bytes(&self.inbox, number)),
            Tidings::Threw => News::Threw(text(&self.inbox, number).unwrap_or_default()),
            Tidings::Closed => News::Closed,
            Tidings::Accepted => News::Accepted(number > 0.0),
        };
        self.outbox.write_news(self.engine.step(now as Millis, key(call), Input::Attempt(attempt, news)))
    }

    pub fn head(&mut self, now: f64, call: f64, attempt: u32, status: u16, length: f64) -> Actions {
        let news = News::Head(status, Headers(text(&self.inbox, length).unwrap_or_default()));
        self.outbox.write(self.engine.step(now as Millis, key(call), Input::Attempt(attempt, news)))
    }

    pub fn part(
        &mut self,
        now: f64,
        call: f64,
        attempt: u32,
        part: usize,
        input: Option<u32>,
        output: Option<u32>,
    ) -> Actions {
        let news = News::Part(Part::ALL[part], Tokens { input, output });
        self.outbox.write_news(self.engine.step(now as Millis, key(call), Input::Attempt(attempt, news)))
    }

    pub fn stored(&mut self, now: f64, call: f64, ticket: u32, answered: bool, found: Option<String>) -> Actions {
        self.outbox.write(self.engine.step(now as Millis, key(call), Input::Stored(ticket, stored(answered, &found))))
    }

    pub fn shared(&mut self, now: f64, bits: u32, ticket: u32, answered: bool, found: Option<String>) -> Actions {
        self.outbox.write(self.engine.shared(now as Millis, ticket, stored(answered, &found), hooks(bits)))
    }

    /// Returns the format's number, or -1. The URL and the body, if it changed, are then there to take.
    pub fn route(&mut self, call: f64, target: usize, url: &str, length: f64) -> i32 {
        let route = self.engine.route(key(call), target, url, bytes(&self.inbox, length).unwrap_or_default());
        let Route { url, body, format } = route.unwrap_or(Route { url: String::new(), body: None, format: None });
        self.outbox.values.extend([url.into(), body.into()]);
        format.map_or(-1, |format| format as i32)
    }

    pub fn operate(&mut self, now: f64, bits: u32, name: &str, open: bool) -> Result<Actions, JsValue> {
        self.seed();
        let change = if open { Engine::force_open } else { Engine::reset };
        let actions = change(&mut self.engine, now as Millis, name, hooks(bits));
        let unknown = || type_error(OptionError(["no target is named \"", name, "\""].concat()));
        Ok(self.outbox.write(actions.ok_or_else(unknown)?))
    }

    pub fn open_scope(&mut self, now: f64, parent: f64, limits: &str) -> Result<f64, JsValue> {
        let scope = ScopeLimits::from_json(limits)
            .and_then(|limits| self.engine.open_scope(now as Millis, optional_key(parent), limits));
        scope.map(handle).map_err(type_error)
    }

    pub fn close_scope(&mut self, scope: f64) {
        self.engine.close_scope(key(scope));
    }

    pub fn settlement(&self, now: f64, profile: usize, name: &str, value: &str) -> String {
        to_json(&self.engine.settlement(now as Millis, &self.profiles[profile], name, value))
    }

    pub fn ready_in(&mut self, now: f64, profile: usize) -> f64 {
        self.engine.ready_in(now as Millis, &self.profiles[profile]) as f64
    }

    pub fn refresh(&mut self, now: f64, profile: usize, bits: u32) -> Actions {
        self.seed();
        self.outbox.write(self.engine.refresh(now as Millis, &self.profiles[profile], hooks(bits)))
    }

    pub fn stats(&mut self, now: f64) -> String {
        to_json(&self.engine.stats(now as Millis))
    }
}

#[wasm_bindgen]
pub fn classify_reply(status: u16, headers: &str, body: &[u8], now: f64) -> String {
    to_json(&classify(status, Headers(headers), body, now as Millis))
}

#[wasm_bindgen]
pub fn classify_error(chain: &str, now: f64) -> String {
    to_json(&classify_thrown(chain, now as Millis))
}
