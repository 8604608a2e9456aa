//! What the core asks of a store. The rules are all here in the core; a store only reads and writes atomically.

use serde::Serialize;

use crate::prelude::*;
use crate::time::{Millis, SECOND};
use crate::words::words;

/// The version of every stored record's format. A record with another is never acted on.
pub(crate) const FORMAT_VERSION: u32 = 1;
/// How long a store may take to answer.
pub(crate) const STORE_TIMEOUT: Millis = 5 * SECOND;

words! {
    /// What a store that is short of room may do with an entry.
    Evict {
        /// Drop it, oldest first.
        First = "first",
        /// Keep it, and refuse new entries instead.
        Never = "never",
    }
}

/// A value to store, and how long to keep it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct StoreEntry {
    /// A JSON text.
    pub value: String,
    /// After this long the entry reads as absent. Without it, the entry does not expire.
    pub ttl_ms: Option<Millis>,
    /// What a store that is short of room may do with it.
    pub evict: Evict,
}

/// One atomic operation. The answer to each is what the key held before it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(tag = "op", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum StoreOp {
    /// Reads `key`.
    Get { key: String },
    /// Writes `entry`, whatever is there. Its answer is not used.
    Set { key: String, entry: StoreEntry },
    /// Writes `next`, or deletes if there is none, but only if `key` holds `expected`.
    Swap { key: String, expected: Option<String>, next: Option<StoreEntry> },
}

/// A store's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored<'a> {
    /// What the key held before the operation.
    Found(Option<&'a str>),
    /// The store could not do it, or cannot say whether it did.
    Failed,
}
