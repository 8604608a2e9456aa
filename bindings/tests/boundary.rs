//! The boundary, used as the TypeScript host uses it: input goes in the inbox, and actions are read from memory.
#![cfg(target_arch = "wasm32")]

use js_sys::TypeError;
use llm_breakwater::{Class, Format, Interface, Outcome};
use llm_breakwater_bindings::{Core, Hook, Op, Signal, Tidings, classify_error, classify_reply};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use wasm_bindgen_test::wasm_bindgen_test;

const NOW: f64 = 1_800_000_000_000.0;
const NONE: f64 = -1.0;
const URL: &str = "https://primary.test/v1/chat/completions";
const TARGETS: &str = r#"[
    { "name": "primary", "baseURL": "https://primary.test/v1" },
    { "name": "spare 🌊", "baseURL": "https://spare.test/v2", "model": "small" }
]"#;
const TEXT_EVENT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"Héllo\"}}]}\n\n";

/// An action's number, then its fields.
macro_rules! numbers {
    ($($number:expr),+) => { [$($number as i64 as f64),+] };
}

/// The first `N` numbers at an address that the core has just returned.
fn read<const N: usize>(address: *const f64) -> [f64; N] {
    assert!(!address.is_null());
    // SAFETY: the address is in the wasm's own memory, and nothing has been written there since.
    unsafe { address.cast::<[f64; N]>().read() }
}

fn put(core: &mut Core, text: impl AsRef<[u8]>) -> f64 {
    let bytes = text.as_ref();
    // SAFETY: the inbox has just been given this size.
    unsafe { core.inbox(bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) };
    bytes.len() as f64
}

fn core_with(options: Value, seed: Option<f64>) -> Core {
    let mut core = Core::new(TARGETS, seed).unwrap();
    assert_eq!(core.add_profile(&json!([{ "deadlineMs": 10_000 }, options]).to_string()).unwrap(), 0);
    core
}

fn core() -> Core {
    core_with(json!({ "retry": { "attempts": 1 } }), Some(1.0))
}

fn begin(core: &mut Core, interface: Interface) -> f64 {
    let call = core.open(NOW, 0, 0.0);
    let actions = core.begin(NOW, call, interface as usize, 0, 0, 0, None, NONE);
    assert_eq!(read(actions), numbers![Op::Send, 1, 0, 10_000]);
    call
}

fn begin_fetch(core: &mut Core, body: &str) -> f64 {
    let (call, length) = (core.open(NOW, 0, 0.0), put(core, body));
    let actions = core.begin_fetch(NOW, call, 0, &format!("POST\n{URL}\nagent\nkey"), None, length);
    assert_eq!(read(actions), numbers![Op::Send, 1, 0, 10_000, false, Op::Wake]);
    call
}

