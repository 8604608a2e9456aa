//! Keys and stale answers.

use llm_breakwater::*;
use serde_json::{Value, json};

use crate::support::reply::Reply;
use crate::support::sim::{Fate, Sim};

fn keyed(options: Value) -> Sim {
    let mut sim = Sim::pair(options);
    (sim.request.key, sim.request.body) = (Some("order-1"), Some(&br#"{"a":1,"b":2}"#[..]));
    sim.serve("primary", Reply::ok());
    sim
}

/// The store's one entry.
pub fn entry(sim: &Sim) -> StoreEntry {
    let entries = &sim.store.borrow().entries;
    assert_eq!(entries.len(), 1);
    entries.values().next().unwrap().0.clone()
}

fn overwrite(sim: &Sim, value: &str) {
    sim.store.borrow_mut().entries.values_mut().for_each(|(entry, _)| entry.value = value.into());
}

/// Starts a call that claims the key and then runs no more code.
fn crash(sim: &mut Sim) {
    sim.serve("primary", Reply::hang());
    let call = sim.start();
    sim.abandon(call);
    sim.serve("primary", Reply::ok());
}

#[test]
fn an_answer_is_replayed_for_a_day_and_then_asked_for_again() {
    let mut sim = keyed(json!({}));
    assert_eq!(sim.run().store_ops.len(), 2);
    assert_eq!((entry(&sim).ttl_ms, entry(&sim).evict), (Some(86_400_000), Evict::First));
    // A store need not be punctual in dropping what has expired.
    sim.store.borrow_mut().entries.values_mut().for_each(|(entry, _)| entry.ttl_ms = None);
    sim.advance(86_399_999);
    let replay = sim.run();
    assert_eq!((replay.ending(), replay.outcome()), (&Ending::Recorded("answer".into()), Outcome::Replayed));
    assert_eq!((replay.sends.len(), replay.report().served_by.as_deref()), (0, Some("primary")));
    sim.advance(1);
    let fresh = sim.run();
    assert_eq!((fresh.outcome(), fresh.report().attempts.len()), (Outcome::Primary, 1));
}

#[test]
fn a_degraded_answer_is_replayed_as_degraded_and_only_for_a_minute() {
    let mut sim = keyed(json!({}));
    sim.run_many(1, Reply::status(529));
    sim.advance(59_999);
    let replay = sim.run_many(1, Reply::ok()).remove(0);
    assert_eq!((replay.outcome(), replay.report().degraded), (Outcome::Replayed, true));
    sim.advance(1);
    assert_eq!(sim.run().outcome(), Outcome::Primary);
}

#[test]
fn concurrent_holders_wait_for_the_one_call_and_poll_ever_less_often() {
    let mut sim = keyed(json!({}));
    sim.serve("primary", Reply::ok().after(20_000));
    let [first, second] = [sim.start(), sim.start()].map(|call| sim.finish(call));
    assert_eq!((first.sends.len(), second.sends.len(), second.outcome()), (1, 0, Outcome::Replayed));
    let gaps: Vec<_> = second.store_ops.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    assert_eq!((&gaps[..3], gaps.last(), second.waits[0].1), (&[30, 45, 67][..], Some(&1_000), Reason::Key));
}

#[test]
fn a_key_is_scoped_by_workflow_and_credential_and_bound_to_its_request() {
    let mut sim = keyed(json!({}));
    sim.run();
    sim.request.body = Some(br#"{ "b": 2, "a": 1 }"#);
    assert_eq!(sim.run().outcome(), Outcome::Replayed);
    sim.request.body = Some(br#"{"a":2}"#);
    assert_eq!(sim.run().failure().class, Class::KeyConflict);
    sim.options(json!({ "workflow": "other" }));
    assert_eq!(sim.run().outcome(), Outcome::Primary);
    let outcomes = ["one", "two", "one"].map(|credential| {
        sim.request = Request { key: Some("k"), credential, ..Request::post("https://a.test/v1/responses", b"{}") };
        sim.run().outcome()
    });
    assert_eq!(outcomes, [Outcome::Primary, Outcome::Primary, Outcome::Replayed]);
}

#[test]
fn a_failed_or_cancelled_call_frees_its_key_at_once() {
    let mut sim = keyed(json!({}));
    sim.run_many(1, Reply::status(400));
    assert!(sim.store.borrow().entries.is_empty());
    sim.serve("primary", Reply::hang());
    let call = sim.start();
    sim.tell(call, Input::Cancel);
    assert!(sim.store.borrow().entries.is_empty());
}

#[test]
fn a_dead_holders_lease_ends_a_margin_after_its_deadline_and_its_attempt_may_have_been_billed() {
    for (deadline, lease) in [(10_000, 12_000), (100_000, 110_000), (400_000, 430_000)] {
        let mut sim = keyed(json!({ "deadlineMs": deadline }));
        crash(&mut sim);
        assert_eq!((entry(&sim).ttl_ms, entry(&sim).evict), (Some(lease + 86_400_000), Evict::Never));
        sim.options(json!({}));
        let heir = sim.run();
        assert_eq!(heir.times(), [lease]);
        let attempts = heir.report().attempts.iter().map(|attempt| (attempt.number, attempt.maybe_billed));
        assert_eq!(Vec::from_iter(attempts), [(0, true), (1, false)]);
    }
}

#[test]
fn lost_attempts_are_remembered_through_a_failed_call_and_up_to_sixteen() {
    let mut sim = keyed(json!({ "deadlineMs": 1_000 }));
    for _ in 0..20 {
        crash(&mut sim);
        sim.advance(3_000);
    }
    sim.run_many(1, Reply::status(400));
    assert_eq!(entry(&sim).evict, Evict::First, "a claim that has expired need not be kept");
    assert_eq!(sim.run_many(1, Reply::ok())[0].report().attempts.len(), 17);
}

#[test]
fn a_lost_attempt_is_put_down_to_the_target_that_was_ready() {
    let mut sim = keyed(json!({ "deadlineMs": 1_000 }));
    sim.operate("primary", true);
    sim.serve_in_turn("backup", [Reply::hang(), Reply::ok()]);
    crash(&mut sim);
    sim.advance(3_000);
    assert_eq!(&*sim.run().report().attempts[0].target, "backup");
}

#[test]
fn a_claim_names_the_target_that_is_ready_and_so_needs_no_second_write() {
    let mut sim = keyed(json!({}));
    sim.operate("primary", true);
    assert_eq!(sim.run().store_ops.len(), 2);
}

#[test]
fn a_waiter_that_runs_out_of_time_is_told_when_the_lease_ends() {
    let mut sim = keyed(json!({ "deadlineMs": 10_000 }));
    crash(&mut sim);
    let waiter = sim.run();
    assert_eq!((waiter.failure().class, waiter.failure().retry_after_ms), (Class::Deadline, Some(2_000)));
    assert_eq!(entry(&sim).evict, Evict::Never, "it leaves the holder's claim alone");
}

#[test]
fn a_stream_that_outlives_its_lease_renews_it() {
    let mut sim = keyed(json!({ "idleMs": 2_000_000 }));
    sim.request.interface = Interface::Stream;
    sim.serve("primary", Reply::opening().ended(1_000_000));
    sim.start();
    sim.advance(700_000);
    assert_eq!(sim.run().outcome(), Outcome::Replayed);
}

#[test]
fn nothing_is_sent_when_the_store_fails_stays_silent_or_holds_an_unreadable_record() {
    for (fate, took) in [(Fate::Refused, 0), (Fate::Unconfirmed, 0), (Fate::Unanswered, 5_000)] {
        let mut sim = keyed(json!({}));
        sim.fates = [fate].into();
        let trace = sim.run();
        assert_eq!((trace.sends.len(), trace.failure().class, trace.took()), (0, Class::Store, took));
        assert!(sim.store.borrow().entries.is_empty(), "a claim that may have gone through is taken back");
    }
    let mut sim = keyed(json!({}));
    sim.run();
    for text in [entry(&sim).value.replace(r#""v":1"#, r#""v":2"#), "{".into(), r#"{"v":1}"#.into()] {
        overwrite(&sim, &text);
        assert_eq!((sim.run().failure().class, entry(&sim).value), (Class::Store, text));
    }
}

#[test]
fn the_last_write_is_repeated_until_it_is_known_to_have_gone_through() {
    for (fates, writes) in [(&[Fate::Refused, Fate::Refused][..], 3), (&[Fate::Unconfirmed], 2)] {
        let mut sim = keyed(json!({}));
        sim.fates = [&[Fate::Done], fates].concat().into();
        assert_eq!(sim.run().store_ops.len(), 1 + writes);
        assert_eq!(sim.run().outcome(), Outcome::Replayed);
    }
    let mut sim = keyed(json!({}));
    sim.fates = [Fate::Done, Fate::Unanswered].into();
    assert_eq!(sim.run().outcome(), Outcome::Primary, "a paid answer is served even if it cannot be stored");
}

#[test]
fn the_last_write_replaces_our_own_record_or_a_lost_one_but_never_anothers() {
    type Change = fn(String) -> Option<String>;
    let changes: [(Change, bool); 4] = [
        (|ours| Some(ours + " "), true),
        (|_| None, true),
        (|ours| Some(ours.replace(r#""owner":""#, r#""owner":"other"#)), false),
        (|_| Some("damaged".into()), false),
    ];
    for (change, replaced) in changes {
        let mut sim = keyed(json!({}));
        sim.serve("primary", Reply::ok().after(100));
        let call = sim.start();
        match change(entry(&sim).value) {
            Some(text) => overwrite(&sim, &text),
            None => sim.store.borrow_mut().entries.clear(),
        }
        sim.finish(call);
        assert_eq!(entry(&sim).value.contains("answer"), replaced);
    }
}

#[test]
fn a_key_whose_answer_cannot_be_stored_is_spent() {
    let mut sim = keyed(json!({}));
    sim.run();
    let room = MAX_RECORD_BYTES - (entry(&sim).value.len() - "answer".len());
    assert_eq!(MAX_RECORD_BYTES, 8 * 1024 * 1024);
    for (text, replayed) in [(None, false), (Some("a".repeat(room + 1)), false), (Some("a".repeat(room)), true)] {
        let mut sim = keyed(json!({}));
        sim.caller.record = Some(text);
        sim.run();
        let again = sim.run();
        assert_eq!((again.sends.len(), again.report().complete), (0, replayed));
    }
}

#[test]
fn the_last_good_answer_to_the_same_request_is_served_stale_before_the_last_resort() {
    let mut sim = keyed(json!({ "staleMs": 10_000, "retry": { "attempts": 2 } }));
    (sim.request.key, sim.request.hooks.last_resort) = (None, true);
    sim.run();
    assert_eq!(entry(&sim).ttl_ms, Some(10_000));
    sim.caller.record = Some(Some("lesser".into()));
    assert_eq!(sim.run_many(1, Reply::status(529))[0].outcome(), Outcome::Fallback);
    sim.serve("backup", Reply::status(529));
    sim.advance(9_999);
    let stale = sim.run();
    assert_eq!((stale.ending(), stale.outcome()), (&Ending::Recorded("answer".into()), Outcome::Stale));
    let same = sim.request.body.replace(b"{}");
    assert_eq!(sim.run().outcome(), Outcome::LastResort, "another request has no stale answer");
    sim.request.body = same;
    sim.advance(1);
    assert_eq!(sim.run().outcome(), Outcome::LastResort);
}
