//! An engine's memory is bounded, whatever its callers and providers do.

use llm_breakwater::*;

use crate::support::START;

/// Calls that each have a new tenant, host, workflow and scope. Some succeed, some are refused and some are abandoned.
fn churn(engine: &mut Engine, calls: std::ops::Range<i64>) {
    for number in calls {
        let (now, unique) = (START + number * 1_000, format!("n{number}"));
        let settings = Settings { workflow: unique.clone(), deadline_ms: Some(5_000), ..Settings::default() };
        let profile = engine.profile(settings).unwrap();
        let scope = engine.open_scope(now, None, ScopeLimits { deadline_ms: Some(9_000), ..ScopeLimits::default() });
        let call = engine.open(now, &profile, scope.ok());
        let url = format!("https://{}.test/v1/chat/completions", if number % 8 == 0 { &unique } else { "own" });
        engine.step(now, call, Input::Begin(Request { credential: &unique, ..Request::post(&url, b"{}") }));
        let head =
            News::Head([200, 429, 200][number as usize % 3], Headers("x-ratelimit-limit: 9\nx-ratelimit-remaining: 8"));
        for news in [head, News::Bytes(b"[1]"), News::Closed].into_iter().take(2 + usize::from(number % 5 > 0)) {
            engine.step(now, call, Input::Attempt(1, news));
        }
    }
}

#[test]
fn memory_stops_growing_once_the_stated_limits_are_reached() {
    let own = TargetSpec { base_url: Some("https://own.test/v1".into()), ..TargetSpec::named("own") };
    let mut engine = Engine::new(vec![own]).unwrap();
    let round = MAX_CREDENTIALS as i64 * 2;
    let filled = allocation_counter::measure(|| churn(&mut engine, 0..round)).bytes_current;
    let grown = allocation_counter::measure(|| churn(&mut engine, round..2 * round)).bytes_current;
    assert!(filled < 16 << 20 && grown < filled / 20, "{filled} bytes, and then {grown} more");
    let counted = engine.stats(START + 2 * round * 1_000);
    assert_eq!((counted.targets.len(), counted.workflows.len()), (1 + MAX_OTHER_TARGETS, MAX_WORKFLOWS + 1));
}

#[test]
fn a_stream_that_is_passed_on_is_not_kept() {
    let mut engine = Engine::new(Vec::new()).unwrap();
    let profile = engine.profile(Settings::default()).unwrap();
    let call = engine.open(START, &profile, None);
    engine.step(START, call, Input::Begin(Request::new(Interface::Stream)));
    let event = format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{}\"}}}}]}}\n\n", "a".repeat(1_000));
    let used = allocation_counter::measure(|| {
        for chunk in (0..2_000).flat_map(|_| event.as_bytes().chunks(700)) {
            engine.step(START, call, Input::Attempt(1, News::Bytes(chunk)));
        }
    });
    assert!(used.bytes_max < 20_000 && engine.stats(START).live_calls == 1, "{used:?}");
}

#[test]
fn calls_past_the_limit_are_shed() {
    let mut engine = Engine::new(Vec::new()).unwrap();
    let profile = engine.profile(Settings::default()).unwrap();
    let mut last_action = || {
        let call = engine.open(START, &profile, None);
        engine.step(START, call, Input::Begin(Request::new(Interface::Run))).next_back()
    };
    assert!((0..MAX_CALLS).all(|_| matches!(last_action(), Some(Action::Wake(_)))));
    assert!(
        matches!(last_action(), Some(Action::Done(Ending::Failed(failure), _)) if failure.class == Class::Unavailable)
    );
}
