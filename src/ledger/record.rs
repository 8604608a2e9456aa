//! The stored form of a key, a side effect or a stale answer.

use serde::Serialize;

use crate::json::{Tape, to_text};
use crate::prelude::*;
use crate::request::Digest;
use crate::store::FORMAT_VERSION;
use crate::time::{DAY, LATEST, Millis};
use crate::words::words;
use crate::{Evict, StoreEntry};

/// The largest answer that is stored, as a record. A key whose answer is larger is spent, and cannot be replayed.
pub const MAX_RECORD_BYTES: usize = 8 << 20;

words! {
    /// How far a record's work has come.
    Stage {
        /// Its owner is at work, or was until the lease ended.
        Claimed = "claimed",
        /// The work is done.
        Done = "done",
    }
}

/// Which kind of record a store key is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shelf {
    Key,
    Effect,
    Stale,
}

impl Shelf {
    pub fn key(self, workflow: &str, credential: u64, name: &str) -> String {
        let prefix = ["key:", "once:", "stale:"][self as usize];
        [prefix, &Digest::default().with(workflow).with(credential.to_le_bytes()).with(name).hex()].concat()
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    v: u32,
    pub stage: Stage,
    /// The digest of the request.
    pub request: String,
    /// The id of the call that wrote it.
    pub owner: String,
    /// When it was written.
    pub at: Millis,
    /// When the lease ends, or the answer expires.
    pub until: Millis,
    /// The target that is being asked, or that answered.
    pub target: Option<String>,
    /// The targets of earlier owners who died, each of which may have billed.
    pub lost: Vec<String>,
    pub degraded: bool,
    /// The answer, unless it could not be stored.
    pub value: Option<String>,
}

impl Record {
    pub fn new(request: String, owner: String, at: Millis) -> Self {
        let (target, lost, degraded, value) = Default::default();
        Self { v: FORMAT_VERSION, stage: Stage::Claimed, request, owner, at, until: at, target, lost, degraded, value }
    }

    /// `None` for a record that is damaged or of another version.
    pub fn read(text: &str) -> Option<Self> {
        let mut tape = Tape::default();
        let json = tape.parse(text.as_bytes()).filter(|json| json.get("v").count() == Some(FORMAT_VERSION))?;
        let text = |key| json.get(key).string().map(String::from);
        let time = |key| Some((json.get(key).number()? as Millis).clamp(0, LATEST));
        Some(Self {
            v: FORMAT_VERSION,
            stage: Stage::from_word(json.get("stage").escaped())?,
            request: text("request")?,
            owner: text("owner")?,
            at: time("at")?,
            until: time("until")?,
            target: text("target"),
            lost: json.get("lost").items().filter_map(|name| name.string().map(String::from)).collect(),
            degraded: json.get("degraded").boolean()?,
            value: text("value"),
        })
    }

    pub fn entry(&self, shelf: Shelf) -> StoreEntry {
        let mut value = to_text(self);
        if value.len() > MAX_RECORD_BYTES {
            value = to_text(&Self { value: None, ..self.clone() });
        }
        let life = (self.until - self.at).max(0);
        let (ttl_ms, evict) = match (shelf, self.stage) {
            // To forget an effect would be to allow it again.
            (Shelf::Effect, _) => (None, Evict::Never),
            // A dead claim is kept for a while, to tell the next owner what may have been billed.
            (_, Stage::Claimed) => (Some(life + DAY), if life > 0 { Evict::Never } else { Evict::First }),
            (_, Stage::Done) => (Some(life), Evict::First),
        };
        StoreEntry { value, ttl_ms, evict }
    }
}
