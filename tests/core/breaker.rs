//! The breaker. Each call here makes one attempt at most, unless it says otherwise.

use llm_breakwater::BreakerState::{Closed, HalfOpen, Open};
use llm_breakwater::*;
use serde_json::{Value, json};

use crate::support::reply::{Reply, Step};
use crate::support::sim::{Call, Sim};

fn with_rules(breaker: Value) -> Sim {
    Sim::pair(json!({ "retry": { "attempts": 1 }, "breaker": breaker }))
}

/// Runs one call for each mark: `x` fails and `.` succeeds.
fn play(sim: &mut Sim, marks: &str) -> BreakerState {
    for mark in marks.chars() {
        assert_eq!(
            sim.run_many(1, if mark == 'x' { Reply::status(529) } else { Reply::ok() })[0].targets(),
            ["primary"]
        );
    }
    sim.breaker()
}

fn opened() -> Sim {
    let mut sim = with_rules(json!({}));
    assert_eq!(play(&mut sim, "xxxxx"), Open);
    sim
}

/// Waits out the cool-down, and starts a call that the primary holds.
fn probe(sim: &mut Sim) -> Call {
    let cool_down = sim.health("primary").ready_in_ms;
    sim.advance(cool_down);
    sim.serve("primary", Reply::hang());
    let call = sim.start();
    assert_eq!(sim.traces[call].targets(), ["primary"]);
    call
}

fn next_target(sim: &mut Sim) -> &'static str {
    let call = sim.start();
    sim.traces[call].targets()[0]
}

/// Fails each probe until the outage is `age` old.
fn prolong(sim: &mut Sim, age: Millis) -> Millis {
    sim.advance(age);
    play(sim, "x");
    sim.health("primary").ready_in_ms
}

#[test]
fn five_failures_in_a_row_open_it_however_low_the_traffic() {
    let mut sim = with_rules(json!({}));
    assert_eq!(play(&mut sim, "xxxx.xxxx"), Closed);
    sim.advance(3_600_000);
    assert_eq!(play(&mut sim, "x"), Open);
    assert_eq!(sim.health("primary").reason, Some(Cause::Streak));
    let next = sim.run();
    assert_eq!((next.targets(), next.skipped()), (vec!["backup"], vec![("primary", Reason::Open)]));
}

#[test]
fn fourteen_failures_of_the_last_twenty_open_it() {
    let mut sim = with_rules(json!({}));
    assert_eq!(play(&mut sim, "xxx.xx.xx.xx.xx.xx."), Closed);
    assert_eq!(play(&mut sim, "x"), Open);
    assert_eq!(sim.health("primary").reason, Some(Cause::Rate));
    assert_eq!(play(&mut with_rules(json!({})), "xxx.xx.xx.xx.xx.xx..x"), Closed, "the first is forgotten by then");
}

#[test]
fn a_bare_count_of_failures_on_a_busy_day_does_not_open_it() {
    assert_eq!(play(&mut with_rules(json!({})), &"x.........".repeat(50)), Closed);
}

#[test]
fn a_configured_streak_replaces_both_default_rules() {
    let mut sim = with_rules(json!({ "failures": 7 }));
    assert_eq!(play(&mut sim, "xxxxxx.xxxxxx.xxxxxx"), Closed);
    assert_eq!(play(&mut sim, "x"), Open);
}

#[test]
fn the_literal_rule_counts_failures_within_its_window_and_pauses_to_the_letter() {
    for (gap, expected) in [(30_001, Closed), (30_000, Open)] {
        let mut sim = with_rules(json!({ "failures": 5, "withinMs": 30_000, "openMs": 45_000 }));
        play(&mut sim, "x.x.x.x.");
        sim.advance(gap);
        assert_eq!(play(&mut sim, "x"), expected);
        if expected == Open {
            assert_eq!(sim.health("primary").reason, Some(Cause::Count));
            sim.options(json!({ "chain": ["primary"] }));
            assert_eq!(sim.run_many(1, Reply::ok())[0].times(), [45_000], "even for a call with nowhere else to go");
        }
    }
}

#[test]
fn only_unhealthy_classes_count_against_it() {
    let counts = |reply: Reply| {
        let mut sim = with_rules(json!({ "failures": 1 }));
        sim.run_many(1, reply);
        sim.breaker() == Open
    };
    for reply in [Reply::status(529), Reply::status(500), Reply::threw("ECONNRESET"), Reply::threw("TimeoutError")] {
        assert!(counts(reply));
    }
    assert!(![400, 401, 402, 404, 413, 429].into_iter().any(|status| counts(Reply::status(status))));
    assert!(!counts(Reply::threw("A_BUG")));
}

#[test]
fn the_first_probe_goes_exactly_when_the_cool_down_ends() {
    let mut sim = opened();
    let cool_down = sim.health("primary").ready_in_ms;
    sim.advance(cool_down - 1);
    assert_eq!(next_target(&mut sim), "backup");
    sim.advance(1);
    assert_eq!(play(&mut sim, "."), Closed);
    assert_eq!(play(&mut sim, "xxxx"), Closed, "it starts with a clean record");
}

