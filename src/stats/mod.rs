//! Statistics and alerts.

mod alerts;
mod tally;

pub(crate) use alerts::{Alerts, Raised};
use serde::Serialize;
pub(crate) use tally::Tally;
pub use tally::{Figures, Spend};

use crate::prelude::*;
use crate::time::Millis;
use crate::{BreakerState, Cause, Name};

/// All that an engine has counted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Counted {
    /// Each target's health and figures.
    pub targets: Vec<(Name, Health, Figures)>,
    /// Each workflow's figures.
    pub workflows: Vec<(Name, Figures)>,
    /// Calls that are in flight or waiting.
    pub live_calls: u32,
}

/// How a target stands now.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Health {
    /// Its breaker's state.
    pub breaker: BreakerState,
    /// Why that last changed.
    pub reason: Option<Cause>,
    /// What is left of its cool-down, or of a wait stated to its own key.
    pub ready_in_ms: Millis,
    /// Attempts that are running.
    pub in_flight: u32,
    /// Places taken in its lines.
    pub waiting: u32,
}
