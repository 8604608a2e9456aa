//! What bounds retries, hedges and spending across calls.

use llm_breakwater::*;
use serde_json::json;

use crate::support::START;
use crate::support::reply::Reply;
use crate::support::sim::Sim;

fn never_opening() -> Sim {
    Sim::lone(json!({ "retry": { "attempts": 100, "baseMs": 0 }, "breaker": { "failures": 10_000 } }))
}

fn retries(sim: &mut Sim) -> usize {
    sim.run_many(1, Reply::status(500))[0].sends.len() - 1
}

#[test]
fn a_call_makes_five_attempts_by_default_across_all_its_targets() {
    let mut sim = Sim::pair(json!({}));
    sim.serve("backup", Reply::status(529));
    assert_eq!(sim.run_many(1, Reply::status(529))[0].sends.len(), 5);
}

#[test]
fn twenty_retries_are_saved_and_one_is_earned_by_a_success_or_in_ten_seconds() {
    let mut sim = never_opening();
    sim.run_many(50, Reply::ok());
    assert_eq!([retries(&mut sim), retries(&mut sim)], [20, 0], "and a first attempt is never gated");
    sim.run_many(3, Reply::ok());
    assert_eq!(retries(&mut sim), 3);
    for (ms, earned) in [(9_999, 0), (1, 1), (3_600_000, 20)] {
        sim.advance(ms);
        assert_eq!(retries(&mut sim), earned);
    }
}

#[test]
fn a_spent_budget_does_not_keep_a_call_from_its_fallback() {
    let mut sim = Sim::pair(json!({ "retry": { "budget": 0 } }));
    assert_eq!(sim.run_many(1, Reply::status(500))[0].sends, [(0, "primary"), (0, "backup")]);
}

#[test]
fn retries_never_exceed_the_budget_under_random_traffic() {
    for seed in 0..30 {
        let (mut rng, saved) = (fastrand::Rng::with_seed(seed), seed % 3 * 10);
        let mut sim =
            Sim::lone(json!({ "retry": { "budget": saved }, "breaker": { "failures": 10_000 } })).seeded(seed);
        let mut luck = rng.fork();
        sim.serve_with("primary", move |_| {
            (if luck.u8(..10) == 0 { Reply::ok() } else { Reply::status(500) }).after(luck.i64(0..900))
        });
        for _ in 0..100 {
            sim.start();
            sim.advance(rng.i64(0..600));
            let retries: usize = sim.traces.iter().map(|trace| trace.sends.len() - 1).sum();
            let successes = sim.traces.iter().flat_map(|trace| &trace.done).filter(|done| done.2.complete).count();
            assert!(retries <= saved as usize + successes + (sim.now - START) as usize / 10_000, "seed {seed}");
        }
    }
}

#[test]
fn ten_hedges_are_saved_and_one_is_earned_in_ten_calls() {
    let mut sim = Sim::pair(json!({ "hedge": true, "deadlineMs": 2_000 }));
    sim.serve("backup", Reply::hang());
    let hedges_among = |sim: &mut Sim, count: usize| {
        // A new workflow has learned nothing, and all its calls are late at halfway.
        sim.options(json!({ "hedge": true, "deadlineMs": 2_000, "workflow": count.to_string() }));
        sim.serve("primary", Reply::ok().after(1_500));
        let calls: Vec<_> = (0..count).map(|_| sim.start()).collect();
        calls.into_iter().map(|call| sim.finish(call).sends.len() - 1).sum::<usize>()
    };
    assert_eq!([40, 9, 1, 30].map(|count| hedges_among(&mut sim, count)), [10, 0, 1, 3]);
}

#[test]
fn retries_count_against_every_scope_above_the_call() {
    let mut sim = Sim::lone(json!({}));
    sim.enter_scope(json!({ "maxCalls": 3 }));
    sim.enter_scope(json!({ "maxCalls": 10 }));
    let traces = sim.run_many(2, Reply::status(500));
    assert_eq!((traces[0].sends.len(), traces[1].sends.len(), traces[1].failure().class), (3, 0, Class::Limit));
}

#[test]
fn a_scope_stops_before_the_call_that_would_overspend() {
    let mut sim = Sim::new(json!([{ "price": { "inputPerMTok": 100, "outputPerMTok": 300 } }]), json!({}));
    sim.enter_scope(json!({ "maxCostUsd": 1 }));
    let traces = sim.run_many(3, Reply::tokens(1_000, 1_000));
    assert_eq!(traces.iter().map(|trace| trace.sends.len()).collect::<Vec<_>>(), [1, 1, 0]);
    assert_eq!(traces[2].failure().class, Class::Limit);
}
