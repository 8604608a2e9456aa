//! What a listener is told as it happens.

use serde::Serialize;

use crate::time::Millis;
use crate::words::words;
use crate::{AttemptReport, BreakerState, Cause, Class, Name, Outcome, Reason, ReportId};

words! {
    /// Something that an operator should look at. Each is raised once an episode.
    Alert {
        /// A workflow falls back more often than it used to.
        FallbackRate = "fallback_rate",
        /// A large share of a target's attempts fail.
        ErrorRate = "error_rate",
        /// A target's p95 latency has stayed far above its baseline.
        Latency = "latency",
        /// A large share of a target's attempts meet a rate limit.
        RateLimited = "rate_limited",
        /// A workflow's calls have run out of attempts, targets or time.
        RetriesExhausted = "retries_exhausted",
        /// A target refuses its key.
        Auth = "auth",
        /// A target does not know its model.
        ModelNotFound = "model_not_found",
        /// A target's quota is spent.
        Quota = "quota",
    }
}

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Event {
    /// The call in which it happened. What an operator or another instance caused has none.
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub id: Option<ReportId>,
    /// That call's workflow.
    pub workflow: Option<Name>,
    /// When.
    pub at: Millis,
    /// What.
    pub detail: Detail,
}

/// The kinds of event.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "the fields repeat those of the report")]
pub enum Detail {
    /// An attempt goes out.
    Send { target: Name, model: Option<Name>, number: u32, wait_ms: Millis, probe: bool },
    /// The attempt that goes out next is to overtake the late one numbered `late`.
    Hedge { target: Name, number: u32, late: u32 },
    /// An attempt has ended.
    Attempt(AttemptReport),
    /// The call is about to wait.
    Wait { target: Option<Name>, reason: Reason, delay_ms: Millis, until_ms: Millis },
    /// A target was passed over.
    Skip { target: Name, reason: Reason },
    /// A breaker has changed its state. `untilMs` is the end of its cool-down.
    Breaker { target: Name, state: BreakerState, reason: Cause, until_ms: Option<Millis> },
    /// The call has ended. `class` is `ok` unless it failed or is partial.
    Outcome {
        outcome: Outcome,
        class: Class,
        served_by: Option<Name>,
        degraded: bool,
        attempts: u32,
        duration_ms: Millis,
    },
    /// An operator should look. `rate` is the recent share, for the alerts that are about one.
    Alert { alert: Alert, target: Option<Name>, rate: Option<f64> },
}
