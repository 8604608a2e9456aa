//! One target's health as instances exchange it. Merging gives the same result in any order, any number of times.
//!
//! Nothing is ordered by the clock alone. Stamps come from a hybrid clock that is never behind a stamp it has seen,
//! and every time travels with its span, which bounds how wrong a skewed clock can make it.

use serde::Serialize;

use crate::json::{Json, Tape};
use crate::prelude::*;
use crate::store::FORMAT_VERSION;
use crate::time::{LATEST, LONGEST, Millis};
use crate::words::words;
use crate::{Class, Name};

const NOTES_OF_A_KIND: usize = 20;
const MAX_NOTES: usize = 400;
const MAX_BENCHES: usize = 64;

words! {
    /// What a note is about.
    Topic {
        /// An attempt's end. The value is the failures that it counts as.
        Outcome = "outcome",
        /// A retry was spent.
        Retry = "retry",
        /// A sample of the time to the first token.
        FirstToken = "first",
        /// A sample of the time to a whole answer.
        Whole = "whole",
        /// A sample of the time for each token.
        PerToken = "token",
    }
}

/// Orders what different instances have written: the hybrid time, and then the writer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Stamp(pub Millis, pub u64);

/// The end of a pause on the writer's clock, and its whole length.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Pause(pub Millis, pub Millis);

impl Pause {
    pub fn left(self, wall: Millis) -> Millis {
        (self.0 - wall).min(self.1)
    }
}

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Note(pub Stamp, pub Topic, pub Option<Name>, pub u32);

#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) struct SharedBench(pub u64, pub Pause, pub Class);

/// The newest word on the breaker wins.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct SharedBreaker {
    pub stamp: Stamp,
    /// The cool-down, if it is open.
    pub open: Option<Pause>,
    pub forced: bool,
    /// The age of the outage.
    pub age: Millis,
}

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Snapshot {
    v: u32,
    pub breaker: SharedBreaker,
    /// The one that ends last comes first.
    pub benches: Vec<SharedBench>,
    /// Newest first.
    pub notes: Vec<Note>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self { v: FORMAT_VERSION, breaker: SharedBreaker::default(), benches: Vec::new(), notes: Vec::new() }
    }
}

pub(crate) enum Unreadable {
    Damaged,
    /// A later release wrote it, so it is not ours to replace.
    Newer,
}

impl Snapshot {
    pub fn read(text: &str) -> Result<Self, Unreadable> {
        let mut tape = Tape::default();
        let json = tape.parse(text.as_bytes()).ok_or(Unreadable::Damaged)?;
        match json.get("v").count() {
            Some(FORMAT_VERSION) => Self::from_json(json).ok_or(Unreadable::Damaged),
            Some(version) if version > FORMAT_VERSION => Err(Unreadable::Newer),
            _ => Err(Unreadable::Damaged),
        }
    }

    fn from_json(json: Json) -> Option<Self> {
        fn nth(list: Json, index: usize) -> Json {
            list.items().nth(index).unwrap_or_default()
        }
        let time = |value: Json| Some((value.number()? as Millis).clamp(0, LATEST));
        let stamp = |pair: Json| Some(Stamp(time(nth(pair, 0))?, time(nth(pair, 1))? as u64));
        let pause = |pair: Json| Some(Pause(time(nth(pair, 0))?, time(nth(pair, 1))?.min(LONGEST)));

        let mut snapshot = Self::default();
        let breaker = json.get("breaker");
        snapshot.breaker = SharedBreaker {
            stamp: stamp(breaker.get("stamp"))?,
            open: pause(breaker.get("open")),
            forced: breaker.get("forced").boolean()?,
            age: time(breaker.get("age"))?.min(LONGEST),
        };
        for bench in json.get("benches").items().take(MAX_BENCHES) {
            let class = Class::from_word(nth(bench, 2).escaped())?;
            snapshot.add_bench(SharedBench(time(nth(bench, 0))? as u64, pause(nth(bench, 1))?, class));
        }
        for note in json.get("notes").items().take(MAX_NOTES) {
            let (topic, workflow) =
                (Topic::from_word(nth(note, 1).escaped())?, nth(note, 2).string().map(|name| Name::from(&*name)));
            snapshot.add_note(Note(stamp(nth(note, 0))?, topic, workflow, nth(note, 3).count()?));
        }
        Some(snapshot)
    }

    /// Returns whether the note is new, and recent enough to be kept.
    pub fn add_note(&mut self, note: Note) -> bool {
        let Err(place) = self.notes.binary_search_by(|other| note.0.cmp(&other.0)) else { return false };
        let mut alike = (0..self.notes.len()).filter(|at| self.notes[*at].1 == note.1 && self.notes[*at].2 == note.2);
        match alike.nth(NOTES_OF_A_KIND - 1) {
            Some(oldest) if oldest < place => return false,
            Some(oldest) => drop(self.notes.remove(oldest)),
            None => {}
        }
        self.notes.insert(place, note);
        self.notes.truncate(MAX_NOTES);
        place < MAX_NOTES
    }

    /// Returns whether the bench is new, and ends later than the one known for its credential.
    pub fn add_bench(&mut self, bench: SharedBench) -> bool {
        let rank = |bench: &SharedBench| (bench.1, bench.0, bench.2 as u8);
        if self.benches.iter().any(|known| known.0 == bench.0 && rank(known) >= rank(&bench)) {
            return false;
        }
        self.benches.retain(|known| known.0 != bench.0);
        let place = self.benches.partition_point(|known| rank(known) > rank(&bench));
        self.benches.insert(place, bench);
        self.benches.truncate(MAX_BENCHES);
        place < MAX_BENCHES
    }

    /// Takes in `other`, and returns the part of it that was news.
    pub fn merge(&mut self, mut other: Self) -> Self {
        if other.breaker.stamp > self.breaker.stamp {
            self.breaker = other.breaker;
        } else {
            other.breaker = SharedBreaker::default();
        }
        other.benches.retain(|bench| self.add_bench(*bench));
        other.notes.retain(|note| self.add_note(note.clone()));
        other
    }

    pub fn newest_stamp(&self) -> Millis {
        self.notes.first().map_or(0, |note| note.0.0).max(self.breaker.stamp.0)
    }
}
