//! How one call's time is shared out.

use llm_breakwater::Format::OpenaiChat;
use llm_breakwater::*;
use serde_json::{Value, json};

use crate::support::formats;
use crate::support::reply::{Reply, Step};
use crate::support::sim::Sim;
use crate::support::trace::Trace;

fn stream(options: Value, reply: Reply) -> Trace {
    let mut sim = Sim::lone(options);
    sim.request.interface = Interface::Stream;
    sim.run_many(1, reply).remove(0)
}

/// A stream that sends `step` ten times, 100 s apart, and then ends.
fn drawn_out(step: Step) -> Reply {
    (0..10).fold(Reply::opening(), |reply, _| reply.then(100_000, step.clone())).ended(0)
}

fn more_text() -> Step {
    Step::events(&[formats::text(OpenaiChat, "more")])
}

fn ping() -> Step {
    Step::Bytes(b": keep-alive\n\n".into())
}

#[test]
fn a_lone_attempt_gets_the_whole_deadline_which_is_570_s_by_default() {
    for (options, deadline) in [(json!({}), 570_000), (json!({ "deadlineMs": 12_345 }), 12_345)] {
        let trace = Sim::lone(options).run();
        assert_eq!((trace.took(), trace.failure().class), (deadline, Class::Deadline));
        assert_eq!((trace.remaining, trace.aborts), (vec![deadline], vec![(deadline, 1)]));
    }
}

#[test]
fn the_deadline_covers_a_request_whose_body_never_comes() {
    let mut sim = Sim::lone(json!({ "deadlineMs": 7_000 }));
    let call = sim.open();
    sim.tell(call, Input::Tick);
    assert_eq!(sim.finish(call).took(), 7_000);
}

#[test]
fn only_the_default_deadline_spares_a_stream_and_only_for_content() {
    assert_eq!(stream(json!({}), drawn_out(more_text())).took(), 1_000_000);
    for trace in
        [stream(json!({ "deadlineMs": 570_000 }), drawn_out(more_text())), stream(json!({}), drawn_out(ping()))]
    {
        assert_eq!((trace.took(), trace.failure().class), (570_000, Class::Deadline));
    }
    let last_content_at_500_s = (0..5).fold(Reply::opening(), |reply, _| reply.then(100_000, more_text()));
    assert_eq!(stream(json!({}), last_content_at_500_s.then(200_000, ping())).took(), 800_000);
}

#[test]
fn a_scopes_deadline_shortens_a_call_and_spares_no_stream() {
    for (options, took) in [(json!({}), 590_000 - 30_000), (json!({ "deadlineMs": 1_000 }), 1_000)] {
        let mut sim = Sim::lone(options);
        sim.request.interface = Interface::Stream;
        sim.enter_scope(json!({ "deadlineMs": 590_000 }));
        sim.enter_scope(json!({}));
        sim.advance(30_000);
        assert_eq!(sim.run_many(1, drawn_out(more_text()))[0].took(), took);
    }
}

#[test]
fn silence_ends_a_stream_but_pings_and_a_slow_reader_are_not_silence() {
    let stalled = stream(json!({ "idleMs": 2_000 }), Reply::opening().then(1_999, ping()));
    assert_eq!((stalled.took(), stalled.failure().class), (3_999, Class::Incomplete));

    let mut sim = Sim::lone(json!({ "idleMs": 2_000 }));
    sim.request.interface = Interface::Stream;
    sim.serve("primary", Reply::opening());
    let call = sim.start();
    sim.advance(1_500);
    sim.tell(call, Input::Backpressure(1_500));
    assert_eq!(sim.finish(call).took(), 3_500);
}

#[test]
fn attempt_limits_end_at_the_first_content_and_pings_do_not_extend_them() {
    for limit in ["attemptMs", "firstTokenMs"] {
        let options = json!({ limit: 3_000, "retry": { "attempts": 1 } });
        let silent = stream(options.clone(), Reply::head(200).then(2_000, ping()));
        assert_eq!((silent.took(), silent.failure().class), (3_000, Class::Timeout));
        assert_eq!(stream(options, Reply::opening().after(2_999).ended(50_000)).outcome(), Outcome::Primary);
    }
}

