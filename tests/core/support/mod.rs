//! What the scenarios, the random sequences and the fuzz targets have in common.

pub mod formats;
pub mod reading;
pub mod reply;
pub mod sim;
pub mod store;
pub mod trace;

use llm_breakwater::Millis;

/// 2027-01-15 08:00:00 UTC.
pub const START: Millis = 1_800_000_000_000;
