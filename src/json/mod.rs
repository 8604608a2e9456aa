//! A read-only view of JSON, for everything that the core reads.
//!
//! A stream's every event is parsed, and nearly all of it is then ignored. Deserializing costs more for one event
//! than a chunk may cost in all, and its float and error-message code would be a fifth of the wasm. So this view
//! indexes the text and converts only what is asked for.

mod parse;

use crate::prelude::*;
use alloc::borrow::Cow;
use core::ops::Range;

use parse::Node;
pub(crate) use parse::{Tape, scalar_end};

/// A value in a parsed text, or the absence of one, so that look-ups can be chained.
#[derive(Clone, Copy, Default)]
pub(crate) struct Json<'a> {
    nodes: &'a [Node],
    text: &'a str,
}

impl<'a> Json<'a> {
    /// Where the value stands in the text.
    #[inline(always)]
    pub fn span(self) -> Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.start as usize..node.end as usize)
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        self.text.get(self.span()).unwrap_or_default()
    }

    /// The whole text, with `replacement` in place of `span`.
    pub fn spliced(self, span: Range<usize>, replacement: &str) -> Option<String> {
        Some([self.text.get(..span.start)?, replacement, self.text.get(span.end..)?].concat())
    }

    #[inline(always)]
    fn lead(self) -> u8 {
        self.nodes.first().and_then(|node| self.text.as_bytes().get(node.start as usize)).copied().unwrap_or(0)
    }

    pub fn exists(self) -> bool {
        !self.nodes.is_empty()
    }

    /// Present, and not `null`.
    pub fn is_set(self) -> bool {
        !matches!(self.lead(), 0 | b'n')
    }

    /// Set, and neither `false`, zero nor empty.
    pub fn is_filled(self) -> bool {
        match self.lead() {
            b'{' | b'[' => self.nodes.len() > 1,
            b'"' => self.span().len() > 2,
            0 | b'n' | b'f' => false,
            lead => lead != b'0' || self.span().len() > 1,
        }
    }

    pub fn is_object(self) -> bool {
        self.lead() == b'{'
    }

    pub fn is_array(self) -> bool {
        self.lead() == b'['
    }

    pub fn is_string(self) -> bool {
        self.lead() == b'"'
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    #[inline(always)]
    fn children(self, wanted: bool) -> impl Iterator<Item = Json<'a>> {
        let mut rest = if wanted { self.nodes.get(1..).unwrap_or_default() } else { &[] };
        core::iter::from_fn(move || {
            let (nodes, after) = rest.split_at_checked(rest.first()?.size as usize)?;
            rest = after;
            Some(Json { nodes, text: self.text })
        })
    }

    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.children(self.is_array())
    }

    /// An object's members, with their keys as written.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Json<'a>)> {
        let mut children = self.children(self.is_object());
        core::iter::from_fn(move || Some((children.next()?.escaped(), children.next()?)))
    }

    pub fn get(self, key: &str) -> Json<'a> {
        let mut at = if self.is_object() { 1 } else { self.nodes.len() };
        while let (Some(name), Some(value)) = (self.nodes.get(at), self.nodes.get(at + 1)) {
            let (start, next) = (name.start as usize + 1, at + 1 + value.size as usize);
            if name.end as usize - 1 - start == key.len() && self.text.as_bytes()[start..].starts_with(key.as_bytes()) {
                return Json { nodes: &self.nodes[at + 1..next], text: self.text };
            }
            at = next;
        }
        Json::default()
    }

    /// The first of several spellings that is set.
    pub fn any(self, keys: &[&str]) -> Json<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| value.is_set()).unwrap_or_default()
    }

    pub fn first(self) -> Json<'a> {
        self.items().next().unwrap_or_default()
    }

    /// A string's contents with their escapes left in; empty for any other value.
    pub fn escaped(self) -> &'a str {
        let Range { start, end } = self.span();
        if self.is_string() { self.text.get(start + 1..end - 1).unwrap_or_default() } else { "" }
    }

    /// A string's contents, or any other value as it was written.
    pub fn scalar(self) -> &'a str {
        if self.is_string() { self.escaped() } else { self.source() }
    }

    pub fn is(self, word: &str) -> bool {
        self.escaped() == word
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        let escaped = self.escaped();
        self.is_string().then(|| if escaped.contains('\\') { unescape(escaped).into() } else { escaped.into() })
    }

    pub fn boolean(self) -> Option<bool> {
        matches!(self.lead(), b't' | b'f').then(|| self.lead() == b't')
    }

    pub fn number(self) -> Option<f64> {
        let source = self.source().as_bytes();
        let (sign, digits) = source.strip_prefix(b"-").map_or((1.0, source), |digits| (-1.0, digits));
        let (value, rest) = leading_decimal(digits)?;
        let exponent = match rest {
            [] => 0.0,
            [b'e' | b'E', b'-', digits @ ..] => -leading_decimal(digits)?.0,
            [b'e' | b'E', b'+', digits @ ..] | [b'e' | b'E', digits @ ..] => leading_decimal(digits)?.0,
            _ => return None,
        };
        let scale = (0..exponent.abs().min(400.0) as u32).fold(1.0, |scale, _| scale * 10.0);
        Some(sign * if exponent < 0.0 { value / scale } else { value * scale }).filter(|number| number.is_finite())
    }

    /// A count. Fractions are cut off, and what is out of range saturates.
    pub fn count(self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }
}

/// Splits `12.5s` into 12.5 and `s`. (`str::parse::<f64>` is exact to the last bit, at 14 kB of gzipped wasm.)
pub(crate) fn leading_decimal(text: &[u8]) -> Option<(f64, &[u8])> {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let sum = |digits: &[u8]| digits.iter().fold(0.0, |sum, digit| sum * 10.0 + f64::from(digit - b'0'));
    let (whole, rest) = text.split_at(digits(text));
    let (fraction, rest) = match rest {
        [b'.', after @ ..] if digits(after) > 0 => after.split_at(digits(after)),
        _ => (&[][..], rest),
    };
    let fraction = &fraction[..fraction.len().min(15)];
    let scale = fraction.iter().fold(1.0, |scale, _| scale * 10.0);
    (!whole.is_empty()).then(|| (sum(whole) + sum(fraction) / scale, rest))
}

/// The parser has checked every escape.
fn unescape(mut escaped: &str) -> String {
    let mut text = String::with_capacity(escaped.len());
    while let Some((plain, mut rest)) = escaped.split_once('\\') {
        text.push_str(plain);
        let mut letters = rest.chars();
        match letters.next() {
            Some('u') => {
                let mut prefix = "u";
                let units = core::iter::from_fn(|| {
                    let (hex, after) = rest.strip_prefix(prefix)?.split_at_checked(4)?;
                    (rest, prefix) = (after, "\\u");
                    u16::from_str_radix(hex, 16).ok()
                });
                text.extend(char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)));
            }
            letter => {
                rest = letters.as_str();
                text.extend(letter.map(|letter| match letter {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'b' => '\u{8}',
                    'f' => '\u{c}',
                    itself => itself,
                }));
            }
        }
        escaped = rest;
    }
    text + escaped
}

/// Writes a record. None of ours can fail to serialize.
pub(crate) fn to_text(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
