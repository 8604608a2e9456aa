//! Writes actions for `pkg/src/core/actions.ts` to read.
//!
//! An action is its [`Op`] and then its fields, as numbers in wasm memory. What is not a number goes in a queue of
//! JavaScript values, in the same order. A report is built from numbers too, since serializing one would cost a
//! successful call more than all else together.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::{Drain, Vec};

use llm_breakwater::{Action, AttemptReport, Ending, Failure, Name, Piece, Question, Report};
use serde::Serialize;
use wasm_bindgen::prelude::*;

/// Stands for a missing number. No field can be negative.
const NONE: f64 = -1.0;
/// Names up to this many are sent once, and from then on by their number.
const REMEMBERED_NAMES: usize = 256;

/// The first number of each action.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Op {
    End,
    Send,
    Abort,
    Wake,
    Wait,
    Hold,
    Commit,
    Deliver,
    Reset,
    Accept,
    Consent,
    Shrink,
    LastResort,
    Effect,
    Record,
    Store,
    Share,
    Event,
    Answer,
    Recorded,
    Partial,
    Unknown,
    Failed,
}

/// Stands in place of an address for what nearly every chunk leads to.
#[wasm_bindgen]
pub enum Shortcut {
    /// Deliver all that is held of the answer.
    Deliver,
    /// The same, and then the text that is there to take.
    Text,
}

#[derive(Default)]
pub struct Outbox {
    numbers: Vec<f64>,
    pub values: VecDeque<JsValue>,
    names: Vec<Name>,
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

impl Outbox {
    /// Returns the address of the numbers, which are valid until the next write.
    pub fn write(&mut self, actions: Drain<Action>) -> *const f64 {
        self.numbers.clear();
        actions.for_each(|action| self.action(action));
        self.put(Op::End, &[]);
        self.numbers.as_ptr()
    }

    /// The same, or a [`Shortcut`].
    pub fn write_news(&mut self, actions: Drain<Action>) -> *const f64 {
        let shortcut = match actions.as_slice() {
            [Action::Deliver { keep: 0, .. }] => Shortcut::Deliver,
            [Action::Hold(_, Piece { text, data: None }), Action::Deliver { keep: 0, .. }] => {
                self.values.push_back(JsValue::from_str(text));
                Shortcut::Text
            }
            _ => return self.write(actions),
        };
        core::ptr::without_provenance(shortcut as usize)
    }

    pub fn write_numbers(&mut self, numbers: [f64; 4]) -> *const f64 {
        self.numbers.clear();
        self.numbers.extend_from_slice(&numbers);
        self.numbers.as_ptr()
    }

    pub fn write_report(&mut self, report: &Report) -> *const f64 {
        self.numbers.clear();
        self.report(report);
        self.numbers.as_ptr()
    }

    fn put(&mut self, op: Op, fields: &[f64]) {
        self.numbers.push(f64::from(op as u8));
        self.numbers.extend_from_slice(fields);
    }

    fn put_with(&mut self, op: Op, fields: &[f64], value: JsValue) {
        self.put(op, fields);
        self.values.push_back(value);
    }

