//! One call as its host sees it, and the invariants that each of its actions must keep.

use std::collections::VecDeque;

use llm_breakwater::*;

use super::provider::Script;
use super::setup::Order;

/// Attempts that fail while the device is offline reach nobody, and up to this many are not counted.
const OFFLINE_REFUNDS: u32 = 20;

pub struct Attempt {
    pub target: usize,
    pub script: Script,
    /// Neither aborted nor ended.
    pub open: bool,
}

pub struct Watch {
    pub id: CallId,
    pub instance: usize,
    pub scope: Option<usize>,
    pub order: Order,
    pub profile: Profile,
    /// On the steady clock, as is `wake`.
    pub deadline: Millis,
    pub wake: Option<Millis>,
    pub attempts: Vec<Attempt>,
    pub questions: Vec<Question>,
    pub store_ops: VecDeque<(u32, StoreOp)>,
    pub denied: Vec<usize>,
    pub begun: bool,
    pub cancelled: bool,
    pub was_offline: bool,
    /// Its host has told it nonsense, so the host no longer knows what is true of it.
    pub misled: bool,
    /// Its host runs no more code.
    pub abandoned: bool,
    pub committed: Option<u32>,
    /// An attempt that ends properly is not aborted. A host sees that its slot is free when the call turns to the
    /// store or to its last resort.
    pub concluding: bool,
    pub done: bool,
}

fn assert_no_secret(text: &str) {
    assert!(!text.contains("SECRET"), "a key or a prompt is revealed in {text}");
}

pub fn assert_stores_no_secret(op: &StoreOp) {
    let (StoreOp::Get { key } | StoreOp::Set { key, .. } | StoreOp::Swap { key, .. }) = op;
    assert_no_secret(key);
    if let StoreOp::Set { entry, .. } | StoreOp::Swap { next: Some(entry), .. } = op {
        assert_no_secret(&entry.value);
    }
}

impl Watch {
    pub fn is_live(&self) -> bool {
        !self.done && !self.abandoned
    }

    pub fn check(&mut self, now: Millis, action: &Action, targets: &[TargetSpec]) {
        assert!(!self.done, "a call ends exactly once, and nothing follows");
        self.concluding |=
            matches!(action, Action::Ask(Question::Record | Question::LastResort(_)) | Action::Store(..));
        match action {
            Action::Send { attempt, target, remaining_ms, .. } => {
                self.check_send(now, *target, targets);
                self.concluding = false;
                assert_eq!(*attempt as usize, self.attempts.len() + 1, "attempts are numbered in order");
                assert!((1..=self.deadline - now).contains(remaining_ms), "an attempt is told the time that is left");
            }
            Action::Abort(attempt) => self.attempts[*attempt as usize - 1].open = false,
            Action::Wake(delay) => {
                assert!(*delay > 0, "a wake-up lies in the future");
                self.wake = Some(now + delay);
            }
            Action::Commit { attempt, .. } => {
                assert_eq!(self.committed.replace(*attempt), None, "two answers are never spliced");
                assert!(!self.cancelled, "nothing is committed after a cancel");
                assert!(self.others_are_closed(*attempt), "the losers of a race are aborted");
            }
            Action::Deliver { attempt, .. } => assert_eq!(self.committed, Some(*attempt), "only the winner is shown"),
            Action::Reset => {
                assert!(self.order.request.hooks.reset, "only a host that can take content back is asked to");
                assert!(self.committed.take().is_some(), "only what was shown is taken back");
            }
            Action::Ask(question) => {
                assert!(!(self.cancelled && *question == Question::Effect), "no effect starts after a cancel");
                self.questions.push(question.clone());
            }
            Action::Store(ticket, op) => {
                assert_stores_no_secret(op);
                self.store_ops.push_back((*ticket, op.clone()));
            }
            Action::Done(ending, report) => self.check_end(ending, report, targets),
            Action::Hold(..) | Action::Wait { .. } | Action::Share(..) | Action::Event(_) => {}
        }
    }

    fn others_are_closed(&self, winner: u32) -> bool {
        (1..).zip(&self.attempts).all(|(number, attempt)| number == winner || !attempt.open)
    }

    fn check_send(&self, now: Millis, target: usize, targets: &[TargetSpec]) {
        assert!(now < self.deadline, "nothing is sent after the deadline");
        assert!(!self.cancelled, "nothing is sent after a cancel");
        assert_eq!(self.committed, None, "nothing is sent after the commit");
        let allowed = self.profile.settings().retry.attempts + if self.was_offline { OFFLINE_REFUNDS } else { 0 };
        assert!(self.attempts.len() < allowed as usize, "retry.attempts is never exceeded");
        let running = self.attempts.iter().filter(|attempt| attempt.open).count();
        assert!(running < 3, "at most three attempts run at once");
        let single = self.order.acts || self.profile.settings().hedge == Some(false);
        assert!(running == 0 || !single, "a call that may not hedge has one attempt at a time");
        assert!(self.misled || !self.denied.contains(&target), "a target that was refused consent gets nothing");
        if target < targets.len() {
            assert!(self.profile.chain().contains(&target), "only the chain's targets are used");
            assert_eq!(self.order.request.without >> target & 1, 0, "a target that is left out gets nothing");
        }
    }

    fn check_end(&mut self, ending: &Ending, report: &Report, targets: &[TargetSpec]) {
        self.done = true;
        if let Ending::Failed(failure) = ending {
            assert_no_secret(&failure.message);
            assert!(failure.blamed.is_none_or(|blamed| blamed as usize <= self.attempts.len()));
        }
        // The engine took the call for abandoned, and has forgotten its attempts.
        if report.id.call == 0 {
            return;
        }
        // An attempt that ended properly needs no abort, even if all it had was half a tool call, which is not shown.
        let ended = report.attempts.iter().find(|attempt| attempt.class == Class::Ok).map(|attempt| attempt.number);
        assert!(self.others_are_closed(self.committed.or(ended).unwrap_or(0)), "every send is settled or aborted");
        let reported = report.attempts.iter().filter(|attempt| attempt.number > 0).count();
        assert_eq!(reported, self.attempts.len(), "every send is reported");
        assert_eq!(report.complete, matches!(ending, Ending::Answer | Ending::Recorded(_)));
        let lesser = matches!(report.outcome, Outcome::Stale | Outcome::LastResort | Outcome::Partial);
        assert!(report.degraded || !lesser, "a lesser answer is disclosed");
        let from_target = *ending == Ending::Answer && !lesser && self.order.request.interface != Interface::Once;
        if from_target && !self.misled {
            let served = &self.attempts[self.committed.expect("an answer is committed") as usize - 1];
            let unmarked = targets.get(served.target).is_some_and(|target| target.end_marker.is_some());
            assert!(!served.script.broken || unmarked, "a broken reply is never served as a whole answer");
        }
        if report.outcome == Outcome::LastResort {
            assert_eq!(self.committed, None, "a template never follows content that was shown");
        }
    }
}
