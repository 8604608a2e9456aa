//! When a late attempt is overtaken.

use llm_breakwater::*;
use serde_json::json;

use crate::selector::LONG;
use crate::support::reply::Reply;
use crate::support::sim::Sim;

/// After 24 samples of exactly a second, the deviation is 0.7 × 8 / 32, and late is e^(2.75 × 0.175) seconds.
const LATE: Millis = 1_619;
/// The same at 1.3 deviations.
const DOUBTFUL: Millis = 1_256;

fn warmed(interface: Interface, samples: usize) -> Sim {
    let mut sim = Sim::pair(json!({ "hedge": true, "deadlineMs": 60_000 }));
    (sim.request.interface, sim.request.body) = (interface, Some(&br#"["ab"]"#[..]));
    let reply = if interface == Interface::Stream { Reply::stream() } else { Reply::tokens(1, 60) };
    sim.serve("backup", reply.clone());
    sim.run_many(samples, reply.after(1_000));
    sim.serve("primary", Reply::hang());
    sim
}

fn hedged_at(sim: &mut Sim) -> Millis {
    sim.run().times()[1]
}

/// A seeded latency that is log-normal around `median`.
fn latency(rng: &mut fastrand::Rng, median: f64, deviation: f64) -> Millis {
    let normal = (0..12).map(|_| f64::from(rng.u32(..1000)) / 1000.0).sum::<f64>() - 6.0;
    (median * (deviation * normal).exp()) as Millis
}

#[test]
fn a_stream_is_late_at_2_75_deviations_and_the_loser_is_aborted_only_by_content() {
    let mut sim = warmed(Interface::Stream, 24);
    sim.serve("backup", Reply::stream().after(300));
    let trace = sim.run();
    assert_eq!(
        (&trace.sends[..], &trace.aborts[..]),
        (&[(0, "primary"), (LATE, "backup")][..], &[(LATE + 300, 1)][..])
    );
    let attempts = &trace.report().attempts;
    assert!(attempts[0].maybe_billed && attempts[1].hedge);
}

#[test]
fn the_deviation_is_at_least_0_15_and_only_the_last_128_samples_count() {
    let mut sim = warmed(Interface::Stream, 128);
    sim.run_many(128, Reply::stream().after(400));
    sim.serve("primary", Reply::hang());
    assert_eq!(hedged_at(&mut sim), 605);
}

#[test]
fn a_late_attempt_keeps_running_and_may_still_win() {
    let mut sim = warmed(Interface::Stream, 24);
    sim.serve("backup", Reply::hang());
    let trace = sim.run_many(1, Reply::stream().after(2_000)).remove(0);
    assert_eq!((trace.outcome(), trace.aborts), (Outcome::Primary, vec![(2_000, 2)]));
}

#[test]
fn nothing_is_late_before_halfway_with_under_3_samples_or_for_an_oversize_request() {
    assert_eq!(hedged_at(&mut warmed(Interface::Stream, 2)), 30_000);
    assert!(hedged_at(&mut warmed(Interface::Stream, 3)) < 5_000);
    for (body, expected) in [(&br#"["0123456789abcdef"]"#[..], LATE), (LONG, 30_000)] {
        let mut sim = warmed(Interface::Stream, 24);
        sim.request.body = Some(body);
        assert_eq!(hedged_at(&mut sim), expected);
    }
}

#[test]
fn each_workflow_learns_its_own_lateness() {
    let mut sim = warmed(Interface::Stream, 24);
    sim.options(json!({ "hedge": true, "deadlineMs": 60_000, "workflow": "essays" }));
    assert_eq!(hedged_at(&mut sim), 30_000);
}

#[test]
fn two_failures_in_a_row_or_a_lost_race_make_a_target_suspect() {
    for (failures, expected) in [(1, LATE), (2, DOUBTFUL)] {
        let mut sim = warmed(Interface::Stream, 24);
        sim.run_many(failures, Reply::status(529));
        sim.serve("primary", Reply::hang());
        assert_eq!(hedged_at(&mut sim), expected);
    }
    let mut sim = warmed(Interface::Stream, 24);
    assert_eq!([(); 3].map(|()| hedged_at(&mut sim)), [LATE, DOUBTFUL, DOUBTFUL]);
    assert_eq!(sim.breaker(), BreakerState::Open, "each lost race counts as two failures");
}

#[test]
fn a_straggler_gets_one_more_attempt_on_a_target_that_answers_others() {
    let mut sim = warmed(Interface::Stream, 24);
    sim.serve_in_turn("primary", [Reply::hang(), Reply::stream().after(1_000), Reply::hang()]);
    let straggler = sim.start();
    sim.advance(10);
    sim.run();
    sim.advance(1_000);
    sim.serve("primary", Reply::stream().after(1_000));
    sim.run();
    assert_eq!(sim.finish(straggler).targets(), ["primary", "primary", "backup"]);
}

#[test]
fn at_most_three_attempts_run_at_once_and_when_all_are_dead_the_oldest_makes_room() {
    let mut sim = warmed(Interface::Stream, 24);
    sim.serve("backup", Reply::hang());
    let trace = sim.run();
    let sent = trace.times();
    assert_eq!(trace.aborts, [(sent[3], 1), (sent[4], 2), (60_000, 3), (60_000, 4), (60_000, 5)]);
    assert_eq!(sent[3], sent[2].midpoint(60_000));
}

#[test]
fn a_refusal_of_consent_holds_even_if_it_comes_after_the_late_attempt_has_won() {
    let mut sim = Sim::pair(json!({ "hedge": true, "deadlineMs": 10_000, "afterOutput": "restart" }));
    (sim.request.interface, sim.request.hooks.consent, sim.request.hooks.reset) = (Interface::Stream, true, true);
    sim.caller.consent = None;
    sim.serve_in_turn("primary", [Reply::opening().after(6_000), Reply::stream()]);
    let call = sim.start();
    sim.advance(6_000);
    sim.tell(call, Input::Consented(false));
    sim.reply(call, Reply::threw("TimeoutError"));
    let trace = sim.finish(call);
    assert_eq!((trace.questions.len(), trace.targets()), (1, vec!["primary", "primary"]));
}

#[test]
fn a_whole_call_is_overtaken_early_only_on_evidence_about_its_target() {
    assert_eq!(hedged_at(&mut warmed(Interface::Run, 24)) / 200, 30_000 / 200, "alone, it may only be long");
    let mut sim = warmed(Interface::Run, 24);
    for call in [sim.start(), sim.start()] {
        assert!((LATE..LATE + 200).contains(&sim.finish(call).times()[1]), "two are late, and nothing has come back");
    }
}

#[test]
fn a_race_lost_to_a_long_answer_is_not_held_against_the_target() {
    for (tokens, suspect) in [(60, true), (6_000, false)] {
        let mut sim = warmed(Interface::Run, 24);
        sim.serve("backup", Reply::tokens(1, tokens));
        sim.run();
        assert_eq!(sim.run().times().get(1).is_some_and(|at| *at < 2_000), suspect);
    }
}

#[test]
fn hedging_is_on_for_models_and_fetch_but_not_for_functions_keys_or_requests_that_act() {
    let fetch = |body| Request::post("https://a.test/v1/chat/completions", body);
    let cases = [
        (fetch(b"{}"), true),
        (Request::new(Interface::Model), true),
        (Request::new(Interface::Run), false),
        (Request::new(Interface::Stream), false),
        (Request { key: Some("key"), ..fetch(b"{}") }, false),
        (fetch(br#"{"tools":[{"type":"mcp"}]}"#), false),
    ];
    for (request, hedges) in cases {
        let mut sim = Sim::new(json!([{}, {}]), json!({ "deadlineMs": 10_000 }));
        sim.request = request;
        assert_eq!(sim.run().report().attempts.iter().any(|attempt| attempt.hedge), hedges, "{request:?}");
    }
}

#[test]
fn a_healthy_slow_model_keeps_its_traffic_at_under_one_percent_extra() {
    for (interface, reply) in [(Interface::Stream, Reply::stream()), (Interface::Run, Reply::ok())] {
        let (mut sim, mut rng) = (warmed(interface, 0), fastrand::Rng::with_seed(1));
        sim.options(json!({ "hedge": true }));
        sim.serve_with("primary", move |_| reply.clone().after(latency(&mut rng, 8_000.0, 0.5)));
        for _ in 0..1_500 {
            sim.start();
            sim.advance(1_000);
        }
        let extra: usize = (0..1_500).map(|call| sim.finish(call).sends.len() - 1).sum();
        assert!(extra < 15, "{extra} extra attempts for {interface:?}");
        assert_eq!(sim.health("primary").reason, None);
    }
}

#[test]
fn aborted_losers_do_not_bias_lateness_into_ever_more_hedges() {
    let (mut sim, mut rng) = (warmed(Interface::Stream, 0), fastrand::Rng::with_seed(2));
    sim.options(json!({ "hedge": true, "chain": ["primary"] }));
    sim.serve_with("primary", move |_| {
        let median = if rng.u8(..100) < 4 { 20_000.0 } else { 1_000.0 };
        Reply::stream().after(latency(&mut rng, median, 0.3))
    });
    let hedged = (0..2_000).filter(|_| sim.run().sends.len() > 1).count();
    assert!((60..=110).contains(&hedged), "{hedged} were hedged, where about 80 straggled");
}
