//! A store in memory, on the host's clock.

use std::collections::BTreeMap;

use llm_breakwater::{Millis, StoreEntry, StoreOp};

#[derive(Clone, Default)]
pub struct Store {
    /// Each entry, and when it was written.
    pub entries: BTreeMap<String, (StoreEntry, Millis)>,
}

impl Store {
    /// Returns what the key held before.
    pub fn apply(&mut self, now: Millis, op: &StoreOp) -> Option<String> {
        let (StoreOp::Get { key } | StoreOp::Set { key, .. } | StoreOp::Swap { key, .. }) = op;
        let live = self.entries.get(key).filter(|(entry, at)| entry.ttl_ms.is_none_or(|ttl| now - at < ttl));
        let held = live.map(|(entry, _)| entry.value.clone());
        let next = match op {
            StoreOp::Set { entry, .. } => Some(entry),
            StoreOp::Swap { expected, next, .. } if *expected == held => next.as_ref(),
            _ => return held,
        };
        match next {
            Some(entry) => self.entries.insert(key.clone(), (entry.clone(), now)),
            None => self.entries.remove(key),
        };
        held
    }
}
