//! Which targets a request may use at all.

use llm_breakwater::*;
use serde_json::{Value, json};

use crate::selector::LONG;
use crate::support::START;
use crate::support::reply::Reply;
use crate::support::sim::Sim;

const URL: &str = "https://a.test/v1/chat/completions";

/// The index of the target that gets the first attempt of each of these requests.
fn addressed<const N: usize>(targets: Value, requests: [(&str, &str); N]) -> [usize; N] {
    let mut sim = Sim::new(targets, json!({}));
    requests.map(|(url, model)| {
        let (call, body) =
            (sim.engine.open(START, &sim.profile, None), json!({ "model": model, "messages": [] }).to_string());
        let mut actions = sim.engine.step(START, call, Input::Begin(Request::post(url, body.as_bytes())));
        actions.find_map(|action| if let Action::Send { target, .. } = action { Some(target) } else { None }).unwrap()
    })
}

fn fetching(targets: Value, body: &'static [u8]) -> Sim {
    let mut sim = Sim::new(targets, json!({ "retry": { "attempts": 2 } }));
    sim.request = Request::post(URL, body);
    sim.serve("primary", Reply::status(529));
    sim.serve("backup", Reply::ok());
    sim
}

#[test]
fn a_request_starts_from_the_longest_base_that_matches_and_then_the_named_model() {
    let base = "https://a.test/v1";
    let targets = json!([{ "baseURL": "https://a.test" }, { "baseURL": base }, { "baseURL": base, "model": "m" }]);
    let requests = [
        (URL, "m"),
        (URL, "other"),
        ("https://a.test/v10/chat/completions", "m"),
        ("https://b.test/v1/chat/completions", "m"),
    ];
    assert_eq!(addressed(targets, requests), [2, 1, 0, 3]);
    assert_eq!(addressed(json!([{ "baseURL": base }, { "baseURL": base }]), [(URL, "m")]), [0]);
}

#[test]
fn a_target_with_no_base_matches_by_model_or_when_none_has_a_base() {
    assert_eq!(addressed(json!([{}, { "model": "m" }]), [(URL, "m"), (URL, "other")]), [1, 0]);
    assert_eq!(
        addressed(json!([{}, { "model": "m" }, { "baseURL": "https://b.test" }]), [(URL, "m"), (URL, "other")]),
        [1, 3]
    );
}

#[test]
fn a_request_matches_only_a_target_of_its_own_format() {
    let targets = json!([{ "format": "anthropic" }, { "format": "openai-chat" }]);
    assert_eq!(addressed(targets, [(URL, "m"), ("https://a.test/v1/messages", "m")]), [1, 0]);
    assert_eq!(addressed(json!([{}, { "format": "anthropic" }]), [("https://a.test/invoke", "m")]), [1]);
    assert_eq!(fetching(json!([{}, { "format": "gemini" }]), b"{}").run().skipped(), [("backup", Reason::Format)]);
}

#[test]
fn a_key_with_no_base_stays_on_the_first_origin_that_saw_it() {
    let requests = [(URL, "m"), ("https://b.test/v1/chat/completions", "m"), (URL, "m")];
    assert_eq!(addressed(json!([{ "credential": "key" }]), requests), [0, 1, 0]);
    let mut sim = fetching(json!([{}, { "credential": "key" }]), b"{}");
    assert_eq!(sim.run().outcome(), Outcome::Fallback);
    sim.request.url = requests[1].0;
    assert_eq!(sim.run().skipped(), [("backup", Reason::Origin)]);
}

