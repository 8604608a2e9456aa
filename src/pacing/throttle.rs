//! A pace that is learned from refusals, for limits that no header states.
//!
//! Not every refusal is about pace: a provider may turn away one request in five however few it gets. Slowing down
//! for those would never end. So the pace is never cut below what the provider has been seen to accept, and if
//! refusals go on at that pace, pacing is given up for a while.

use super::bucket::Bucket;
use crate::time::{MINUTE, Millis, SECOND};

const FIRST_PACE: f64 = 6.0;
const SLOWEST_PACE: f64 = 0.25;
/// With nobody waiting and no refusal for this long, the limit is taken to be gone.
const MEMORY: Millis = 30 * SECOND;
/// An accepted rate counts as seen once it rests on this much time and this many requests.
const PROOF_TIME: Millis = 2 * SECOND;
const PROOF_COUNT: f64 = 6.0;
/// With this much trust, each send adds a whole request a second to the pace.
const FULL_TRUST: f64 = 60.0;
const SENDS_TO_FORGET: f64 = 16.0;
const IDLE_CUTS_TO_GIVE_UP: u32 = 2;
const GIVEN_UP_FOR: Millis = 2 * MINUTE;

#[derive(Default)]
pub(crate) struct Throttle {
    bucket: Option<Bucket>,
    episode: Option<Episode>,
    given_up_until: Millis,
    /// Sends with no refusal, less those that it takes to forget the last one.
    trust: f64,
}

/// A run of refusals.
struct Episode {
    began: Millis,
    refused_at: Millis,
    cut_at: Millis,
    accepted: f64,
    /// The highest rate at which requests have been accepted since it began.
    proven: f64,
    /// Refusals at a pace no higher than that.
    idle_cuts: u32,
}

impl Throttle {
    /// Paces from now on, at no less than `per_second` to begin with.
    pub fn engage(&mut self, now: Millis, per_second: f64) {
        if self.bucket.is_none() && now >= self.given_up_until {
            (self.bucket, self.trust) = (Some(Bucket::new(now, FIRST_PACE, 2.0, 2.0)), 0.0);
            self.set_pace(now, per_second.max(FIRST_PACE));
        }
    }

    pub fn is_engaged(&self) -> bool {
        self.bucket.is_some()
    }

    pub fn refused_lately(&self, now: Millis) -> bool {
        self.episode.as_ref().is_some_and(|episode| now - episode.refused_at < MEMORY)
    }

    /// Whether an attempt was sent late enough to show what the last slowing down has done.
    pub fn is_news(&self, sent_at: Millis) -> bool {
        self.episode.as_ref().is_none_or(|episode| sent_at >= episode.cut_at)
    }

    pub fn disengage(&mut self) {
        self.bucket = None;
    }

    pub fn wait(&self, now: Millis, ahead: usize) -> Millis {
        self.bucket.map_or(0, |bucket| bucket.wait_for(now, (ahead + 1) as f64))
    }

    pub fn take(&mut self, now: Millis) {
        if let Some(bucket) = &mut self.bucket {
            bucket.add(now, -1.0);
        }
        if let Some(episode) = &mut self.episode {
            episode.accepted += 1.0;
        }
        // While nothing is refused there is no sign of a limit, so the pace grows ever faster.
        self.trust += 1.0;
        self.speed_up(now, (self.trust / FULL_TRUST).clamp(0.0, 1.0));
    }

    /// Notes a refusal, and multiplies the pace by `factor` if there is one.
    pub fn refused(&mut self, now: Millis, factor: Option<f64>) {
        self.trust = -SENDS_TO_FORGET;
        self.episode.take_if(|episode| now - episode.refused_at >= MEMORY);
        let fresh = Episode { began: now, refused_at: now, cut_at: now, accepted: 1.0, proven: 0.0, idle_cuts: 0 };
        let episode = self.episode.get_or_insert(fresh);
        (episode.refused_at, episode.accepted) = (now, episode.accepted - 1.0);
        if now - episode.began >= PROOF_TIME && episode.accepted >= PROOF_COUNT {
            episode.proven = episode.proven.max(episode.accepted * 1000.0 / (now - episode.began) as f64);
        }
        let (Some(factor), pace) = (factor, self.bucket.map_or(f64::MAX, |bucket| bucket.per_second)) else { return };
        episode.cut_at = now;
        episode.idle_cuts = if pace <= episode.proven * 1.1 { episode.idle_cuts + 1 } else { 0 };
        if episode.idle_cuts == IDLE_CUTS_TO_GIVE_UP {
            *self = Self { given_up_until: now + GIVEN_UP_FOR, ..Self::default() };
        } else {
            let floor = episode.proven * 0.9;
            self.set_pace(now, (pace * factor).max(floor.min(pace)));
        }
    }

    /// Adding a step for each success is growth by that share each second, while the pace is what holds calls back.
    pub fn speed_up(&mut self, now: Millis, step: f64) {
        if let Some(bucket) = self.bucket {
            self.set_pace(now, bucket.per_second + step);
        }
    }

    fn set_pace(&mut self, now: Millis, per_second: f64) {
        if let Some(bucket) = &mut self.bucket {
            *bucket = Bucket::new(now, per_second.max(SLOWEST_PACE), (per_second / 2.0).max(2.0), bucket.level(now));
        }
    }
}