#[test]
fn the_cool_down_is_about_an_eighth_of_the_outage_from_1_to_20_seconds_and_jittered_against_a_herd() {
    for (age, least, most) in [(2_000, 1_000, 1_250), (70_000, 7_000, 10_000), (1_000_000, 14_000, 20_000)] {
        let pauses: Vec<_> = (0..60).map(|seed| prolong(&mut opened().seeded(seed), age)).collect();
        let (shortest, longest) = (*pauses.iter().min().unwrap(), *pauses.iter().max().unwrap());
        assert!(least <= shortest && longest <= most, "{pauses:?}");
        assert!((longest - shortest) * 10 > (most - least) * 8, "{pauses:?}");
    }
}

#[test]
fn twice_the_time_that_a_probe_hung_is_taken_off_the_cool_down_up_to_a_third() {
    let pause_after = |hang| {
        let mut sim = opened();
        sim.advance(1_000_000);
        sim.run_many(1, Reply::status(529).after(hang));
        sim.health("primary").ready_in_ms
    };
    assert_eq!([1_500, 9_000].map(|hang| pause_after(0) - pause_after(hang)), [3_000, 20_000 / 3]);
}

#[test]
fn five_successes_end_an_outage_even_if_another_follows_at_once() {
    for (marks, same_outage) in [(".....xxxxx", true), ("......xxxxx", false)] {
        let mut sim = opened();
        sim.advance(200_000);
        play(&mut sim, marks);
        assert_eq!(sim.health("primary").ready_in_ms >= 14_000, same_outage, "the first success is the probe's");
    }
}

/// Sends one call for each mark: `x` fails at once, `?` is still running at the end and `.` succeeds.
fn overlap(marks: &str) -> Option<Cause> {
    let mut sim = with_rules(json!({}));
    for mark in marks.chars() {
        sim.serve("primary", [Reply::status(529), Reply::hang(), Reply::ok()]["x?.".find(mark).unwrap()].clone());
        sim.start();
    }
    sim.health("primary").reason
}

#[test]
fn quick_refusals_are_no_streak_while_an_attempt_between_them_may_still_succeed() {
    assert_eq!(overlap("x?xxxx"), None);
    assert_eq!(overlap("??xxxxx"), Some(Cause::Streak));
}

#[test]
fn running_attempts_count_as_hopes_in_the_last_twenty() {
    assert_eq!(overlap(&"x??".repeat(30)), None);
    assert_eq!(overlap("xxx?xx?xx?xx?xx?xx??x"), None);
    assert_eq!(overlap("?xxx?xx?xx?xx?xx?xx?x"), Some(Cause::Rate));
}

#[test]
fn attempts_that_fail_together_open_it_when_the_fifth_in_order_has_failed() {
    let mut sim = with_rules(json!({}));
    let calls = [(); 8].map(|()| sim.start());
    for call in [0, 1, 3, 4, 5, 2] {
        sim.reply(calls[call], Reply::status(529));
    }
    assert_eq!(sim.breaker(), Open, "nothing that was sent before the last to fail is still running");
}

#[test]
fn a_success_counts_at_its_place_in_the_order_of_sending() {
    let mut sim = with_rules(json!({}));
    let calls = [(); 7].map(|()| sim.start());
    sim.reply(calls[2], Reply::ok());
    for call in [0, 1, 3, 4, 5, 6] {
        sim.reply(calls[call], Reply::status(529));
    }
    assert_eq!(sim.breaker(), Closed, "only four were sent after the success");
    assert_eq!(play(&mut sim, "x"), Open);
}

#[test]
fn a_relapse_within_ten_seconds_belongs_to_the_same_outage() {
    for (healthy_for, reset, same_outage) in [(10_000, false, true), (10_001, false, false), (0, true, false)] {
        let mut sim = opened();
        sim.advance(200_000);
        if reset {
            sim.operate("primary", false)
        } else {
            assert_eq!(play(&mut sim, "."), Closed)
        }
        sim.advance(healthy_for);
        play(&mut sim, "xxxxx");
        assert_eq!(sim.health("primary").ready_in_ms >= 14_000, same_outage);
    }
}

#[test]
fn one_probe_runs_at_a_time_and_its_result_decides() {
    for (reply, state, cause) in
        [(Reply::ok(), Closed, Cause::ProbeSucceeded), (Reply::status(529), Open, Cause::ProbeFailed)]
    {
        let mut sim = opened();
        let call = probe(&mut sim);
        assert_eq!((sim.breaker(), next_target(&mut sim)), (HalfOpen, "backup"));
        sim.reply(call, reply);
        let changes = sim.events.iter().filter_map(|event| match event.detail {
            Detail::Breaker { state, reason, .. } => Some((state, reason)),
            _ => None,
        });
        assert_eq!(Vec::from_iter(changes), [(Open, Cause::Streak), (HalfOpen, Cause::Probe), (state, cause)]);
    }
}

