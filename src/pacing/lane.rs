//! What one credential may send to one target. One tenant's spent key benches nobody else.

use super::mirror::{Mirror, Observation, Sighting};
use super::traffic::Traffic;
use super::{Line, Throttle};
use crate::Class;
use crate::classifier::rate_limits::RateLimit;
use crate::prelude::*;
use crate::time::Millis;

const MAX_MIRRORS: usize = 6;
const SLOW_DOWN: f64 = 0.7;
const SPEED_UP: f64 = 0.04;
/// How much faster than before the line leaves a bench that was only bad luck.
const CATCH_UP: f64 = 2.0;

/// A wait that the provider has stated, or a spent quota.
#[derive(Clone, Copy)]
pub(crate) struct Bench {
    pub until: Millis,
    pub class: Class,
}

/// An attempt's place in its lane's accounts.
#[derive(Default)]
pub(crate) struct Receipt {
    number: u64,
    sent_at: Millis,
    input_tokens: u32,
    sightings: Vec<Sighting>,
}

#[derive(Default)]
pub(crate) struct Lane {
    pub credential: u64,
    pub bench: Option<Bench>,
    pub line: Line,
    pub throttle: Throttle,
    mirrors: Vec<Mirror>,
    sent: u64,
    pub traffic: Traffic,
}

impl Lane {
    pub fn new(credential: u64) -> Self {
        Self { credential, ..Self::default() }
    }

    /// Forgets all that it has learned. Calls that are waiting keep their places.
    pub fn reset(&mut self) {
        (self.bench, self.throttle, self.mirrors) = Default::default();
    }

    pub fn benched(&self, now: Millis) -> Option<Bench> {
        self.bench.filter(|bench| bench.until > now)
    }

    /// The later end wins.
    pub fn bench(&mut self, bench: Bench) {
        self.bench = self.bench.filter(|old| old.until > bench.until).or(Some(bench));
    }

    /// How long until the provider's buckets have room, as far as its headers tell.
    pub fn mirrored_wait(&self, now: Millis, ahead: usize, input_tokens: u32) -> Millis {
        self.mirrors.iter().map(|mirror| mirror.wait(now, ahead, input_tokens)).max().unwrap_or(0)
    }

    pub fn learned_wait(&mut self, now: Millis, ahead: usize) -> Millis {
        if self.line.is_empty() && !self.throttle.refused_lately(now) {
            self.throttle.disengage();
        }
        self.throttle.wait(now, ahead)
    }

    /// Calls that wait out a bench must not all go at its end.
    pub fn join(&mut self, now: Millis, ticket: u64) {
        self.line.join(ticket);
        if self.mirrors.is_empty() {
            let factor = if self.traffic.is_seldom_refused() { CATCH_UP } else { 1.0 };
            self.throttle.engage(now, self.traffic.answered_per_second() * factor);
        }
    }

    pub fn send(&mut self, now: Millis, input_tokens: u32) -> Receipt {
        self.sent += 1;
        self.traffic.send(now);
        self.throttle.take(now);
        let sightings = self.mirrors.iter_mut().map(|mirror| mirror.take(now, input_tokens)).collect();
        Receipt { number: self.sent, sent_at: now, input_tokens, sightings }
    }

    pub fn read_limits(&mut self, now: Millis, receipt: &Receipt, limits: &[RateLimit], refused: bool) {
        let &Receipt { number, sent_at, input_tokens, .. } = receipt;
        let seen = Observation { number, sent_at, sent_since: self.sent.saturating_sub(number), input_tokens, refused };
        for stated in limits.iter().filter(|stated| stated.limit > Some(0.0) && stated.remaining.is_some()) {
            let same = |mirror: &Mirror| mirror.resource == stated.resource && mirror.window == stated.window;
            let index = self.mirrors.iter().position(same).unwrap_or(self.mirrors.len());
            if index == self.mirrors.len() && index < MAX_MIRRORS {
                self.mirrors.push(Mirror::new(now, stated));
            }
            if let Some(mirror) = self.mirrors.get_mut(index) {
                mirror.sync(now, stated, &seen, receipt.sightings.get(index).copied());
            }
        }
    }

    pub fn answered(&mut self, now: Millis) {
        self.traffic.answer();
        self.throttle.speed_up(now, SPEED_UP);
    }

    /// A few 429s may be chance. One more, for a request sent after those came back, shows a limit.
    pub fn rate_limited(&mut self, now: Millis, receipt: &Receipt) {
        let foreseen = !self.mirrors.is_empty() && self.mirrored_wait(now, 1, receipt.input_tokens) > 0;
        self.traffic.refuse();
        if foreseen || (self.traffic.is_seldom_refused() && !self.throttle.is_engaged()) {
            return;
        }
        let is_news = self.throttle.is_news(receipt.sent_at);
        if is_news && self.throttle.refused_lately(now) {
            self.throttle.engage(now, self.traffic.sent_per_second());
        }
        self.throttle.refused(now, is_news.then_some(SLOW_DOWN));
    }
}
