//! Backoff and stated waits.

use llm_breakwater::*;
use serde_json::{Value, json};

use crate::support::reply::Reply;
use crate::support::sim::Sim;

/// For 200 clients that all get `reply`: each one's wait before each of its retries.
fn waits(retry: Value, reply: &Reply) -> Vec<Vec<Millis>> {
    let client = |seed| {
        let mut sim = Sim::lone(json!({ "retry": retry, "breaker": { "failures": 1000 } })).seeded(seed);
        sim.run_many(1, reply.clone())[0].times().windows(2).map(|pair| pair[1] - pair[0]).collect()
    };
    (0..200).map(client).collect()
}

/// The waits before retry number `retry` fill the range evenly.
#[track_caller]
fn assert_spread(waits: &[Vec<Millis>], retry: usize, least: Millis, most: Millis) {
    let mut fifths = [0; 5];
    for wait in waits.iter().map(|waits| waits[retry]) {
        assert!((least..=most).contains(&wait), "{wait} is not from {least} to {most}");
        fifths[((wait - least) * 5 / (most - least + 1)) as usize] += 1;
    }
    assert!(fifths.iter().all(|count| (20..=60).contains(count)), "{fifths:?}");
}

#[test]
fn backoff_is_full_jitter_under_a_ceiling_that_doubles_from_500_ms_to_32_s() {
    let waits = waits(json!({ "attempts": 9, "maxWaitMs": 500_000 }), &Reply::status(529));
    for (retry, ceiling) in [500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000, 32_000].into_iter().enumerate() {
        assert_spread(&waits, retry, 0, ceiling);
    }
}

#[test]
fn both_ends_of_the_range_are_drawn_and_a_hundred_doublings_do_not_overflow() {
    let waits = waits(json!({ "attempts": 100, "baseMs": 4, "capMs": 4, "budget": 100 }), &Reply::status(500));
    assert_spread(&waits, 0, 0, 4);
    assert_spread(&waits, 98, 0, 4);
}

#[test]
fn clients_that_were_told_the_same_wait_keep_it_and_do_not_come_back_as_a_herd() {
    let told = Reply::status(429).header("retry-after: 20");
    assert_spread(&waits(json!({ "attempts": 2 }), &told), 0, 20_000, 20_500);
    // At most 2 s goes on top.
    assert_spread(&waits(json!({ "attempts": 2, "baseMs": 30_000 }), &told), 0, 20_000, 22_000);
}

#[test]
fn a_stated_wait_of_nothing_still_backs_off() {
    assert_spread(&waits(json!({ "attempts": 3 }), &Reply::status(503).header("retry-after: 0")), 1, 0, 1_000);
}

#[test]
fn a_stated_wait_binds_every_call_to_the_target_and_the_later_end_wins() {
    let mut sim = Sim::lone(json!({ "retry": { "attempts": 1 } }));
    let calls = [(); 3].map(|()| sim.start());
    for (call, seconds) in calls.into_iter().zip([5, 9, 2]) {
        sim.reply(call, Reply::status(429).header(&format!("retry-after: {seconds}")));
    }
    let newcomer = sim.run_many(1, Reply::ok()).remove(0);
    assert!((9_000..=9_500).contains(&newcomer.times()[0]), "{newcomer:?}");
    assert_eq!(newcomer.waits, [(9_000, Reason::RetryAfter)]);
}

#[test]
fn a_cancel_ends_a_wait_at_once() {
    let mut sim = Sim::lone(json!({}));
    sim.serve("primary", Reply::status(429).header("retry-after: 20"));
    let call = sim.start();
    sim.advance(1_234);
    sim.tell(call, Input::Cancel);
    let trace = sim.finish(call);
    assert_eq!((trace.took(), trace.failure().class, trace.sends.len()), (1_234, Class::Cancelled, 1));
}

#[test]
fn a_user_may_skip_our_backoff_but_not_a_stated_wait() {
    for (refusal, earliest) in [(Reply::status(529), 0), (Reply::status(429).header("retry-after: 20"), 20_000)] {
        let mut sim = Sim::lone(json!({ "retry": { "baseMs": 30_000 } }));
        sim.serve_in_turn("primary", [refusal, Reply::ok()]);
        let call = sim.start();
        sim.tell(call, Input::Skip);
        assert_eq!(sim.traces[call].sends.len(), if earliest == 0 { 2 } else { 1 });
        assert!(sim.finish(call).times()[1] >= earliest);
    }
}
