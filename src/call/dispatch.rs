//! What comes before an attempt is sent: the choice of target, a wait, and questions to the caller.

use super::state::{Call, Phase};
use crate::hedge::{Judgement, MAX_LIVE, Waiting};
use crate::latency::Measure;
use crate::prelude::*;
use crate::request::Needs;
use crate::scope::{Estimate, Room};
use crate::selector::Choice;
use crate::time::{Millis, SECOND};
use crate::world::World;
use crate::{Action, Class, Detail, Question, Reason, Tokens};

/// How soon to look again when a late attempt cannot be overtaken yet.
const HEDGE_POLL: Millis = 250;

impl Call {
    /// With nothing running: sends, waits or gives up.
    pub(super) fn dispatch(&mut self, world: &mut World) -> Option<Millis> {
        let terms = self.terms();
        let choice = if terms.attempts_left == 0 { Choice::Nobody(None) } else { self.chain.choose(world, &terms) };
        match choice {
            Choice::Send { candidate, probe } => match self.room(world, candidate, true) {
                Room::Free => self.ask_or_send(world, candidate, probe, None),
                Room::Full(nap) => {
                    self.chain.leave_lines(world, self.number);
                    self.announce_wait(world, None, Reason::Full, self.deadline.for_attempts());
                    return Some(world.now + nap);
                }
                Room::Spent(limit) => self.fail(world, Class::Limit, &["the scope's ", limit, " is spent"].concat()),
                Room::Ended => self.fail(world, Class::Deadline, "the scope has ended"),
            },
            Choice::Wait(wait) => {
                // Time offline counts against the deadline alone.
                if wait.reason != Reason::Offline {
                    self.deadline.begin_wait(world.now);
                }
                world.scopes.leave(self.scope, self.number);
                self.announce_wait(world, Some(wait.candidate), wait.reason, wait.until);
                return Some(wait.wake);
            }
            Choice::AllOpen => self.give_up(world, Some(Reason::Open), true),
            Choice::Nobody(obstacle) => self.give_up(world, obstacle, false),
        }
        None
    }

    /// Tells the caller of a wait, unless the last word on it still holds.
    pub(super) fn announce_wait(&mut self, world: &mut World, candidate: Option<usize>, reason: Reason, until: Millis) {
        if self.announced.is_some_and(|(told, told_until)| told == reason && world.now < told_until) {
            return;
        }
        // A wait in line has no known end, and is not announced anew each time that the call looks.
        self.announced = Some((reason, if reason == Reason::Backoff { until } else { until.max(world.now + SECOND) }));
        let (delay_ms, until_ms) = (until - world.now, world.clock.wall(until));
        let target = candidate.map(|index| self.chain.candidates[index].target);
        world.emit(|world| Detail::Wait {
            target: target.map(|index| world.targets[index].name.clone()),
            reason,
            delay_ms,
            until_ms,
        });
        world.out.push(Action::Wait { until: until_ms, reason });
    }

    /// With attempts running: overtakes the newest, if it is late.
    pub(super) fn overtake(&mut self, world: &mut World) -> Option<Millis> {
        let (now, terms, never) = (world.now, self.terms(), Some(Millis::MAX));
        let room = terms.attempts_left > 0 && self.live.iter().all(|flight| !flight.judging);
        let Some(flight) = self.live.last().filter(|flight| self.plan.hedges && room && !flight.reply.is_settled())
        else {
            return never;
        };
        let (sortie, late, index) = (&flight.sortie, flight.candidate, flight.target);
        world.announce(index);
        // Suspicion is a reason to go elsewhere, not to ask the same target twice.
        let suspect =
            world.targets[index].breaker.is_suspect() && self.chain.has_ready_alternative(world, &terms, false);
        let target = &mut world.targets[index];
        let lateness =
            target.latency(terms.workflow).lateness(Measure::until_content(terms.streamed), sortie.pass.input_tokens);
        let waiting = Waiting {
            flight: sortie.id,
            sent: sortie.sent,
            streamed: terms.streamed,
            lateness: lateness.filter(|_| !sortie.patient),
            suspect,
            halfway: self.deadline.halfway_from(sortie.sent),
        };
        if self.live.len() == MAX_LIVE {
            if now < waiting.dead_at() {
                return Some(waiting.dead_at());
            }
            // All are dead, so the oldest makes room.
            self.interrupt(world, 0, Class::Timeout.into(), true);
            return None;
        }
        let (free, next) = match target.evidence.judge(now, &waiting) {
            // Another instance may know what this one does not.
            Judgement::NotYet(at) if self.plan.hooks.shared_store => return Some(at.min(now + SECOND)),
            Judgement::NotYet(at) => return Some(at),
            Judgement::Overtake { free, next } => (free, next),
        };
        let choice =
            if free || world.hedges.allows() { self.chain.choose_hedge(world, &terms, late, next) } else { None };
        match choice {
            Some(Choice::Send { candidate, probe }) if matches!(self.room(world, candidate, false), Room::Free) => {
                self.ask_or_send(world, candidate, probe, Some(free));
                None
            }
            _ => Some(now + HEDGE_POLL),
        }
    }

