//! The breaker's latency rule: the p95 of a measure has stayed far above its baseline.

use super::Samples;
use crate::BreakerRules;
use crate::time::Millis;

const SAMPLES_FOR_BASELINE: usize = 10;
/// The p95 of the last 20 samples is over a bound when more than one of them is.
const RECENT: u32 = (1 << 20) - 1;
/// Two stragglers in a quiet minute are not a trend.
const SLOW_SAMPLES_TO_TRIP: u32 = 4;

#[derive(Default)]
pub(super) struct Slowdown {
    /// It stands still during an episode. Otherwise the slowdown would soon be its own baseline.
    baseline: Option<f64>,
    recent: u32,
    episode: Option<Episode>,
}

struct Episode {
    began: Millis,
    slow_samples: u32,
}

/// What one sample shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    Normal,
    Slow,
    /// Slow, and the p95 has been so for as long as the rule allows.
    SlowTooLong,
}

impl Slowdown {
    /// `floor` is the value below which nothing is slow, however fast the rest has been.
    pub fn observe(&mut self, now: Millis, sample: u32, floor: u32, all: &Samples, rules: &BreakerRules) -> Pace {
        let slow = sample > floor && self.baseline.is_some_and(|p95| f64::from(sample) > p95 * rules.slow_factor);
        self.recent = (self.recent << 1 | u32::from(slow)) & RECENT;
        if self.recent.count_ones() < 2 {
            self.episode = None;
            if let Some(p95) = all.percentile(95).filter(|_| !slow && all.len() >= SAMPLES_FOR_BASELINE) {
                self.baseline = Some(self.baseline.map_or(p95.into(), |old| old + (f64::from(p95) - old) / 8.0));
            }
            return if slow { Pace::Slow } else { Pace::Normal };
        }
        let episode = self.episode.get_or_insert(Episode { began: now, slow_samples: 1 });
        episode.slow_samples = episode.slow_samples.saturating_add(slow.into());
        let lasted = now - episode.began >= rules.slow_for_ms.into() && episode.slow_samples >= SLOW_SAMPLES_TO_TRIP;
        match (slow, lasted) {
            (false, _) => Pace::Normal,
            (true, false) => Pace::Slow,
            (true, true) => Pace::SlowTooLong,
        }
    }

    pub fn end_episode(&mut self) {
        (self.recent, self.episode) = (0, None);
    }
}
