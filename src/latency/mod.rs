//! What is normal for one workflow on one target, and so what is late.

mod samples;
mod slowdown;

pub(crate) use samples::Samples;
pub(crate) use slowdown::Pace;
use slowdown::Slowdown;

use crate::BreakerRules;
use crate::time::{Millis, ceil_ms};

const LATE_DEVIATIONS: f64 = 2.75;
const SUSPECT_DEVIATIONS: f64 = 1.3;
/// Below this, a pause of the runtime looks like a late provider.
const NEVER_LATE_BEFORE: Millis = 250;
const NEVER_SLOW_BELOW: u32 = 25;
/// A request this many times the median size is not comparable with the rest.
const OVERSIZE: u32 = 4;
/// The wait for the first token costs about as much as this many tokens.
const TOKENS_OF_OVERHEAD: u32 = 40;
const MOST_SLACK: f64 = 16.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    FirstToken,
    Whole,
    /// Microseconds a token. Raw duration would take a long answer for a slow one.
    PerToken,
}

pub(crate) const MEASURES: [Measure; 3] = [Measure::FirstToken, Measure::Whole, Measure::PerToken];

impl Measure {
    /// What an attempt waits for before it has content.
    pub fn until_content(streamed: bool) -> Self {
        if streamed { Self::FirstToken } else { Self::Whole }
    }
}

/// How long an attempt may go without content.
#[derive(Clone, Copy)]
pub(crate) struct Lateness {
    pub late: Millis,
    /// The same, on a target that is under suspicion.
    pub suspect: Millis,
    /// The longest recent attempt that answered.
    pub longest: Millis,
}

#[derive(Default)]
pub(crate) struct Latency {
    measures: [Samples; 3],
    sizes: Samples,
    first_token_rule: Slowdown,
    per_token_rule: Slowdown,
    /// Grows while hedges lose to the attempts that they were meant to overtake, as with a model that thinks at times.
    slack: f64,
}

pub(crate) fn per_token(duration: Millis, tokens: u32) -> Millis {
    duration.saturating_mul(1000) / Millis::from(tokens.saturating_add(TOKENS_OF_OVERHEAD))
}

impl Latency {
    pub fn samples(&self, measure: Measure) -> &Samples {
        &self.measures[measure as usize]
    }

    pub fn add(&mut self, measure: Measure, sample: Millis) {
        self.measures[measure as usize].add(u32::try_from(sample).unwrap_or(u32::MAX));
    }

    /// Adds a sample, and holds it to the breaker's latency rule.
    pub fn observe(&mut self, now: Millis, measure: Measure, sample: Millis, rules: &BreakerRules) -> Pace {
        self.add(measure, sample);
        let (rule, floor) = match measure {
            Measure::FirstToken => (&mut self.first_token_rule, NEVER_SLOW_BELOW),
            Measure::PerToken => (&mut self.per_token_rule, NEVER_SLOW_BELOW * 1000 / TOKENS_OF_OVERHEAD),
            Measure::Whole => return Pace::Normal,
        };
        rule.observe(now, u32::try_from(sample).unwrap_or(u32::MAX), floor, &self.measures[measure as usize], rules)
    }

    pub fn end_slowdown(&mut self) {
        self.first_token_rule.end_episode();
        self.per_token_rule.end_episode();
    }

    pub fn add_size(&mut self, input_tokens: u32) {
        if input_tokens > 0 {
            self.sizes.add(input_tokens);
        }
    }

    pub fn is_oversize(&self, input_tokens: u32) -> bool {
        self.sizes.percentile(50).is_some_and(|median| input_tokens > median.saturating_mul(OVERSIZE))
    }

    /// `None` where too little is known of requests like this one.
    pub fn lateness(&self, measure: Measure, input_tokens: u32) -> Option<Lateness> {
        let samples = self.samples(measure);
        let after =
            |deviations| Some(ceil_ms(samples.above_median(deviations)? * (1.0 + self.slack)).max(NEVER_LATE_BEFORE));
        let longest = samples.percentile(100).filter(|_| !self.is_oversize(input_tokens))?.into();
        Some(Lateness { late: after(LATE_DEVIATIONS)?, suspect: after(SUSPECT_DEVIATIONS)?, longest })
    }

    /// How long an answer of `tokens` usually takes, if `elapsed` is no more than normal for one.
    pub fn explains(&self, elapsed: Millis, tokens: u32) -> Option<Millis> {
        let samples = self.samples(Measure::PerToken);
        let usual = Millis::from(samples.percentile(50)?).saturating_mul(Millis::from(tokens) + 40) / 1000;
        (per_token(elapsed, tokens) as f64 <= samples.above_median(LATE_DEVIATIONS)?).then_some(usual)
    }

    pub fn hedge_was(&mut self, useful: bool) {
        self.slack = if useful { self.slack / 2.0 } else { (self.slack * 1.15 + 0.15).min(MOST_SLACK) };
    }
}
