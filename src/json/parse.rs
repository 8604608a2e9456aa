//! Indexes a JSON text in one pass, without copying any of it.

use super::Json;
use crate::prelude::*;

const MAX_DEPTH: usize = 256;
const MAX_NODES: usize = 4_000_000;
/// A tape that grew past this for one large text is not kept for the next.
const KEPT_NODES: usize = 4096;

/// One value or key. A container is followed by the `size - 1` nodes inside it.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub end: u32,
    pub size: u32,
}

/// Room for the index of one text. Reusing it makes parsing free of allocation.
#[derive(Default)]
pub(crate) struct Tape {
    nodes: Vec<Node>,
    /// The text with its invalid UTF-8 replaced, as a client would read it.
    mended: String,
}

impl Tape {
    /// Parses a text that is one JSON value and nothing else.
    pub fn parse<'a>(&'a mut self, text: &'a [u8]) -> Option<Json<'a>> {
        let json = self.parse_start(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))?;
        (skip_space(json.text.as_bytes(), json.span().end) == json.text.len()).then_some(json)
    }

    /// Parses the JSON value that a text starts with.
    pub fn parse_start<'a>(&'a mut self, bytes: &'a [u8]) -> Option<Json<'a>> {
        let text = str::from_utf8(bytes).unwrap_or_else(|_| {
            self.mended = String::from_utf8_lossy(bytes).into_owned();
            &self.mended
        });
        u32::try_from(text.len()).ok()?;
        self.nodes.clear();
        value(&mut self.nodes, text.as_bytes(), 0, 0)?;
        Some(Json { nodes: &self.nodes, text })
    }

    pub fn release_if_large(&mut self) {
        if self.nodes.capacity() > KEPT_NODES || !self.mended.is_empty() {
            *self = Self::default();
        }
    }
}

fn value(nodes: &mut Vec<Node>, text: &[u8], at: usize, depth: usize) -> Option<usize> {
    let start = skip_space(text, at);
    let word = |word: &[u8]| text[start..].starts_with(word).then_some(start + word.len());
    let end = match *text.get(start)? {
        b'"' => string_end(text, start + 1)?,
        opener @ (b'{' | b'[') => return container(nodes, text, start, opener == b'{', depth),
        b'n' => word(b"null")?,
        b't' => word(b"true")?,
        b'f' => word(b"false")?,
        _ => scalar_end(text, start, false)?,
    };
    nodes.push(Node { start: start as u32, end: end as u32, size: 1 });
    Some(end)
}

/// The end of the string or number that starts at `start`.
#[inline(always)]
pub(crate) fn scalar_end(text: &[u8], start: usize, quoted: bool) -> Option<usize> {
    let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
    match *text.get(start)? {
        b'"' if quoted => string_end(text, start + 1),
        b'-' | b'0'..=b'9' if !quoted => Some(start + text[start..].iter().take_while(in_number).count()),
        _ => None,
    }
}

fn container(nodes: &mut Vec<Node>, text: &[u8], start: usize, keyed: bool, depth: usize) -> Option<usize> {
    let closer = if keyed { b'}' } else { b']' };
    let slot = nodes.len();
    nodes.push(Node { start: start as u32, end: 0, size: 0 });
    let mut at = skip_space(text, start + 1);
    let mut more = *text.get(at)? != closer;
    while more {
        if depth == MAX_DEPTH || nodes.len() > MAX_NODES {
            return None;
        }
        if keyed {
            let key = skip_space(text, at);
            let end = if *text.get(key)? == b'"' { string_end(text, key + 1)? } else { return None };
            nodes.push(Node { start: key as u32, end: end as u32, size: 1 });
            at = skip_space(text, end);
            at += if *text.get(at)? == b':' { 1 } else { return None };
        }
        at = skip_space(text, value(nodes, text, at, depth + 1)?);
        match *text.get(at)? {
            b',' => at += 1,
            byte if byte == closer => more = false,
            _ => return None,
        }
    }
    nodes[slot] = Node { start: start as u32, end: at as u32 + 1, size: (nodes.len() - slot) as u32 };
    Some(at + 1)
}

#[inline(always)]
fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte <= b' ' && matches!(byte, b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Finds the end of the string whose contents begin at `at`, eight bytes at a time.
#[inline(always)]
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word;
    loop {
        if let Some(bytes) = text.get(at..)?.first_chunk() {
            let word = u64::from_le_bytes(*bytes);
            let special = below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1) | below(word, 0x20);
            let plain = (special & (ONES * 0x80)).trailing_zeros() as usize / 8;
            at += plain;
            if plain == 8 {
                continue;
            }
        }
        match *text.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += escape_length(&text[at..])?,
            0..0x20 => return None,
            _ => at += 1,
        }
    }
}

fn escape_length(escape: &[u8]) -> Option<usize> {
    match *escape.get(1)? {
        b'u' => escape.get(2..6)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        letter => b"\"\\/bfnrt".contains(&letter).then_some(2),
    }
}
