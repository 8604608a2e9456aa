//! The deadline accountant: how one call's time is shared among its waits, its attempts and its last resort.

use crate::Settings;
use crate::time::{Millis, SECOND};

/// Just under the ten minutes after which the SDKs give up.
const DEFAULT_DEADLINE: Millis = 570 * SECOND;

#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub began: Millis,
    pub ends: Millis,
    /// Nobody asked for this deadline, so it must not cut an answer that is still coming.
    spares_streams: bool,
    kept_for_rescue: Millis,
    wait_left: Millis,
    waiting_since: Option<Millis>,
}

impl Deadline {
    pub fn new(now: Millis, settings: &Settings, scope_ends: Option<Millis>) -> Self {
        let own = now + settings.deadline_ms.map_or(DEFAULT_DEADLINE, Millis::from);
        Self {
            began: now,
            ends: scope_ends.map_or(own, |scope| scope.min(own)),
            spares_streams: settings.deadline_ms.is_none() && scope_ends.is_none(),
            kept_for_rescue: 0,
            wait_left: settings.retry.max_wait_ms.into(),
            waiting_since: None,
        }
    }

    pub fn length(&self) -> Millis {
        (self.ends - self.began).max(0)
    }

    /// Sets time aside to fetch a stale answer or to make the last resort.
    pub fn keep_time_for_rescue(&mut self) {
        self.kept_for_rescue = (self.length() / 20).min(SECOND);
    }

    /// When attempts that have no content are given up.
    pub fn for_attempts(&self) -> Millis {
        self.ends - self.kept_for_rescue
    }

    /// When a stream whose last content came at `progressed` is given up. Pings do not move it.
    pub fn for_stream(&self, progressed: Millis, idle: Millis) -> Millis {
        if self.spares_streams { self.ends.max(progressed + idle) } else { self.ends }
    }

    /// Halfway from `sent` to the end: from then on, what is left belongs to a later tier.
    pub fn halfway_from(&self, sent: Millis) -> Millis {
        sent + (self.for_attempts() - sent) / 2
    }

    /// The last moment to which the call may wait, for an attempt that needs `useful` time to finish.
    pub fn patience(&self, now: Millis, useful: Millis) -> Millis {
        (self.waiting_since.unwrap_or(now) + self.wait_left).min(self.last_start(useful))
    }

    /// The last moment at which an attempt that needs `useful` time may be sent.
    pub fn last_start(&self, useful: Millis) -> Millis {
        self.for_attempts() - useful.max((self.length() / 100).clamp(1, 50))
    }

    pub fn begin_wait(&mut self, now: Millis) {
        self.waiting_since.get_or_insert(now);
    }

    pub fn end_wait(&mut self, now: Millis) {
        let waited = self.waiting_since.take().map_or(0, |since| now - since);
        self.wait_left = (self.wait_left - waited).max(0);
    }
}