#[test]
fn a_target_that_lacks_what_the_request_needs_is_skipped_and_reported() {
    let needs: [(&[u8], _, _); 4] = [
        (br#"{"messages":[{"content":[{"type":"image_url"}]}]}"#, "vision", Reason::Vision),
        (br#"{"modalities":["audio"]}"#, "audio", Reason::Audio),
        (br#"{"tools":[{"type":"function"}]}"#, "tools", Reason::Tools),
        (br#"{"response_format":{"type":"json_object"}}"#, "json", Reason::Json),
    ];
    for (body, capability, reason) in needs {
        assert_eq!(fetching(json!([{}, { "can": [] }]), body).run().skipped(), [("backup", reason)]);
        assert_eq!(fetching(json!([{}, { "can": [capability] }]), body).run().outcome(), Outcome::Fallback);
        let nobody = fetching(json!([{ "can": [] }]), body).run();
        assert_eq!((nobody.sends.len(), nobody.failure().class), (0, Class::NoTarget));
    }
}

#[test]
fn a_fallback_is_skipped_or_shrunk_for_on_an_estimate_but_the_callers_own_target_is_not() {
    let mut sim = Sim::new(json!([{ "contextTokens": 1 }, { "contextTokens": 9 }, { "contextTokens": 10 }]), json!({}));
    sim.request.body = Some(LONG);
    ["backup", "third"].into_iter().for_each(|target| sim.serve(target, Reply::ok()));
    let trace = sim.run_many(1, Reply::status(529)).remove(0);
    assert_eq!((trace.targets(), trace.skipped()), (vec!["primary", "third"], vec![("backup", Reason::Context)]));
    (sim.request.hooks.shrink, sim.caller.shrink) = (true, [&b"[1]"[..]].into());
    let trace = sim.run();
    assert_eq!((trace.targets(), trace.questions), (vec!["primary", "backup"], vec![(0, Question::Shrink(1))]));
}

#[test]
fn a_request_is_sent_where_it_is_addressed_however_small_that_targets_context() {
    let body = br#"{"messages":[{"content":"far more than a single token"}]}"#;
    let trace = fetching(json!([{ "contextTokens": 1 }, { "contextTokens": 1 }]), body).run();
    assert_eq!((trace.targets(), trace.skipped()), (vec!["primary"; 2], vec![("backup", Reason::Context)]));
}

#[test]
fn a_request_that_leans_on_held_state_stays_on_its_target_even_in_a_pool() {
    let mut sim = fetching(json!([{ "weight": 0 }, { "weight": 1 }]), br#"{"previous_response_id":"r1"}"#);
    let trace = sim.run();
    assert_eq!((trace.targets(), trace.skipped()), (vec!["primary"; 2], vec![("backup", Reason::Pinned)]));
}

#[test]
fn a_request_that_acts_is_repeated_only_after_a_certain_refusal() {
    let replies = [
        (Reply::status(429), 2),
        (Reply::threw("ECONNREFUSED"), 2),
        (Reply::status(500), 1),
        (Reply::threw("ECONNRESET"), 1),
    ];
    for (reply, attempts) in replies {
        assert_eq!(fetching(json!([{}]), br#"{"tools":[{"type":"mcp"}]}"#).run_many(1, reply)[0].sends.len(), attempts);
    }
}

#[test]
fn a_chain_sets_the_order_and_a_call_may_leave_targets_out() {
    let mut sim = Sim::new(json!([{}, {}, {}]), json!({ "chain": ["third", "primary"] }));
    sim.serve("third", Reply::status(529));
    assert_eq!(sim.run_many(1, Reply::ok())[0].targets(), ["third", "primary"]);
    sim.request.without = 0b100;
    assert_eq!(sim.run().outcome(), Outcome::Primary);
}

#[test]
fn a_target_may_declare_whether_it_is_degraded() {
    let cases = [
        (json!({ "model": "m", "degraded": true }), true),
        (json!({ "degraded": false }), false),
        (json!({ "model": "m" }), false),
    ];
    for (backup, degraded) in cases {
        assert_eq!(fetching(json!([{ "model": "m" }, backup]), br#"{"model":"m"}"#).run().report().degraded, degraded);
    }
}

#[test]
fn neighbours_with_weights_share_traffic_in_proportion() {
    let mut sim = Sim::new(json!([{ "weight": 1 }, { "weight": 3 }, { "weight": 6 }]), json!({}));
    ["backup", "third"].into_iter().for_each(|target| sim.serve(target, Reply::ok()));
    let traces = sim.run_many(1_000, Reply::ok());
    for (target, share) in [("primary", 100), ("backup", 300), ("third", 600)] {
        assert!(traces.iter().filter(|trace| trace.targets() == [target]).count().abs_diff(share) < 50);
    }

    let mut sim = Sim::new(json!([{}, { "weight": 0 }, { "weight": 1 }]), json!({}));
    sim.serve("third", Reply::ok());
    assert_eq!(sim.run_many(1, Reply::status(529))[0].targets(), ["primary", "third"], "a pool keeps its place");
}
