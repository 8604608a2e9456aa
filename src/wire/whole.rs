//! Reads a reply that is not streamed. A 200 proves nothing: it can be empty, an error, or stopped by a filter.

use super::event::{Meaning, is_bare_envelope};
use super::progress::{End, Progress};
use crate::Class;
use crate::Tokens;
use crate::classifier::classify_error;
use crate::headers::Headers;
use crate::json::Tape;
use crate::time::Millis;

/// Where a whole answer came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Provider,
    /// The caller's function, which may return anything.
    Caller,
}

/// Returns `None` if the body is not JSON.
pub(crate) fn read_whole(
    body: &[u8],
    headers: Headers,
    origin: Origin,
    tape: &mut Tape,
    wall: Millis,
) -> Option<(End, Tokens)> {
    let reply = tape.parse(body)?;
    let mut progress = Progress::default();
    // Gemini wraps errors in an array, and streams as one.
    for value in reply.items().chain([reply]) {
        let meaning = Meaning::of(value);
        if let Some(error) = meaning.error
            && (origin == Origin::Provider || meaning.known || is_bare_envelope(value))
        {
            let verdict = classify_error(None, headers, error.source().as_bytes(), wall);
            let error = value.source().into();
            return Some((End { verdict, error: Some(error) }, meaning.usage));
        }
        progress.note(&meaning);
    }
    let choices = reply.get("choices");
    let empty = !reply.is_filled() || (choices.exists() && !choices.is_filled());
    let class = if empty && origin == Origin::Provider { Class::ServerError } else { progress.class_by_stop() };
    Some((class.into(), progress.usage))
}
