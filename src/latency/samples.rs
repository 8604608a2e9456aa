//! The last 128 samples of one measure: exact, small, forgetful, and the same on every platform.

use crate::prelude::*;
use alloc::collections::VecDeque;

const KEPT: usize = 128;
/// With fewer, a client cannot tell a thinking model from a dead one.
const ENOUGH: usize = 3;
/// A few samples understate the spread, so it starts from a wide guess that weighs as much as eight of them.
const ASSUMED_DEVIATION: f64 = 0.7;
const ASSUMED_WEIGHT: f64 = 8.0;
const LEAST_DEVIATION: f64 = 0.15;

#[derive(Default)]
pub(crate) struct Samples {
    by_age: VecDeque<u32>,
    sorted: Vec<u32>,
}

impl Samples {
    pub fn add(&mut self, sample: u32) {
        let sample = sample.max(1);
        let oldest = if self.by_age.len() == KEPT { self.by_age.pop_front() } else { None };
        self.by_age.push_back(sample);
        if oldest == Some(sample) {
            return;
        }
        if let Some(oldest) = oldest {
            self.sorted.remove(self.sorted.partition_point(|kept| *kept < oldest));
        }
        self.sorted.insert(self.sorted.partition_point(|kept| *kept < sample), sample);
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn percentile(&self, percent: usize) -> Option<u32> {
        (self.len() >= ENOUGH).then(|| self.sorted[((self.len() - 1) * percent + 50) / 100])
    }

    /// The value that lies `deviations` above the median, in log space, where latency is close to normal.
    pub fn above_median(&self, deviations: f64) -> Option<f64> {
        let [low, median, high] = [self.percentile(16)?, self.percentile(50)?, self.percentile(84)?].map(f64::from);
        let count = self.len() as f64;
        let measured = libm::logf((high / low) as f32) as f64 / 2.0;
        let blended = (measured * count + ASSUMED_DEVIATION * ASSUMED_WEIGHT) / (count + ASSUMED_WEIGHT);
        Some(median * libm::expf((deviations * blended.max(LEAST_DEVIATION)) as f32) as f64)
    }
}
