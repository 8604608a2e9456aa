//! Staying under a provider's limits, and the line of calls that wait.

use llm_breakwater::*;
use serde_json::{Value, json};

use crate::selector::LONG;
use crate::support::reply::Reply;
use crate::support::sim::Sim;
use crate::support::trace::Trace;

/// A provider with a bucket of `limit` requests that refills in `window`.
fn limited(limit: f64, window: f64, tells: bool) -> impl FnMut(Millis) -> Reply {
    let (mut level, mut filled_at) = (limit, 0);
    move |now| {
        level = (level + (now - std::mem::replace(&mut filled_at, now)) as f64 * limit / window).min(limit);
        let reply = if level >= 1.0 { Reply::ok().after(200) } else { Reply::status(429).after(20) };
        level -= f64::from(level >= 1.0);
        let (remaining, reset) = (level.floor(), ((limit - level) * window / limit).ceil());
        let headers = format!(
            "x-ratelimit-limit-requests: {limit}\nx-ratelimit-remaining-requests: {remaining}\nx-ratelimit-reset-requests: {reset}ms"
        );
        if tells { reply.header(&headers) } else { reply }
    }
}

fn traffic(sim: &mut Sim, count: usize, gap: Millis) -> Vec<Trace> {
    let mut start = |_| {
        let call = sim.start();
        sim.advance(gap);
        call
    };
    let calls: Vec<_> = (0..count).map(&mut start).collect();
    calls.into_iter().map(|call| sim.finish(call)).collect()
}

fn refusals(traces: &[Trace]) -> usize {
    traces.iter().flat_map(|trace| &trace.report().attempts).filter(|attempt| attempt.status == Some(429)).count()
}

/// A lone target whose breaker has just opened, and that recovers at `recovers`.
fn outage(options: Value, recovers: Millis) -> Sim {
    let mut sim = Sim::lone(json!({ "retry": { "attempts": 1 } }));
    sim.run_many(5, Reply::status(529));
    sim.options(options);
    sim.serve_with("primary", move |now| (if now < recovers { Reply::status(529) } else { Reply::ok() }).after(50));
    sim
}

#[test]
fn calls_spill_over_before_a_429_and_the_limit_is_used_in_full() {
    for (limit, window, allowed) in [(60.0, 60_000.0, 180), (20.0, 10_000.0, 260)] {
        let mut sim = Sim::pair(json!({}));
        sim.serve_with("primary", limited(limit, window, true));
        let traces = traffic(&mut sim, 600, 200);
        let served = traces.iter().filter(|trace| trace.outcome() == Outcome::Primary).count();
        assert!(
            refusals(&traces) <= 1 && served * 100 >= allowed * 95,
            "{} refused, {served} served",
            refusals(&traces)
        );
        assert!(traces.iter().all(|trace| trace.took() <= 220), "nobody waits while the backup is free");
    }
}

#[test]
fn with_nowhere_to_spill_calls_wait_for_the_bucket() {
    let mut sim = Sim::lone(json!({}));
    sim.serve_with("primary", limited(60.0, 60_000.0, true));
    let traces = traffic(&mut sim, 100, 100);
    assert!(traces.iter().all(|trace| trace.report().complete) && refusals(&traces) <= 1);
    assert_eq!(traces[99].waits[0].1, Reason::Paced);
}

#[test]
fn a_token_bucket_holds_back_a_large_request_and_lets_a_small_one_through() {
    let mut sim = Sim::pair(json!({}));
    sim.run_many(1, Reply::ok().header("x-ratelimit-limit-tokens: 600\nx-ratelimit-remaining-tokens: 5"));
    sim.request.body = Some(LONG);
    assert_eq!(sim.run().skipped(), [("primary", Reason::Paced)]);
    sim.request.body = Some(b"[1]");
    assert_eq!(sim.run().targets(), ["primary"]);
}

#[test]
fn no_rate_limit_header_shuts_a_target_out_for_good_or_outlasts_a_reset() {
    for reset in [false, true] {
        let mut sim = Sim::pair(json!({}));
        sim.run_many(
            1,
            Reply::ok().header("x-ratelimit-limit: 1\nx-ratelimit-remaining: 0\nx-ratelimit-reset: 99999999"),
        );
        assert_eq!(sim.run().targets(), ["backup"]);
        if reset {
            sim.operate("primary", false)
        } else {
            sim.advance(600_000)
        }
        assert_eq!(sim.run().targets(), ["primary"]);
    }
}

