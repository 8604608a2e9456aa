//! The line of calls that wait for one thing, oldest first.

use alloc::collections::VecDeque;

/// Holds tickets, which are call numbers, so a call that comes back after a failure keeps its age.
#[derive(Default)]
pub(crate) struct Line(VecDeque<u64>);

impl Line {
    /// How many waiting calls are older than `ticket`, whether or not it is in the line itself.
    pub fn ahead_of(&self, ticket: u64) -> usize {
        self.0.partition_point(|waiting| *waiting < ticket)
    }

    pub fn join(&mut self, ticket: u64) {
        if let Err(place) = self.0.binary_search(&ticket) {
            self.0.insert(place, ticket);
        }
    }

    pub fn leave(&mut self, ticket: u64) {
        if let Ok(place) = self.0.binary_search(&ticket) {
            self.0.remove(place);
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
