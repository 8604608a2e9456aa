//! Digests, so that no key, credential or prompt is ever kept or stored as text.

use alloc::collections::BinaryHeap;

use sha2::{Digest as _, Sha256};

use crate::json::Json;
use crate::prelude::*;

#[derive(Clone, Default)]
pub(crate) struct Digest(Sha256);

impl Digest {
    /// Each part is prefixed with its length, so that no two lists of parts run together.
    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.add(part.as_ref());
        self
    }

    fn add(&mut self, part: &[u8]) {
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
    }

    /// Adds a JSON value in such a way that spacing, escapes and the order of keys make no difference.
    pub fn add_json(&mut self, value: Json) {
        self.add(value.source().as_bytes().get(..1).unwrap_or_default());
        if value.is_object() {
            let mut members = BinaryHeap::new();
            value.entries().enumerate().for_each(|(index, (key, _))| members.push((key, index)));
            let values: Vec<Json> = value.entries().map(|(_, value)| value).collect();
            while let Some((key, index)) = members.pop() {
                self.add(key.as_bytes());
                self.add_json(values[index]);
            }
        } else if value.is_array() {
            value.items().for_each(|item| self.add_json(item));
        } else {
            return self.add(value.string().as_deref().unwrap_or(value.source()).as_bytes());
        }
        self.0.update([0xff; 8]);
    }

    pub fn hex(self) -> String {
        let digits = self.0.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }

    /// A short form that tells credentials apart in memory, and fits a JSON number.
    pub fn tag(self) -> u64 {
        self.0.finalize().iter().take(6).fold(0, |tag, byte| tag << 8 | u64::from(*byte))
    }
}
