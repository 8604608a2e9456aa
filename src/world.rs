//! All that calls have in common: the targets, the workflows, the scopes, and the way out to the host.

use fastrand::Rng;

use crate::budget::HedgeBudget;
use crate::health::Target;
use crate::json::Tape;
use crate::prelude::*;
use crate::scope::Scopes;
use crate::stats::{Alerts, Raised, Tally};
use crate::time::{Millis, SteadyClock};
use crate::{Action, BreakerRules, Cause, Detail, Event, Name, ReportId, Request, Settings, Stored, TargetSpec};

/// The most targets that can be configured.
pub const MAX_TARGETS: usize = 64;
/// The most places outside the configuration whose health is kept. The longest unused is forgotten first.
pub const MAX_OTHER_TARGETS: usize = 128;
/// The most workflows that are counted apart. Further ones are counted together, as `(other)`.
pub const MAX_WORKFLOWS: usize = 128;

#[derive(Default)]
pub(crate) struct Workflow {
    pub name: Name,
    pub tally: Tally,
    pub alerts: Alerts,
}

/// On whose behalf the engine is working.
#[derive(Clone, Default)]
pub(crate) struct Audience {
    pub call: Option<(u64, usize)>,
    pub listening: bool,
    pub sharing: bool,
}

pub(crate) struct World {
    pub now: Millis,
    pub clock: SteadyClock,
    pub rng: Rng,
    pub instance: u64,
    /// The configured targets come first.
    pub targets: Vec<Target>,
    pub configured: usize,
    pub workflows: Vec<Workflow>,
    pub scopes: Scopes,
    pub hedges: HedgeBudget,
    /// There are too many live calls to take on another.
    pub crowded: bool,
    pub tape: Tape,
    pub audience: Audience,
    pub out: Vec<Action>,
    /// The rules for what other instances report: those of the last call that shared.
    pub shared_rules: BreakerRules,
    serial: u64,
    last_credential: Option<(String, u64)>,
}

impl World {
    pub fn new(targets: Vec<TargetSpec>) -> Self {
        let (now, clock, instance, workflows, scopes, hedges, crowded, tape, audience, out, serial) =
            Default::default();
        let (configured, targets) = (targets.len(), targets.into_iter().map(Target::new).collect());
        let (rng, shared_rules) = (Rng::with_seed(0), Settings::default().breaker);
        Self {
            now,
            clock,
            rng,
            instance,
            targets,
            configured,
            workflows,
            scopes,
            hedges,
            crowded,
            tape,
            audience,
            out,
            shared_rules,
            serial,
            last_credential: None,
        }
    }

    /// The time on the host's clock.
    pub fn wall(&self) -> Millis {
        self.clock.wall(self.now)
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Most programs have one key, and hashing it would be a tenth of a call's cost.
    pub fn credential_tag(&mut self, request: &Request) -> u64 {
        if request.url.contains('?') {
            return request.credential_tag();
        }
        let known = self.last_credential.take().filter(|(text, _)| text == request.credential);
        self.last_credential.insert(known.unwrap_or_else(|| (request.credential.into(), request.credential_tag()))).1
    }

    pub fn report_id(&self, call: u64) -> ReportId {
        ReportId { engine: self.instance, call }
    }

    /// The target that stands for wherever the caller sent a request.
    pub fn other_target(&mut self, name: &str, model: Option<&str>) -> usize {
        let others = self.configured..self.targets.len();
        if let Some(known) = others.clone().find(|index| &*self.targets[*index].name == name) {
            return known;
        }
        let target = Target::new(TargetSpec { model: model.map(String::from), ..TargetSpec::named(name) });
        let idle = others.clone().filter(|index| self.targets[*index].calls == 0);
        let unused =
            idle.min_by_key(|index| self.targets[*index].used_at).filter(|_| others.len() >= MAX_OTHER_TARGETS);
        match unused {
            Some(index) => self.targets[index] = target,
            None => self.targets.push(target),
        }
        unused.unwrap_or(others.end)
    }

    pub fn emit(&mut self, detail: impl FnOnce(&Self) -> Detail) {
        if self.audience.listening {
            let detail = detail(self);
            self.push_event(detail);
        }
    }

    fn push_event(&mut self, detail: Detail) {
        let id = self.audience.call.map(|(call, _)| self.report_id(call));
        let workflow = self.audience.call.map(|(_, workflow)| self.workflows[workflow].name.clone());
        self.out.push(Action::Event(Box::new(Event { id, workflow, at: self.wall(), detail })));
    }

    pub fn alert(&mut self, target: Option<usize>, raised: Raised) {
        if let Some((alert, rate)) = raised {
            self.emit(|world| Detail::Alert {
                alert,
                target: target.map(|index| world.targets[index].name.clone()),
                rate,
            });
        }
    }

    /// Tells the listener and other instances what has happened to a target, and asks them for their news.
    pub fn announce(&mut self, index: usize) {
        let (now, wall) = (self.now, self.wall());
        let target = &mut self.targets[index];
        if self.audience.sharing {
            target.gossip(now, self.instance);
        }
        if core::mem::replace(&mut target.announced, target.breaker.generation) != target.breaker.generation {
            let (state, reason) = (target.breaker.state(), target.breaker.cause.unwrap_or(Cause::Reset));
            let until_ms = target.breaker.open_until().map(|until| wall + until - now);
            if reason != Cause::Shared {
                target.publish_breaker(now, wall);
            }
            self.emit(|world| Detail::Breaker { target: world.targets[index].name.clone(), state, reason, until_ms });
        }
        if self.audience.sharing {
            let ticket = self.next_serial() as u32;
            let op = self.targets[index].gossip(now, self.instance).begin(now, ticket, true);
            self.out.extend(op.map(|op| Action::Share(ticket, op)));
        }
    }

    pub fn hear(&mut self, ticket: u32, stored: Stored) {
        let awaits = |target: &Target| target.gossip.as_ref().is_some_and(|gossip| gossip.awaits(ticket));
        let Some(index) = self.targets.iter().position(awaits) else { return };
        let (now, wall, rules) = (self.now, self.wall(), self.shared_rules);
        if let Some(news) = self.targets[index].gossip(now, self.instance).finish(now, stored) {
            let workflows = &mut self.workflows;
            self.targets[index].absorb(now, wall, &news, &rules, &mut |name| workflow_index(workflows, name));
        }
        self.targets[index].act_for_fleet(now, wall, &rules, &mut self.rng);
        self.announce(index);
        // Only a write may follow on an answer. Reads of a slow store would follow one another for good.
        let ticket = self.next_serial() as u32;
        let op = self.targets[index].gossip(now, self.instance).begin(now, ticket, false);
        self.out.extend(op.map(|op| Action::Share(ticket, op)));
    }
}

pub(crate) fn workflow_index(workflows: &mut Vec<Workflow>, name: &str) -> usize {
    let known = workflows.iter().position(|workflow| &*workflow.name == name);
    if known.is_none() && workflows.len() <= MAX_WORKFLOWS {
        let name = if workflows.len() < MAX_WORKFLOWS { name } else { "(other)" };
        workflows.push(Workflow { name: name.into(), ..Workflow::default() });
    }
    known.unwrap_or(workflows.len() - 1)
}
