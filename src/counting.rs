//! Enters ended attempts and calls in the statistics, and raises the alerts that follow.

use crate::time::Millis;
use crate::world::World;
use crate::{AttemptReport, Class, Detail, Outcome, Spend, Tokens};

impl World {
    /// `billed` is the report's count of tokens, with estimates where it has none. Returns their price.
    pub fn count_attempt(
        &mut self,
        index: usize,
        workflow: usize,
        report: &AttemptReport,
        billed: Tokens,
        overtaken: bool,
    ) -> f64 {
        let target = &mut self.targets[index];
        let tokens = f64::from(billed.input.unwrap_or(0)) + f64::from(billed.output.unwrap_or(0));
        let spend = Spend { tokens, usd: target.spec.price.map_or(0.0, |price| price.of(billed)) };
        target.tally.attempt(report, spend, overtaken);
        if report.class == Class::Ok {
            target.tally.time(report.duration_ms);
        }
        self.workflows[workflow].tally.attempt(report, spend, overtaken);
        // An episode that began unheard would never be told of.
        if self.audience.listening {
            let raised = (report.class != Class::Cancelled).then(|| target.alerts.attempt(self.now, report.class));
            self.emit(|_| Detail::Attempt(report.clone()));
            raised.iter().flatten().for_each(|raised| self.alert(Some(index), *raised));
        }
        spend.usd
    }

    /// `first` is the target that the call started from.
    pub fn count_call(
        &mut self,
        first: usize,
        workflow: usize,
        outcome: Outcome,
        class: Class,
        retried: bool,
        duration: Millis,
    ) {
        self.targets[first].tally.call(outcome, class, retried);
        let workflow = &mut self.workflows[workflow];
        workflow.tally.call(outcome, class, retried);
        if class == Class::Ok {
            workflow.tally.time(duration);
        }
        if class == Class::Ok && self.audience.listening {
            let raised = workflow.alerts.answered(self.now, outcome);
            self.alert(None, raised);
        }
    }
}
