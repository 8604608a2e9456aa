//! What an engine knows of one target, for all calls and workflows together.

mod admission;
mod outcome;
mod shared;

pub(crate) use admission::{Admission, Pass, Queue, Sortie};
pub(crate) use outcome::Reading;

use crate::breaker::{Breaker, SendingOrder};
use crate::budget::RetryBudget;
use crate::hedge::Evidence;
use crate::latency::Latency;
use crate::pacing::{Lane, Lanes, Line, Throttle};
use crate::prelude::*;
use crate::request::Digest;
use crate::sharing::Gossip;
use crate::stats::{Alerts, Tally};
use crate::time::{MINUTE, Millis};
use crate::{Health, Name, TargetSpec};

/// What a caller is told of a breaker that only an operator can close.
const FORCED_PAUSE: Millis = MINUTE;

#[derive(Default)]
pub(crate) struct Target {
    pub spec: TargetSpec,
    pub name: Name,
    pub model: Option<Name>,
    /// The tag of its own credentials.
    pub credential: Option<u64>,
    /// For a target with credentials and no base URL: the only origin that may see them, which is the first.
    pub home: Option<String>,
    /// Live calls that refer to it.
    pub calls: u32,
    pub used_at: Millis,

    pub breaker: Breaker,
    order: SendingOrder,
    /// The breaker's generation when listeners and other instances were last told of it.
    pub announced: u32,
    pub retries: RetryBudget,
    pub evidence: Evidence,
    pub lanes: Lanes,
    /// Calls that wait for the breaker, for the pace after its recovery, or for a slot.
    line: Line,
    recovery: Throttle,
    in_flight: u32,
    /// By workflow.
    latency: Vec<Latency>,
    /// Its last failure came after content, so a probe's first token proves nothing.
    breaks_midstream: bool,
    patient_probe_at: Millis,

    pub gossip: Option<Box<Gossip>>,
    pub tally: Tally,
    pub alerts: Alerts,
}

impl Target {
    pub fn new(mut spec: TargetSpec) -> Self {
        Self {
            name: spec.name.as_str().into(),
            model: spec.model.as_deref().map(Name::from),
            credential: spec.credential.as_mut().map(|secret| Digest::default().with(core::mem::take(secret)).tag()),
            spec,
            ..Self::default()
        }
    }

    pub fn latency(&mut self, workflow: usize) -> &mut Latency {
        if self.latency.len() <= workflow {
            self.latency.resize_with(workflow + 1, Latency::default);
        }
        &mut self.latency[workflow]
    }

    /// How long until it would take a call with `credential`, as far as is known.
    pub fn ready_in(&self, now: Millis, credential: u64) -> Millis {
        let lane = self.lanes.find(credential);
        let benched = lane.and_then(|lane| lane.benched(now)).map_or(0, |bench| bench.until - now);
        let paced = lane.map_or(0, |lane| lane.mirrored_wait(now, lane.line.len(), 0));
        let open =
            if self.breaker.is_forced() { FORCED_PAUSE } else { self.breaker.open_until().map_or(0, |at| at - now) };
        benched.max(paced).max(open)
    }

    pub fn health(&self, now: Millis) -> Health {
        Health {
            breaker: self.breaker.state(),
            reason: self.breaker.cause,
            ready_in_ms: self.ready_in(now, self.credential.unwrap_or(0)),
            in_flight: self.in_flight,
            waiting: self.lanes.0.iter().fold(self.line.len(), |sum, lane| sum + lane.line.len()) as u32,
        }
    }

    /// Forgets all that was held against it.
    pub fn reset(&mut self, now: Millis) {
        self.breaker.close(now, crate::Cause::Reset);
        self.lanes.0.iter_mut().for_each(Lane::reset);
        (self.retries, self.evidence, self.recovery) = Default::default();
    }
}
