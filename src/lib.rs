//! Keeps LLM calls working when providers fail. It classifies errors, retries with jitter, keeps deadlines, breaks
//! circuits, hedges and falls back, and it never truncates, duplicates or degrades an answer unnoticed.
//!
//! This crate makes the decisions and does nothing else: it has no IO, reads no clock and draws no randomness of its
//! own. A host tells an [`Engine`] what has happened, as an [`Input`], and carries out the [`Action`]s that it gets
//! back. The same seed and inputs give the same actions on every platform.
//!
//! `examples/rust-host` in the repository is a whole host, on `fetch`. This is the loop in short:
//!
//! ```
//! use llm_breakwater::*;
//!
//! let target = |name: &str| TargetSpec { base_url: Some(format!("https://{name}.test/v1")), ..TargetSpec::named(name) };
//! let mut engine = Engine::new(vec![target("primary"), target("backup")])?;
//! engine.seed(7);
//! let profile = engine.profile(Settings { deadline_ms: Some(30_000), ..Settings::default() })?;
//!
//! let now = 1_800_000_000_000;
//! let call = engine.open(now, &profile, None);
//! let request = Request::post("https://primary.test/v1/chat/completions", br#"{"messages":[]}"#);
//! let mut inputs = std::collections::VecDeque::from([Input::Begin(request)]);
//!
//! let report = 'call: loop {
//!     let input = inputs.pop_front().expect("a real host would sleep until the last `Wake`");
//!     for action in engine.step(now, call, input) {
//!         match action {
//!             // A real host fetches here, and reports the reply as it arrives.
//!             Action::Send { attempt, target, .. } => {
//!                 let (status, body) = match target {
//!                     0 => (529, r#"{"error":{"type":"overloaded_error"}}"#),
//!                     _ => (200, r#"{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}"#),
//!                 };
//!                 let reply = [News::Head(status, Headers("")), News::Bytes(body.as_bytes()), News::Closed];
//!                 inputs.extend(reply.map(|news| Input::Attempt(attempt, news)));
//!             }
//!             Action::Done(_, report) => break 'call report,
//!             _ => {}
//!         }
//!     }
//! };
//! assert_eq!((report.outcome, report.served_by.as_deref()), (Outcome::Fallback, Some("backup")));
//! assert_eq!(report.attempts[0].class, Class::Overloaded);
//! # Ok::<(), OptionError>(())
//! ```

// Without `std` the wasm can leave out all that formats a panic. The type generator needs it.
#![cfg_attr(not(feature = "typescript"), no_std)]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

extern crate alloc;

mod breaker;
mod budget;
mod call;
mod class;
mod classifier;
mod counting;
mod deadline;
mod engine;
mod event;
mod headers;
mod health;
mod hedge;
mod hosting;
mod io;
mod jitter;
mod json;
mod latency;
mod ledger;
mod options;
mod pacing;
mod prelude;
mod profile;
mod report;
mod request;
mod scope;
mod selector;
mod sharing;
mod stats;
mod store;
mod time;
mod wire;
mod words;
mod world;

pub use breaker::{BreakerState, Cause};
pub use call::{DirectSend, MAX_ERROR_BYTES, MAX_HELD_BYTES};
pub use class::Class;
pub use classifier::{Verdict, classify_thrown};
pub use engine::{CallId, Engine, MAX_CALLS};
pub use event::{Alert, Detail, Event};
pub use headers::Headers;
pub use hosting::Transcript;
pub use io::{Action, Ending, Input, News, Question};
pub use ledger::MAX_RECORD_BYTES;
pub use options::{
    AfterOutput, BreakerRules, Capability, EndMarker, Format, Limits, MAX_ATTEMPTS, OptionError, Price, Retry,
    ScopeLimits, Settings, TargetSpec,
};
pub use pacing::MAX_CREDENTIALS;
pub use profile::Profile;
pub use report::{AttemptReport, Failure, Handover, Name, Outcome, Reason, Report, ReportId, Skip, Tokens};
pub use request::{Hooks, Interface, Request, Route};
pub use scope::{MAX_SCOPES, ScopeId};
pub use stats::{Counted, Figures, Health, Spend};
pub use store::{Evict, StoreEntry, StoreOp, Stored};
pub use time::Millis;
pub use wire::{MAX_EVENT_BYTES, Part, Piece, classify};
pub use world::{MAX_OTHER_TARGETS, MAX_TARGETS, MAX_WORKFLOWS};
