//! A place where calls can go.

use super::Capability;
use crate::Tokens;
use crate::prelude::*;
use crate::words::words;

words! {
    /// A wire format.
    Format {
        /// OpenAI Chat Completions, and servers that imitate it.
        OpenaiChat = "openai-chat",
        /// OpenAI Responses.
        OpenaiResponses = "openai-responses",
        /// Anthropic Messages.
        Anthropic = "anthropic",
        /// Gemini's `generateContent`.
        Gemini = "gemini",
        /// Ollama's native API.
        Ollama = "ollama",
    }
}

words! {
    /// Whether a stream counts as whole without a mark at its end.
    EndMarker {
        /// It does not.
        Required = "required",
        /// It does: the server never marks the end, so a quiet cut cannot be noticed.
        Optional = "optional",
    }
}

/// What the core knows of a target. Only the name is required.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase", optional_fields))]
pub struct TargetSpec {
    /// How reports, statistics and `chain` refer to it.
    pub name: String,
    /// As an SDK would be given it. Without one, `fetch` uses the caller's.
    #[cfg_attr(feature = "typescript", ts(rename = "baseURL"))]
    pub base_url: Option<String>,
    /// The model to ask for. Without one, `fetch` keeps the caller's.
    pub model: Option<String>,
    /// Text that stands for the target's own credentials, if it has any. Only its digest is kept.
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub credential: Option<String>,
    /// The wire format. By default it is read from the request.
    pub format: Option<Format>,
    /// What it can do. By default, everything.
    pub can: Option<Vec<Capability>>,
    /// The size of its context window.
    pub context_tokens: Option<u32>,
    /// Whether its answers are degraded when it stands in for another. By default they are, unless the model is the same.
    pub degraded: Option<bool>,
    /// Neighbours in a chain that have weights share their traffic in that proportion.
    pub weight: Option<f64>,
    /// For statistics and `maxCostUsd`.
    pub price: Option<Price>,
    /// Attempts at once. Further calls go to the next target, or wait in line.
    pub max_concurrent: Option<u32>,
    /// Whether a stream counts as whole without a mark at its end.
    pub end_marker: Option<EndMarker>,
    /// Replaces the policy's `attemptMs`.
    pub attempt_ms: Option<u32>,
    /// Replaces the policy's `firstTokenMs`.
    pub first_token_ms: Option<u32>,
}

impl TargetSpec {
    /// A target with this name and every default.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Price {
    /// Of the prompt.
    #[cfg_attr(feature = "typescript", ts(rename = "inputPerMTok"))]
    pub input_per_mtok: f64,
    /// Of the answer.
    #[cfg_attr(feature = "typescript", ts(rename = "outputPerMTok"))]
    pub output_per_mtok: f64,
}

impl Price {
    pub(crate) fn of(self, usage: Tokens) -> f64 {
        let tokens = |count: Option<u32>| f64::from(count.unwrap_or(0));
        (tokens(usage.input) * self.input_per_mtok + tokens(usage.output) * self.output_per_mtok) / 1e6
    }
}
