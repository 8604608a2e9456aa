//! Hedging: when a late attempt is overtaken by a new one. It is never killed, since it may only be long.

use crate::latency::Lateness;
use crate::prelude::*;
use crate::time::{Millis, SECOND};

/// The most attempts of one call that run at once.
pub(crate) const MAX_LIVE: usize = 3;
const RECENT_RACE: Millis = 10 * SECOND;
const LATE_TRACKED: usize = 16;

/// What a target's other attempts say about it.
#[derive(Default)]
pub(crate) struct Evidence {
    late: Vec<Late>,
    /// When the newest attempt that has answered was sent.
    answered: Option<Millis>,
    lost_race_at: Option<Millis>,
}

struct Late {
    flight: u64,
    sent: Millis,
    /// When it passes the target's longest healthy call.
    outlasts_all: Millis,
}

/// One attempt that has no content yet.
pub(crate) struct Waiting {
    pub flight: u64,
    pub sent: Millis,
    pub streamed: bool,
    pub lateness: Option<Lateness>,
    pub suspect: bool,
    pub halfway: Millis,
}

/// Where the new attempt should go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Next {
    /// The target is answering others, so this attempt is a straggler and the target gets the next one too.
    Same,
    /// The target is answering nobody, so asking it again would be of no use.
    Other,
    /// Another target if one is ready.
    Any,
}

pub(crate) enum Judgement {
    /// Look again at this time.
    NotYet(Millis),
    Overtake {
        /// The target is under suspicion, or the attempt is dead, so the hedge is not charged to the budget.
        free: bool,
        next: Next,
    },
}

impl Evidence {
    pub fn answered(&mut self, sent: Millis) {
        self.answered = self.answered.max(Some(sent));
    }

    pub fn lost_race(&mut self, now: Millis) {
        self.lost_race_at = Some(now);
    }

    /// The late attempts have turned out to be long answers.
    pub fn clear(&mut self) {
        self.late.clear();
        self.lost_race_at = None;
    }

    pub fn forget(&mut self, flight: u64) {
        self.late.retain(|late| late.flight != flight);
    }

    pub fn judge(&mut self, now: Millis, attempt: &Waiting) -> Judgement {
        let &Waiting { flight, sent, streamed, suspect, halfway, .. } = attempt;
        let Some(lateness) = attempt.lateness else {
            let overtake = Judgement::Overtake { free: suspect, next: Next::Any };
            return if now < halfway { Judgement::NotYet(halfway) } else { overtake };
        };
        let outlasts_all = sent + lateness.longest;
        // However wide the spread, an attempt that has outlasted all others by halfway must leave time for the next.
        let late = (sent + lateness.late).min(halfway.max(outlasts_all + lateness.longest / 4));
        let doubtful = late.min(sent + lateness.suspect);
        // Evidence arrives through other calls, which cannot wake this one.
        let soon = now + (lateness.suspect / 10).max(20);
        match () {
            _ if now < doubtful => return Judgement::NotYet(doubtful),
            _ if suspect => return Judgement::Overtake { free: true, next: Next::Any },
            _ if now < late => return Judgement::NotYet(late.min(soon)),
            _ => {}
        }

        if self.late.len() < LATE_TRACKED && self.late.iter().all(|late| late.flight != flight) {
            self.late.push(Late { flight, sent, outlasts_all });
        }
        let unanswered = |late: &&Late| self.answered.is_none_or(|answered| answered <= late.sent);
        let silent = self.late.iter().filter(unanswered).count();
        // Where long answers are common, two of them together are no sign.
        let enough = if !streamed && lateness.longest > 2 * lateness.late { 4 } else { 2 };
        // These may be the first of a longer kind of answer. One race settles that, so only the oldest runs it.
        let is_trial = now > outlasts_all
            && self.late.first().is_some_and(|oldest| oldest.flight == flight)
            && self.late.iter().filter(|late| now > late.outlasts_all).count() >= 3;
        // A whole call is billed in full even if it is aborted, so its own lateness is not enough.
        let target_is_at_fault =
            silent >= enough || is_trial || self.lost_race_at.is_some_and(|at| now - at < RECENT_RACE);
        let (dead, answers_others) = (now >= attempt.dead_at(), self.answered > Some(sent));
        let next = match () {
            _ if streamed && answers_others => Next::Same,
            _ if silent >= enough && !answers_others && !dead => Next::Other,
            _ => Next::Any,
        };
        if streamed || target_is_at_fault || dead {
            Judgement::Overtake { free: dead || (streamed && (silent > 2 || now > attempt.hung_at())), next }
        } else {
            Judgement::NotYet(soon)
        }
    }
}

impl Waiting {
    /// When it has taken three times as long as the longest healthy call.
    fn hung_at(&self) -> Millis {
        self.sent + self.lateness.map_or(0, |lateness| 3 * lateness.longest)
    }

    /// From this time it is past all doubt: it has hung, and half the deadline has gone.
    pub fn dead_at(&self) -> Millis {
        self.halfway.max(self.hung_at())
    }
}