#[test]
fn a_limit_that_no_header_states_is_learned_from_refusals() {
    let mut sim = Sim::pair(json!({}));
    sim.serve_with("primary", limited(5.0, 1_000.0, false));
    let traces = traffic(&mut sim, 1_200, 50);
    let served = traces.iter().filter(|trace| trace.outcome() == Outcome::Primary).count();
    assert!(refusals(&traces) < 60 && served > 230, "{} refused, {served} of 305 served", refusals(&traces));
    assert_eq!(sim.health("primary").reason, None, "the breaker is not told");
}

#[test]
fn one_tenants_spent_key_benches_nobody_else() {
    let mut sim = Sim::lone(json!({}));
    sim.request = Request { credential: "spent", ..Request::post("https://a.test/v1/chat/completions", b"{}") };
    sim.run_many(1, Reply::status(402));
    assert_eq!(sim.run_many(1, Reply::ok())[0].sends, []);
    sim.request.credential = "funded";
    assert_eq!(sim.run().outcome(), Outcome::Primary);
}

#[test]
fn when_the_only_target_is_open_a_crowd_waits_and_probes_about_once_a_second() {
    let traces = traffic(&mut outage(json!({}), 20_000), 30, 0);
    let failed_probes = traces.iter().map(|trace| trace.sends.len() - 1).sum::<usize>();
    assert!(traces.iter().all(|trace| trace.report().complete), "nobody spends all attempts on probing");
    assert!((14..=20).contains(&failed_probes), "{failed_probes}");
}

#[test]
fn a_lone_target_with_independent_errors_still_serves_nearly_all() {
    let (mut sim, mut rng) = (Sim::lone(json!({})), fastrand::Rng::with_seed(3));
    sim.serve_with("primary", move |_| if rng.u8(..10) < 3 { Reply::status(500) } else { Reply::ok() });
    assert!(traffic(&mut sim, 1_000, 1_000).iter().filter(|trace| trace.report().complete).count() >= 990);
}

#[test]
fn after_recovery_the_line_is_let_out_oldest_first_at_about_six_a_second_and_rising() {
    let sent: Vec<_> = traffic(&mut outage(json!({}), 0), 60, 0).iter().map(|trace| trace.times()[0]).collect();
    assert!(
        sent[3..].is_sorted() && sent[..3].iter().all(|at| *at < sent[4]),
        "only the first burst may mix: {sent:?}"
    );
    let (early, late) = (sent[15] - sent[5], sent[59] - sent[49]);
    assert!((1_200..=1_700).contains(&early) && late < 1_100, "{sent:?}");
}

#[test]
fn the_wait_in_line_ends_at_max_wait_and_none_fails_at_once() {
    let shed = outage(json!({ "retry": { "maxWaitMs": 0 } }), 0).run();
    assert_eq!((shed.took(), shed.failure().class), (0, Class::Unavailable));
    assert!(shed.failure().retry_after_ms >= Some(1_000));

    let mut sim = outage(json!({ "retry": { "maxWaitMs": 5_000 } }), 0);
    sim.serve("primary", Reply::hang());
    sim.start();
    sim.advance(2_000);
    let behind_the_probe = sim.run();
    assert_eq!((behind_the_probe.took(), behind_the_probe.failure().class), (5_000, Class::Unavailable));
}

#[test]
fn a_full_target_spills_over_or_serves_its_line_in_order() {
    let mut sim = Sim::new(json!([{ "maxConcurrent": 2 }, {}]), json!({}));
    sim.serve("primary", Reply::ok().after(1_000));
    sim.serve("backup", Reply::ok());
    assert_eq!(traffic(&mut sim, 3, 0)[2].skipped(), [("primary", Reason::Full)]);
    sim.options(json!({ "chain": ["primary"] }));
    let rounds: Vec<_> = traffic(&mut sim, 6, 0).iter().map(|trace| trace.times()[0] / 1_000).collect();
    assert_eq!(rounds, [0, 0, 1, 1, 2, 2]);
}

#[test]
fn a_slot_whose_host_vanishes_comes_back_within_seconds() {
    let mut sim = Sim::new(json!([{ "maxConcurrent": 1 }]), json!({}));
    let holder = sim.start();
    sim.abandon(holder);
    assert!((1_000..=6_000).contains(&sim.run_many(1, Reply::ok())[0].times()[0]));
}
