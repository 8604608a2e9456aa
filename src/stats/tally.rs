//! Counts for one target or one workflow, in fixed memory.

use serde::Serialize;

use crate::prelude::*;
use crate::time::Millis;
use crate::{AttemptReport, Class, Outcome};

/// Eight buckets to a doubling, up to about an hour. A percentile is right to within 7%.
const BUCKETS: usize = 160;
/// The histogram is halved at this count, so that its percentiles follow the recent past.
const FADE_AT: u32 = 2048;

/// What a target or a workflow has seen. A target's calls are those that started from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    /// Calls that have ended.
    pub calls: f64,
    /// Upstream calls that have ended.
    pub attempts: f64,
    /// Calls that met trouble and still gave an answer: retried, fallback, stale or last resort.
    pub recovered: f64,
    /// Calls that ended in an error or a partial answer. A cancel is neither.
    pub user_visible_failures: f64,
    /// The share of attempts that failed.
    pub error_rate: f64,
    /// That share for each class that has occurred.
    pub error_rate_by_class: Vec<(Class, f64)>,
    /// The share of attempts that were answered with status 429 or an error of its kind.
    pub rate_limited_rate: f64,
    /// The share of calls that made a further attempt after one had failed.
    pub retry_rate: f64,
    /// The share of calls that another target, a stale answer or the last resort served.
    pub fallback_rate: f64,
    /// The median recent time to a whole answer: of attempts for a target, and of calls for a workflow.
    pub p50_ms: Option<Millis>,
    /// The 95th percentile of the same.
    pub p95_ms: Option<Millis>,
    /// All attempts.
    pub total: Spend,
    /// Attempts that failed and may have been billed.
    pub retries: Spend,
    /// Attempts that lost a race.
    pub hedges: Spend,
}

/// Tokens, and their price where the target has one. Where a provider gave no count, the prompt's size is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Spend {
    /// Input and output together.
    pub tokens: f64,
    /// US dollars.
    pub usd: f64,
}

impl Spend {
    fn add(&mut self, other: Self) {
        *self = Self { tokens: self.tokens + other.tokens, usd: self.usd + other.usd };
    }
}

pub(crate) struct Tally {
    /// The fields that are plain sums. The shares are worked out when they are read.
    sums: Figures,
    classes: [f64; Class::Unknown as usize + 1],
    rate_limited: f64,
    retried: f64,
    fell_back: f64,
    histogram: [u16; BUCKETS],
    timed: u32,
}

impl Default for Tally {
    fn default() -> Self {
        let (sums, classes, histogram) = (Figures::default(), Default::default(), [0; BUCKETS]);
        Self { sums, classes, rate_limited: 0.0, retried: 0.0, fell_back: 0.0, histogram, timed: 0 }
    }
}

impl Tally {
    pub fn attempt(&mut self, attempt: &AttemptReport, spend: Spend, overtaken: bool) {
        self.sums.attempts += 1.0;
        self.classes[(attempt.class as usize).min(Class::Unknown as usize)] += 1.0;
        self.rate_limited += f64::from(attempt.status == Some(429) || attempt.class == Class::RateLimited);
        self.sums.total.add(spend);
        match attempt.class {
            _ if overtaken => self.sums.hedges.add(spend),
            Class::Ok | Class::Cancelled => {}
            _ => self.sums.retries.add(spend),
        }
    }

    pub fn call(&mut self, outcome: Outcome, class: Class, retried: bool) {
        self.sums.calls += 1.0;
        self.retried += f64::from(retried);
        self.fell_back += f64::from(is_fallback(outcome));
        self.sums.recovered += f64::from(is_fallback(outcome) || outcome == Outcome::Retried);
        self.sums.user_visible_failures += f64::from(!matches!(class, Class::Ok | Class::Cancelled));
    }

    pub fn time(&mut self, duration: Millis) {
        let duration = duration.max(0) as u64;
        let shift = (duration | 8).ilog2() - 3;
        self.histogram[((shift * 8) as usize + (duration >> shift) as usize).min(BUCKETS - 1)] += 1;
        self.timed += 1;
        if self.timed >= FADE_AT {
            self.histogram.iter_mut().for_each(|count| *count /= 2);
            self.timed = self.histogram.iter().map(|count| u32::from(*count)).sum();
        }
    }

    fn percentile(&self, percent: u32) -> Option<Millis> {
        let (wanted, mut seen) = ((self.timed * percent).div_ceil(100).max(1), 0);
        let bucket = self.histogram.iter().position(|count| {
            seen += u32::from(*count);
            seen >= wanted
        })?;
        let shift = (bucket / 8).saturating_sub(1);
        Some((((bucket - shift * 8) << shift) + (1 << shift) / 2) as Millis)
    }

    pub fn figures(&self) -> Figures {
        let (of_attempts, of_calls) = (self.sums.attempts.max(1.0), self.sums.calls.max(1.0));
        let mut figures = self.sums.clone();
        for (&class, &count) in Class::ALL.iter().zip(&self.classes) {
            if count > 0.0 && !matches!(class, Class::Ok | Class::Cancelled) {
                figures.error_rate += count;
                figures.error_rate_by_class.push((class, count / of_attempts));
            }
        }
        Figures {
            error_rate: figures.error_rate / of_attempts,
            rate_limited_rate: self.rate_limited / of_attempts,
            retry_rate: self.retried / of_calls,
            fallback_rate: self.fell_back / of_calls,
            p50_ms: self.percentile(50),
            p95_ms: self.percentile(95),
            ..figures
        }
    }
}

pub(crate) fn is_fallback(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Fallback | Outcome::Stale | Outcome::LastResort)
}
