//! When a call that can go nowhere looks again, sends, or gives up.

use llm_breakwater::*;
use serde_json::{Value, json};

use crate::support::reply::Reply;
use crate::support::sim::Sim;

/// A lone target that has been down for `age`. There is no backoff, and its breaker rests for `open_ms`.
fn down_for(age: Millis, open_ms: u32, attempts: u32) -> Sim {
    let breaker = json!({ "failures": 1, "openMs": open_ms });
    let mut sim = Sim::lone(json!({ "breaker": breaker, "retry": { "attempts": 1 } }));
    sim.run_many(1, Reply::status(529));
    sim.options(json!({ "breaker": breaker, "retry": { "attempts": attempts, "baseMs": 0, "budget": 0 } }));
    sim.advance(age);
    sim
}

#[test]
fn a_lone_call_spaces_its_last_two_probes_by_the_outages_age_or_else_over_its_whole_wait() {
    assert_eq!(down_for(4_000, 1, 3).run().times(), [0, 4_000, 12_000]);
    assert_eq!(down_for(200_000, 1, 3).run().times(), [0, 30_000, 60_000]);
    assert_eq!(down_for(200_000, 1_000, 5).run().times(), [0, 1_000, 2_000, 31_000, 60_000]);
}

#[test]
fn in_a_crowd_the_last_probes_are_spread_over_the_wait_however_young_the_outage() {
    let mut sim = down_for(4_000, 1, 3);
    let [first, ..] = [(); 3].map(|()| sim.start());
    assert_eq!(sim.finish(first).times()[..2], [0, 29_000]);
}

#[test]
fn a_call_that_has_not_failed_yet_probes_as_soon_as_it_may_however_few_its_attempts() {
    let mut sim = down_for(0, 5_000, 1);
    assert_eq!(sim.run_many(1, Reply::ok())[0].times(), [5_000]);
}

#[test]
fn a_call_that_saves_its_probes_looks_twice_a_second_and_goes_when_another_finds_the_target_back() {
    let mut sim = down_for(200_000, 1, 2);
    let saver = sim.start();
    sim.advance(10_100);
    assert!((20..25).contains(&sim.traces[saver].wake_ups), "{:?}", sim.traces[saver]);
    sim.run_many(1, Reply::ok());
    assert!((10_100..=10_600).contains(&sim.finish(saver).times()[1]));
}

#[test]
fn the_line_sets_the_pace_after_a_recovery_in_place_of_each_calls_backoff() {
    let mut sim = down_for(1, 1, 5);
    sim.options(json!({ "breaker": { "openMs": 1 }, "retry": { "baseMs": 32_000 } }));
    let waiter = sim.start();
    sim.advance(100);
    assert_eq!(sim.traces[waiter].sends.len(), 1);
    sim.run_many(1, Reply::ok());
    assert!(sim.finish(waiter).took() <= 600);
}

#[test]
fn only_a_call_with_nothing_else_to_serve_probes_before_the_cool_down_ends() {
    for (last_resort, max_wait, sent) in [(false, 60_000, &[1_200][..]), (true, 60_000, &[]), (false, 0, &[])] {
        let mut sim = Sim::lone(json!({ "breaker": { "failures": 1 }, "retry": { "attempts": 1 } }));
        sim.run_many(1, Reply::status(529));
        sim.advance(200_000);
        sim.run();
        sim.options(json!({ "retry": { "maxWaitMs": max_wait } }));
        sim.request.hooks.last_resort = last_resort;
        sim.advance(if sent.is_empty() { 1_200 } else { 0 });
        assert_eq!(sim.run_many(1, Reply::ok())[0].times(), sent);
    }
}

#[test]
fn a_call_leaves_a_line_when_no_answer_could_come_in_time_and_a_quarter_sooner_in_a_crowd() {
    let mut sim = Sim::new(json!([{ "maxConcurrent": 1 }]), json!({}));
    sim.run_many(5, Reply::ok().after(8_000));
    sim.serve("primary", Reply::hang());
    sim.start();
    sim.options(json!({ "deadlineMs": 30_000 }));
    let mut patience = [(); 3].map(|()| sim.start()).map(|call| sim.finish(call).took());
    patience.sort();
    assert_eq!(patience, [20_000, 20_000, 22_000]);
}

#[test]
fn a_backoff_is_begun_only_if_all_of_it_fits_max_wait() {
    let times = |max_wait: Millis| {
        let mut sim = Sim::lone(json!({ "retry": { "attempts": 2, "maxWaitMs": max_wait } }));
        let trace = sim.run_many(1, Reply::status(529)).remove(0);
        (trace.times(), trace.took())
    };
    let backoff = times(60_000).1;
    assert_eq!([times(backoff), times(backoff - 1)], [(vec![0, backoff], backoff), (vec![0], 0)]);
}

#[test]
fn calls_that_come_during_a_stated_wait_do_not_go_as_a_herd_or_overstay_max_wait() {
    let sent = |retry: Value| {
        let newcomer = |seed| {
            let mut sim = Sim::lone(json!({ "retry": { "attempts": 1 } })).seeded(seed);
            sim.run_many(1, Reply::status(503).header("retry-after: 3"));
            sim.options(json!({ "retry": retry }));
            sim.run_many(1, Reply::ok())[0].times()[0]
        };
        let times: Vec<_> = (0..40).map(newcomer).collect();
        (*times.iter().min().unwrap(), *times.iter().max().unwrap())
    };
    let (first, last) = sent(json!({}));
    assert!((3_000..3_100).contains(&first) && (3_400..=3_500).contains(&last), "{first} to {last}");
    assert_eq!(sent(json!({ "maxWaitMs": 3_200 })).1, 3_200);
}

#[test]
fn a_call_announces_the_wait_that_ends_first_and_keeps_an_eye_on_the_others() {
    let mut sim = Sim::pair(json!({ "breaker": { "failures": 1, "openMs": 10_000 }, "retry": { "attempts": 2 } }));
    sim.serve_in_turn("backup", [Reply::status(529), Reply::ok()]);
    sim.run_many(1, Reply::status(429).header("retry-after: 3"));
    let call = sim.start();
    sim.advance(500);
    sim.operate("backup", false);
    let trace = sim.finish(call);
    assert_eq!((trace.waits, trace.sends), (vec![(3_000, Reason::RetryAfter)], vec![(1_000, "backup")]));
}

#[test]
fn a_backoff_that_outlasts_a_stated_wait_is_the_wait_that_is_announced() {
    let mut sim = Sim::lone(json!({ "retry": { "baseMs": 32_000, "attempts": 2 } }));
    let (backs_off, is_told) = (sim.start(), sim.start());
    sim.reply(is_told, Reply::status(429).header("retry-after-ms: 100"));
    sim.reply(backs_off, Reply::status(529));
    sim.serve("primary", Reply::ok());
    let trace = sim.finish(backs_off);
    assert!(trace.took() > 100 && trace.waits[0].0 == trace.took(), "{trace:?}");
}

#[test]
fn an_offline_call_looks_once_a_second() {
    let mut sim = Sim::lone(json!({ "deadlineMs": 20_000 }));
    let call = sim.start();
    sim.tell(call, Input::Online(false));
    sim.reply(call, Reply::threw("ECONNRESET"));
    let trace = sim.finish(call);
    assert_eq!((trace.waits, trace.wake_ups), (vec![(20_000, Reason::Offline)], 21));
}