#[test]
fn a_result_from_before_the_outage_does_not_flip_it() {
    for late in [Reply::ok(), Reply::status(500)] {
        let mut sim = with_rules(json!({}));
        let straggler = sim.start();
        play(&mut sim, "xxxxx");
        let call = probe(&mut sim);
        sim.reply(straggler, late);
        assert_eq!((sim.breaker(), next_target(&mut sim)), (HalfOpen, "backup"), "only the probe may vouch");
        sim.reply(call, Reply::ok());
        assert_eq!(sim.breaker(), Closed);
    }
}

#[test]
fn failures_from_before_the_outage_do_not_reopen_it_after_recovery() {
    let mut sim = with_rules(json!({}));
    let stragglers: Vec<_> = (0..6).map(|_| sim.start()).collect();
    play(&mut sim, "xxxxx");
    let call = probe(&mut sim);
    sim.reply(call, Reply::ok());
    stragglers.into_iter().for_each(|call| sim.reply(call, Reply::status(529)));
    assert_eq!(sim.breaker(), Closed);
}

#[test]
fn a_cancelled_probe_is_no_evidence_and_frees_its_lease() {
    let mut sim = opened();
    let call = probe(&mut sim);
    sim.tell(call, Input::Cancel);
    assert_eq!((sim.breaker(), next_target(&mut sim)), (HalfOpen, "primary"));
}

#[test]
fn a_probe_whose_host_vanishes_is_replaced_within_seconds() {
    let mut sim = opened();
    let call = probe(&mut sim);
    sim.abandon(call);
    sim.advance(4_000);
    assert_eq!(sim.breaker(), HalfOpen);
    assert_eq!(play(&mut sim, "."), Closed);
}

#[test]
fn a_probe_that_hangs_loses_its_lease_but_may_still_vouch() {
    let mut sim = opened();
    let first = probe(&mut sim);
    sim.advance(29_999);
    assert_eq!(next_target(&mut sim), "backup");
    sim.advance(1);
    assert_eq!((next_target(&mut sim), next_target(&mut sim)), ("primary", "backup"));
    sim.reply(first, Reply::ok());
    assert_eq!(sim.breaker(), Closed);
}

#[test]
fn failures_inside_streams_open_it_and_then_only_a_whole_stream_closes_it() {
    for (failure, after_first_token) in
        [(Reply::opening().then(0, Step::Closed), HalfOpen), (Reply::status(529), Closed)]
    {
        let mut sim = with_rules(json!({}));
        sim.request.interface = Interface::Stream;
        sim.run_many(5, failure);
        let call = probe(&mut sim);
        sim.reply(call, Reply::opening());
        assert_eq!(sim.breaker(), after_first_token);
        sim.reply(call, Reply::hang().ended(0));
        assert_eq!(sim.breaker(), Closed);
    }
}

#[test]
fn a_forced_breaker_is_never_probed_until_it_is_reset() {
    let mut sim = with_rules(json!({}));
    sim.operate("primary", true);
    sim.advance(86_400_000);
    assert_eq!((sim.breaker(), next_target(&mut sim)), (Open, "backup"));
    sim.options(json!({ "chain": ["primary"] }));
    let shed = sim.run();
    assert_eq!(
        (shed.took(), shed.failure().class, shed.failure().retry_after_ms),
        (0, Class::Unavailable, Some(60_000))
    );
    sim.operate("primary", false);
    assert_eq!(play(&mut sim, "."), Closed);
}

#[test]
fn latency_that_stays_above_twice_its_baseline_for_a_minute_opens_it() {
    for (first_token, opens) in [(1_900, false), (2_500, true)] {
        let mut sim = with_rules(json!({}));
        sim.request.interface = Interface::Stream;
        sim.serve("backup", Reply::stream());
        sim.run_many(100, Reply::stream().after(1_000));
        sim.run_many(24, Reply::stream().after(first_token));
        assert_eq!(sim.breaker(), Closed);
        let moved = sim.run_many(3, Reply::stream().after(first_token))[2].targets() == ["backup"];
        assert_eq!((moved, sim.health("primary").reason), (opens, opens.then_some(Cause::Slow)));
        if opens {
            for (first_token, expected) in [(2_500, Open), (1_000, Closed)] {
                sim.advance(5_000);
                sim.run_many(1, Reply::stream().after(first_token));
                assert_eq!(sim.breaker(), expected, "only a quick probe ends a slowdown");
            }
        }
    }
}

#[test]
fn long_answers_are_not_slowness_and_a_lone_slow_target_stays_in_use() {
    let mut sim = with_rules(json!({}));
    sim.run_many(30, Reply::tokens(10, 60).after(1_000));
    sim.run_many(30, Reply::tokens(10, 960).after(10_000));
    assert_eq!(sim.health("primary").reason, None);
    sim.options(json!({ "chain": ["primary"] }));
    sim.run_many(30, Reply::tokens(10, 60).after(10_000));
    assert_eq!(sim.health("primary").reason, None);
}
