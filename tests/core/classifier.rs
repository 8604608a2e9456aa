//! Classes and stated waits. The replies are made up, in the style of real ones.

use llm_breakwater::Class::*;
use llm_breakwater::{Class, Headers, Millis, classify, classify_thrown};
use serde_json::{Value, json};

use crate::support::START;

fn class_of(status: u16, body: &str) -> Class {
    classify(status, Headers(""), body.as_bytes(), START).class
}

fn wait(headers: &str, message: &str) -> Option<Millis> {
    classify(429, Headers(headers), message.as_bytes(), START).retry_after_ms
}

fn thrown(chain: Value) -> llm_breakwater::Verdict {
    classify_thrown(&chain.to_string(), START)
}

#[test]
fn a_status_alone_has_a_class() {
    let classes: [(Class, &[u16]); 8] = [
        (InvalidRequest, &[400, 405, 422]),
        (Auth, &[401, 403]),
        (Quota, &[402]),
        (ModelNotFound, &[404, 410]),
        (ContextLength, &[413]),
        (RateLimited, &[429]),
        (Overloaded, &[498, 503, 529]),
        (ServerError, &[200, 408, 409, 500, 502, 504, 524]),
    ];
    for (class, statuses) in classes {
        statuses.iter().for_each(|status| assert_eq!(class_of(*status, ""), class, "{status}"));
    }
}

#[test]
fn the_body_outranks_the_status_in_any_envelope_and_letter_case() {
    let cases = [
        (400, "The credit balance of this team is empty.", Quota),
        (429, "Rate limit of 50 requests per day reached.", Quota),
        (429, "You exceeded your current quota of 10 requests per minute.", RateLimited),
        (429, "You exceeded your current quota.", Quota),
        (429, "Request too large: 90000 tokens per min wanted, 30000 allowed.", ContextLength),
        (429, "We are at capacity for this tier.", Overloaded),
        (500, "Input of 9000 tokens is over the context size of 4096.", ContextLength),
        (500, "Upstream overloaded.", Overloaded),
        (400, "This API key is invalid.", Auth),
        (400, "Model tiny-1 has been retired.", ModelNotFound),
        (403, "Your prompt was flagged.", ContentFilter),
        (400, "Unknown field daily_capacity.", InvalidRequest),
        (500, "Our worker hit an authentication error.", ServerError),
        (429, "Too many requests. See https://a.test/billing/spend_limit", RateLimited),
        (429, "Too many requests ([help](https://a.test/billing/spend_limit)).", RateLimited),
        (429, "请访问https://a.test/充值，余额不足", Quota),
    ];
    for (status, message, class) in cases {
        let inner = json!({ "error": { "message": message } });
        let wrapped =
            json!({ "error": { "message": "Provider returned error", "metadata": { "raw": inner.to_string() } } });
        let envelopes = [json!({ "error": message }), json!({ "detail": message }), json!([inner]), wrapped, inner];
        for body in envelopes.iter().map(Value::to_string).chain([message.into(), message.to_uppercase()]) {
            assert_eq!(class_of(status, &body), class, "{status} {body}");
        }
    }
}