    pub(super) fn estimate(&self, world: &World, candidate: usize) -> Estimate {
        let (candidate, output) = (&self.chain.candidates[candidate], self.plan.output_tokens);
        let price = world.targets[candidate.target].spec.price;
        let usd = price.map_or(0.0, |price| price.of(Tokens { input: Some(candidate.input_tokens), output }));
        Estimate { usd, bounded: output.is_some(), priced: price.is_some() }
    }

    fn room(&self, world: &mut World, candidate: usize, queue: bool) -> Room {
        let estimate = self.estimate(world, candidate);
        world.scopes.room(self.scope, self.number, estimate, queue)
    }

    /// `hedge` is set for a hedge, and says whether it is free of the budget.
    fn ask_or_send(&mut self, world: &mut World, index: usize, probe: bool, hedge: Option<bool>) {
        let candidate = &self.chain.candidates[index];
        let question = if candidate.degraded && self.plan.hooks.consent && !candidate.consented {
            Question::Consent { from: self.chain.candidates[0].target, to: candidate.target }
        } else if candidate.must_shrink {
            Question::Shrink(candidate.target)
        } else {
            return self.send(world, index, probe, hedge);
        };
        self.asking = Some(index);
        self.deadline.end_wait(world.now);
        self.leave_lines(world);
        world.out.push(Action::Ask(question));
    }

    pub(super) fn consented(&mut self, given: bool) {
        if let Some(candidate) = self.asking.take().map(|index| &mut self.chain.candidates[index]) {
            candidate.consented = given;
            candidate.barred = candidate.barred.or((!given).then_some(Reason::Consent));
        }
    }

    pub(super) fn shrunk(&mut self, world: &mut World, body: Option<&[u8]>) {
        let Some(index) = self.asking.take() else { return };
        let (limit, candidate) = (self.settings().limits.input_tokens, &mut self.chain.candidates[index]);
        let tokens = body.and_then(|body| world.tape.parse(body)).map(|body| Needs::of(body).input_tokens);
        // Where the provider has not refused it yet, the estimate is all that there is to go by.
        let room = world.targets[candidate.target].spec.context_tokens.filter(|_| candidate.tries == 0 && index > 0);
        let smaller = tokens.filter(|tokens| *tokens < candidate.input_tokens || candidate.input_tokens == 0);
        let size = smaller.unwrap_or(candidate.input_tokens);
        let exceeded = limit.filter(|most| size > *most);
        // If another attempt has won meanwhile, only this target is out.
        if let Some(most) = exceeded.filter(|_| matches!(self.phase, Phase::Racing)) {
            let message = format!("limits.inputTokens is {most}, but after shrink the request has about {size}");
            return self.fail(world, Class::Limit, &message);
        }
        match smaller.filter(|tokens| exceeded.is_none() && room.is_none_or(|room| *tokens <= room)) {
            Some(tokens) => {
                (candidate.input_tokens, candidate.must_shrink, candidate.shrinks) =
                    (tokens, false, candidate.shrinks + 1)
            }
            None => candidate.barred = Some(Reason::Context),
        }
    }

    pub(super) fn leave_lines(&mut self, world: &mut World) {
        self.chain.leave_lines(world, self.number);
        world.scopes.leave(self.scope, self.number);
    }
}
