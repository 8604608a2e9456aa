//! The end of an attempt: its accounts, what its target learns, and what the call does next.

use super::state::{Blame, Call, Conclusion, Flight, Phase};
use crate::request::Url;
use crate::wire::End;
use crate::world::World;
use crate::{Action, AfterOutput, Class, Ending, Interface, ScopeId, Tokens, Verdict};

/// A device that is never really online must not retry for good.
const MAX_REFUNDS: u32 = 20;

/// How an attempt came to its end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    /// Its reply said so.
    Told,
    /// Its connection failed, or we stopped waiting.
    Interrupted { at_fault: bool },
}

impl Flight {
    pub(super) fn release(&mut self, world: &mut World, scope: Option<ScopeId>) {
        if world.targets[self.target].release(&mut self.sortie) {
            world.scopes.release(scope, self.reserved);
        }
    }
}

impl Call {
    pub(super) fn end_attempt(&mut self, world: &mut World, index: usize, mut end: End, manner: Manner) {
        if end.verdict.class == Class::ModelNotFound
            && self.plan.interface == Interface::Fetch
            && self.plan.address.format.is_none()
        {
            // Elsewhere in an API, a 404 is about a file or a job.
            end.verdict.class = Class::InvalidRequest;
        }
        if end.verdict.class == Class::Ok {
            self.answer(world, index, manner)
        } else {
            self.attempt_failed(world, index, end, manner)
        }
    }

    fn answer(&mut self, world: &mut World, index: usize, manner: Manner) {
        if !matches!(self.phase, Phase::Streaming) {
            self.win(world, index);
        }
        let (reply, is_fetch) = (&self.live[0].reply, self.plan.interface == Interface::Fetch);
        let half_a_tool_call = !is_fetch && reply.progress().is_some_and(|progress| progress.has_capped_tool());
        // An interrupted stream may have ended inside its last, needless event.
        let torn =
            reply.stream().filter(|_| is_fetch && manner != Manner::Told).map_or(0, |reader| reader.unfinished());
        if half_a_tool_call {
            self.deliver_whole_events(world)
        } else {
            self.deliver(world, torn)
        }

        let flight = self.land(world, 0, Class::Ok.into(), false);
        let timed = flight.woke_at.is_none() && flight.held_up * 10 <= world.now - flight.sortie.sent;
        // Chat Completions gives no count unless asked, and sends about one token an event.
        let events = flight.reply.progress().map(|progress| u32::try_from(progress.content).unwrap_or(u32::MAX));
        let (tokens, typical) = (flight.reply.tokens().output.or(events), !flight.overtaken || flight.reply.is_whole());
        let raised =
            self.teach(world, flight.target, |target, at| target.completed(at, &flight.sortie, tokens, timed, typical));
        world.alert(Some(flight.target), raised);
        world.announce(flight.target);

        self.blame_rejected_members(world, flight.target);

        if half_a_tool_call {
            return self.break_off(world, Class::Incomplete, None);
        }
        let (outcome, degraded) = self.outcome_of(flight.number, flight.candidate);
        let served_by = Some(world.targets[flight.target].name.clone());
        self.conclude(world, Conclusion { ending: Ending::Answer, outcome, class: Class::Ok, served_by, degraded });
    }

    /// A rejection alone may be the prompt's fault. Where `winner` did better, a canary's answers are to blame.
    fn blame_rejected_members(&self, world: &mut World, winner: usize) {
        for candidate in self.chain.candidates.iter().filter(|candidate| candidate.rejections > 0) {
            if candidate.target != winner && world.targets[candidate.target].spec.weight.is_some() {
                self.teach(world, candidate.target, |target, at| target.was_outdone(at));
                world.announce(candidate.target);
            }
        }
    }