#[test]
fn a_targets_own_attempt_limit_replaces_the_policys() {
    let mut sim = Sim::new(json!([{ "attemptMs": 9_000 }, {}]), json!({ "attemptMs": 1_000, "deadlineMs": 12_000 }));
    assert_eq!(sim.run().aborts[..2], [(9_000, 1), (10_000, 2)]);
}

#[test]
fn without_hedging_each_tier_gets_half_of_what_is_left_and_the_last_gets_all() {
    let trace = Sim::new(json!([{}, {}, {}]), json!({ "deadlineMs": 40_000 })).run();
    assert_eq!(trace.sends, [(0, "primary"), (20_000, "backup"), (30_000, "third")]);
    assert_eq!((trace.took(), &trace.remaining[..]), (40_000, &[40_000, 20_000, 10_000][..]));
}

#[test]
fn an_attempt_is_not_cut_short_for_a_tier_that_cannot_take_over() {
    let mut sim = Sim::pair(json!({ "deadlineMs": 40_000 }));
    sim.operate("backup", true);
    assert_eq!(sim.run_many(1, Reply::ok().after(39_000))[0].outcome(), Outcome::Primary);
}

#[test]
fn a_twentieth_of_the_deadline_up_to_a_second_is_kept_for_the_last_resort() {
    for (deadline, asked_at) in [(4_000, 3_800), (60_000, 59_000)] {
        let mut sim = Sim::lone(json!({ "deadlineMs": deadline }));
        sim.request.hooks.last_resort = true;
        let served = sim.run();
        assert_eq!((served.took(), served.outcome()), (asked_at, Outcome::LastResort));
        sim.caller.supply = None;
        assert_eq!(sim.run().took(), deadline, "a last resort that hangs is not waited for");
    }
}

fn retries_after(options: &Value, waits: &[Millis]) -> Trace {
    let mut options = options.clone();
    options["retry"]["baseMs"] = 0.into();
    let refusals = waits.iter().map(|ms| Reply::status(503).header(&format!("retry-after-ms: {ms}")));
    let mut sim = Sim::lone(options);
    sim.serve_in_turn("primary", refusals.chain([Reply::ok()]).collect::<Vec<_>>());
    sim.run()
}

#[test]
fn a_wait_that_leaves_no_time_for_an_attempt_is_not_begun() {
    for (deadline, last_start) in [(2_000, 1_980), (30_000, 29_950), (50, 49)] {
        let options = json!({ "deadlineMs": deadline });
        assert_eq!(retries_after(&options, &[last_start]).times(), [0, last_start]);
        let refused = retries_after(&options, &[last_start + 1]);
        assert_eq!((refused.took(), refused.failure().retry_after_ms), (0, Some(last_start + 1)));
    }
}

#[test]
fn max_wait_bounds_all_the_waits_of_a_call_together() {
    assert_eq!(retries_after(&json!({}), &[40_000, 20_000]).outcome(), Outcome::Retried);
    assert_eq!(retries_after(&json!({}), &[40_000, 20_001]).took(), 40_000);
    assert_eq!(retries_after(&json!({ "retry": { "maxWaitMs": 0 } }), &[1]).sends.len(), 1);
}

#[test]
fn a_retry_that_could_not_finish_in_time_is_not_sent_but_a_first_attempt_is() {
    for (fails_after, attempts) in [(2_000, 2), (2_001, 1)] {
        let mut sim = Sim::lone(json!({ "deadlineMs": 10_000, "retry": { "baseMs": 0, "attempts": 2 } }));
        sim.run_many(5, Reply::ok().after(8_000));
        assert_eq!(sim.run_many(1, Reply::status(500).after(fails_after))[0].sends.len(), attempts);
        sim.options(json!({ "deadlineMs": 100 }));
        assert_eq!(sim.run().sends.len(), 1);
    }
}

#[test]
fn setting_the_clock_back_does_not_stretch_a_deadline() {
    let mut engine = Engine::new(Vec::new()).unwrap();
    let profile = engine.profile(Settings { deadline_ms: Some(3_000), ..Settings::default() }).unwrap();
    let call = engine.open(9_000_000, &profile, None);
    engine.step(9_000_000, call, Input::Begin(Request::new(Interface::Run)));
    let ended = [5_000, 7_999, 8_000]
        .map(|now| matches!(engine.step(now, call, Input::Tick).next_back(), Some(Action::Done(..))));
    assert_eq!(ended, [false, false, true]);
}