#[test]
fn less_usual_wordings_follow_the_same_rules() {
    let cases = [
        (400, r#"{"error":{"type":"invalid_request_error","message":"This seat is out of extra usage."}}"#, Quota),
        (429, r#"{"error":{"message":"Insufficient account funds for this call"}}"#, Quota),
        (429, r#"{"error":{"code":"1113","message":"账户余额不足"}}"#, Quota),
        (403, r#"{"error":{"code":"AccountOverdueError"}}"#, Quota),
        (200, r#"{"base_resp":{"status_code":1008,"status_msg":"insufficient balance"}}"#, Quota),
        (200, r#"{"choices":[{"finish_reason":"stop"}],"base_resp":{"status_code":0,"status_msg":""}}"#, Ok),
        (400, r#"{"error":{"message":"Sorry, the requested model is not supported."}}"#, ModelNotFound),
        (400, r#"{"error":{"code":"model_not_supported"}}"#, ModelNotFound),
        (400, r#"{"error":{"message":"top_k is not supported with this model."}}"#, InvalidRequest),
        (400, r#"{"error":{"code":"model_max_prompt_tokens_exceeded"}}"#, ContextLength),
        (
            400,
            r#"{"error":{"message":"That exceeds the maximum allowed input length of 4096 tokens."}}"#,
            ContextLength,
        ),
        (400, r#"{"error":{"message":"serviceUnavailableException: unable to process this"}}"#, Overloaded),
    ];
    let wrong = cases.iter().filter(|(status, body, class)| class_of(*status, body) != *class);
    assert_eq!(wrong.map(|(status, body, _)| (body, class_of(*status, body))).collect::<Vec<_>>(), []);
}

#[test]
fn echoed_user_text_and_a_proxys_page_do_not_decide_the_class() {
    assert_eq!(class_of(422, r#"{"detail":[{"msg":"Field required","input":"my credit balance"}]}"#), InvalidRequest);
    assert_eq!(class_of(502, "<html>The server may be overloaded, or over its usage limit.</html>"), ServerError);
    let answer = json!({ "choices": [{ "message": { "content": "error: rate limit" }, "finish_reason": "stop" }] });
    assert_eq!(class_of(200, &answer.to_string()), Ok);
}

#[test]
fn a_code_in_the_body_or_a_header_stands_in_for_words() {
    assert_eq!(class_of(200, r#"{"error":{"code":429,"message":"No."}}"#), RateLimited);
    assert_eq!(class_of(429, r#"{"errors":[{"code":4006,"message":"No."}]}"#), Quota);
    let header = Headers("X-Amzn-ErrorType: ThrottlingException:http://a.test/");
    assert_eq!(classify(400, header, br#"{"message":"No."}"#, START).class, RateLimited);
}

#[test]
fn every_form_of_stated_wait_is_read() {
    let in_headers = [
        ("Retry-After: 3", 3_000),
        (" retry-after :  2.5 \r\n", 2_500),
        ("retry-after: 1\nretry-after-ms: 0", 1_000),
        ("x-ms-retry-after-ms: 80.2", 81),
        ("retry-after: Fri, 15 Jan 2027 08:00:09 GMT", 9_000),
        ("retry-after: Friday, 15-Jan-27 08:00:09 GMT", 9_000),
        ("retry-after: Fri, 15 Jan 2027 07:00:00 GMT", 0),
        ("date: Tue, 29 Feb 2028 23:59:58 GMT\nretry-after: Wed, 01 Mar 2028 00:00:02 GMT", 4_000),
        ("x-ratelimit-remaining-tokens: 0\nx-ratelimit-reset-tokens: 1m3.5s\nx-ratelimit-reset-requests: 9m", 63_500),
        ("x-ratelimit-remaining: 0\nx-ratelimit-reset: 1800000007", 7_000),
        (
            "anthropic-ratelimit-requests-remaining: 0\nanthropic-ratelimit-requests-reset: 2027-01-15T09:00:05+01:00",
            5_000,
        ),
    ];
    in_headers.into_iter().for_each(|(headers, ms)| assert_eq!(wait(headers, ""), Some(ms), "{headers}"));
    let in_bodies = [
        ("Please try again in 33ms.", 33),
        ("Retry after 1 minute 5 seconds", 65_000),
        ("Your limit resets at 2027-01-15 08:10:00.", 600_000),
        (r#"{"error":{"message":"Please retry in 4.2501s.","details":[{"retryDelay":"4s"}]}}"#, 4_251),
        (
            r#"{"error":{"metadata":{"headers":{"X-RateLimit-Remaining":"0","X-RateLimit-Reset":"1800000002000"}}}}"#,
            2_000,
        ),
    ];
    in_bodies.into_iter().for_each(|(body, ms)| assert_eq!(wait("", body), Some(ms), "{body}"));
}

#[test]
fn a_senseless_wait_is_ignored_or_capped() {
    ["soon", "", "-5", "NaN"]
        .into_iter()
        .for_each(|value| assert_eq!(wait(&format!("retry-after: {value}"), ""), None));
    assert_eq!(wait("retry-after: 99999999999999999999999", ""), Some(366 * 86_400_000));
    assert_eq!(classify(400, Headers("retry-after: 1"), b"", START).retry_after_ms, None);
}

#[test]
fn a_rate_limit_of_an_hour_is_a_spent_allowance() {
    let class = |headers| classify(429, Headers(headers), b"", START).class;
    assert_eq!([class("retry-after: 3599"), class("retry-after: 3600")], [RateLimited, Quota]);
}

#[test]
fn what_runtimes_and_sdks_throw_is_classified_through_its_causes() {
    let cases = [
        (json!([{ "name": "TypeError", "message": "Load failed" }]), Network),
        (json!([{ "name": "Error", "message": "Network connection lost." }]), Network),
        (json!([{ "name": "APIError", "message": "Oops" }, { "code": "EPIPE" }]), Network),
        (json!([{ "name": "TimeoutError" }]), Timeout),
        (json!([{ "name": "AbortError" }]), Cancelled),
        (json!([{ "name": "AI_RetryError" }, { "status": 400, "body": "prompt is too long" }]), ContextLength),
        (json!([{ "name": "AiError", "message": "3040: No." }]), Overloaded),
        (json!([{ "name": "PolicyError", "class": "quota" }]), Quota),
        (json!([{ "name": "TypeError", "message": "networkError is not a function" }]), Unknown),
        (json!([{ "name": "Error", "message": "my own rate limit" }]), Unknown),
        (json!("no chain"), Unknown),
    ];
    cases.into_iter().for_each(|(chain, class)| assert_eq!(thrown(chain.clone()).class, class, "{chain}"));
    assert_eq!(thrown(json!([{ "status": 429, "headers": "retry-after: 2" }])).retry_after_ms, Some(2_000));
}

#[test]
fn only_a_certain_refusal_counts_as_unbilled() {
    let refused = |status, body: &str| classify(status, Headers(""), body.as_bytes(), START).refused;
    assert!(refused(429, "") && refused(529, "") && thrown(json!([{ "code": "ECONNREFUSED" }])).refused);
    assert!(!refused(500, "overloaded") && !refused(503, "reset reason: connection termination") && !refused(408, ""));
    assert!(!thrown(json!([{ "code": "ECONNRESET" }])).refused);
}
