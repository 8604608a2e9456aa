//! The options that cascade from a policy to a call.

use crate::Class;
use crate::prelude::*;
use crate::words::words;

words! {
    /// Something that a request may need and a target may lack.
    Capability {
        /// Images, video or documents in the prompt.
        Vision = "vision",
        /// Audio in the prompt or the answer.
        Audio = "audio",
        /// Tool calls.
        Tools = "tools",
        /// JSON mode or a response schema.
        Json = "json",
    }
}

words! {
    /// What to do when a stream breaks after it has shown content.
    AfterOutput {
        /// End with an error.
        Fail = "fail",
        /// End with what was shown, flagged as incomplete.
        Partial = "partial",
        /// Retract what was shown and start again. Where nothing can be retracted, this is `fail`.
        Restart = "restart",
    }
}

/// How calls behave. Durations are in milliseconds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase"))]
pub struct Settings {
    /// The whole call, to the last body byte. Without it the limit is 570 s, and spares a stream that is making progress.
    pub deadline_ms: Option<u32>,
    /// A hard limit on one attempt; for a stream, until its first content.
    pub attempt_ms: Option<u32>,
    /// A hard limit on the wait for a stream's first content.
    pub first_token_ms: Option<u32>,
    /// The longest silence on an open stream. Pings count as life.
    pub idle_ms: u32,
    /// How often to try, and how long to wait.
    pub retry: Retry,
    /// When a target's breaker opens, and for how long.
    pub breaker: BreakerRules,
    /// Whether a late attempt may be overtaken. The default is yes for `fetch` and models, unless there is a key.
    pub hedge: Option<bool>,
    /// Further classes that may move down the chain.
    pub fallback_on: Vec<Class>,
    /// What to do when a stream breaks after content.
    pub after_output: AfterOutput,
    /// The eligible targets by name, in order. The default is all of them.
    pub chain: Option<Vec<String>>,
    /// A name for statistics, learned latency and the scope of keys.
    pub workflow: String,
    /// What a target must be able to do, besides what the request shows.
    pub needs: Vec<Capability>,
    /// How old the last good answer to the same request may be, to be served when all else fails.
    pub stale_ms: Option<u32>,
    /// How long the answer to a key is replayed.
    pub replay_ms: u32,
    /// Caps that are checked before anything is sent.
    pub limits: Limits,
}

/// How often to try, and how long to wait.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase"))]
pub struct Retry {
    /// Upstream calls for one call, probes and hedges included.
    pub attempts: u32,
    /// The ceiling of the first backoff. It doubles with each failure.
    pub base_ms: u32,
    /// The highest that ceiling goes.
    pub cap_ms: u32,
    /// All the waiting of one call together.
    pub max_wait_ms: u32,
    /// Retries saved up for each target, across calls. One is earned with each success, and one every 10 s.
    pub budget: u32,
}

/// When a target's breaker opens, and for how long.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase"))]
pub struct BreakerRules {
    /// Open on this many failures: within `withinMs` if that is set, else in a row. It replaces the default rules.
    pub failures: Option<u32>,
    /// The window in which failures are counted.
    pub within_ms: Option<u32>,
    /// A fixed cool-down, in place of one that grows with the outage.
    pub open_ms: Option<u32>,
    /// Open when the p95 of latency stays above this many times its baseline.
    pub slow_factor: f64,
    /// How long it must stay there.
    pub slow_for_ms: u32,
}

/// Caps that are checked before anything is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase"))]
pub struct Limits {
    /// The estimated size of the prompt.
    pub input_tokens: Option<u32>,
    /// The output that a request may ask for.
    pub output_tokens: Option<u32>,
    /// The tool calls in the request's conversation.
    pub tool_calls: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            deadline_ms: None,
            attempt_ms: None,
            first_token_ms: None,
            idle_ms: 300_000,
            retry: Retry { attempts: 5, base_ms: 500, cap_ms: 32_000, max_wait_ms: 60_000, budget: 20 },
            breaker: BreakerRules {
                failures: None,
                within_ms: None,
                open_ms: None,
                slow_factor: 2.0,
                slow_for_ms: 60_000,
            },
            hedge: None,
            fallback_on: Vec::new(),
            after_output: AfterOutput::Fail,
            chain: None,
            workflow: "default".into(),
            needs: Vec::new(),
            stale_ms: None,
            replay_ms: 86_400_000,
            limits: Limits::default(),
        }
    }
}

/// What a scope's calls may use together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase", optional_fields))]
pub struct ScopeLimits {
    /// How long the scope lives, from now.
    pub deadline_ms: Option<u32>,
    /// Upstream calls, retries and hedges included.
    pub max_calls: Option<u32>,
    /// Spending, by the targets' prices.
    pub max_cost_usd: Option<f64>,
    /// Upstream calls at once.
    pub max_concurrent: Option<u32>,
}
