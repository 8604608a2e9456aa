//! What a host in Rust needs besides the engine.

use alloc::collections::BTreeMap;
use core::fmt;

use crate::json::Tape;
use crate::prelude::*;
use crate::{Action, Failure};

/// The text that a user is to see of one [`Interface::Stream`](crate::Interface::Stream) call.
///
/// It holds each attempt's events until they are delivered, decodes them, and forgets what is taken back.
#[derive(Debug, Default)]
pub struct Transcript {
    held: BTreeMap<u32, Vec<String>>,
    text: String,
    /// The escape of a surrogate whose other half is in the next event.
    half: String,
}

impl Transcript {
    /// Takes in each of the call's actions, in order. Returns whether the text changed.
    pub fn follow(&mut self, action: &Action) -> bool {
        let length = self.text.len();
        match action {
            Action::Hold(attempt, piece) => self.held.entry(*attempt).or_default().push(piece.text.clone()),
            Action::Deliver { attempt, keep } => {
                let held = self.held.entry(*attempt).or_default();
                let escaped: String = held.drain(..held.len().saturating_sub(*keep)).collect();
                self.append(&escaped);
            }
            Action::Reset => (self.text, self.half) = Default::default(),
            _ => {}
        }
        self.text.len() != length
    }

    /// All that has been delivered and not taken back.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn append(&mut self, escaped: &str) {
        let mut escaped = core::mem::take(&mut self.half) + escaped;
        if let Some(at) = escaped.len().checked_sub(r"\ud800".len())
            && let [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] = escaped.as_bytes()[at..]
            && escaped[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0
        {
            self.half = escaped.split_off(at);
        }
        let json = ["\"", &escaped, "\""].concat();
        self.text.extend(Tape::default().parse(json.as_bytes()).and_then(|json| json.string()));
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl core::error::Error for Failure {}
