//! Whether a target will take a call now, and what an attempt holds while it runs.

use super::Target;
use crate::breaker::Passage;
use crate::latency::Measure;
use crate::pacing::{Receipt, slot_poll};
use crate::time::{MINUTE, Millis, SECOND};
use crate::{Class, Reason};

/// A probe that has not answered by its lateness, or by these bounds, no longer keeps the next from going.
const SHORTEST_LEASE: Millis = 10 * SECOND;
const COLD_LEASE: Millis = 30 * SECOND;
/// In an outage this old, one probe is left to run. The model may have become slower for good, and be healthy.
const PATIENT_PROBE_EVERY: Millis = 5 * MINUTE;

/// A call's request for admission.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub ticket: u64,
    pub workflow: usize,
    pub credential: u64,
    pub input_tokens: u32,
    pub streamed: bool,
    /// The call has no other target, so it may probe before the cool-down has ended.
    pub urgent: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Queue {
    Target,
    Lane,
}

pub(crate) enum Admission {
    Ready {
        probe: bool,
    },
    /// It will not be ready before `soonest`. The call should look again at `wake`.
    Wait {
        reason: Reason,
        soonest: Millis,
        wake: Millis,
        queue: Queue,
    },
    /// Waiting would not help.
    Refused(Reason),
}

/// An attempt, as its target knows it.
pub(crate) struct Sortie {
    pub id: u64,
    pub pass: Pass,
    pub sent: Millis,
    pub generation: u32,
    pub serial: u32,
    pub probe: bool,
    /// A probe that is not to be overtaken early.
    pub patient: bool,
    pub receipt: Receipt,
    holds_slot: bool,
}

impl Target {
    pub fn admit(&mut self, now: Millis, pass: Pass) -> Admission {
        let wait =
            |reason, soonest, sleep: Millis, queue| Admission::Wait { reason, soonest, wake: now + sleep, queue };
        // The pace may rise and those ahead may leave, so a long estimate is checked again halfway.
        let nap = |estimate: Millis| if estimate > 200 { (estimate / 2).min(SECOND) } else { estimate };

        let others_probe =
            !pass.urgent && self.gossip.as_ref().is_some_and(|gossip| gossip.connected && !gossip.is_author());
        let passage = match self.breaker.passage(now, pass.urgent) {
            Passage::Forced => return Admission::Refused(Reason::Open),
            Passage::Probe if others_probe => Passage::Barred { soonest: now },
            passage => passage,
        };

        let lane = self.lanes.of(now, pass.credential);
        match lane.benched(now) {
            Some(bench) if bench.class == Class::Quota => return Admission::Refused(Reason::Quota),
            Some(bench) => return wait(Reason::RetryAfter, bench.until, bench.until - now, Queue::Lane),
            None => {}
        }
        let ahead = lane.line.ahead_of(pass.ticket);
        let paced = lane.mirrored_wait(now, ahead, pass.input_tokens).max(lane.learned_wait(now, ahead));
        if paced > 0 {
            return wait(Reason::Paced, now + lane.mirrored_wait(now, 0, pass.input_tokens), nap(paced), Queue::Lane);
        }

        let ahead = self.line.ahead_of(pass.ticket);
        if let Passage::Barred { soonest } = passage {
            let sleep = (soonest - now).max(50 + 50 * ahead as Millis).min(SECOND);
            return wait(Reason::Open, soonest, sleep, Queue::Target);
        }
        let probe = matches!(passage, Passage::Probe);
        let ahead = if probe { 0 } else { ahead };
        if let Some(slots) = self.spec.max_concurrent.filter(|slots| self.in_flight as usize + ahead >= *slots as usize)
        {
            return wait(Reason::Full, now, slot_poll(ahead, slots), Queue::Target);
        }
        if self.line.is_empty() {
            self.recovery.disengage();
        }
        match if probe { 0 } else { self.recovery.wait(now, ahead) } {
            0 => Admission::Ready { probe },
            paced => wait(Reason::Paced, now, nap(paced), Queue::Target),
        }
    }

    pub fn join(&mut self, now: Millis, queue: Queue, ticket: u64, credential: u64) {
        match queue {
            Queue::Lane => self.lanes.of(now, credential).join(now, ticket),
            Queue::Target => self.line.join(ticket),
        }
        if queue == Queue::Target && !self.breaker.is_closed() {
            // The line must drain about as fast as calls were being answered, or a short outage would never end.
            self.recovery.engage(now, self.lanes.of(now, credential).traffic.answered_per_second());
        }
    }

    pub fn leave(&mut self, now: Millis, queue: Queue, ticket: u64, credential: u64) {
        match queue {
            Queue::Lane => self.lanes.of(now, credential).line.leave(ticket),
            Queue::Target => self.line.leave(ticket),
        }
    }

    pub fn waiting(&self, credential: u64) -> usize {
        self.line.len() + self.lanes.find(credential).map_or(0, |lane| lane.line.len())
    }

    /// The least time in which an attempt has a fair chance of finishing: `percent` of recent ones took less.
    pub fn useful_time(&mut self, workflow: usize, percent: usize) -> Millis {
        let latency = self.latency(workflow);
        let time = |measure| latency.samples(measure).percentile(percent);
        time(Measure::Whole).or(time(Measure::FirstToken)).unwrap_or(0).into()
    }

    pub fn send(&mut self, now: Millis, id: u64, pass: Pass, probe: bool) -> Sortie {
        let patient = probe && now - self.patient_probe_at.max(self.breaker.outage_began) >= PATIENT_PROBE_EVERY;
        if probe {
            let lateness =
                self.latency(pass.workflow).lateness(Measure::until_content(pass.streamed), pass.input_tokens);
            let lease = lateness.map_or(COLD_LEASE, |lateness| lateness.late.max(SHORTEST_LEASE));
            self.breaker.lease_probe(now, id, now + lease);
        } else {
            self.recovery.take(now);
        }
        if patient {
            self.patient_probe_at = now;
        }
        (self.in_flight, self.used_at) = (self.in_flight + 1, now);
        let receipt = self.lanes.of(now, pass.credential).send(now, pass.input_tokens);
        let (generation, serial) = (self.breaker.generation, self.order.send());
        Sortie { id, pass, sent: now, generation, serial, probe, patient, receipt, holds_slot: true }
    }

    /// Takes back all that an attempt holds. Returns whether it still held it.
    pub fn release(&mut self, sortie: &mut Sortie) -> bool {
        self.breaker.release_probe(sortie.id);
        self.evidence.forget(sortie.id);
        self.order.set(sortie.serial, false);
        self.in_flight -= u32::from(sortie.holds_slot);
        core::mem::take(&mut sortie.holds_slot)
    }
}