    fn attempt_failed(&mut self, world: &mut World, index: usize, end: End, manner: Manner) {
        let End { verdict, error } = end;
        let (class, streaming) = (verdict.class, matches!(self.phase, Phase::Streaming));
        let filtered = class == Class::ContentFilter && error.is_none() && manner == Manner::Told;
        let reply = &self.live[index].reply;
        let ends_quietly = self.settings().after_output == AfterOutput::Partial;
        match reply.stream().filter(|_| streaming && self.plan.interface == Interface::Fetch) {
            // The SDK is to see the provider's own word, so that its error or finish reason has the details.
            Some(_) if filtered => self.deliver(world, 0),
            Some(reader) if error.is_some() && !ends_quietly => self.deliver(world, reader.after_end),
            _ => self.deliver_whole_events(world),
        }

        world.out.push(Action::Abort(self.live[index].number));
        let flight = self.land(world, index, verdict, false);
        let lost_connection = matches!(class, Class::Network | Class::Timeout);
        let excused = lost_connection && (self.offline || flight.woke_at.is_some());
        let at_fault = class.is_unhealthy() && !excused && manner != Manner::Interrupted { at_fault: false };
        self.teach(world, flight.target, |target, at| {
            target.refused(at, &flight.sortie, &verdict);
            if at_fault {
                target.failed(at, &flight.sortie, 1, streaming);
            }
        });
        world.announce(flight.target);

        let mut goes_on =
            if excused { self.excuse(world, &flight) } else { self.note_failure(world, &flight, &verdict) };
        // A hedge's own fault does not end the attempt that it was meant to overtake.
        goes_on |= self.live.iter().any(|older| older.number < flight.number);
        goes_on &= !self.plan.acts || verdict.refused;
        let as_sent = filtered || (flight.reply.is_error() && flight.reply.closed);
        let blame =
            Blame { number: flight.number, candidate: flight.candidate, verdict, provider_error: error, as_sent };

        if self.shown {
            let restarts = self.settings().after_output == AfterOutput::Restart && self.plan.hooks.reset;
            let can_try = world.now < self.deadline.last_start(0) && self.terms().attempts_left > 0;
            if !(restarts && goes_on && (can_try || self.has_rescue())) {
                // A cut, a stall and a missing end all come to the same for the caller.
                let explained = blame.provider_error.is_some() || !(lost_connection || class == Class::ServerError);
                let keeps_half_a_tool_call = self.plan.interface == Interface::Fetch
                    && flight.reply.progress().is_some_and(|progress| progress.tool);
                let class = if explained { class } else { Class::Incomplete };
                self.blame = Some(blame);
                return self.break_off(world, class, keeps_half_a_tool_call.then_some(AfterOutput::Fail));
            }
            self.shown = false;
            world.out.push(Action::Reset);
        }
        self.phase = Phase::Racing;
        self.assign_blame(blame);
        if !goes_on {
            self.stop(world, class);
        }
    }

    fn note_failure(&mut self, world: &mut World, flight: &Flight, verdict: &Verdict) -> bool {
        let (terms, fallback_on) = (self.terms(), &self.profile.0.settings.fallback_on);
        self.chain.note_failure(world, flight.candidate, verdict, &terms, fallback_on, self.plan.hooks.shrink)
    }

    /// The device was at fault, so the target keeps its turn. Offline, only this machine's own servers are worth trying.
    fn excuse(&mut self, world: &World, flight: &Flight) -> bool {
        self.chain.candidates[flight.candidate].tries -= 1;
        if self.offline {
            self.refunded += u32::from(self.refunded < MAX_REFUNDS);
            for candidate in &mut self.chain.candidates {
                let local = world.targets[candidate.target]
                    .spec
                    .base_url
                    .as_deref()
                    .is_some_and(|url| Url::split(url).is_loopback());
                candidate.awaits_network |= !local || candidate.target == flight.target;
            }
        }
        true
    }

    /// The first cause stands, unless its own target has since said something more final.
    fn assign_blame(&mut self, blame: Blame) {
        let superseded = |first: &Blame| {
            let mended = first.verdict.class == Class::ContextLength && self.attempts[blame.number as usize - 1].shrunk;
            first.candidate == blame.candidate && (mended || !blame.verdict.class.is_transient())
        };
        if self.blame.as_ref().is_none_or(superseded) {
            self.blame = Some(blame);
        }
    }

    pub(super) fn abort(&mut self, world: &mut World, index: usize, class: Class, overtaken: bool) -> Flight {
        world.out.push(Action::Abort(self.live[index].number));
        self.land(world, index, class.into(), overtaken)
    }

    /// Closes an attempt's accounts.
    fn land(&mut self, world: &mut World, index: usize, verdict: Verdict, overtaken: bool) -> Flight {
        let mut flight = self.live.remove(index);
        flight.release(world, self.scope);
        self.chain.candidates[flight.candidate].running -= 1;
        self.idle_since = world.now;

        let report = &mut self.attempts[flight.number as usize - 1];
        (report.class, report.status) = (verdict.class, flight.reply.status.or(verdict.status));
        (report.duration_ms, report.tokens) = (world.now - flight.sortie.sent, flight.reply.tokens());
        report.maybe_billed = verdict.class != Class::Ok && !verdict.refused;

        let mut billed = Tokens { input: (!verdict.refused).then_some(flight.sortie.pass.input_tokens), output: None };
        billed.update(report.tokens);
        let usd = world.count_attempt(flight.target, self.profile.0.workflow, report, billed, overtaken);
        let uncounted = verdict.class == Class::Ok && billed.output.is_none();
        let typical = verdict.class == Class::Ok && world.targets[flight.target].spec.price.is_some();
        world.scopes.settle(self.scope, if uncounted { usd.max(flight.reserved) } else { usd }, typical);
        flight
    }
}
