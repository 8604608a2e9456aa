//! What an attempt brings, up to the point where it has won or ended.

use super::landing::Manner;
use super::reply::{Reply, Shape};
use super::state::{Call, Phase};
use crate::classifier::{classify_thrown, rate_limits};
use crate::prelude::*;
use crate::wire::{Context, End};
use crate::words::mentions;
use crate::world::World;
use crate::{Action, Class, EndMarker, Format, Headers, Interface, News, Outcome, Question, Verdict};

impl Call {
    /// Returns true if the answer streams on and no timer has moved closer, as for nearly every chunk.
    pub(super) fn hear(&mut self, world: &mut World, number: u32, news: News) -> bool {
        let Some(mut index) = self.live.iter().position(|flight| flight.number == number) else { return false };
        let (now, wall, was_streaming) = (world.now, world.wall(), matches!(self.phase, Phase::Streaming));
        let flight = &mut self.live[index];
        if flight.judging != matches!(news, News::Accepted(_)) {
            return false;
        }
        (flight.alive_at, flight.reply.open) = (now, true);

        let mut pieces = Vec::new();
        let as_events = matches!(self.plan.interface, Interface::Stream);
        let context = &mut Context { tape: &mut world.tape, wall, pieces: as_events.then_some(&mut pieces) };
        let end = match news {
            News::Head(status, headers) => {
                self.head(world, index, status, headers);
                None
            }
            News::Bytes(bytes) => flight.reply.feed(bytes, context),
            News::Item(json) => flight.reply.item(json, context),
            News::Part(part, tokens) => flight.reply.part(part, tokens),
            News::Closed => Some(flight.reply.close(context)),
            News::Returned(value) => Some(flight.reply.returned(value, context)),
            News::Accepted(accepted) => Some(if accepted { Class::Ok } else { Class::Rejected }.into()),
            News::Threw(chain) => {
                let verdict = self.thrown(index, classify_thrown(chain, wall));
                self.interrupt(world, index, verdict, true);
                return false;
            }
        };
        world.out.extend(pieces.into_iter().map(|piece| Action::Hold(number, piece)));

        let flight = &mut self.live[index];
        flight.settled_at = flight.reply.is_settled().then(|| flight.settled_at.unwrap_or(now));
        if flight.reply.content() > core::mem::replace(&mut flight.content_seen, flight.reply.content()) {
            flight.progressed_at = now;
            if !was_streaming {
                self.win(world, index);
                index = 0;
            }
        }
        let flight = &mut self.live[index];
        match end {
            Some(End { verdict: Verdict { class: Class::Ok, .. }, .. })
                if self.plan.hooks.accept
                    && flight.reply.is_whole()
                    && !flight.judging
                    && self.plan.shape != Shape::Bulk =>
            {
                flight.judging = true;
                world.out.push(Action::Ask(Question::Accept(number)));
            }
            Some(end) => self.end_attempt(world, index, end, Manner::Told),
            None => {
                let settled = flight.settled_at.is_some();
                self.deliver_whole_events(world);
                return was_streaming && !settled;
            }
        }
        false
    }

    fn head(&mut self, world: &mut World, index: usize, status: u16, headers: Headers) {
        let (now, wall, flight) = (world.now, world.wall(), &mut self.live[index]);
        if flight.reply.status.is_some() || flight.content_seen > 0 {
            return;
        }
        let target = &mut world.targets[flight.target];
        let kind = headers.get("content-type").unwrap_or_default().to_ascii_lowercase();
        let (is, address) = (|kinds| mentions(kind.as_bytes(), kinds), &self.plan.address);
        let ollama_kind = if self.plan.streamed() { "ndjson" } else { "json" };
        let shape = match self.plan.interface {
            // Many applications have a route of their own with Ollama's path.
            Interface::Fetch if address.format == Some(Format::Ollama) => {
                (is("event-stream") || (address.own.is_none() && !is(ollama_kind))).then_some(Shape::Opaque)
            }
            Interface::Fetch if self.plan.shape == Shape::Whole && is("event-stream") => {
                Some(Shape::Stream { sse_only: true })
            }
            _ => None,
        };
        if let Some(shape) = shape {
            flight.reply = Reply::new(shape, target.spec.end_marker == Some(EndMarker::Optional));
            flight.reply.open = true;
        }
        flight.reply.head(status, headers);
        let limits = rate_limits::read(headers, wall);
        if !limits.is_empty() {
            target.lanes.of(now, flight.sortie.pass.credential).read_limits(
                now,
                &flight.sortie.receipt,
                &limits,
                status == 429,
            );
        }
    }

