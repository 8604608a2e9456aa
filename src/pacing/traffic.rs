//! How fast a lane has been sending lately, and how much of that was refused.

use crate::time::Millis;

const MEMORY_SECONDS: f64 = 4.0;
/// A real limit refuses more than this share, once the retries are added to the traffic.
const SHARE_BY_CHANCE: f64 = 0.06;
const COUNT_BY_CHANCE: f64 = 1.5;

/// Sums that fade over [`MEMORY_SECONDS`].
#[derive(Default)]
pub(crate) struct Traffic {
    sent_at: Millis,
    sent: f64,
    refused: f64,
    answered: f64,
}

impl Traffic {
    pub fn send(&mut self, now: Millis) {
        let kept = (1.0 - (now - self.sent_at) as f64 * (0.001 / MEMORY_SECONDS)).max(0.0);
        let (sent, refused, answered) = (self.sent * kept + 1.0, self.refused * kept, self.answered * kept);
        *self = Self { sent_at: now, sent, refused, answered };
    }

    pub fn refuse(&mut self) {
        self.refused += 1.0;
    }

    pub fn answer(&mut self) {
        self.answered += 1.0;
    }

    pub fn sent_per_second(&self) -> f64 {
        self.sent / MEMORY_SECONDS
    }

    pub fn answered_per_second(&self) -> f64 {
        self.answered / MEMORY_SECONDS
    }

    /// Slowing all calls down for so few refusals would do more harm than retrying those.
    pub fn is_seldom_refused(&self) -> bool {
        self.refused < COUNT_BY_CHANCE + self.sent * SHARE_BY_CHANCE
    }
}
