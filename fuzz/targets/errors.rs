//! Any error body and any thrown error has a class, and a wait that makes sense.
#![no_main]

use llm_breakwater::{Class, Headers, classify, classify_thrown};
use llm_breakwater_fuzz::support::START;
use serde_json::json;

const STATUSES: [u16; 10] = [200, 302, 400, 401, 402, 404, 429, 500, 503, u16::MAX];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [mode, body @ ..] = data else { return };
    let (status, text) = (STATUSES[usize::from(mode % 10)], String::from_utf8_lossy(body));
    let verdict = match mode / 10 % 4 {
        0 => classify_thrown(&text, START),
        1 => classify_thrown(&json!([{ "name": "APIError", "message": text }]).to_string(), START),
        _ => classify(status, Headers(""), body, START),
    };
    assert!(verdict.class != Class::Ok || (status == 200 && mode / 10 % 4 > 1), "an error is never ok");
    assert!(verdict.retry_after_ms.is_none_or(|wait| (0..=366 * 86_400_000).contains(&wait)));
});
