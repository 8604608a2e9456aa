//! Decides when to raise an alert: once, at the start of an episode.

use super::tally::is_fallback;
use crate::time::{MINUTE, Millis};
use crate::{Alert, Class, Outcome};

/// An episode ends with a good observation this long after the last bad one.
const QUIET: Millis = MINUTE;
/// A recent rate is an average over about this many observations, and a baseline over about `LONG`.
const SHORT: f64 = 20.0;
const LONG: f64 = 1000.0;
const HIGH_ERROR_RATE: f64 = 0.2;
const HIGH_429_RATE: f64 = 0.12;
/// The fallback rate is high above twice its baseline plus this.
const FALLBACK_MARGIN: f64 = 0.15;

pub(crate) type Raised = Option<(Alert, Option<f64>)>;

/// A workflow and a target each use the alerts that concern them.
#[derive(Default)]
pub(crate) struct Alerts {
    last_bad: [Option<Millis>; Alert::ALL.len()],
    errors: f64,
    rate_limits: f64,
    fallbacks: f64,
    usual_fallbacks: f64,
}

fn average(rate: &mut f64, happened: bool, over: f64) -> f64 {
    *rate += (f64::from(happened) - *rate) / over;
    // Subnormal numbers are slow, and a healthy day would reach them.
    *rate = if *rate < 1e-9 { 0.0 } else { *rate };
    *rate
}

impl Alerts {
    pub fn observe(&mut self, now: Millis, alert: Alert, bad: bool, rate: Option<f64>) -> Raised {
        let last_bad = &mut self.last_bad[alert as usize];
        if bad {
            return last_bad.replace(now).is_none().then_some((alert, rate));
        }
        last_bad.take_if(|at| now - *at >= QUIET);
        None
    }

    pub fn attempt(&mut self, now: Millis, class: Class) -> [Raised; 3] {
        let errors = average(&mut self.errors, class.is_unhealthy(), SHORT);
        let limits = average(&mut self.rate_limits, class == Class::RateLimited, SHORT);
        let mut fault = None;
        for (alert, cause) in
            [(Alert::Auth, Class::Auth), (Alert::ModelNotFound, Class::ModelNotFound), (Alert::Quota, Class::Quota)]
        {
            if class == cause || class == Class::Ok {
                fault = fault.or(self.observe(now, alert, class == cause, None));
            }
        }
        [
            self.observe(now, Alert::ErrorRate, errors > HIGH_ERROR_RATE, Some(errors)),
            self.observe(now, Alert::RateLimited, limits > HIGH_429_RATE, Some(limits)),
            fault,
        ]
    }

    pub fn answered(&mut self, now: Millis, outcome: Outcome) -> Raised {
        let recent = average(&mut self.fallbacks, is_fallback(outcome), SHORT);
        let usual = average(&mut self.usual_fallbacks, is_fallback(outcome), LONG).min(0.4);
        self.observe(now, Alert::RetriesExhausted, false, None);
        self.observe(now, Alert::FallbackRate, recent > 2.0 * usual + FALLBACK_MARGIN, Some(recent))
    }
}
