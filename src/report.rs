//! What a call tells its caller about itself.

use alloc::rc::Rc;
use core::fmt;

use serde::{Serialize, Serializer};

use crate::Class;
use crate::prelude::*;
use crate::time::Millis;
use crate::words::words;

/// The name of a target, a model or a workflow.
pub type Name = Rc<str>;

words! {
    /// How a call ended.
    Outcome {
        /// The target that it started from answered at the first attempt.
        Primary = "primary",
        /// That target answered at a later attempt.
        Retried = "retried",
        /// Another target answered.
        Fallback = "fallback",
        /// An earlier answer to the same request was served.
        Stale = "stale",
        /// The caller's `lastResort` was served.
        LastResort = "last_resort",
        /// A stream broke off, and what it had shown was kept.
        Partial = "partial",
        /// The answer to an earlier call with the same key was served.
        Replayed = "replayed",
        /// There is no answer.
        Failed = "failed",
    }
}

words! {
    /// Why a call waits, or why it passed a target over.
    Reason {
        /// Our own pause after a failure.
        Backoff = "backoff",
        /// A wait that the provider stated.
        RetryAfter = "retry_after",
        /// The credential's quota is spent.
        Quota = "quota",
        /// The target's breaker is open, or is being probed.
        Open = "open",
        /// Sending now would meet a rate limit, or would jump the line.
        Paced = "paced",
        /// `maxConcurrent` is reached.
        Full = "full",
        /// The device is offline.
        Offline = "offline",
        /// Another call holds the same key.
        Key = "key",
        /// The target cannot read images.
        Vision = "vision",
        /// The target cannot handle audio.
        Audio = "audio",
        /// The target cannot call tools.
        Tools = "tools",
        /// The target has no JSON mode.
        Json = "json",
        /// The request does not fit the target's context, or is not known to.
        Context = "context",
        /// The target speaks another wire format.
        Format = "format",
        /// The request leans on state that another target holds.
        Pinned = "pinned",
        /// The target's credentials belong to another origin.
        Origin = "origin",
        /// The caller did not consent.
        Consent = "consent",
        /// The target's retry budget is spent.
        Budget = "budget",
        /// Too little time is left for the target to answer.
        Deadline = "deadline",
        /// The target has failed in a way that another attempt would not mend.
        Fault = "fault",
    }
}

impl Reason {
    /// Whether it is a matter of the moment, and not of the request or the configuration.
    pub(crate) fn may_pass(self) -> bool {
        use Reason::*;
        matches!(self, Backoff | RetryAfter | Quota | Open | Paced | Full | Offline | Key | Budget | Deadline)
    }
}

/// Identifies a call in reports and events, across instances too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReportId {
    /// Random for each engine.
    pub engine: u64,
    /// Counts that engine's calls.
    pub call: u64,
}

impl fmt::Display for ReportId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:x}-{}", self.engine, self.call)
    }
}

impl Serialize for ReportId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

/// What happened in a call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The correlation id, which the call's events carry too.
    #[cfg_attr(feature = "typescript", ts(type = "string"))]
    pub id: ReportId,
    /// How it ended.
    pub outcome: Outcome,
    /// The target whose answer was served.
    pub served_by: Option<Name>,
    /// The answer is not what the first target would have given: it is from another model, stale, a template or partial.
    pub degraded: bool,
    /// There is an answer, and it is whole.
    pub complete: bool,
    /// Every upstream call, in the order of sending.
    pub attempts: Vec<AttemptReport>,
    /// Targets that were passed over.
    pub skipped: Vec<Skip>,
}

/// One upstream call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct AttemptReport {
    /// Counts from 1. It is 0 for an attempt of an earlier call with the same key, whose process died.
    pub number: u32,
    /// Where it went.
    pub target: Name,
    /// The model that was asked for, if known.
    pub model: Option<Name>,
    /// How it ended.
    pub class: Class,
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// How long the call waited before sending it.
    pub wait_ms: Millis,
    /// The time to its first content.
    pub first_token_ms: Option<Millis>,
    /// The time to its end.
    pub duration_ms: Millis,
    /// The provider's counts, where it gave them.
    pub tokens: Tokens,
    /// Its answer was not used, but the provider may have done the work and charged for it.
    pub maybe_billed: bool,
    /// It was sent to overtake a late attempt.
    pub hedge: bool,
    /// Its request was one that `shrink` had cut.
    pub shrunk: bool,
}

impl AttemptReport {
    /// An attempt of which nothing is known but that it was sent.
    pub(crate) fn unfinished(number: u32, target: Name) -> Self {
        Self {
            number,
            target,
            model: None,
            class: Class::Cancelled,
            status: None,
            wait_ms: 0,
            first_token_ms: None,
            duration_ms: 0,
            tokens: Tokens::default(),
            maybe_billed: true,
            hedge: false,
            shrunk: false,
        }
    }
}

/// Token counts, where the provider gave them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Tokens {
    /// Of the prompt, cached ones included.
    pub input: Option<u32>,
    /// Of the answer, reasoning included.
    pub output: Option<u32>,
}

impl Tokens {
    pub(crate) fn update(&mut self, newer: Self) {
        *self = Self { input: newer.input.or(self.input), output: newer.output.or(self.output) };
    }
}

/// A target that got no request.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Skip {
    /// Its name.
    pub target: Name,
    /// Why.
    pub reason: Reason,
}

/// Why a call has no answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// The first cause, not a fallback's.
    pub class: Class,
    /// What was tried. It holds no text from the provider or the request.
    pub message: String,
    /// When a new call might succeed. It is absent if none would.
    pub retry_after_ms: Option<Millis>,
    /// The attempt whose reply or error is the cause.
    pub blamed: Option<u32>,
    /// The error that this attempt's provider sent inside a 200.
    pub provider_error: Option<String>,
    /// How a `fetch` hands the failure to its client.
    pub handover: Handover,
}

words! {
    /// How a `fetch` hands a failure to its client.
    Handover {
        /// The blamed attempt's reply, as the provider sent it.
        AsSent = "asSent",
        /// An error reply of our own, with the class's status. Once a stream has begun, an error on that stream.
        Made = "made",
        /// A thrown error, because this client would retry any reply.
        Thrown = "thrown",
    }
}
