//! One call, from its request to its end.

mod begin;
mod conclude;
mod direct;
mod dispatch;
mod failure;
mod keyed;
mod landing;
mod news;
mod recording;
mod reply;
mod reroute;
mod send;
mod state;
mod timers;

pub(crate) use direct::Direct;
pub use direct::DirectSend;
pub use reply::{MAX_ERROR_BYTES, MAX_HELD_BYTES};
pub(crate) use state::Call;
use state::Phase;

use crate::time::{LONGEST, Millis, SECOND};
use crate::world::World;
use crate::{Action, Class, Input};

/// A live call wakes at least this often. A missed wake-up is how sleep and abandonment are noticed.
const HEARTBEAT: Millis = 5 * SECOND;
/// The same, while it holds a probe or a slot that others wait for.
const LEASE_HEARTBEAT: Millis = SECOND;
/// A timer that is this late was stopped, not delayed.
const SLEPT: Millis = 5 * SECOND;
const OVERDUE: Millis = 2 * SECOND;
/// Browsers run a hidden tab's timers as seldom as once a minute.
const ABANDONED: Millis = 120 * SECOND;

impl Call {
    pub fn step(&mut self, world: &mut World, input: &Input) {
        let now = world.now;
        if self.wake_at.is_some_and(|due| now - due.max(self.stepped_at) > SLEPT) {
            self.live.iter_mut().for_each(|flight| flight.woke_at = Some(now));
        }
        (self.stepped_at, self.missing, world.audience) = (now, false, self.audience());
        match *input {
            Input::Begin(ref request) if matches!(self.phase, Phase::Preparing) => self.begin(world, request),
            Input::Begin(_) => {}
            Input::Tick => self.wake_at = None,
            Input::Cancel => self.cancel(world),
            Input::Skip => self.chain.skip_backoff(),
            Input::Online(online) => {
                self.offline = !online;
                self.chain.candidates.iter_mut().for_each(|candidate| candidate.awaits_network &= !online);
            }
            Input::Backpressure(waited) => self.live.iter_mut().for_each(|flight| {
                (flight.alive_at, flight.settled_at) = (now, flight.settled_at.map(|_| now));
                flight.held_up = (flight.held_up + waited.clamp(0, LONGEST)).min(LONGEST);
            }),
            Input::Attempt(number, news) => {
                if self.hear(world, number, news) {
                    return;
                }
            }
            Input::Consented(given) => self.consented(given),
            Input::Shrunk(body) => self.shrunk(world, body),
            Input::Supplied(supplied) => self.supplied(world, supplied),
            Input::Recorded(text) => self.recorded(world, text),
            Input::Stored(ticket, stored) if ticket == self.store_ticket => self.stored(world, stored),
            Input::Stored(..) => {}
        }
        self.advance(world);
    }

    /// Does all that is due. Each phase returns when it next has something to do, or `None` if it has just done so.
    fn advance(&mut self, world: &mut World) {
        let now = world.now;
        let next = loop {
            let next = match self.phase {
                Phase::Done => return,
                Phase::Racing => self.race(world),
                Phase::Streaming => self.watch_stream(world),
                Phase::Preparing if now < self.deadline.ends => Some(self.deadline.ends),
                Phase::Preparing => {
                    self.fail(world, Class::Deadline, "the request's body did not arrive in time");
                    None
                }
                _ => self.await_host(world),
            };
            if let Some(next) = next {
                break next;
            }
        };
        let is_leased = |flight: &state::Flight| {
            flight.sortie.probe || self.scope.is_some() || world.targets[flight.target].spec.max_concurrent.is_some()
        };
        let beat = if self.live.iter().any(is_leased) { LEASE_HEARTBEAT } else { HEARTBEAT };
        let next = next.clamp(now + 1, now + beat);
        // A timer that is set too early does no harm, and saves setting one for each chunk.
        if self.wake_at.is_none_or(|due| next < due) {
            self.wake_at = Some(next);
            world.out.push(Action::Wake(next - now));
        }
    }

    /// Takes back what a silent call holds: a Worker request that is cancelled runs no more code at all.
    ///
    /// After a pause of the whole runtime every call is overdue, so only the probe is taken at the first sweep.
    pub fn sweep(&mut self, world: &mut World) {
        let overdue = world.now - self.wake_at.unwrap_or(self.stepped_at).max(self.stepped_at);
        if overdue <= OVERDUE {
            return;
        }
        self.live.iter().for_each(|flight| world.targets[flight.target].breaker.release_probe(flight.sortie.id));
        if !core::mem::replace(&mut self.missing, true) {
            return;
        }
        self.leave_lines(world);
        self.live.iter_mut().for_each(|flight| flight.release(world, self.scope));
        let expired = world.now > self.deadline.ends + SLEPT && !matches!(self.phase, Phase::Streaming);
        if expired || overdue > ABANDONED {
            self.abandon(world);
        }
    }
}
