//! Feeds one reply to one attempt, chunk by chunk, and notes what the caller gets.

use llm_breakwater::*;

use super::{START, formats};

#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    /// The attempt's class, and the call's.
    pub classes: Option<(Class, Class)>,
    pub tokens: Tokens,
    pub committed: bool,
    /// What `stream` hands on.
    pub pieces: Vec<Piece>,
}

impl Reading {
    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }
}

/// Returns the reading, and how many bytes `fetch` passes on.
pub fn read<'a>(
    interface: Interface,
    format: Format,
    streamed: bool,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> (Reading, usize) {
    let mut engine = Engine::new(Vec::new()).unwrap();
    let mut settings = Settings::default();
    settings.retry.attempts = 1;
    let profile = engine.profile(settings).unwrap();
    let call = engine.open(START, &profile, None);
    let (url, body) = (formats::url("only", format, streamed), formats::request(streamed).to_string());
    let begin = Input::Begin(Request { interface, ..Request::post(&url, body.as_bytes()) });
    let reply = [News::Head(200, Headers(formats::content_type(format, streamed)))]
        .into_iter()
        .chain(chunks.into_iter().map(News::Bytes));

    let (mut reading, mut held, mut fed, mut passed) = (Reading::default(), Vec::new(), 0, 0);
    for input in [begin].into_iter().chain(reply.chain([News::Closed]).map(|news| Input::Attempt(1, news))) {
        if let Input::Attempt(_, News::Bytes(bytes)) = input {
            fed += bytes.len();
        }
        for action in engine.step(START, call, input) {
            match action {
                Action::Commit { .. } => reading.committed = true,
                Action::Hold(_, piece) => held.push(piece),
                // The count of unfinished bytes may be above what is still held, but never takes back what is passed.
                Action::Deliver { keep, .. } if interface == Interface::Fetch => {
                    passed = passed.max(fed.saturating_sub(keep));
                }
                Action::Deliver { keep, .. } => reading.pieces.extend(held.drain(..held.len() - keep)),
                Action::Done(ending, report) => {
                    let class = if let Ending::Failed(failure) = ending { failure.class } else { Class::Ok };
                    (reading.classes, reading.tokens) =
                        (Some((report.attempts[0].class, class)), report.attempts[0].tokens);
                    return (reading, passed);
                }
                _ => {}
            }
        }
    }
    panic!("the call outlived its only reply")
}
