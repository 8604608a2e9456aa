//! Where a call goes after each class of failure.

use llm_breakwater::*;
use serde_json::json;

use crate::support::reply::{Reply, Step};
use crate::support::sim::Sim;

pub const LONG: &[u8] = br#"["0123456789012345678901234567890123456789"]"#;
const HALF: &[u8] = br#"["01234567890123456789"]"#;
const SHORT: &[u8] = br#"["0123"]"#;

fn too_long() -> Reply {
    Reply::error(400, "prompt is too long")
}

#[test]
fn overload_timeouts_and_limits_move_on_at_once() {
    for reply in [Reply::status(529), Reply::threw("TimeoutError"), Reply::status(429), Reply::status(402)] {
        let trace = Sim::pair(json!({})).run_many(1, reply).remove(0);
        assert_eq!(trace.sends, [(0, "primary"), (0, "backup")]);
        assert_eq!((trace.outcome(), trace.report().degraded), (Outcome::Fallback, true));
    }
}

#[test]
fn a_server_or_network_error_is_retried_once_after_a_backoff_and_then_moves_on() {
    for reply in [Reply::status(500), Reply::threw("ECONNRESET")] {
        let trace = Sim::pair(json!({})).run_many(1, reply).remove(0);
        let [(until, Reason::Backoff)] = trace.waits[..] else { panic!("{trace:?}") };
        assert_eq!(trace.sends, [(0, "primary"), (until, "primary"), (until, "backup")]);
    }
}

#[test]
fn a_retry_never_takes_the_attempt_that_a_later_tier_needs() {
    for (attempts, expected) in [(2, &["primary", "backup"][..]), (3, &["primary", "primary", "backup"])] {
        let mut sim = Sim::pair(json!({ "retry": { "attempts": attempts } }));
        assert_eq!(sim.run_many(1, Reply::status(500))[0].targets(), expected);
    }
    let mut sim = Sim::new(json!([{}, { "can": [] }, {}]), json!({ "needs": ["tools"], "retry": { "attempts": 3 } }));
    sim.serve("third", Reply::ok());
    assert_eq!(sim.run_many(1, Reply::status(500))[0].targets(), ["primary", "primary", "third"]);
    sim.options(json!({ "retry": { "attempts": 3 } }));
    sim.serve("backup", Reply::status(500));
    assert_eq!(sim.run().targets(), ["primary", "backup", "third"]);
}

#[test]
fn when_all_fail_the_attempts_are_shared_evenly_and_the_first_cause_is_reported() {
    let mut sim = Sim::pair(json!({ "retry": { "baseMs": 0 } }));
    sim.serve("backup", Reply::status(429));
    let trace = sim.run_many(1, Reply::status(529)).remove(0);
    assert_eq!(trace.targets(), ["primary", "backup", "primary", "backup", "primary"]);
    assert_eq!((trace.failure().class, trace.failure().blamed), (Class::Overloaded, Some(1)));
}

#[test]
fn a_whole_call_is_repeated_once_after_a_timeout_and_never_after_the_runtimes_own() {
    let attempts = |interface, code| {
        let mut sim = Sim::lone(json!({}));
        sim.request.interface = interface;
        sim.run_many(1, Reply::threw(code))[0].sends.len()
    };
    assert_eq!(attempts(Interface::Run, "TimeoutError"), 2);
    assert_eq!(attempts(Interface::Run, "UND_ERR_HEADERS_TIMEOUT"), 1);
    assert_eq!(attempts(Interface::Stream, "TimeoutError"), 5);
}

#[test]
fn a_spent_quota_benches_for_30_s_or_a_longer_stated_wait() {
    for (stated, bench) in [(5, 30_000), (90, 90_000)] {
        let mut sim = Sim::pair(json!({}));
        sim.run_many(1, Reply::status(402).header(&format!("retry-after: {stated}")));
        sim.advance(bench - 1);
        assert_eq!(sim.run_many(1, Reply::ok())[0].skipped(), [("primary", Reason::Quota)]);
        sim.options(json!({ "chain": ["primary"] }));
        assert_eq!(sim.run().failure().class, Class::Quota);
        sim.advance(1);
        assert_eq!(sim.run().outcome(), Outcome::Primary);
    }
}

