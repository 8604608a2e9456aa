//! What a call knows. The other files of this module are its transitions.

use super::reply::{Reply, Shape};
use crate::deadline::Deadline;
use crate::health::{Reading, Sortie, Target};
use crate::ledger::Claim;
use crate::prelude::*;
use crate::selector::{Chain, Terms};
use crate::time::Millis;
use crate::world::{Audience, World};
use crate::{
    AttemptReport, Class, Ending, Failure, Format, Hooks, Interface, Name, Outcome, Profile, Reason, ScopeId, StoreOp,
    Verdict,
};

pub(super) enum Phase {
    /// The host is still reading the request.
    Preparing,
    /// Until this time, the store's answer is awaited, or the key's holder.
    Claiming {
        until: Millis,
        asked: bool,
    },
    /// No attempt has content yet.
    Racing,
    /// The one live attempt has content, and the answer is its.
    Streaming,
    /// The caller's side effect is running.
    Effect,
    /// The store is looking for a stale answer. If it has none and `resume` is set, the call goes back to waiting.
    Stale {
        until: Millis,
        failure: Box<Failure>,
        resume: bool,
    },
    LastResort {
        until: Millis,
        failure: Box<Failure>,
    },
    /// The host is writing the answer as text.
    Recording {
        until: Millis,
        conclusion: Box<Conclusion>,
    },
    /// The key's last write is under way, or has failed and is repeated at the time in `again`.
    Settling {
        until: Millis,
        tries: u32,
        again: Option<(Millis, StoreOp)>,
        conclusion: Box<Conclusion>,
    },
    Done,
}

pub(super) struct Conclusion {
    pub ending: Ending,
    pub outcome: Outcome,
    pub class: Class,
    pub served_by: Option<Name>,
    pub degraded: bool,
}

/// What follows from the request, and does not change.
pub(super) struct Plan {
    pub interface: Interface,
    pub hooks: Hooks,
    pub shape: Shape,
    pub hedges: bool,
    /// Sending it twice would make the provider act twice.
    pub acts: bool,
    pub output_tokens: Option<u32>,
    pub address: Address,
}

/// For `fetch`: where the caller sent the request.
#[derive(Default)]
pub(super) struct Address {
    pub format: Option<Format>,
    /// The target that it matched.
    pub own: Option<usize>,
    pub base_length: usize,
    pub model: Option<Name>,
    pub model_in_path: bool,
    /// The cap on output that is to be added to the body.
    pub added_cap: Option<u32>,
    pub has_query: bool,
    pub retries_blindly: bool,
}

impl Plan {
    pub fn new(interface: Interface, hooks: Hooks) -> Self {
        let (shape, hedges, acts, output_tokens, address) = Default::default();
        Self { interface, hooks, shape, hedges, acts, output_tokens, address }
    }

    pub fn streamed(&self) -> bool {
        matches!(self.shape, Shape::Stream { .. } | Shape::Opaque)
    }
}

/// An attempt that is running.
pub(super) struct Flight {
    pub number: u32,
    pub candidate: usize,
    pub target: usize,
    pub sortie: Sortie,
    pub reply: Reply,
    /// Money set aside in the call's scopes.
    pub reserved: f64,
    pub alive_at: Millis,
    pub progressed_at: Millis,
    pub content_seen: u64,
    /// Since when the rest of the reply has not mattered.
    pub settled_at: Option<Millis>,
    /// How long the caller has kept it waiting by not reading.
    pub held_up: Millis,
    /// When the device woke, if it slept while this ran. Such an attempt says nothing about its target.
    pub woke_at: Option<Millis>,
    /// Its answer is whole, and with the caller's `accept`.
    pub judging: bool,
    pub overtaken: bool,
}

/// The failure that the caller is told of.
pub(super) struct Blame {
    pub number: u32,
    pub candidate: usize,
    pub verdict: Verdict,
    pub provider_error: Option<String>,
    /// The provider's reply is whole, and can be handed on as it is.
    pub as_sent: bool,
}