    fn thrown(&self, index: usize, verdict: Verdict) -> Verdict {
        let has_head = self.live[index].reply.status.is_some();
        match verdict.class {
            // Who aborted is known from our own signals. Whatever else stops a body is its connection.
            Class::Unknown | Class::Cancelled if has_head => Class::Network.into(),
            // The caller's function may use a policy of its own.
            Class::Deadline => Class::Timeout.into(),
            Class::Unavailable => Verdict { class: Class::Overloaded, ..verdict },
            Class::Incomplete => Class::ServerError.into(),
            _ => verdict,
        }
    }

    /// The first content wins, and the other attempts are aborted.
    pub(super) fn win(&mut self, world: &mut World, index: usize) {
        let flight = &self.live[index];
        let (number, winner, whole) = (flight.number, flight.target, flight.reply.is_whole());
        let tokens = flight.reply.tokens().output.filter(|_| whole);
        if !whole && self.plan.streamed() {
            self.attempts[number as usize - 1].first_token_ms = Some(world.now - flight.sortie.sent);
            let raised = self
                .teach(world, winner, |target, at| target.first_token(at, &flight.sortie, flight.woke_at.is_none()));
            world.alert(Some(winner), raised);
            world.announce(winner);
        }
        if flight.overtaken && !flight.sortie.probe {
            world.targets[winner].latency(flight.sortie.pass.workflow).hedge_was(false);
        }
        while let Some(index) = self.live.iter().position(|other| other.number != number) {
            let loser = self.abort(world, index, Class::Cancelled, true);
            if loser.number < number && loser.woke_at.is_none() && !loser.judging {
                self.teach(world, loser.target, |target, at| {
                    if loser.target == winner {
                        target.straggled(at, &loser.sortie)
                    } else {
                        target.lost_race(at, &loser.sortie, tokens)
                    }
                });
                world.announce(loser.target);
            }
        }
        // A question that is out stays out: its answer holds for a restart, and must not pass for that of a later one.
        self.phase = Phase::Streaming;
    }

    /// Passes on all that may be seen while the stream goes on: whole events, and none of a tool call.
    pub(super) fn deliver_whole_events(&mut self, world: &mut World) {
        let Some(reply) =
            self.live.first().filter(|_| matches!(self.phase, Phase::Streaming)).map(|flight| &flight.reply)
        else {
            return;
        };
        match reply.stream() {
            Some(reader) if self.plan.interface == Interface::Fetch => self.deliver(world, reader.unfinished()),
            Some(reader) if reader.events.progress.plain_content => self.deliver(world, reader.events.withheld),
            Some(_) => {}
            None => self.deliver(world, 0),
        }
    }

    pub(super) fn deliver(&mut self, world: &mut World, keep: usize) {
        let flight = &mut self.live[0];
        if keep == 0 || self.plan.interface == Interface::Fetch {
            flight.reply.delivered(keep);
        }
        let (attempt, candidate) = (flight.number, flight.candidate);
        if !core::mem::replace(&mut self.shown, true) {
            let (outcome, degraded) = self.outcome_of(attempt, candidate);
            let served_by = self.attempts[attempt as usize - 1].target.clone();
            world.out.push(Action::Commit { attempt, served_by, outcome, degraded });
        }
        world.out.push(Action::Deliver { attempt, keep });
    }

    pub(super) fn outcome_of(&self, attempt: u32, candidate: usize) -> (Outcome, bool) {
        let own = if attempt == 1 { Outcome::Primary } else { Outcome::Retried };
        (if candidate == 0 { own } else { Outcome::Fallback }, self.chain.candidates[candidate].degraded)
    }
}