#[test]
fn fatal_classes_move_on_only_by_fallback_on_and_only_a_filter_gets_the_last_resort() {
    let fatal = [
        ("auth", Reply::status(401)),
        ("model_not_found", Reply::status(404)),
        ("content_filter", Reply::error(400, "content_filter")),
        ("invalid_request", Reply::status(400)),
        ("unknown", Reply::threw("A_BUG")),
    ];
    for (class, reply) in fatal {
        let mut sim = Sim::pair(json!({}));
        sim.request.hooks.last_resort = true;
        let trace = sim.run_many(1, reply).remove(0);
        let outcome = if class == "content_filter" { Outcome::LastResort } else { Outcome::Failed };
        assert_eq!((trace.targets(), trace.outcome()), (vec!["primary"], outcome), "{class}");
        sim.options(json!({ "fallbackOn": [class] }));
        assert_eq!(sim.run().targets(), ["primary", "backup"], "{class}");
    }
}

#[test]
fn the_bad_key_of_a_fallback_or_of_one_in_a_pool_is_passed_over() {
    for (status, expected) in [(401, &["primary", "backup", "third"][..]), (400, &["primary", "backup", "primary"])] {
        let mut sim = Sim::new(json!([{}, {}, {}]), json!({ "retry": { "attempts": 3 } }));
        sim.serve("backup", Reply::status(status));
        sim.serve("third", Reply::ok());
        assert_eq!(sim.run_many(1, Reply::status(529))[0].targets(), expected);
    }
    let mut sim = Sim::new(json!([{ "weight": 1 }, { "weight": 0 }]), json!({}));
    sim.serve("backup", Reply::ok());
    assert_eq!(sim.run_many(1, Reply::status(401))[0].targets(), ["primary", "backup"]);
}

#[test]
fn a_fallbacks_bad_key_does_not_block_the_last_resort() {
    let mut sim = Sim::pair(json!({ "breaker": { "failures": 1 } }));
    sim.run_many(1, Reply::status(529));
    sim.serve("backup", Reply::status(401));
    sim.request.hooks.last_resort = true;
    let trace = sim.run();
    assert_eq!((trace.targets(), trace.outcome()), (vec!["backup"], Outcome::LastResort));
}

#[test]
fn a_fallback_that_is_too_small_does_not_end_the_primarys_retries() {
    let mut sim = Sim::pair(json!({}));
    sim.serve_in_turn("primary", [Reply::status(529), Reply::ok()]);
    sim.serve("backup", too_long());
    assert_eq!(sim.run().targets(), ["primary", "backup", "primary"]);
}

#[test]
fn the_last_resort_waits_for_attempts_to_be_spent_or_every_breaker_to_open() {
    let mut sim = Sim::lone(json!({}));
    sim.request.hooks.last_resort = true;
    let traces = sim.run_many(2, Reply::status(529));
    assert!(traces.iter().all(|trace| trace.outcome() == Outcome::LastResort && trace.report().degraded));
    assert_eq!((traces[0].sends.len(), traces[1].sends.len(), traces[1].took()), (5, 0, 0));
}

#[test]
fn a_rejected_answer_is_asked_for_once_more_at_once_and_says_nothing_of_health() {
    let mut sim = Sim::pair(json!({ "breaker": { "failures": 1 } }));
    (sim.request.hooks.accept, sim.caller.accept) = (true, [false; 2].into());
    assert_eq!(sim.run_many(1, Reply::ok())[0].sends, [(0, "primary"), (0, "primary"), (0, "backup")]);
    sim.caller.accept = [false; 9].into();
    let trace = sim.run();
    assert_eq!((trace.sends.len(), trace.failure().class, sim.breaker()), (4, Class::Rejected, BreakerState::Closed));
}

