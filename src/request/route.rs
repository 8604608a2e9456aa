//! Readdresses a request to another target. All else in it stays byte for byte.

use super::endpoint::{bare_model, model_in_path};
use super::url::Url;
use crate::json::{Tape, to_text};
use crate::prelude::*;
use crate::words::listed;
use crate::{Format, TargetSpec};

/// The only query parameters that go to another origin. `key` is a credential, and so may any other be.
const PORTABLE_PARAMETERS: &str = "alt beta";
pub(super) const CREDENTIAL_PARAMETERS: &str = "key api_key api-key access_token";

/// Where an attempt goes, and with what.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The URL to fetch.
    pub url: String,
    /// The body to send, if it differs from the caller's.
    pub body: Option<String>,
    /// The request's wire format, which says in which header a key goes.
    pub format: Option<Format>,
}

/// `base_length` is how much of the caller's path was the base of the target that it matched.
pub(crate) fn url_for(target: &TargetSpec, url: &str, base_length: usize, format: Option<Format>) -> String {
    let url = Url::split(url);
    let (own_base, mut rest) = url.path.split_at_checked(base_length).unwrap_or((url.path, ""));
    let base = target.base_url.as_deref().map_or(Url { path: own_base, query: "", ..url }, Url::split);

    // SDKs disagree on whether the version is part of the base, and so do the people who write targets.
    let mut version = "";
    if base.path != own_base {
        let (own_last, last) = (last_segment(own_base), last_segment(base.path));
        let first = rest.split('/').nth(1).unwrap_or_default();
        if is_version(first) && is_version(last) {
            rest = rest.get(1 + first.len()..).unwrap_or(rest);
        } else if is_version(own_last)
            && !is_version(last)
            && matches!(format, Some(Format::Anthropic | Format::Gemini))
        {
            version = own_last;
        }
    }
    let mut address = [base.origin, base.path, if version.is_empty() { "" } else { "/" }, version, rest].concat();
    if let (Some(model), Some((before, _, after))) = (&target.model, model_in_path(&address)) {
        address = [before, "/", bare_model(model), ":", after].concat();
    }

    let same_origin = base.origin.eq_ignore_ascii_case(url.origin);
    let kept = url.parameters().filter(|(name, _)| {
        let replaced = base.parameters().any(|(own, _)| own == *name)
            || (target.credential.is_some() && listed(CREDENTIAL_PARAMETERS, name));
        !replaced && (same_origin || listed(PORTABLE_PARAMETERS, name))
    });
    for (index, (_, pair)) in base.parameters().chain(kept).enumerate() {
        address.push(if index == 0 { '?' } else { '&' });
        address.push_str(pair);
    }
    address
}

fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])
}

/// Returns the body with the target's model and with a cap on output, or `None` if it is right as it stands.
pub(crate) fn body_for(
    model: Option<&str>,
    cap: Option<(Format, u32)>,
    body: &[u8],
    tape: &mut Tape,
) -> Option<String> {
    let renamed = model.and_then(|model| set(body, &["model"], &to_text(model), tape));
    let capped = cap.and_then(|(format, tokens)| {
        let path: &[&str] = match format {
            Format::OpenaiChat => &["max_completion_tokens"],
            Format::OpenaiResponses => &["max_output_tokens"],
            Format::Anthropic => &["max_tokens"],
            Format::Gemini => &["generationConfig", "maxOutputTokens"],
            Format::Ollama => &["options", "num_predict"],
        };
        set(renamed.as_ref().map_or(body, String::as_bytes), path, &tokens.to_string(), tape)
    });
    capped.or(renamed)
}

fn set(body: &[u8], path: &[&str], value: &str, tape: &mut Tape) -> Option<String> {
    let (mut parent, mut path) = (tape.parse(body)?, path);
    while let [key, rest @ ..] = path
        && !rest.is_empty()
        && parent.get(key).is_object()
    {
        (parent, path) = (parent.get(key), rest);
    }
    let (key, inner) = path.split_first()?;
    let value = inner.iter().rev().fold(String::from(value), |value, key| format!("{{\"{key}\":{value}}}"));
    let old = parent.get(key);
    let (span, text) = if old.exists() {
        (old.span(), value)
    } else {
        let inside = parent.span().start + 1;
        (inside..inside, format!("\"{key}\":{value}{}", if parent.is_filled() { "," } else { "" }))
    };
    if old.source() == text { None } else { parent.spliced(span, &text) }
}
