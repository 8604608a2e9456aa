//! The app in Node, against fake providers on loopback sockets.
#![cfg(target_arch = "wasm32")]

mod fake;

use std::pin::pin;

use futures_util::StreamExt;
use futures_util::future::{join_all, select};
use js_sys::Function;
use llm_breakwater::*;
use rust_host::Chat;
use serde_json::{Value, json};
use wasm_bindgen_test::wasm_bindgen_test;

use fake::Provider;

async fn pair(primary: Value, backup: Value, options: Value) -> (Chat, Provider, Provider) {
    let (primary, backup) = (Provider::start("primary", primary).await, Provider::start("backup", backup).await);
    let targets = TargetSpec::list_from_json(&json!([primary.target, backup.target]).to_string()).unwrap();
    let settings = Settings::from_json(&json!([{ "retry": { "baseMs": 5 } }, options]).to_string()).unwrap();
    (Chat::new(targets, settings).unwrap(), primary, backup)
}

/// Also returns each text that was shown.
async fn ask(chat: &Chat) -> (Result<Report, Box<Failure>>, Vec<String>) {
    let mut shown = Vec::new();
    (chat.ask("Hello", |text| shown.push(text.into())).await, shown)
}

#[wasm_bindgen_test]
async fn a_healthy_primary_streams_its_answer_with_its_own_key_and_model() {
    let answer = "A \"quoted\"\nline 🌊";
    let (chat, primary, backup) = pair(json!({ "answer": answer }), json!({}), json!({})).await;
    let (report, shown) = ask(&chat).await;
    assert_eq!((report.unwrap().outcome, shown.last().unwrap().as_str()), (Outcome::Primary, answer));
    assert!(shown.iter().all(|text| answer.starts_with(text)));
    assert_eq!((&primary.requests()[0]["model"], backup.requests().len()), (&json!("primary-model"), 0));
}

#[wasm_bindgen_test]
async fn the_backup_answers_however_the_primary_fails() {
    let faults = [
        (json!("overloaded"), Class::Overloaded),
        (json!("quota"), Class::Quota),
        (json!("reset"), Class::Network),
        (json!({ "type": "rate_limited", "retryAfterMs": 60_000 }), Class::RateLimited),
        (json!({ "type": "quiet_end", "at": "before_content" }), Class::ServerError),
    ];
    for (fault, class) in faults {
        let (chat, _primary, _backup) = pair(json!({ "fault": fault }), json!({ "answer": "Hi" }), json!({})).await;
        let (report, shown) = ask(&chat).await;
        let report = report.unwrap();
        assert_eq!((report.attempts[0].class, report.served_by.as_deref()), (class, Some("backup")));
        assert_eq!(shown, ["Hi"]);
    }
}

#[wasm_bindgen_test]
async fn a_primary_that_hangs_is_given_up_and_its_connection_closed() {
    let (primary, backup) =
        (Provider::start("primary", json!({ "fault": "hang" })).await, Provider::start("backup", json!({})).await);
    let mut targets = TargetSpec::list_from_json(&json!([primary.target, backup.target]).to_string()).unwrap();
    targets[0].first_token_ms = Some(100);
    let report = ask(&Chat::new(targets, Settings::default()).unwrap()).await.0.unwrap();
    assert_eq!((report.attempts[0].class, report.outcome), (Class::Timeout, Outcome::Fallback));
    primary.all_closed().await;
}

#[wasm_bindgen_test]
async fn text_from_a_stream_that_breaks_is_taken_back_and_never_spliced() {
    let broken = json!({ "fault": "quiet_end", "answerTokens": 4 });
    let (chat, _primary, _backup) =
        pair(broken, json!({ "answerTokens": 2 }), json!({ "afterOutput": "restart" })).await;
    let (report, shown) = ask(&chat).await;
    assert_eq!((report.unwrap().complete, shown.last().unwrap().as_str()), (true, "backup-1 backup-2"));
    assert!(shown[0].starts_with("primary-1") && shown.contains(&String::new()), "{shown:?}");
}

#[wasm_bindgen_test]
async fn calls_share_a_breaker_so_a_failing_primary_is_left_alone() {
    let options = json!({ "breaker": { "failures": 3, "openMs": 600_000 } });
    let (chat, primary, _backup) = pair(json!({ "fault": "overloaded" }), json!({}), options).await;
    join_all([(); 3].map(|()| ask(&chat))).await;
    let report = ask(&chat).await.0.unwrap();
    assert_eq!((report.skipped[0].reason, primary.requests().len()), (Reason::Open, 3));
}

#[wasm_bindgen_test]
async fn a_bad_request_is_an_error_and_is_sent_once() {
    let (chat, primary, backup) = pair(json!({ "fault": "invalid_request" }), json!({}), json!({})).await;
    assert_eq!(ask(&chat).await.0.unwrap_err().class, Class::InvalidRequest);
    assert_eq!((primary.requests().len(), backup.requests().len()), (1, 0));
}

#[wasm_bindgen_test]
async fn dropping_the_future_closes_the_connection_and_frees_the_slot() {
    let primary = Provider::start("primary", json!({ "fault": "stall" })).await;
    let mut targets = TargetSpec::list_from_json(&json!([primary.target]).to_string()).unwrap();
    targets[0].max_concurrent = Some(1);
    let retry = Retry { max_wait_ms: 0, ..Settings::default().retry };
    let chat = Chat::new(targets, Settings { retry, ..Settings::default() }).unwrap();
    for _ in 0..2 {
        let (shown, mut texts) = futures_channel::mpsc::unbounded();
        select(pin!(chat.ask("Hello", |_| shown.unbounded_send(()).unwrap())), texts.next()).await;
        primary.all_closed().await;
    }
    assert_eq!(primary.requests().len(), 2);
}

#[wasm_bindgen_test]
async fn javascript_gets_the_report_as_json_and_a_failure_as_an_error() {
    let (healthy, refusing) =
        (Provider::start("a", json!({})).await, Provider::start("b", json!({ "fault": "auth" })).await);
    let [healthy_chat, refusing_chat] =
        [&healthy, &refusing].map(|fake| Chat::from_json(&json!([fake.target]).to_string()).unwrap());
    let show = Function::default();
    let report: Value = serde_json::from_str(&healthy_chat.ask_from_js("Hello", &show).await.unwrap()).unwrap();
    assert_eq!(report["servedBy"], "a");
    let error =
        js_sys::Error::from(wasm_bindgen::JsValue::from(refusing_chat.ask_from_js("Hello", &show).await.unwrap_err()));
    assert!(String::from(error.message()).contains("auth"), "{error:?}");
    assert!(Chat::from_json(r#"[{ "name": "nowhere" }]"#).is_err());
}
