//! One call's hold on a key: claimed before anything is sent, and settled after.
//!
//! Every write is a swap against what was last seen, so two calls cannot both win. Times here are on the host's
//! clock, since other instances read them.

use super::record::{Record, Shelf, Stage};
use crate::prelude::*;
use crate::time::{LATEST, MINUTE, Millis, SECOND};
use crate::{StoreOp, Stored};

/// A degraded answer is replayed only this long, so that a later call can get a full one.
const DEGRADED_LIFE: Millis = MINUTE;
const MAX_LOST: usize = 16;
const FIRST_POLL: Millis = 20;

pub(crate) struct Claim {
    shelf: Shelf,
    key: String,
    /// Our record, as we last meant it to be.
    pub record: Record,
    /// The text that we last wrote or tried to.
    written: Option<String>,
    /// What the swap that is under way expects to find.
    expected: Option<String>,
    /// The key is ours, or was until we settled it.
    pub won: bool,
    /// When the lease of the call that holds the key ends, while one does.
    pub held_until: Option<Millis>,
    poll: Millis,
}

/// What a store's answer to a claim means.
pub(crate) enum Finding {
    Won,
    /// The record that stands in the way has expired. Claim again, over it.
    Vacant,
    /// Another call is at work. Claim again after this long.
    Held(Millis),
    Answered(Box<Record>),
    /// A side effect was begun and never finished.
    Unknown,
    Conflict,
    Unreadable,
    StoreFailed,
}

impl Claim {
    pub fn new(shelf: Shelf, key: String, record: Record) -> Self {
        Self { shelf, key, record, written: None, expected: None, won: false, held_until: None, poll: FIRST_POLL }
    }

    /// The lease outlasts the deadline by enough to settle, and to cover clocks that differ a little.
    pub fn margin(deadline_length: Millis) -> Millis {
        (deadline_length / 10).clamp(2 * SECOND, 30 * SECOND)
    }

    /// Claims the key until `until`, or extends the lease.
    pub fn lease(&mut self, wall: Millis, until: Millis) -> StoreOp {
        (self.record.at, self.record.until) = (wall, until);
        self.write(true)
    }

    pub fn settle(&mut self, wall: Millis, life: Millis, value: Option<&str>) -> StoreOp {
        let life = if self.record.degraded { life.min(DEGRADED_LIFE) } else { life };
        let until = if self.shelf == Shelf::Effect { LATEST } else { wall + life };
        (self.record.stage, self.record.value) = (Stage::Done, value.map(String::from));
        self.lease(wall, until)
    }

    /// Gives the key up, if we may hold it. What others must know of it stays, as a claim that has expired.
    pub fn release(&mut self, wall: Millis) -> Option<StoreOp> {
        self.written.as_ref()?;
        let remembered = if self.shelf == Shelf::Effect { self.won } else { self.won && !self.record.lost.is_empty() };
        (self.won, self.record.target) = (true, None);
        (self.record.at, self.record.until) = (wall, wall);
        Some(self.write(remembered))
    }

    fn write(&mut self, keep: bool) -> StoreOp {
        let next = keep.then(|| self.record.entry(self.shelf));
        let before = core::mem::replace(&mut self.written, next.as_ref().map(|entry| entry.value.clone()));
        if self.won {
            self.expected = before;
        }
        StoreOp::Swap { key: self.key.clone(), expected: self.expected.clone(), next }
    }

    pub fn find(&mut self, wall: Millis, stored: Stored) -> Finding {
        let Stored::Found(found) = stored else { return Finding::StoreFailed };
        self.held_until = None;
        if found == self.expected.as_deref() {
            self.won = true;
            return Finding::Won;
        }
        (self.written, self.expected) = (None, None);
        self.record.lost.clear();
        let Some(text) = found else { return Finding::Vacant };
        let Some(other) = Record::read(text) else { return Finding::Unreadable };
        match (other.stage, other.until > wall) {
            (_, true) if other.request != self.record.request => Finding::Conflict,
            (Stage::Done, true) => Finding::Answered(Box::new(other)),
            (Stage::Claimed, true) => {
                (self.poll, self.held_until) = ((self.poll * 3 / 2).min(SECOND), Some(other.until));
                Finding::Held(self.poll.min(other.until - wall))
            }
            _ if self.shelf == Shelf::Effect => Finding::Unknown,
            (stage, false) => {
                if stage == Stage::Claimed {
                    self.record.lost = other.lost.into_iter().chain(other.target).take(MAX_LOST).collect();
                }
                self.expected = Some(text.into());
                Finding::Vacant
            }
        }
    }

    /// After the last write of all: the swap to try again, unless it went through or the key is another's by now.
    pub fn retry(&mut self, stored: Stored) -> Option<StoreOp> {
        if let Stored::Found(found) = stored {
            if found == self.expected.as_deref() || found == self.written.as_deref() {
                return None;
            }
            if found.is_some_and(|text| Record::read(text).is_none_or(|other| other.owner != self.record.owner)) {
                return None;
            }
            self.expected = found.map(String::from);
        }
        let next = self.written.as_ref().map(|_| self.record.entry(self.shelf));
        Some(StoreOp::Swap { key: self.key.clone(), expected: self.expected.clone(), next })
    }
}