/// The record under which the last good answer to this request is kept.
pub(super) struct StaleSlot {
    pub key: String,
    pub request: String,
    pub looked_up: bool,
}

pub(crate) struct Call {
    pub(super) number: u64,
    pub(super) profile: Profile,
    pub(super) scope: Option<ScopeId>,
    pub(super) phase: Phase,
    pub(super) plan: Plan,
    pub(super) deadline: Deadline,
    pub(super) chain: Chain,
    pub(super) live: Vec<Flight>,
    pub(super) attempts: Vec<AttemptReport>,
    /// Attempts that failed while the device was offline. They reached nobody, and do not count.
    pub(super) refunded: u32,
    pub(super) blame: Option<Blame>,
    /// The candidate about which the caller has been asked for consent or a smaller request.
    pub(super) asking: Option<usize>,
    /// The caller has seen some of the live attempt's answer.
    pub(super) shown: bool,
    pub(super) offline: bool,
    /// Since when nothing has been running.
    pub(super) idle_since: Millis,
    /// The last wait that the caller was told of.
    pub(super) announced: Option<(Reason, Millis)>,
    pub(super) claim: Option<Box<Claim>>,
    pub(super) stale: Option<Box<StaleSlot>>,
    /// The ticket of the store operation whose answer is awaited.
    pub(super) store_ticket: u32,
    /// When the host's timer is due.
    pub(super) wake_at: Option<Millis>,
    pub(super) stepped_at: Millis,
    /// A sweep has found the timer overdue, and the call has not been heard from since.
    pub(super) missing: bool,
}

impl Call {
    pub fn new(world: &World, now: Millis, number: u64, profile: Profile, scope: Option<ScopeId>) -> Self {
        Self {
            number,
            scope,
            phase: Phase::Preparing,
            plan: Plan::new(Interface::Run, Hooks::default()),
            deadline: Deadline::new(now, &profile.0.settings, world.scopes.ends(now, scope)),
            profile,
            chain: Chain::default(),
            live: Vec::new(),
            attempts: Vec::new(),
            refunded: 0,
            blame: None,
            asking: None,
            shown: false,
            offline: false,
            idle_since: now,
            announced: None,
            claim: None,
            stale: None,
            store_ticket: 0,
            wake_at: None,
            stepped_at: now,
            missing: false,
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done)
    }

    pub(super) fn settings(&self) -> &crate::Settings {
        &self.profile.0.settings
    }

    pub(super) fn audience(&self) -> Audience {
        let Hooks { events, shared_store, .. } = self.plan.hooks;
        Audience { call: Some((self.number, self.profile.0.workflow)), listening: events, sharing: shared_store }
    }

    pub(super) fn has_rescue(&self) -> bool {
        self.plan.hooks.last_resort && self.plan.interface != Interface::Once
            || self.stale.as_ref().is_some_and(|stale| !stale.looked_up)
    }

    pub(super) fn terms(&self) -> Terms {
        let retry = self.settings().retry;
        Terms {
            ticket: self.number,
            workflow: self.profile.0.workflow,
            streamed: self.plan.streamed(),
            retry,
            deadline: self.deadline,
            attempts_left: (retry.attempts + self.refunded).saturating_sub(self.attempts.len() as u32),
            fresh: self.attempts.is_empty() && self.announced.is_none(),
            must_wait: !self.has_rescue(),
        }
    }

    /// Lets a target learn from one of this call's attempts.
    pub(super) fn teach<T>(
        &self,
        world: &mut World,
        target: usize,
        lesson: impl FnOnce(&mut Target, &mut Reading) -> T,
    ) -> T {
        let others = self.chain.candidates.iter().filter(|other| other.target != target && other.barred.is_none());
        let mut reading = Reading {
            now: world.now,
            wall: world.wall(),
            rules: &self.settings().breaker,
            workflow: &self.profile.0.workflow_name,
            rng: &mut world.rng,
            has_alternative: others.count() > 0,
        };
        lesson(&mut world.targets[target], &mut reading)
    }
}
