//! A copy of one of the provider's buckets, kept in step by its headers, so that we stop before a 429.
//!
//! Headers describe the moment at which a request arrived, and come back seconds later. So they are not copied in.
//! They are compared with what the mirror showed at that moment, and only the difference is applied.

use super::bucket::Bucket;
use crate::classifier::rate_limits::{RateLimit, Resource};
use crate::time::{MINUTE, Millis};

const MARGIN: f64 = 0.1;
const TRUSTED_FOR: Millis = 2 * MINUTE;

/// What a mirror showed when an attempt was sent.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    level: f64,
    corrected: f64,
}

pub(super) struct Mirror {
    pub resource: Resource,
    pub window: Option<Millis>,
    bucket: Bucket,
    /// The sum of all corrections.
    corrected: f64,
    /// The number of the newest attempt whose headers were applied.
    synced_to: u64,
    synced_at: Millis,
    most_remaining: f64,
}

/// An attempt's reply, and what was sent after it.
pub(super) struct Observation {
    pub number: u64,
    pub sent_at: Millis,
    pub sent_since: u64,
    pub input_tokens: u32,
    pub refused: bool,
}

impl Mirror {
    pub fn new(now: Millis, stated: &RateLimit) -> Self {
        let RateLimit { resource, window, .. } = *stated;
        let bucket = Bucket::new(now, 1.0, 0.0, 0.0);
        Self { resource, window, bucket, corrected: 0.0, synced_to: 0, synced_at: now, most_remaining: 0.0 }
    }

    fn cost(&self, input_tokens: u32) -> f64 {
        let cost = match self.resource {
            Resource::Requests | Resource::OutputTokens => 1.0,
            Resource::Tokens | Resource::InputTokens => f64::from(input_tokens.max(1)),
        };
        // Only the provider can say that a request will never fit.
        cost.min(self.bucket.capacity)
    }

    pub fn wait(&self, now: Millis, ahead: usize, input_tokens: u32) -> Millis {
        let cost = self.cost(input_tokens);
        // Requests do not all take the same time to arrive.
        let margin = (cost * MARGIN).min(self.bucket.capacity - cost);
        let wait = |ahead: usize| self.bucket.wait_for(now, cost * (ahead + 1) as f64 + margin);
        // A mirror is a guess, and only a request can correct it. So the first in line goes in the end.
        wait(ahead) - wait(0) + wait(0).min((self.synced_at + TRUSTED_FOR - now).max(0))
    }

    pub fn take(&mut self, now: Millis, input_tokens: u32) -> Sighting {
        self.bucket.add(now, -self.cost(input_tokens));
        Sighting { level: self.bucket.level(now), corrected: self.corrected }
    }

    pub fn sync(&mut self, now: Millis, stated: &RateLimit, seen: &Observation, sighting: Option<Sighting>) {
        let (Some(limit), Some(remaining)) = (stated.limit, stated.remaining) else { return };
        if seen.number < self.synced_to {
            return;
        }
        let level_before = self.bucket.level(now);
        (self.synced_to, self.synced_at) = (seen.number, now);
        self.most_remaining = self.most_remaining.max(remaining);
        self.bucket = self.shaped(now, limit.max(remaining), remaining, stated.reset_in, level_before);

        let cost = self.cost(seen.input_tokens);
        let correction = match sighting {
            Some(Sighting { level, corrected }) => {
                // A refused request took nothing. The stated number is rounded down, so a part of one is no error.
                let refund = if seen.refused { cost } else { 0.0 };
                let believed = level + (self.corrected - corrected) + refund;
                refund + believed.max(remaining).min(remaining + 0.9) - believed
            }
            None => {
                let refilled = Bucket::new(seen.sent_at, self.bucket.per_second, self.bucket.capacity, remaining);
                refilled.level(now) - seen.sent_since as f64 * cost - level_before
            }
        };
        // No debt outlasts a full refill.
        let correction = correction.max(-self.bucket.capacity * 2.0 - self.bucket.level(now));
        self.bucket.add(now, correction);
        self.corrected += correction;
    }

    /// The limit is a minute's, unless the time to refill shows another window.
    fn shaped(&self, now: Millis, limit: f64, remaining: f64, reset_in: Option<Millis>, level: f64) -> Bucket {
        let by_window = limit * 1000.0 / self.window.unwrap_or(MINUTE) as f64;
        let reset = reset_in.filter(|ms| *ms > 0 && limit > remaining).map(|ms| ms as f64 / 1000.0);
        // What remains is rounded down, so the reset time gives the rate only within these bounds.
        let by_reset = |missing: f64| reset.map_or(by_window, |seconds| missing / seconds);
        let (least, most) = (by_reset(limit - remaining - 1.0), by_reset(limit - remaining));
        // A provider may allow only a part of the limit at once. Its reset time is then no measure of the rate.
        let holds_whole_limit = self.most_remaining + 1.0 >= limit * 0.8;
        let per_second = match () {
            _ if most < by_window / 2.0 => most,
            _ if least > by_window * 2.0 && holds_whole_limit => least,
            _ => by_window,
        };
        let capacity = match reset {
            Some(seconds) if !holds_whole_limit => (remaining + seconds * per_second).max(self.most_remaining + 1.0),
            _ => limit,
        };
        Bucket::new(now, per_second.max(1e-6), capacity.min(limit).max(1.0), level)
    }
}
