//! Random targets, settings and requests. Anything that the core must not reveal has the word SECRET in it.

use llm_breakwater::*;

use super::dice::Dice;
use crate::support::formats::{self, FORMATS};

const DURATIONS: [u32; 8] = [1, 40, 700, 2_000, 5_000, 10_000, 30_000, 90_000];

pub fn targets(dice: &mut Dice) -> Vec<TargetSpec> {
    let count = dice.pick(&[0, 1, 1, 2, 2, 2, 3, 4]);
    let target = |index| TargetSpec {
        name: format!("t{index}"),
        base_url: dice.chance(85).then(|| format!("https://t{index}.test/v1")),
        model: dice.maybe(30, &["m", "m", "other"]).map(String::from),
        credential: dice.maybe(50, &["SECRET own"]).map(String::from),
        format: dice.maybe(5, &FORMATS),
        can: dice.maybe(15, &[vec![], vec![Capability::Tools]]),
        context_tokens: dice.maybe(25, &[1, 100, u32::MAX]),
        degraded: dice.maybe(20, &[true, false]),
        weight: dice.maybe(25, &[0.0, 1.0, 3.0, f64::MAX]),
        price: dice.maybe(50, &[0.0, 5.0, f64::MAX]).map(|usd| Price { input_per_mtok: usd, output_per_mtok: usd }),
        max_concurrent: dice.maybe(20, &[1, 2, u32::MAX]),
        end_marker: dice.maybe(5, &[EndMarker::Optional]),
        attempt_ms: dice.maybe(10, &DURATIONS),
        first_token_ms: dice.maybe(10, &DURATIONS),
    };
    (0..count).map(target).collect()
}

pub fn settings(dice: &mut Dice, targets: &[TargetSpec]) -> Settings {
    let mut chain: Vec<_> = targets.iter().filter(|_| dice.chance(70)).map(|target| target.name.clone()).collect();
    chain.reverse();
    let classes = [Class::Auth, Class::ContentFilter, Class::ContextLength, Class::InvalidRequest, Class::Cancelled];
    Settings {
        deadline_ms: dice.maybe(93, &DURATIONS),
        attempt_ms: dice.maybe(20, &DURATIONS),
        first_token_ms: dice.maybe(20, &DURATIONS),
        idle_ms: dice.pick(&[1, 3_000, 300_000, 300_000]),
        retry: Retry {
            attempts: dice.pick(&[1, 2, 3, 5, 5, 5, MAX_ATTEMPTS]),
            base_ms: dice.pick(&[0, 50, 500, 500, u32::MAX]),
            cap_ms: dice.pick(&[0, 1_000, 32_000, 32_000, u32::MAX]),
            max_wait_ms: dice.pick(&[0, 1_000, 60_000, 60_000, u32::MAX]),
            budget: dice.pick(&[0, 2, 20, 20, u32::MAX]),
        },
        breaker: BreakerRules {
            failures: dice.maybe(60, &[1, 1, 2, 3, 10_000]),
            within_ms: dice.maybe(20, &DURATIONS),
            open_ms: dice.maybe(25, &[1, 500, 5_000, u32::MAX]),
            slow_factor: dice.pick(&[1.01, 2.0, f64::MAX]),
            slow_for_ms: dice.pick(&[1, 60_000]),
        },
        hedge: dice.maybe(50, &[true, true, false]),
        fallback_on: classes.into_iter().filter(|_| dice.chance(15)).collect(),
        after_output: dice.pick(&[AfterOutput::Fail, AfterOutput::Partial, AfterOutput::Restart]),
        chain: (dice.chance(25) && !chain.is_empty()).then_some(chain),
        workflow: dice.pick(&["default", "default", "labels"]).into(),
        needs: dice.maybe(10, &[Capability::Tools, Capability::Vision]).into_iter().collect(),
        stale_ms: dice.maybe(40, &[1, 60_000, u32::MAX, u32::MAX]),
        replay_ms: dice.pick(&[1, 5_000, u32::MAX]),
        limits: Limits {
            input_tokens: dice.maybe(8, &[1, 100]),
            output_tokens: dice.maybe(8, &[1, u32::MAX]),
            tool_calls: dice.maybe(5, &[0]),
        },
    }
}

pub fn scope(dice: &mut Dice) -> ScopeLimits {
    ScopeLimits {
        deadline_ms: dice.maybe(30, &[0, 3_000, 60_000]),
        max_calls: dice.maybe(40, &[1, 4, 12]),
        max_cost_usd: dice.maybe(20, &[0.0, 0.0002, f64::MAX]),
        max_concurrent: dice.maybe(50, &[1, 2]),
    }
}

/// A [`Request`] that owns its text.
#[derive(Clone)]
pub struct Order {
    pub request: Request<'static>,
    pub format: Format,
    pub streamed: bool,
    /// It makes the provider act, so two attempts must never run at once.
    pub acts: bool,
    /// The core can tell a whole reply to it from a cut one.
    pub readable: bool,
    pub url: String,
    pub body: Vec<u8>,
}

impl Order {
    pub fn draw(dice: &mut Dice, shared_store: bool) -> Self {
        use Interface::*;
        let (interface, format) =
            (dice.pick(&[Fetch, Fetch, Fetch, Run, Stream, Model, ModelStream, Once]), dice.pick(&FORMATS));
        let streamed = matches!(interface, Stream | ModelStream) || (interface == Fetch && dice.chance(50));
        let odd_path = dice.maybe(12, &["embeddings", "files?key=SECRET", "generate"]);
        let url = match odd_path {
            Some(path) => format!("https://t0.test/v1/{path}"),
            None => formats::url(dice.pick(&["t0", "t0", "t0", "t1", "elsewhere"]), format, streamed),
        };
        let mut body = formats::request(streamed);
        let extra = dice.maybe(30, &["background", "previous_response_id", "tools", "system"]);
        if let Some(field) = extra {
            body[field] = "SECRET ".repeat(100).into();
        }
        let hooks = Hooks {
            accept: dice.chance(25),
            shrink: dice.chance(25),
            consent: dice.chance(25),
            last_resort: dice.chance(30),
            events: dice.chance(50),
            shared_store,
            reset: dice.chance(60),
        };
        let request = Request {
            method: "POST",
            user_agent: dice.pick(&["", "ai-sdk/7"]),
            credential: dice.pick(&["", "SECRET one", "SECRET two"]),
            key: dice.maybe(if interface == Once { 100 } else { 20 }, &["SECRET a", "SECRET b"]),
            hooks,
            without: if interface != Fetch && dice.chance(15) { dice.bits() } else { 0 },
            ..Request::new(interface)
        };
        let (acts, readable) = (extra == Some("background") && odd_path.is_none(), odd_path.is_none());
        Self { request, format, streamed, acts, readable, url, body: body.to_string().into_bytes() }
    }

    pub fn request(&self) -> Request<'_> {
        Request { url: &self.url, body: Some(&self.body), ..self.request }
    }
}
