//! What a target makes of other instances' news, and what it tells them of its breaker.

use fastrand::Rng;

use super::Target;
use crate::breaker::would_open;
use crate::latency::{MEASURES, Measure};
use crate::pacing::Bench;
use crate::prelude::*;
use crate::request::Digest;
use crate::sharing::{Gossip, Note, Pause, SharedBench, SharedBreaker, Snapshot, Topic};
use crate::time::{MINUTE, Millis, SECOND};
use crate::{BreakerRules, BreakerState, Cause, Name};

/// Outcomes and retries older than this say nothing of the present.
const FRESH: Millis = MINUTE;
/// An opening that nobody has renewed for this long after its cool-down is history, not an outage.
const FORGOTTEN: Millis = 5 * MINUTE;

pub(super) fn topic_of(measure: Measure) -> Topic {
    match measure {
        Measure::FirstToken => Topic::FirstToken,
        Measure::Whole => Topic::Whole,
        Measure::PerToken => Topic::PerToken,
    }
}

impl Target {
    pub fn gossip(&mut self, now: Millis, instance: u64) -> &mut Gossip {
        let spec = &self.spec;
        self.gossip.get_or_insert_with(|| {
            let parts = [Some(&spec.name), spec.base_url.as_ref(), spec.model.as_ref()];
            let digest =
                parts.into_iter().fold(Digest::default(), |digest, part| digest.with(part.map_or("", |part| part)));
            Box::new(Gossip::new(now, ["health:", &digest.hex()].concat(), instance))
        })
    }

    /// Half-open is each instance's own affair.
    pub fn publish_breaker(&mut self, now: Millis, wall: Millis) {
        let breaker = &self.breaker;
        if let Some(gossip) = self.gossip.as_mut().filter(|_| breaker.state() != BreakerState::HalfOpen) {
            let open = breaker.open_until().map(|until| Pause(wall + (until - now).max(0), (until - now).max(0)));
            let age = if open.is_some() { now - breaker.outage_began } else { 0 };
            gossip.breaker(wall, SharedBreaker { open, forced: breaker.is_forced(), age, ..SharedBreaker::default() });
        }
    }

    pub fn absorb(
        &mut self,
        now: Millis,
        wall: Millis,
        news: &Snapshot,
        rules: &BreakerRules,
        index_of: &mut dyn FnMut(&Name) -> usize,
    ) {
        match news.breaker {
            SharedBreaker { stamp, .. } if stamp.0 == 0 => {}
            SharedBreaker { forced: true, .. } => self.breaker.force_open(Cause::Shared),
            SharedBreaker { open: Some(pause), age, .. } if pause.left(wall) > -FORGOTTEN => {
                self.breaker.open(now, now + pause.left(wall), Cause::Shared, rules);
                self.breaker.outage_began = now + pause.left(wall) - pause.1 - age;
            }
            _ if self.breaker.is_closed() => {}
            _ => self.breaker.close(now, Cause::Shared),
        }
        for &SharedBench(credential, pause, class) in news.benches.iter().filter(|bench| bench.1.left(wall) > 0) {
            self.lanes.of(now, credential).bench(Bench { until: now + pause.left(wall), class });
        }
        for Note(stamp, topic, workflow, value) in news.notes.iter().rev() {
            let measure = MEASURES.into_iter().find(|measure| topic_of(*measure) == *topic);
            match (topic, measure.zip(workflow.as_ref())) {
                (_, Some((measure, workflow))) => self.latency(index_of(workflow)).add(measure, (*value).into()),
                _ if wall - stamp.0 > FRESH => {}
                (Topic::Outcome, _) if *value == 0 => self.retries.deposit(),
                (Topic::Retry, _) => self.retries.withdraw(now, *value),
                _ => {}
            }
        }
    }

    /// Does what falls to whoever notices first: opening on the fleet's failures, and taking over a probe that is overdue.
    pub fn act_for_fleet(&mut self, now: Millis, wall: Millis, rules: &BreakerRules, rng: &mut Rng) {
        let Some(gossip) = &mut self.gossip else { return };
        let shared = gossip.known.breaker;
        if self.breaker.is_closed() {
            let counts = |note: &&Note| note.1 == Topic::Outcome && note.0 > shared.stamp && wall - note.0.0 <= FRESH;
            if would_open(&mut gossip.known.notes.iter().rev().filter(counts).map(|note| (note.0.0, note.3)), rules) {
                self.breaker.trip(now, Cause::Streak, rules, rng);
            }
        } else if let (Some(until), Some(Pause(_, span))) = (self.breaker.open_until(), shared.open)
            && !gossip.is_author()
            && now >= until + span.max(SECOND)
        {
            let age = now - self.breaker.outage_began;
            let span = span.max((age / 8).min(20 * SECOND));
            gossip.breaker(wall, SharedBreaker { open: Some(Pause(wall, span)), age: (age - span).max(0), ..shared });
        }
    }
}
