//! The limits on running attempts, and what happens when one is reached.

use super::state::{Call, Flight};
use crate::latency::Measure;
use crate::time::{Millis, SECOND, earliest};
use crate::world::World;
use crate::{Class, Verdict};

/// How long the rest of an error body, or the counts after a finish reason, are waited for.
const LINGER: Millis = 1500;
/// After sleep a socket is often dead without a sign, so it must show life within this long.
const AFTER_WAKING: Millis = 10 * SECOND;
const TIER_POLL: Millis = 250;
const LONG_SILENCE: Millis = 120 * SECOND;

impl Call {
    /// Before any attempt has content.
    pub(super) fn race(&mut self, world: &mut World) -> Option<Millis> {
        let mut next = self.deadline.for_attempts();
        if world.now >= next {
            self.run_out_of_time(world);
            return None;
        }
        for index in 0..self.live.len() {
            let (limit, tier) = (self.limit(world, &self.live[index]), self.turn_of_next_tier(world, index));
            next = next.min(earliest(limit, tier).unwrap_or(next));
            if next <= world.now {
                let at_fault =
                    limit.is_some_and(|limit| limit <= world.now) || self.is_unusual(world, &self.live[index]);
                self.interrupt(world, index, Class::Timeout.into(), at_fault);
                return None;
            }
        }
        match (self.asking, self.live.is_empty()) {
            (Some(_), _) => Some(next),
            (None, true) => Some(self.dispatch(world)?.min(next)),
            (None, false) => Some(self.overtake(world)?.min(next)),
        }
    }

    /// While the answer is streaming.
    pub(super) fn watch_stream(&mut self, world: &mut World) -> Option<Millis> {
        let flight = &self.live[0];
        let ends = self.deadline.for_stream(flight.progressed_at, self.settings().idle_ms.into());
        let next = self.limit(world, flight).map_or(ends, |limit| limit.min(ends));
        if world.now < next {
            self.renew_lease(world);
            return Some(next);
        }
        if world.now < ends || flight.reply.is_settled() {
            self.interrupt(world, 0, Class::Timeout.into(), true);
        } else {
            self.deliver_whole_events(world);
            self.abort(world, 0, Class::Timeout, false);
            self.break_off(world, Class::Deadline, None);
        }
        None
    }

    /// When this attempt is given up, by the limits that the user has set.
    fn limit(&self, world: &World, flight: &Flight) -> Option<Millis> {
        let (settings, spec) = (self.settings(), &world.targets[flight.target].spec);
        let after_sending = |ms: Option<u32>| ms.map(|ms| flight.sortie.sent + Millis::from(ms));
        let idle =
            (flight.reply.open && !flight.reply.is_whole()).then_some(flight.alive_at + Millis::from(settings.idle_ms));
        match flight.settled_at {
            _ if flight.judging => None,
            Some(at) => earliest(Some(at + LINGER), idle),
            None if flight.content_seen > 0 => {
                earliest(idle, flight.woke_at.filter(|woke| *woke > flight.alive_at).map(|woke| woke + AFTER_WAKING))
            }
            None => {
                let first_token =
                    spec.first_token_ms.or(settings.first_token_ms).filter(|_| flight.reply.stream().is_some());
                earliest(
                    earliest(idle, after_sending(first_token)),
                    after_sending(spec.attempt_ms.or(settings.attempt_ms)),
                )
            }
        }
    }

    /// Without hedging, an attempt that has used half the time gives way to a target that could use the other half.
    fn turn_of_next_tier(&self, world: &mut World, index: usize) -> Option<Millis> {
        let flight = &self.live[index];
        let has_limit = world.targets[flight.target].spec.attempt_ms.or(self.settings().attempt_ms).is_some();
        if self.plan.hedges || self.plan.acts || has_limit || flight.judging || self.chain.candidates.len() < 2 {
            return None;
        }
        let halfway = self.deadline.halfway_from(flight.sortie.sent);
        let is_taken = |world: &mut World| {
            self.terms().attempts_left > 0 && self.chain.has_ready_alternative(world, &self.terms(), true)
        };
        Some(if world.now < halfway || is_taken(world) { halfway } else { world.now + TIER_POLL })
    }

    /// A call that ran out of time speaks against a target only if a healthy one would have answered by then.
    fn is_unusual(&self, world: &mut World, flight: &Flight) -> bool {
        let (pass, elapsed) = (flight.sortie.pass, world.now - flight.sortie.sent);
        let latency = world.targets[flight.target].latency(pass.workflow);
        match latency.lateness(Measure::until_content(pass.streamed), pass.input_tokens) {
            Some(lateness) => elapsed > lateness.longest.min(lateness.late),
            // A scope may have left the call far less than its own deadline.
            None => {
                elapsed >= self.settings().deadline_ms.map_or(LONG_SILENCE, |ms| LONG_SILENCE.min(Millis::from(ms) / 3))
            }
        }
    }

    fn run_out_of_time(&mut self, world: &mut World) {
        while let Some(flight) = self.live.first() {
            let at_fault =
                flight.woke_at.is_none() && !self.offline && !flight.judging && self.is_unusual(world, flight);
            let flight = self.abort(world, 0, Class::Timeout, false);
            if at_fault {
                self.teach(world, flight.target, |target, at| target.failed(at, &flight.sortie, 1, false));
                world.announce(flight.target);
            }
        }
        self.fail(world, Class::Deadline, "");
    }

    /// No more will come of an attempt. If its reply was as good as over, that stands in place of `verdict`.
    pub(super) fn interrupt(&mut self, world: &mut World, index: usize, verdict: Verdict, at_fault: bool) {
        let end = self.live[index].reply.so_far(world.wall()).unwrap_or(crate::wire::End { verdict, error: None });
        self.end_attempt(world, index, end, super::landing::Manner::Interrupted { at_fault });
    }
}
