//! A `run` that meets no trouble, at the least cost.
//!
//! Its first attempt goes to a target that is wide open, and only that attempt's stamp is kept. If the attempt returns
//! a good value before the first wake-up, it is counted and that is all. At any other input the whole [`Call`] is
//! built, as it would have been from the start, and takes over.

use super::HEARTBEAT;
use super::state::Call;
use crate::deadline::Deadline;
use crate::health::{Admission, Pass, Reading, Sortie};
use crate::prelude::*;
use crate::time::Millis;
use crate::wire::{Origin, read_whole};
use crate::world::{Audience, World};
use crate::{AttemptReport, Class, Headers, Interface, Outcome, Profile, Report, Request, Tokens};

pub(crate) struct Direct {
    profile: Profile,
    sortie: Sortie,
    pub wake_at: Millis,
}

/// What the host needs to send a direct attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectSend {
    /// The target's index.
    pub target: usize,
    /// The time left to the deadline.
    pub remaining_ms: Millis,
    /// When to send [`Input::Tick`](crate::Input::Tick).
    pub wake_in: Millis,
}

impl Direct {
    pub fn begin(world: &mut World, number: u64, profile: &Profile) -> Option<(Self, DirectSend)> {
        let (now, settings, index) = (world.now, &profile.0.settings, profile.0.direct_target?);
        let (id, target) = (world.next_serial(), &mut world.targets[index]);
        let credential = target.credential.unwrap_or(0);
        let pass = Pass {
            ticket: number,
            workflow: profile.0.workflow,
            credential,
            input_tokens: 0,
            streamed: false,
            urgent: false,
        };
        let Admission::Ready { probe: false } = target.admit(now, pass) else { return None };

        let deadline = Deadline::new(now, settings, None);
        let limit = target.spec.attempt_ms.or(settings.attempt_ms).map_or(HEARTBEAT, Millis::from);
        let wake_in = limit.min(deadline.halfway_from(now) - now).clamp(1, HEARTBEAT);
        let direct =
            Self { profile: profile.clone(), sortie: target.send(now, id, pass, false), wake_at: now + wake_in };
        world.hedges.deposit();
        Some((direct, DirectSend { target: index, remaining_ms: deadline.length(), wake_in }))
    }

    /// Ends the call, if `value` is a good answer that came in time. `attempts` lends its room to the report.
    pub fn finish(
        &mut self,
        world: &mut World,
        value: Option<&[u8]>,
        mut attempts: Vec<AttemptReport>,
    ) -> Option<Report> {
        let (now, wall, profile) = (world.now, world.wall(), &self.profile.0);
        let read = value.and_then(|json| read_whole(json, Headers::default(), Origin::Caller, &mut world.tape, wall));
        let (class, tokens) = read.map_or((Class::Ok, Tokens::default()), |(end, tokens)| (end.verdict.class, tokens));
        let index = profile.direct_target.filter(|_| class == Class::Ok && now <= self.wake_at)?;

        let target = &mut world.targets[index];
        target.release(&mut self.sortie);
        let (rules, workflow, has_alternative) =
            (&profile.settings.breaker, &profile.workflow_name, profile.chain.len() > 1);
        let at = &mut Reading { now, wall, rules, workflow, rng: &mut world.rng, has_alternative };
        target.completed(at, &self.sortie, tokens.output, true, true);

        let (served_by, duration_ms) = (Some(target.name.clone()), now - self.sortie.sent);
        let (model, sent) = (target.model.clone(), AttemptReport::unfinished(1, target.name.clone()));
        attempts.clear();
        attempts.push(AttemptReport { model, class, duration_ms, tokens, maybe_billed: false, ..sent });
        world.audience = Audience::default();
        world.count_attempt(index, profile.workflow, &attempts[0], tokens, false);
        world.count_call(index, profile.workflow, Outcome::Primary, class, false, duration_ms);
        let id = world.report_id(self.sortie.pass.ticket);
        Some(Report {
            id,
            outcome: Outcome::Primary,
            served_by,
            degraded: false,
            complete: true,
            attempts,
            skipped: Vec::new(),
        })
    }

    pub fn into_call(self, world: &mut World) -> Box<Call> {
        let (number, sent) = (self.sortie.pass.ticket, self.sortie.sent);
        let mut call = Box::new(Call::new(world, sent, number, self.profile, None));
        world.crowded = false;
        call.begin(world, &Request::new(Interface::Run));
        call.chain.candidates[0].tries = 1;
        call.chain.candidates[0].running = 1;
        call.launch(world, 0, self.sortie, 0.0, false);
        call.wake_at = Some(self.wake_at);
        call
    }
}
