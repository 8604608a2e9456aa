//! What an HTTP request is for, and so what may be done with it.

use super::url::Url;
use crate::Format;
use crate::json::Json;
use crate::words::{listed, mentions};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Endpoint {
    /// It may move down the chain.
    Generation(Format),
    /// It looks like generation in a format that we cannot read. It may be repeated.
    OtherGeneration,
    /// Speech, transcripts and images. It may be repeated.
    Media,
    /// Embeddings, token counts and the like: JSON for JSON, with no effect.
    Computation,
    /// It changes nothing.
    Read,
    /// Uploads, batches, jobs and all that we do not recognize.
    Action,
}

const COMPUTATIONS: &str = "embeddings embed embedContent batchEmbedContents count_tokens countTokens input_tokens \
    moderations rerank tokenize";
const MEDIA_PATHS: &str = "/audio/speech|/audio/transcriptions|/audio/translations|/images/edits|/images/variations|\
    /images/generations";
const STATEFUL_PATHS: &str = "thread|batch|video|job|assistant|conversation|file|upload|/runs|session|prediction|\
    interaction|agent|tuning|cachedContents|LongRunning|async";

pub(super) fn identify(method: &str, url: Url, body: Json) -> Endpoint {
    if ["GET", "HEAD", "OPTIONS"].iter().any(|safe| method.eq_ignore_ascii_case(safe)) {
        return Endpoint::Read;
    }
    if !method.eq_ignore_ascii_case("POST") {
        return Endpoint::Action;
    }
    let has = |field| body.get(field).exists();
    match if body.is_object() { operation(url) } else { "" } {
        "completions" => Endpoint::Generation(Format::OpenaiChat),
        "responses" => Endpoint::Generation(Format::OpenaiResponses),
        "messages" | "rawPredict" | "streamRawPredict" if has("messages") => Endpoint::Generation(Format::Anthropic),
        "generateContent" | "streamGenerateContent" => Endpoint::Generation(Format::Gemini),
        _ if has("model") && (url.path.ends_with("/api/chat") || url.path.ends_with("/api/generate")) => {
            Endpoint::Generation(Format::Ollama)
        }
        _ if mentions(url.path.as_bytes(), MEDIA_PATHS) => Endpoint::Media,
        operation if listed(COMPUTATIONS, operation) => Endpoint::Computation,
        "interactions" if has("model") => Endpoint::OtherGeneration,
        _ if mentions(url.path.as_bytes(), STATEFUL_PATHS) => Endpoint::Action,
        // An application's own chat route also takes `messages`, but names no model, and may act on them.
        _ if (has("messages") || has("prompt"))
            && (has("model") || mentions(url.path.as_bytes(), "/model/|/ai/run/")) =>
        {
            Endpoint::OtherGeneration
        }
        _ => Endpoint::Action,
    }
}

/// The last word of the path: `completions`, or the `generateContent` of `models/m:generateContent`.
pub(super) fn operation<'a>(url: Url<'a>) -> &'a str {
    url.path.rsplit(['/', ':']).next().unwrap_or_default()
}

/// Splits a path such as `/v1beta/models/gemini:generateContent` around the model's name.
pub(super) fn model_in_path(path: &str) -> Option<(&str, &str, &str)> {
    let (before, last) = path.rsplit_once('/').filter(|(before, _)| before.ends_with("/models"))?;
    last.rsplit_once(':').map(|(model, operation)| (before, model, operation))
}

/// Gemini's SDK takes `models/gemini-pro` and `gemini-pro` alike.
pub(crate) fn bare_model(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}

pub(super) fn is_streamed(format: Format, url: Url, body: Json) -> bool {
    operation(url).starts_with("stream") || body.get("stream").boolean().unwrap_or(format == Format::Ollama)
}
