//! Shared health: when one target's snapshot is read from the store and written back. No call waits for either.

mod snapshot;

use snapshot::Unreadable;
pub(crate) use snapshot::{Note, Pause, SharedBench, SharedBreaker, Snapshot, Stamp, Topic};

use crate::json::to_text;
use crate::prelude::*;
use crate::store::STORE_TIMEOUT;
use crate::time::{DAY, Millis, SECOND};
use crate::{Evict, Name, StoreEntry, StoreOp, Stored};

const READ_EVERY: Millis = SECOND;
const WRITE_EVERY: Millis = 5 * SECOND;
/// A young instance may not live to its next timed write, so its first batches go by size.
const FIRST_BATCH: u32 = 8;
const MAX_CONFLICTS: u8 = 3;

/// How soon other instances should hear of something.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Haste {
    #[default]
    Nothing,
    Routine,
    Trouble,
    AtOnce,
}

struct Exchange {
    ticket: u32,
    expires: Millis,
    /// What was written, and how pressing it was.
    wrote: Option<(String, Haste)>,
}

#[derive(Default)]
pub(crate) struct Gossip {
    key: String,
    instance: u64,
    pub known: Snapshot,
    /// The store's text when we last saw it.
    stored: Option<String>,
    exchange: Option<Exchange>,
    exchanged_at: Option<Millis>,
    written_at: Millis,
    /// When a failure was last written.
    troubled_at: Option<Millis>,
    unsent: Haste,
    unsent_notes: u32,
    batch: u32,
    conflicts: u8,
    /// The last exchange worked, so others can be trusted to probe.
    pub connected: bool,
}

impl Gossip {
    pub fn new(now: Millis, key: String, instance: u64) -> Self {
        Self { key, instance, written_at: now, batch: FIRST_BATCH, ..Self::default() }
    }

    fn stamp(&self, wall: Millis) -> Stamp {
        Stamp(wall.max(self.known.newest_stamp() + 1), self.instance)
    }

    /// The fleet's next probe falls to whoever last wrote the breaker's state.
    pub fn is_author(&self) -> bool {
        self.known.breaker.stamp.1 == self.instance
    }

    pub fn note(&mut self, wall: Millis, topic: Topic, workflow: Option<Name>, value: u32) {
        self.known.add_note(Note(self.stamp(wall), topic, workflow, value));
        self.unsent_notes = self.unsent_notes.saturating_add(1);
        self.unsent =
            self.unsent.max(if topic == Topic::Outcome && value > 0 { Haste::Trouble } else { Haste::Routine });
    }

    pub fn bench(&mut self, bench: SharedBench) {
        if self.known.add_bench(bench) {
            self.unsent = Haste::AtOnce;
        }
    }

    pub fn breaker(&mut self, wall: Millis, breaker: SharedBreaker) {
        (self.known.breaker, self.unsent) = (SharedBreaker { stamp: self.stamp(wall), ..breaker }, Haste::AtOnce);
    }

    /// The operation to start now, if one is due. Unless a call has `prompted` it, it can only be a write.
    pub fn begin(&mut self, now: Millis, ticket: u32, prompted: bool) -> Option<StoreOp> {
        if self.exchange.as_ref().is_some_and(|exchange| exchange.expires > now) {
            return None;
        }
        if let Some(lost) = self.exchange.take() {
            self.failed(lost);
        }
        let may_read = prompted && self.exchanged_at.is_none_or(|at| now - at >= READ_EVERY);
        let write = (self.connected || may_read)
            && match self.unsent {
                Haste::Nothing => false,
                Haste::Routine => now - self.written_at >= WRITE_EVERY || self.unsent_notes >= self.batch,
                Haste::Trouble => self.troubled_at.is_none_or(|at| now - at >= READ_EVERY / 4) || self.conflicts > 0,
                Haste::AtOnce => true,
            };
        if !write && !may_read {
            return None;
        }
        if write && self.unsent == Haste::Trouble {
            self.troubled_at = Some(now);
        }
        let wrote = write.then(|| (to_text(&self.known), core::mem::take(&mut self.unsent)));
        let key = self.key.clone();
        let op = match &wrote {
            Some((value, _)) => {
                let next = StoreEntry { value: value.clone(), ttl_ms: Some(DAY), evict: Evict::First };
                StoreOp::Swap { key, expected: self.stored.clone(), next: Some(next) }
            }
            None => StoreOp::Get { key },
        };
        (self.exchange, self.exchanged_at) =
            (Some(Exchange { ticket, expires: now + STORE_TIMEOUT, wrote }), Some(now));
        Some(op)
    }

    pub fn awaits(&self, ticket: u32) -> bool {
        self.exchange.as_ref().is_some_and(|exchange| exchange.ticket == ticket)
    }

    fn failed(&mut self, exchange: Exchange) {
        self.connected = false;
        self.unsent = self.unsent.max(exchange.wrote.map_or(Haste::Nothing, |(_, haste)| haste));
    }

    /// Takes in the store's answer, and returns what was news.
    pub fn finish(&mut self, now: Millis, stored: Stored) -> Option<Snapshot> {
        let exchange = self.exchange.take()?;
        let Stored::Found(found) = stored else {
            self.failed(exchange);
            return None;
        };
        let unchanged = found == self.stored.as_deref();
        let snapshot = found.filter(|_| !unchanged).map(Snapshot::read);
        if let Some(Err(Unreadable::Newer)) = snapshot {
            self.failed(exchange);
            return None;
        }
        (self.connected, self.stored) = (true, found.map(String::from));
        match exchange.wrote {
            Some((text, _)) if unchanged => {
                (self.stored, self.written_at, self.conflicts) = (Some(text), now, 0);
                (self.unsent_notes, self.batch) = (0, self.batch.saturating_mul(2));
            }
            Some((_, haste)) => {
                (self.unsent, self.conflicts) = (self.unsent.max(haste), self.conflicts + 1);
                // Under contention the write waits for the next timed exchange.
                if self.conflicts == MAX_CONFLICTS {
                    (self.connected, self.conflicts) = (false, 0);
                }
            }
            None => {}
        }
        Some(self.known.merge(snapshot?.ok()?))
    }
}
