//! Nearly every event of a stream is the one before it with other text. Seeing that is far cheaper than parsing it.

use core::ops::Range;

use crate::json::{Json, scalar_end};
use crate::prelude::*;
use crate::words::listed;

/// Fields that change from event to event and mean nothing to us. Gemini's running counts are read from its last event.
const INCIDENTAL: &str = "obfuscation sequence_number created created_at id p nonce usageMetadata";
const LONGEST_PATTERN: usize = 2048;

/// The bytes of an event that had text and nothing else, with holes where the next may differ.
#[derive(Default)]
pub(super) struct Repeat {
    pattern: Vec<u8>,
    /// Each is one string or number, in order.
    holes: Vec<Range<usize>>,
    /// Where the hole of the text starts.
    text: usize,
    /// The length of the JSON that the holes were found in, until the event's own bytes are known.
    unframed: Option<usize>,
}

impl Repeat {
    /// Forgets the last pattern, and finds the holes of an event whose only content is the string `text`.
    pub fn outline(&mut self, event: Json, text: Json) {
        self.pattern.clear();
        self.holes.clear();
        (self.text, self.unframed) = (text.span().start, Some(event.span().end).filter(|_| event.span().start == 0));
        for (key, value) in event.entries() {
            if value.span().contains(&self.text) {
                self.holes.push(text.span());
            } else if listed(INCIDENTAL, key) {
                self.add_holes(value);
            }
        }
    }

    fn add_holes(&mut self, value: Json) {
        if value.is_string() || value.number().is_some() {
            self.holes.push(value.span());
        }
        value.items().chain(value.entries().map(|(_, inner)| inner)).for_each(|inner| self.add_holes(inner));
    }

    /// Completes the pattern, if `frame` is all of the outlined event, with its JSON on one line.
    pub fn frame(&mut self, frame: Option<&[u8]>) {
        let (Some(length), Some(frame)) = (self.unframed.take(), frame) else { return };
        let Some(start) = frame.iter().position(|byte| *byte == b'{') else { return };
        let is_the_json = frame.trim_ascii_end().len() == start + length && str::from_utf8(frame).is_ok();
        if is_the_json && frame.len() <= LONGEST_PATTERN && self.holes.iter().any(|hole| hole.start == self.text) {
            self.pattern.extend_from_slice(frame);
            self.holes.iter_mut().for_each(|hole| *hole = start + hole.start..start + hole.end);
            self.text += start;
        }
    }

    /// If `bytes` start with another such event, returns its length and its text, with the escapes left in.
    #[inline(always)]
    pub fn find<'a>(&self, bytes: &'a [u8]) -> Option<(usize, &'a [u8])> {
        let (mut at, mut from, mut text) = (0, 0, &[][..]);
        for hole in &self.holes {
            let quoted = *self.pattern.get(hole.start)? == b'"';
            at = skip_same(bytes, at, &self.pattern[from..hole.start])?;
            let end = scalar_end(bytes, at, quoted)?;
            if hole.start == self.text {
                text = &bytes[at + 1..end - 1];
            }
            (at, from) = (end, hole.end);
        }
        let end = skip_same(bytes, at, self.pattern.get(from..)?)?;
        (!text.is_empty()).then_some((end, text))
    }
}

/// Wasm has no instruction to compare memory, and the compiler's stand-in goes byte by byte.
#[inline(always)]
fn skip_same(bytes: &[u8], at: usize, mut expected: &[u8]) -> Option<usize> {
    let end = at + expected.len();
    let mut found = bytes.get(at..end)?;
    while let (Some((one, rest)), Some((other, others))) = (found.split_first_chunk(), expected.split_first_chunk()) {
        if u64::from_le_bytes(*one) != u64::from_le_bytes(*other) {
            return None;
        }
        (found, expected) = (rest, others);
    }
    (found == expected).then_some(end)
}
