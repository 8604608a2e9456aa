//! The idempotency ledger. Providers do not honour idempotency keys, so we do.

mod claim;
mod record;

pub(crate) use claim::{Claim, Finding};
pub use record::MAX_RECORD_BYTES;
pub(crate) use record::{Record, Shelf, Stage};

use crate::StoreOp;
use crate::prelude::*;
use crate::time::{LATEST, Millis};

/// Records an answer whatever the key holds: a person's word on a side effect, or the newest good answer.
pub(crate) fn overwrite(shelf: Shelf, key: String, mut record: Record, life: Option<Millis>, value: &str) -> StoreOp {
    (record.stage, record.value) = (Stage::Done, Some(value.into()));
    record.until = life.map_or(LATEST, |life| record.at + life);
    StoreOp::Set { key, entry: record.entry(shelf) }
}
