//! Health that instances share through a store.

use llm_breakwater::*;
use serde_json::{Value, json};

use crate::ledger::entry;
use crate::support::reply::Reply;
use crate::support::sim::{Fate, Sim};

fn instance(seed: u64) -> Sim {
    let mut sim = Sim::new(json!([{}]), json!({ "retry": { "attempts": 1, "maxWaitMs": 0 } })).seeded(seed);
    sim.request.hooks.shared_store = true;
    sim
}

fn fleet<const N: usize>() -> [Sim; N] {
    let store = instance(0).store;
    std::array::from_fn(|seed| {
        let mut sim = instance(seed as u64 + 1);
        sim.store = store.clone();
        sim
    })
}

/// Lets a second pass, after which a call makes the instance read the store.
fn listen(sim: &mut Sim) {
    sim.advance(1_000);
    sim.serve("primary", Reply::status(400));
    sim.run();
}

#[test]
fn an_opening_a_reset_and_a_stated_wait_reach_other_instances() {
    let [mut first, mut second] = fleet();
    first.operate("primary", true);
    listen(&mut second);
    assert_eq!((second.breaker(), second.health("primary").reason), (BreakerState::Open, Some(Cause::Shared)));
    first.operate("primary", false);
    first.run_many(1, Reply::status(429).header("retry-after: 30"));
    listen(&mut second);
    assert_eq!((second.breaker(), second.health("primary").ready_in_ms), (BreakerState::Closed, 28_000));
}

#[test]
fn failures_add_up_across_instances_that_each_see_one() {
    let states = fleet::<5>().map(|mut sim| {
        sim.run_many(1, Reply::status(529).after(10));
        sim.breaker()
    });
    assert_eq!(states.map(|state| state == BreakerState::Open), [false, false, false, false, true]);
}

#[test]
fn failures_that_are_old_or_that_a_success_has_followed_do_not_open_another_instance() {
    for (age, recovered, opens) in [(0, false, true), (61_000, false, false), (0, true, false)] {
        let [mut first, mut second] = fleet();
        first.options(json!({ "retry": { "attempts": 1 }, "breaker": { "failures": 100 } }));
        first.run_many(5, Reply::status(529).after(1_000));
        first.run_many(usize::from(recovered), Reply::ok().after(6_000));
        second.now = first.now + age;
        listen(&mut second);
        assert_eq!(second.breaker() == BreakerState::Open, opens, "{age} {recovered}");
    }
}

#[test]
fn the_instance_that_opened_probes_and_another_takes_over_if_it_dies() {
    let [mut first, mut second] = fleet();
    first.run_many(5, Reply::status(529));
    listen(&mut second);
    second.advance(400);
    assert_eq!(second.run_many(1, Reply::ok())[0].sends, [], "the probe is the first instance's");
    let recovered = (0..4).any(|_| {
        second.advance(1_000);
        second.run().report().complete
    });
    assert!(recovered);
    first.now = second.now;
    listen(&mut first);
    assert_eq!(first.breaker(), BreakerState::Closed);
}

#[test]
fn a_clock_that_is_an_hour_ahead_cannot_stretch_a_wait_or_have_the_last_word() {
    let [mut ahead, mut right] = fleet();
    ahead.now += 3_600_000;
    ahead.run_many(1, Reply::status(429).header("retry-after: 30"));
    listen(&mut right);
    assert_eq!(right.health("primary").ready_in_ms, 30_000);
    ahead.operate("primary", true);
    listen(&mut right);
    right.operate("primary", false);
    listen(&mut ahead);
    assert_eq!(ahead.breaker(), BreakerState::Closed);
}

#[test]
fn no_call_waits_for_a_store_that_is_down() {
    for fate in [Fate::Refused, Fate::Unanswered] {
        let mut sim = instance(1);
        sim.fates = [fate; 100].into();
        assert!(sim.run_many(5, Reply::status(529)).iter().all(|trace| trace.took() == 0));
        sim.advance(2_000);
        assert_eq!(sim.run_many(1, Reply::ok())[0].outcome(), Outcome::Primary);
    }
}

#[test]
fn a_damaged_snapshot_is_replaced_and_a_later_versions_is_left_alone() {
    for (text, kept) in [("{", false), (r#"{"v":2}"#, true)] {
        let [mut first, mut second] = fleet();
        first.operate("primary", false);
        first.store.borrow_mut().entries.values_mut().for_each(|(entry, _)| entry.value = text.into());
        second.operate("primary", true);
        assert_eq!(entry(&second).value == text, kept);
    }
}

/// What an instance that works alone has written after some random traffic.
fn snapshot(seed: u64) -> String {
    let (mut sim, mut rng) = (instance(seed), fastrand::Rng::with_seed(seed));
    for _ in 0..rng.u8(1..40) {
        let replies = [Reply::tokens(5, 5), Reply::ok(), Reply::ok(), Reply::status(429).header("retry-after: 1")];
        sim.run_many(1, rng.choice(replies).unwrap().after(rng.i64(0..3) * 400));
    }
    sim.operate("primary", rng.bool());
    entry(&sim).value
}

#[test]
fn snapshots_merge_to_the_same_in_any_order_and_any_number_of_times() {
    for seed in 0..25 {
        let snapshots = [1, 2, 3].map(|writer| snapshot(seed * 3 + writer));
        let merged = [&[0, 1, 2, 2, 2][..], &[2, 1, 0, 0, 0], &[1, 0, 1, 2, 0], &[2, 0, 2, 1, 1]].map(|order| {
            let mut sim = instance(0);
            sim.operate("primary", false);
            let mut known = Vec::new();
            for index in order {
                sim.store
                    .borrow_mut()
                    .entries
                    .values_mut()
                    .for_each(|(entry, _)| entry.value = snapshots[*index].clone());
                listen(&mut sim);
                known.push(sim.breaker());
            }
            sim.operate("primary", true);
            let written: Value = serde_json::from_str(&entry(&sim).value).unwrap();
            assert!(written.to_string().len() > 150, "it holds what was heard");
            (known.pop(), written)
        });
        assert!(merged.iter().all(|one| *one == merged[0]), "seed {seed}");
    }
}
