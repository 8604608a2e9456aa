//! Any options, URL and body are read without a panic. A rerouted request stays JSON, and goes where its target is.
#![no_main]

use llm_breakwater::*;
use llm_breakwater_fuzz::support::START;
use serde_json::Value;

const TARGETS: &str = r#"[
    { "name": "own", "baseURL": "https://own.test/v1" },
    { "name": "other", "baseURL": "https://other.test/api/v2", "model": "small", "credential": "key", "contextTokens": 99 }
]"#;

fn read_options(text: &str) {
    let _ = ScopeLimits::from_json(text);
    let mut engine =
        TargetSpec::list_from_json(text).and_then(Engine::new).or_else(|_| Engine::new(Vec::new())).unwrap();
    if let Ok(profile) = engine.profile(Settings::from_json(text).unwrap_or_default()) {
        let call = engine.open(START, &profile, None);
        engine.step(START, call, Input::Begin(Request::post("https://own.test/v1/chat/completions", b"{}")));
        engine.step(START, call, Input::Attempt(1, News::Threw(r#"[{"status":500}]"#)));
    }
}

fn reroute(path: &str, body: &str) {
    let mut engine = Engine::new(TargetSpec::list_from_json(TARGETS).unwrap()).unwrap();
    let limits = Limits { output_tokens: Some(u32::MAX), ..Limits::default() };
    let profile = engine.profile(Settings { limits, stale_ms: Some(1), ..Settings::default() }).unwrap();
    let (call, url) = (engine.open(START, &profile, None), format!("https://own.test/{path}"));
    engine.step(START, call, Input::Begin(Request::post(&url, body.as_bytes())));
    let Some(route) = engine.route(call, 1, &url, body.as_bytes()) else { return };
    assert!(route.url == url || route.url.starts_with("https://other.test/api/v2"), "{}", route.url);
    if let (Some(new), Ok(Value::Object(_))) = (route.body, serde_json::from_str(body)) {
        assert!(serde_json::from_slice::<Value>(new.as_ref()).unwrap().is_object());
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| match text.split_once('\n') {
    Some((path, body)) if !text.starts_with(['[', '{']) => reroute(path, body),
    _ => read_options(text),
});
