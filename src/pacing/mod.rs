//! Pacing: sending no faster than a provider will take, and in a fair order.

mod bucket;
mod lane;
mod line;
mod mirror;
mod throttle;
mod traffic;

pub(crate) use lane::{Bench, Lane, Receipt};
pub(crate) use line::Line;
pub(crate) use throttle::Throttle;

use crate::prelude::*;
use crate::time::{Millis, SECOND};

/// The most credentials that are tracked for one target.
pub const MAX_CREDENTIALS: usize = 4096;

/// How long a call with `ahead` others before it sleeps while it waits for one of `slots`.
///
/// No call may wake another, since on Workers each belongs to its own request. So each looks for itself, and the
/// further back it stands the less often it does.
pub(crate) fn slot_poll(ahead: usize, slots: u32) -> Millis {
    (5 + 5 * ahead as Millis / Millis::from(slots.max(1))).min(SECOND)
}

/// A target's lanes, in the order of their credentials.
#[derive(Default)]
pub(crate) struct Lanes(pub Vec<Lane>);

impl Lanes {
    pub fn find(&self, credential: u64) -> Option<&Lane> {
        self.0
            .get(self.0.partition_point(|lane| lane.credential < credential))
            .filter(|lane| lane.credential == credential)
    }

    pub fn of(&mut self, now: Millis, credential: u64) -> &mut Lane {
        let place = |lanes: &[Lane]| lanes.partition_point(|lane| lane.credential < credential);
        let mut index = place(&self.0);
        if self.0.get(index).is_none_or(|lane| lane.credential != credential) {
            if self.0.len() >= MAX_CREDENTIALS {
                self.forget_some(now);
                index = place(&self.0);
            }
            self.0.insert(index, Lane::new(credential));
        }
        &mut self.0[index]
    }

    /// Drops an eighth at once, so that the scan is rare. Lanes with a bench or a line go last.
    fn forget_some(&mut self, now: Millis) {
        let mut excess = MAX_CREDENTIALS / 8;
        for keep_benched in [true, false] {
            self.0.retain(|lane| {
                let keep = excess == 0 || !lane.line.is_empty() || (keep_benched && lane.benched(now).is_some());
                excess -= usize::from(!keep);
                keep
            });
        }
    }
}
