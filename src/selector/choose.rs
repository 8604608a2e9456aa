//! Picks the next candidate, or the wait that leads to one.

use super::Chain;
use crate::deadline::Deadline;
use crate::health::{Admission, Pass, Queue};
use crate::hedge::Next;
use crate::time::{Millis, SECOND};
use crate::world::World;
use crate::{Reason, Retry, jitter};

/// An attempt is worth sending if this share of recent ones would have finished in time. With a line behind it, the
/// capacity is better spent on a call that is likely to.
const FAIR_CHANCE: usize = 10;
const LIKELY: usize = 70;
/// A call stretches its last attempts over its wait, and leaves the probing to those with more.
const ATTEMPTS_TO_SPARE: u32 = 2;

/// How a call stands.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub ticket: u64,
    pub workflow: usize,
    pub streamed: bool,
    pub retry: Retry,
    pub deadline: Deadline,
    pub attempts_left: u32,
    /// It has neither tried nor waited. Its first attempt is the caller's to spend, however little time there is.
    pub fresh: bool,
    /// It has nothing to serve in place of an answer.
    pub must_wait: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub candidate: usize,
    pub reason: Reason,
    /// What a user is told.
    pub until: Millis,
    pub wake: Millis,
    queue: Option<Queue>,
}

pub(crate) enum Choice {
    Send {
        candidate: usize,
        probe: bool,
    },
    Wait(Wait),
    /// Every candidate that might serve has its breaker open, and the call has something to serve instead.
    AllOpen,
    /// No candidate can be ready in time. The reason is that of the first one that a later call could use.
    Nobody(Option<Reason>),
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Normal,
    Urgent,
    Hedge,
}

enum Standing {
    Ready { probe: bool },
    Wait(Wait),
    Out(Reason),
}

impl Chain {
    pub fn pass(&self, index: usize, terms: &Terms) -> Pass {
        let (Terms { ticket, workflow, streamed, .. }, candidate) = (*terms, &self.candidates[index]);
        Pass {
            ticket,
            workflow,
            credential: candidate.credential,
            input_tokens: candidate.input_tokens,
            streamed,
            urgent: false,
        }
    }

    fn standing(&self, world: &mut World, index: usize, terms: &Terms, purpose: Purpose) -> Standing {
        let (now, candidate) = (world.now, &self.candidates[index]);
        let wait = |reason, until, wake, queue| Standing::Wait(Wait { candidate: index, reason, until, wake, queue });
        if let Some(reason) = candidate.barred {
            return Standing::Out(reason);
        }
        if candidate.awaits_network {
            return wait(Reason::Offline, terms.deadline.for_attempts(), now + SECOND, None);
        }
        let target = &mut world.targets[candidate.target];
        let admission = target.admit(now, Pass { urgent: purpose == Purpose::Urgent, ..self.pass(index, terms) });
        if let (Admission::Ready { probe }, true) = (&admission, terms.fresh) {
            return Standing::Ready { probe: *probe };
        }

        let crowded = target.waiting(candidate.credential) > 1;
        let useful = match crowded {
            // Calls that leave the line at their last moment are cut off, and leave only short samples behind.
            true => target.useful_time(terms.workflow, LIKELY) * 5 / 4,
            false => target.useful_time(terms.workflow, FAIR_CHANCE),
        };
        let patience = terms.deadline.patience(now, useful);
        let (probe, not_before) = match admission {
            Admission::Refused(reason) => return Standing::Out(reason),
            Admission::Wait { reason, soonest, .. } if soonest > patience || now >= patience => {
                return Standing::Out(reason);
            }
            // A call that is still in its own backoff must not hold up the line.
            Admission::Wait { reason, soonest, queue: Queue::Lane, .. } if candidate.not_before > soonest.max(now) => {
                let until = candidate.not_before.min(patience);
                return wait(reason, until, until, None);
            }
            Admission::Wait { reason, soonest, wake, queue } => {
                return wait(reason, soonest.max(wake).min(patience), wake.min(patience), Some(queue));
            }
            Admission::Ready { probe: true } if candidate.failures > 0 && terms.attempts_left <= ATTEMPTS_TO_SPARE => {
                let share = (patience - candidate.failed_at) / Millis::from(terms.attempts_left.max(1));
                // Alone, it waits as long as the outage has lasted, since nobody else will notice its end.
                let gap =
                    if crowded { share - SECOND } else { share.min(candidate.failed_at - target.breaker.outage_began) };
                (true, candidate.not_before.max(candidate.failed_at + gap).min(patience))
            }
            // The line has its own pace.
            Admission::Ready { probe: false } if candidate.queue == Some(Queue::Target) => (false, 0),
            Admission::Ready { probe } => (probe, candidate.not_before),
        };

        let on_budget = purpose != Purpose::Hedge && !probe && candidate.failures > 0 && !candidate.paced;
        match () {
            _ if on_budget && !target.retries.allows(now, terms.retry.budget) => Standing::Out(Reason::Budget),
            _ if now > terms.deadline.last_start(useful) => Standing::Out(Reason::Deadline),
            _ if not_before <= now => Standing::Ready { probe },
            _ if probe && now < patience => wait(
                Reason::Open,
                not_before.min(patience),
                not_before.min(now + SECOND / 2).min(patience),
                Some(Queue::Target),
            ),
            _ if not_before > patience => Standing::Out(Reason::Deadline),
            _ => wait(Reason::Backoff, not_before, not_before, None),
        }
    }

