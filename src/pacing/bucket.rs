//! A token bucket.

use crate::time::{Millis, ceil_ms};

#[derive(Clone, Copy)]
pub(super) struct Bucket {
    pub per_second: f64,
    pub capacity: f64,
    level: f64,
    at: Millis,
}

impl Bucket {
    pub fn new(now: Millis, per_second: f64, capacity: f64, level: f64) -> Self {
        Self { per_second, capacity, level, at: now }
    }

    pub fn level(&self, now: Millis) -> f64 {
        (self.level + (now - self.at) as f64 * self.per_second / 1000.0).min(self.capacity)
    }

    pub fn add(&mut self, now: Millis, amount: f64) {
        (self.level, self.at) = (self.level(now) + amount, now);
    }

    /// How long until it has given out `amount`, if that is taken as it comes.
    pub fn wait_for(&self, now: Millis, amount: f64) -> Millis {
        ceil_ms((amount - self.level(now)) * 1000.0 / self.per_second)
    }
}
