//! The core, through its public interface. It is one binary so that it is linked once.

mod chaos;
mod support;

mod breaker;
mod budgets;
mod classifier;
mod deadline;
mod effects;
mod eligibility;
mod hedging;
mod invariants;
mod jitter;
mod ledger;
mod memory;
mod pacing;
mod selector;
mod sharing;
mod transcript;
mod waiting;
mod wire;
