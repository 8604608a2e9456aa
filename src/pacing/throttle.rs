//! A pace that is learned from refusals, for limits that no header states.

use super::bucket::Bucket;
use crate::time::{Millis, SECOND};

const FIRST_PACE: f64 = 6.0;
const SLOWEST_PACE: f64 = 0.25;
/// With nobody waiting and no refusal for this long, the limit is taken to be gone.
const MEMORY: Millis = 30 * SECOND;

#[derive(Default)]
pub(crate) struct Throttle {
    bucket: Option<Bucket>,
    refused_at: Option<Millis>,
}

impl Throttle {
    /// Paces from now on, at no less than `per_second` to begin with.
    pub fn engage(&mut self, now: Millis, per_second: f64) {
        if self.bucket.is_none() {
            self.bucket = Some(Bucket::new(now, FIRST_PACE, 2.0, 2.0));
            self.set_pace(now, per_second.max(FIRST_PACE));
        }
    }

    pub fn is_engaged(&self) -> bool {
        self.bucket.is_some()
    }

    pub fn refused_lately(&self, now: Millis) -> bool {
        self.refused_at.is_some_and(|at| now - at < MEMORY)
    }

    /// Whether an attempt was sent late enough to show what the last slowing down has done.
    pub fn is_news(&self, sent_at: Millis) -> bool {
        self.refused_at.is_none_or(|at| sent_at >= at)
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
    }

    pub fn slow_down(&mut self, now: Millis, factor: f64) {
        self.refused_at = Some(now);
        self.set_pace(now, self.bucket.map_or(0.0, |bucket| bucket.per_second * factor));
    }

    /// Adding a step for each success is growth by that share each second, while the pace is what holds calls back.
    pub fn speed_up(&mut self, now: Millis, step: f64) {
        self.set_pace(now, self.bucket.map_or(0.0, |bucket| bucket.per_second + step));
    }

    fn set_pace(&mut self, now: Millis, per_second: f64) {
        if let Some(bucket) = &mut self.bucket {
            *bucket = Bucket::new(now, per_second.max(SLOWEST_PACE), (per_second / 2.0).max(2.0), bucket.level(now));
        }
    }
}