#[test]
fn an_overflow_goes_only_to_a_larger_context_that_has_room() {
    let contexts = [(json!(5), json!(10), true), (json!(5), json!(9), false), (json!(50), json!(50), false)];
    for (own, other, moves) in
        contexts.into_iter().chain([(json!(null), json!(10), true), (json!(5), json!(null), false)])
    {
        let target =
            |tokens: &serde_json::Value| if tokens.is_null() { json!({}) } else { json!({ "contextTokens": tokens }) };
        let mut sim = Sim::new(json!([target(&own), target(&other)]), json!({}));
        sim.request.body = Some(LONG);
        sim.serve("backup", Reply::ok());
        let trace = sim.run_many(1, too_long()).remove(0);
        assert_eq!(trace.targets(), if moves { &["primary", "backup"][..] } else { &["primary"] }, "{own} to {other}");
    }
    assert_eq!(
        Sim::pair(json!({ "fallbackOn": ["context_length"] })).run_many(1, too_long())[0].outcome(),
        Outcome::Fallback
    );
}

#[test]
fn shrink_is_tried_twice_at_most_and_only_where_no_target_has_room() {
    let run = |backup, bodies: &[&'static [u8]], replies: &[Reply]| {
        let mut sim = Sim::new(json!([{}, backup]), json!({ "retry": { "budget": 0 } }));
        (sim.request.body, sim.request.hooks.shrink, sim.caller.shrink) = (Some(LONG), true, bodies.to_vec().into());
        sim.serve_in_turn("primary", replies);
        sim.serve("backup", Reply::ok());
        sim.run()
    };
    let mended = run(json!({}), &[HALF], &[too_long(), Reply::ok()]);
    assert_eq!((&mended.sends[..], mended.report().attempts[1].shrunk), (&[(0, "primary"); 2][..], true));
    let bodies = [HALF, SHORT, b"[]"];
    assert_eq!(run(json!({}), &bodies, &[too_long()]).targets(), ["primary", "primary", "primary", "backup"]);
    assert_eq!(run(json!({ "contextTokens": 99 }), &bodies, &[too_long()]).questions, []);
    assert_eq!(run(json!({}), &[LONG, LONG], &[too_long()]).sends.len(), 1, "the same size is not sent again");
}

#[test]
fn a_degraded_target_needs_consent_once_and_a_refusal_is_reported() {
    let mut sim = Sim::new(json!([{ "model": "m" }, {}, { "model": "m" }]), json!({}));
    sim.request.hooks.consent = true;
    sim.serve_in_turn("backup", [Reply::status(500), Reply::ok()]);
    sim.serve("third", Reply::ok());
    let given = sim.run_many(1, Reply::status(529)).remove(0);
    assert_eq!(given.targets(), ["primary", "backup", "backup"]);
    assert_eq!(given.questions, [(0, Question::Consent { from: 0, to: 1 })]);
    sim.caller.consent = Some(false);
    let refused = sim.run();
    assert_eq!((refused.targets(), refused.skipped()), (vec!["primary", "third"], vec![("backup", Reason::Consent)]));
    assert!(!refused.report().degraded, "the same model is no lesser one");
}

#[test]
fn a_stream_that_breaks_after_content_fails_ends_partial_or_restarts() {
    let cases = [
        ("fail", true, Outcome::Failed, 0),
        ("partial", true, Outcome::Partial, 0),
        ("restart", true, Outcome::Fallback, 2),
        ("restart", false, Outcome::Failed, 0),
    ];
    for (after_output, can_reset, outcome, resets) in cases {
        let mut sim = Sim::pair(json!({ "afterOutput": after_output }));
        (sim.request.interface, sim.request.hooks.reset) = (Interface::Stream, can_reset);
        sim.serve("backup", Reply::stream());
        let trace = sim.run_many(1, Reply::opening().then(10, Step::Closed)).remove(0);
        assert_eq!((trace.outcome(), trace.resets), (outcome, resets));
    }
}

#[test]
fn an_offline_device_waits_for_the_network_without_spending_attempts_or_blaming_the_target() {
    let mut sim = Sim::pair(json!({ "retry": { "attempts": 1 }, "breaker": { "failures": 1 } }));
    let call = sim.start();
    sim.tell(call, Input::Online(false));
    sim.reply(call, Reply::threw("ECONNRESET"));
    sim.serve("primary", Reply::ok());
    sim.advance(100_000);
    sim.tell(call, Input::Online(true));
    assert_eq!(sim.finish(call).sends, [(0, "primary"), (100_000, "primary")]);
    assert_eq!(sim.health("primary").reason, None);
}
