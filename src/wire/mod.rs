//! Wire readers: they find a reply's first content, its proper end, its errors and its usage, one file a format.

mod anthropic;
mod event;
mod framer;
mod gemini;
mod ollama;
mod openai_chat;
mod openai_responses;
mod progress;
mod repeat;
mod stream;
mod whole;

pub use framer::MAX_EVENT_BYTES;
pub use progress::Part;
pub(crate) use progress::{End, Progress};
pub use stream::Piece;
pub(crate) use stream::{Context, StreamReader};
pub(crate) use whole::{Origin, read_whole};

use crate::classifier::classify_error;
use crate::json::Tape;
use crate::prelude::*;
use crate::time::{LATEST, Millis};
use crate::{Class, Headers, Verdict};

/// Classifies a complete HTTP reply. The body may be a whole stream. `now` is needed for waits that name a time.
///
/// ```
/// use llm_breakwater::{Class, Headers, classify};
///
/// let body = br#"{"error":{"message":"Your credit balance is too low."}}"#;
/// assert_eq!(classify(400, Headers(""), body, 0).class, Class::Quota);
/// assert_eq!(classify(429, Headers("Retry-After: 7"), b"", 0).retry_after_ms, Some(7000));
/// ```
pub fn classify(status: u16, headers: Headers, body: &[u8], now: Millis) -> Verdict {
    let wall = now.clamp(0, LATEST);
    if !(200..300).contains(&status) {
        return classify_error(Some(status), headers, body, wall);
    }
    let mut tape = Tape::default();
    // One line of Ollama's stream is a JSON value too, but no whole answer.
    let unfinished = tape.parse(body).is_some_and(|json| json.get("done").boolean() == Some(false));
    let whole = read_whole(body, headers, Origin::Provider, &mut tape, wall).filter(|_| !unfinished);
    let end = whole.map(|(end, _)| end).unwrap_or_else(|| {
        let mut reader = StreamReader::default();
        let mut pieces = Vec::new();
        let mut context = Context { tape: &mut tape, wall, pieces: Some(&mut pieces) };
        reader.feed(body, &mut context).unwrap_or_else(|| reader.close(&mut context))
    });
    let verdict = if status == 204 { Class::Ok.into() } else { end.verdict };
    Verdict { status: Some(status), ..verdict }
}
