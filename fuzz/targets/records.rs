//! Whatever a store holds, a call ends in time, and a side effect whose record exists does not run.
#![no_main]

use llm_breakwater::{Interface, Question};
use llm_breakwater_fuzz::support::reply::Reply;
use llm_breakwater_fuzz::support::sim::Sim;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [mode, text @ ..] = data else { return };
    let mut sim = Sim::lone(json!({ "deadlineMs": 1000, "staleMs": 60_000, "retry": { "attempts": 1 } }));
    let is_effect = mode % 4 == 0;
    match mode % 4 {
        0 => (sim.request.interface, sim.request.key) = (Interface::Once, Some("key")),
        1 => sim.request.key = Some("key"),
        2 => sim.request.body = Some(b"{}"),
        _ => sim.request.hooks.shared_store = true,
    }
    sim.run_many(1, Reply::ok());
    sim.operate("primary", false);
    for (entry, _) in sim.store.borrow_mut().entries.values_mut() {
        // A digest is beyond guessing, so `@` stands for the true one.
        let written: serde_json::Value = serde_json::from_str(&entry.value).unwrap();
        entry.value = String::from_utf8_lossy(text).replace('@', written["request"].as_str().unwrap_or_default());
    }
    for reply in [Reply::status(500), Reply::ok()] {
        sim.advance(1000);
        let trace = sim.run_many(1, reply).remove(0);
        assert!(trace.took() <= 1000);
        assert!(!(is_effect && trace.questions.iter().any(|(_, question)| *question == Question::Effect)));
    }
});