    fn action(&mut self, action: Action) {
        match action {
            Action::Send { attempt, target, remaining_ms, rerouted } => {
                self.put(Op::Send, &[attempt.into(), target as f64, remaining_ms as f64, rerouted.into()])
            }
            Action::Abort(attempt) => self.put(Op::Abort, &[attempt.into()]),
            Action::Wake(delay) => self.put(Op::Wake, &[delay as f64]),
            Action::Wait { until, reason } => self.put(Op::Wait, &[until as f64, (reason as u8).into()]),
            Action::Hold(attempt, piece) => {
                self.put(Op::Hold, &[attempt.into()]);
                for text in [Some(piece.text).filter(|text| !text.is_empty()), piece.data] {
                    self.numbers.push(text.as_ref().map_or(NONE, |text| text.len() as f64));
                    self.values.extend(text.filter(|text| !text.is_empty()).map(JsValue::from));
                }
            }
            Action::Commit { attempt, served_by, outcome, degraded } => {
                self.put(Op::Commit, &[attempt.into(), (outcome as u8).into(), degraded.into()]);
                self.name(Some(&served_by));
            }
            Action::Deliver { attempt, keep } => self.put(Op::Deliver, &[attempt.into(), keep as f64]),
            Action::Reset => self.put(Op::Reset, &[]),
            Action::Ask(question) => self.question(question),
            Action::Store(ticket, op) => self.put_with(Op::Store, &[ticket.into()], to_json(&op).into()),
            Action::Share(ticket, op) => self.put_with(Op::Share, &[ticket.into()], to_json(&op).into()),
            Action::Event(event) => self.put_with(Op::Event, &[], to_json(&event).into()),
            Action::Done(ending, report) => {
                match ending {
                    Ending::Answer => self.put(Op::Answer, &[]),
                    Ending::Recorded(text) => self.put_with(Op::Recorded, &[], text.into()),
                    Ending::Partial => self.put(Op::Partial, &[]),
                    Ending::Unknown => self.put(Op::Unknown, &[]),
                    Ending::Failed(failure) => self.failure(Op::Failed, *failure),
                }
                self.report(&report);
            }
        }
    }

    fn question(&mut self, question: Question) {
        match question {
            Question::Accept(attempt) => self.put(Op::Accept, &[attempt.into()]),
            Question::Consent { from, to } => self.put(Op::Consent, &[from as f64, to as f64]),
            Question::Shrink(target) => self.put(Op::Shrink, &[target as f64]),
            Question::LastResort(details) => {
                self.failure(Op::LastResort, details.0);
                self.report(&details.1);
            }
            Question::Effect => self.put(Op::Effect, &[]),
            Question::Record => self.put(Op::Record, &[]),
        }
    }

    fn failure(&mut self, op: Op, failure: Failure) {
        let Failure { class, message, retry_after_ms, blamed, provider_error, handover } = failure;
        let (wait, blamed) = (retry_after_ms.map_or(NONE, |ms| ms as f64), blamed.map_or(NONE, f64::from));
        self.put(op, &[(class as u8).into(), class.status().into(), wait, blamed, (handover as u8).into()]);
        self.values.extend([message.into(), provider_error.into()]);
    }

    fn report(&mut self, report: &Report) {
        let Report { id, outcome, served_by, degraded, complete, attempts, skipped } = report;
        self.numbers.extend_from_slice(&[id.engine as f64, id.call as f64, (*outcome as u8).into()]);
        self.name(served_by.as_ref());
        self.numbers.extend_from_slice(&[(*degraded).into(), (*complete).into(), attempts.len() as f64]);
        attempts.iter().for_each(|attempt| self.attempt(attempt));
        self.numbers.push(skipped.len() as f64);
        for skip in skipped {
            self.name(Some(&skip.target));
            self.numbers.push((skip.reason as u8).into());
        }
    }

    fn attempt(&mut self, attempt: &AttemptReport) {
        self.numbers.push(attempt.number.into());
        self.name(Some(&attempt.target));
        self.name(attempt.model.as_ref());
        self.numbers.extend_from_slice(&[
            (attempt.class as u8).into(),
            attempt.status.map_or(NONE, f64::from),
            attempt.wait_ms as f64,
            attempt.first_token_ms.map_or(NONE, |ms| ms as f64),
            attempt.duration_ms as f64,
            attempt.tokens.input.map_or(NONE, f64::from),
            attempt.tokens.output.map_or(NONE, f64::from),
            attempt.maybe_billed.into(),
            attempt.hedge.into(),
            attempt.shrunk.into(),
        ]);
    }

    /// A name is the number of its slot. For a slot that is new or is being filled anew, it is that number plus a half.
    fn name(&mut self, name: Option<&Name>) {
        let Some(name) = name else { return self.numbers.push(NONE) };
        if let Some(slot) = self.names.iter().position(|known| Name::ptr_eq(known, name) || known == name) {
            return self.numbers.push(slot as f64);
        }
        self.names.truncate(REMEMBERED_NAMES);
        self.numbers.push(self.names.len() as f64 + 0.5);
        self.names.push(name.clone());
        self.values.push_back(JsValue::from_str(name));
    }
}