    /// The ready candidate with the fewest attempts so far, and of those the first.
    fn best_ready(&self, world: &mut World, terms: &Terms, purpose: Purpose) -> Option<Choice> {
        let mut best: Option<(u32, Choice)> = None;
        for (index, candidate) in self.candidates.iter().enumerate() {
            if candidate.running == 0
                && best.as_ref().is_none_or(|(tries, _)| candidate.tries < *tries)
                && let Standing::Ready { probe } = self.standing(world, index, terms, purpose)
            {
                best = Some((candidate.tries, Choice::Send { candidate: index, probe }));
            }
        }
        best.map(|(_, choice)| choice)
    }

    pub fn choose(&mut self, world: &mut World, terms: &Terms) -> Choice {
        if let Some(index) = self.staying {
            match self.standing(world, index, terms, Purpose::Normal) {
                Standing::Ready { probe: false } => return Choice::Send { candidate: index, probe: false },
                Standing::Wait(wait) if wait.reason == Reason::Backoff => return Choice::Wait(wait),
                _ => self.staying = None,
            }
        }
        let purpose = if terms.must_wait && terms.retry.max_wait_ms > 0 { Purpose::Urgent } else { Purpose::Normal };
        let ready = self.best_ready(world, terms, Purpose::Normal);
        ready.or_else(|| self.best_ready(world, terms, purpose)).unwrap_or_else(|| self.line_up(world, terms, purpose))
    }

    /// Joins the line of every candidate that is worth waiting for.
    fn line_up(&mut self, world: &mut World, terms: &Terms, purpose: Purpose) -> Choice {
        let (mut soonest, mut wake, mut all_open, mut obstacle) = (None::<Wait>, Millis::MAX, true, None);
        for index in 0..self.candidates.len() {
            let standing = self.standing(world, index, terms, purpose);
            let queue = if let Standing::Wait(wait) = &standing { wait.queue } else { None };
            self.stand_in(world, index, terms.ticket, queue);
            match standing {
                Standing::Wait(mut wait) => {
                    if wait.reason == Reason::RetryAfter && queue.is_some() {
                        let jittered = wait.wake + jitter::on_top_of_stated(&terms.retry, &mut world.rng);
                        wait.wake = jittered.min(terms.deadline.patience(world.now, 0)).max(wait.wake);
                    }
                    (wake, all_open) = (wake.min(wait.wake), all_open && wait.reason == Reason::Open);
                    soonest = soonest.filter(|other| other.until <= wait.until).or(Some(wait));
                }
                Standing::Out(reason) => obstacle = obstacle.or(Some(reason).filter(|reason| reason.may_pass())),
                Standing::Ready { .. } => {}
            }
            world.announce(self.candidates[index].target);
        }
        match soonest {
            Some(_) if all_open && !terms.must_wait => Choice::AllOpen,
            Some(wait) => Choice::Wait(Wait { wake, ..wait }),
            None => Choice::Nobody(obstacle),
        }
    }

    /// Where to send the attempt that is to overtake one on `late`.
    pub fn choose_hedge(&self, world: &mut World, terms: &Terms, late: usize, next: Next) -> Option<Choice> {
        let again = match self.standing(world, late, terms, Purpose::Hedge) {
            Standing::Ready { probe } => Some(Choice::Send { candidate: late, probe }),
            _ => None,
        };
        // A target gets one second chance. If that is late too, the fault is not chance.
        if next == Next::Same && again.is_some() && self.candidates[late].running == 1 {
            return again;
        }
        self.best_ready(world, terms, Purpose::Hedge).or(again.filter(|_| next != Next::Other))
    }

    /// Whether a candidate with no attempt running could take the call now.
    pub fn has_ready_alternative(&self, world: &mut World, terms: &Terms, untried: bool) -> bool {
        match self.best_ready(world, terms, Purpose::Hedge) {
            Some(Choice::Send { candidate, .. }) => !untried || self.candidates[candidate].tries == 0,
            _ => false,
        }
    }

    /// Notes that `index` is being sent to. Returns whether the attempt is charged to the target's retry budget.
    pub fn take(&mut self, world: &mut World, index: usize, terms: &Terms) -> bool {
        self.report_skips(world, index, terms);
        self.leave_lines(world, terms.ticket);
        self.staying = None;
        let candidate = &mut self.candidates[index];
        (candidate.tries, candidate.running) = (candidate.tries + 1, candidate.running + 1);
        !core::mem::take(&mut candidate.paced) && candidate.failures > 0
    }

    /// Reports why the candidates before `end` that have had no attempt get none now.
    pub fn report_skips(&mut self, world: &mut World, end: usize, terms: &Terms) {
        for index in 0..end {
            if let Standing::Out(reason) | Standing::Wait(Wait { reason, .. }) =
                self.standing(world, index, terms, Purpose::Normal)
            {
                self.report_skip(world, index, reason);
            }
            world.announce(self.candidates[index].target);
        }
    }
}
