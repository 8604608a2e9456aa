//! No wait or rate-limit header gives a senseless wait, or keeps a call past its deadline.
#![no_main]

use llm_breakwater::{Headers, Millis, classify};
use llm_breakwater_fuzz::support::START;
use llm_breakwater_fuzz::support::reply::Reply;
use llm_breakwater_fuzz::support::sim::Sim;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for now in [START, Millis::MIN, Millis::MAX] {
        let wait = classify(429, Headers(text), text.as_bytes(), now).retry_after_ms;
        assert!(wait.is_none_or(|wait| (0..=366 * 86_400_000).contains(&wait)));
    }
    let mut sim = Sim::lone(json!({ "deadlineMs": 2000, "retry": { "attempts": 2 } }));
    for (headers, reply) in text.split("\n\n").zip([Reply::ok(), Reply::status(429), Reply::ok()]) {
        assert!(sim.run_many(1, reply.header(headers))[0].took() <= 2000);
    }
    assert!(sim.engine.ready_in(sim.now, &sim.profile) >= 0);
});
