//! What the host saw of one simulated call. Times count from the call's start.

use llm_breakwater::*;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub began: Millis,
    pub sends: Vec<(Millis, &'static str)>,
    /// The time left that each attempt was told of.
    pub remaining: Vec<Millis>,
    pub aborts: Vec<(Millis, u32)>,
    /// Until when, and why.
    pub waits: Vec<(Millis, Reason)>,
    pub questions: Vec<(Millis, Question)>,
    pub store_ops: Vec<(Millis, StoreOp)>,
    pub resets: u32,
    /// How many timers it asked for.
    pub wake_ups: u32,
    pub done: Option<(Millis, Ending, Report)>,
}

impl Trace {
    pub fn targets(&self) -> Vec<&'static str> {
        self.sends.iter().map(|send| send.1).collect()
    }

    pub fn times(&self) -> Vec<Millis> {
        self.sends.iter().map(|send| send.0).collect()
    }

    fn end(&self) -> &(Millis, Ending, Report) {
        self.done.as_ref().unwrap_or_else(|| panic!("the call has not ended: {self:?}"))
    }

    pub fn took(&self) -> Millis {
        self.end().0
    }

    pub fn ending(&self) -> &Ending {
        &self.end().1
    }

    pub fn report(&self) -> &Report {
        &self.end().2
    }

    pub fn outcome(&self) -> Outcome {
        self.report().outcome
    }

    pub fn failure(&self) -> &Failure {
        let Ending::Failed(failure) = self.ending() else { panic!("the call did not fail: {self:?}") };
        failure
    }

    pub fn skipped(&self) -> Vec<(&str, Reason)> {
        self.report().skipped.iter().map(|skip| (&*skip.target, skip.reason)).collect()
    }
}