fn bring(core: &mut Core, call: f64, tidings: Tidings, text: impl AsRef<[u8]>) -> *const f64 {
    let length = put(core, text);
    core.news(NOW, call, 1, tidings, length)
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn type_error<T>(result: Result<T, JsValue>) -> String {
    result.err().unwrap().dyn_into::<TypeError>().unwrap().message().into()
}

#[wasm_bindgen_test]
fn wrong_options_are_type_errors_that_name_them_and_the_core_lives_on() {
    assert!(type_error(Core::new(r#"[{ "name": "a", "modle": "m" }]"#, None)).contains("targets[0].modle"));
    let mut core = core();
    assert!(type_error(core.add_profile(r#"[{ "retry": { "attempts": -3 } }]"#)).contains("retry.attempts"));
    assert!(type_error(core.open_scope(NOW, 0.0, r#"{ "maxCalls": "few" }"#)).contains("maxCalls"));
    assert_eq!(type_error(core.operate(NOW, 0, "nobody", true)), r#"no target is named "nobody""#);
    begin(&mut core, Interface::Run);
}

#[wasm_bindgen_test]
fn a_failover_crosses_as_numbers_and_its_request_is_readdressed() {
    let (mut core, body) = (core_with(json!({}), Some(1.0)), r#"{"model":"big","messages":["é"]}"#);
    let call = begin_fetch(&mut core, body);
    core.head(NOW, call, 1, 529, NONE);
    let actions = core.news(NOW + 250.0, call, 1, Tidings::Closed, 0.0);
    assert_eq!(read(actions), numbers![Op::Abort, 1, Op::Send, 2, 1, 9_750, true]);

    let length = put(&mut core, body);
    assert_eq!(core.route(call, 1, URL, length), Format::OpenaiChat as i32);
    assert_eq!(core.take(), "https://spare.test/v2/chat/completions");
    assert_eq!(core.take(), r#"{"model":"small","messages":["é"]}"#);
    assert!(core.take().is_undefined());

    let actions = core.news(NOW + 300.0, call, 2, Tidings::Returned, NONE);
    assert_eq!(read(actions), numbers![Op::Commit, 2, Outcome::Fallback, true]);
    assert_eq!(core.take(), "spare 🌊");
}

#[wasm_bindgen_test]
fn a_chunk_of_whole_events_has_no_actions_to_read_and_half_an_event_is_kept() {
    let mut core = core();
    let call = begin_fetch(&mut core, r#"{"stream":true}"#);
    core.head(NOW, call, 1, 200, NONE);
    assert_eq!(read(bring(&mut core, call, Tidings::Bytes, TEXT_EVENT)), numbers![Op::Commit, 1]);
    assert!(bring(&mut core, call, Tidings::Bytes, TEXT_EVENT).is_null());
    let actions = bring(&mut core, call, Tidings::Bytes, [TEXT_EVENT, "data: {"].concat());
    assert_eq!(read(actions), numbers![Op::Deliver, 1, 7, Op::End]);
}

#[wasm_bindgen_test]
fn a_failure_crosses_with_its_class_status_wait_and_message() {
    let mut core = core_with(json!({ "chain": ["primary"], "retry": { "attempts": 1 } }), Some(1.0));
    let call = begin(&mut core, Interface::Run);
    let actions = bring(&mut core, call, Tidings::Threw, r#"[{ "status": 429, "headers": "retry-after: 30" }]"#);
    assert_eq!(read(actions), numbers![Op::Abort, 1, Op::Failed, Class::RateLimited, 429, 30_000, 1]);
    assert!(core.take().as_string().unwrap().contains("primary"));
}

#[wasm_bindgen_test]
fn a_name_crosses_once_and_then_by_its_number() {
    let mut core = core();
    for (slot, name) in [(0.5, JsValue::from("primary")), (0.0, JsValue::UNDEFINED)] {
        let call = begin(&mut core, Interface::Run);
        let [op, .., served_by] = read::<5>(core.news(NOW, call, 1, Tidings::Returned, NONE));
        assert_eq!(([op], served_by, core.take()), (numbers![Op::Commit], slot, name));
    }
}

#[wasm_bindgen_test]
fn a_handle_is_a_whole_number_that_never_reaches_a_later_call() {
    let (mut core, mut earlier) = (core(), 0.0);
    // Enough for the handles of one slot to pass 32 bits.
    for _ in 0..1100 {
        let call = begin(&mut core, Interface::Run);
        assert!(call > earlier && call.fract() == 0.0 && call < 2f64.powi(53));
        assert_eq!(read(core.signal(NOW, earlier, Signal::Cancel, 0.0)), numbers![Op::End]);
        assert_eq!(read(core.signal(NOW, call, Signal::Cancel, 0.0)), numbers![Op::Abort, 1]);
        earlier = call;
    }
    assert!(earlier > u32::MAX.into());
}

#[wasm_bindgen_test]
fn senseless_numbers_and_broken_text_do_not_trap() {
    for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, -7.0, 0.5] {
        let mut core = core();
        let call = begin(&mut core, Interface::Stream);
        assert_eq!(read(core.signal(NOW, number, Signal::Cancel, 0.0)), numbers![Op::End]);
        core.head(NOW, call, 1, 200, number);
        core.news(NOW, call, 1, Tidings::Bytes, number);
        core.signal(NOW, call, Signal::Backpressure, number);
        core.signal(number, call, Signal::Tick, 0.0);
        bring(&mut core, call, Tidings::Threw, b"\xff\xfe");
        assert_eq!(parse(&core.stats(NOW))["liveCalls"], 0, "{number}");
    }
}

#[wasm_bindgen_test]
fn the_high_half_of_a_set_of_targets_crosses() {
    let targets: Value = (0..34).map(|index| json!({ "name": index.to_string() })).collect();
    let mut core = Core::new(&targets.to_string(), None).unwrap();
    let profile = core.add_profile("[]").unwrap();
    let call = core.open(NOW, profile, 0.0);
    assert_eq!(
        read(core.begin(NOW, call, Interface::Run as usize, 0, u32::MAX, 1, None, NONE)),
        numbers![Op::Send, 1, 33]
    );
}

#[wasm_bindgen_test]
fn a_store_operation_crosses_as_json_and_no_answer_differs_from_no_entry() {
    for (answered, next) in [(true, Op::Send), (false, Op::Store)] {
        let mut core = core();
        let call = core.open(NOW, 0, 0.0);
        let [op, ticket] = read(core.begin(NOW, call, Interface::Run as usize, 0, 0, 0, Some("order-1".into()), NONE));
        assert_eq!([op], numbers![Op::Store]);
        assert!(parse(&core.take().as_string().unwrap())["key"].as_str().unwrap().starts_with("key:"));
        assert_eq!(read(core.stored(NOW, call, ticket as u32, answered, None)), numbers![next]);
    }
}

#[wasm_bindgen_test]
fn a_seed_fixes_the_ids_and_without_one_each_core_draws_its_own() {
    let first_event = |seed| {
        let mut core = core_with(json!({}), seed);
        let call = core.open(NOW, 0, 0.0);
        core.begin(NOW, call, Interface::Run as usize, Hook::Events as u32, 0, 0, None, NONE);
        core.take().as_string().unwrap()
    };
    assert_eq!(first_event(Some(7.0)), first_event(Some(7.0)));
    assert_ne!(first_event(Some(7.0)), first_event(Some(8.0)));
    assert_ne!(first_event(None), first_event(None));
}

#[wasm_bindgen_test]
fn the_short_cut_gives_a_report_and_declines_when_the_first_target_is_open() {
    let mut core = core();
    let [call, target, remaining] = read(core.open_direct(NOW, 0));
    assert_eq!([target, remaining], [0.0, 10_000.0]);
    let [_, number, outcome] = read(core.finish_direct(NOW, call, NONE));
    assert_eq!([number, outcome], numbers![1, Outcome::Primary]);
    assert!(core.finish_direct(NOW, call, NONE).is_null());
    core.operate(NOW, 0, "primary", true).unwrap();
    assert!(core.open_direct(NOW, 0).is_null());
}

#[wasm_bindgen_test]
fn verdicts_cross_as_json() {
    let limited = classify_reply(429, "retry-after: 2", b"\xff", NOW);
    assert_eq!(parse(&limited), json!({ "class": "rate_limited", "retryAfterMs": 2000 }));
    assert_eq!(parse(&classify_error(r#"[{ "code": "ECONNRESET" }]"#, NOW)), json!({ "class": "network" }));
}
