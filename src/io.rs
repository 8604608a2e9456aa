//! The one door: what a host tells the core, and what the core tells the host to do.

use crate::prelude::*;
use crate::time::Millis;
use crate::{Event, Failure, Headers, Name, Outcome, Part, Piece, Reason, Report, Request, StoreOp, Stored, Tokens};

/// Something that happened to a call. Attempts are numbered from 1. An input that is late or repeated is ignored.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// The request is known, and the call can start.
    Begin(Request<'a>),
    /// The time that [`Action::Wake`] asked for has come.
    Tick,
    /// The caller has given up.
    Cancel,
    /// The user does not want to sit out our backoff. A provider's stated wait still holds.
    Skip,
    /// The device has lost its network, or has it back.
    Online(bool),
    /// Until now, the caller has kept a stream waiting for this long by not reading. That is not the provider's silence.
    Backpressure(Millis),
    /// News of the attempt with this number.
    Attempt(u32, News<'a>),
    /// The answer to [`Question::Consent`].
    Consented(bool),
    /// The answer to [`Question::Shrink`]: the smaller request, if there is one.
    Shrunk(Option<&'a [u8]>),
    /// The answer to [`Question::LastResort`] or [`Question::Effect`]: whether it gave a value.
    Supplied(bool),
    /// The answer to [`Question::Record`]: the call's answer as text, if it can be written as such.
    Recorded(Option<&'a str>),
    /// The answer to the [`Action::Store`] with this ticket.
    Stored(u32, Stored<'a>),
}

/// What an attempt has brought.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// An HTTP reply's status and headers.
    Head(u16, Headers<'a>),
    /// The next bytes of its body.
    Bytes(&'a [u8]),
    /// The next event of an SDK's stream, as JSON.
    Item(&'a [u8]),
    /// The next event of a stream that the host can read itself.
    Part(Part, Tokens),
    /// The body or stream has ended without an error.
    Closed,
    /// The caller's function has returned. This is the value as JSON, if it could be a provider's reply.
    Returned(Option<&'a [u8]>),
    /// Something was thrown, as described for [`classify_thrown`](crate::classify_thrown).
    Threw(&'a str),
    /// The answer to [`Question::Accept`].
    Accepted(bool),
}

/// Something that the host must do. One step's actions are carried out in order.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Start an attempt, and report its [`News`].
    Send {
        /// The attempt's number.
        attempt: u32,
        /// The target's index. One past those configured stands for wherever the caller sent the request.
        target: usize,
        /// The time left to the deadline.
        remaining_ms: Millis,
        /// The request must first go through [`Engine::route`](crate::Engine::route).
        rerouted: bool,
    },
    /// Stop this attempt and close its connection.
    Abort(u32),
    /// Send [`Input::Tick`] after this long, in place of any wake-up asked for before.
    Wake(Millis),
    /// The call is waiting, which a user may like to know.
    Wait {
        /// Until when, on the host's clock.
        until: Millis,
        /// Why.
        reason: Reason,
    },
    /// Hold this event of this attempt's stream.
    Hold(u32, Piece),
    /// This attempt's answer is the one that the caller gets.
    Commit {
        /// Its number.
        attempt: u32,
        /// Its target.
        served_by: Name,
        /// The call's outcome, if it goes on to end well.
        outcome: Outcome,
        /// Whether it is degraded.
        degraded: bool,
    },
    /// Pass on what is held of this attempt.
    Deliver {
        /// Its number.
        attempt: u32,
        /// How much to keep back, from the end: bytes for `fetch`, and events otherwise.
        keep: usize,
    },
    /// Take back all that was delivered. Another answer will follow, or a failure.
    Reset,
    /// Ask the caller, and report the answer.
    Ask(Question),
    /// Do this after the call's earlier store operations, and answer with [`Input::Stored`].
    Store(u32, StoreOp),
    /// Do this in the background, and answer through [`Engine::shared`](crate::Engine::shared).
    Share(u32, StoreOp),
    /// Tell the listener.
    Event(Box<Event>),
    /// The call is over. Nothing follows.
    Done(Ending, Report),
}

/// What only the caller can say.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    /// Is this attempt's answer good?
    Accept(u32),
    /// May a degraded target answer?
    Consent {
        /// The target that the call started from.
        from: usize,
        /// The one that would answer.
        to: usize,
    },
    /// Can the request be made smaller, for this target?
    Shrink(usize),
    /// The call has failed like this. Is there a last resort?
    LastResort(Box<(Failure, Report)>),
    /// The key is ours: perform the side effect.
    Effect,
    /// What is the answer as text, to be stored?
    Record,
}

/// What the caller gets.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// The committed attempt's answer, or the value that the host supplied.
    Answer,
    /// An answer that was recorded earlier.
    Recorded(String),
    /// What was delivered, which is not all.
    Partial,
    /// A side effect may or may not have happened. A person must find out.
    Unknown,
    /// No answer.
    Failed(Box<Failure>),
}
