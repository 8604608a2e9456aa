//! Random replies: good, refused, broken off or nonsensical.

use std::collections::VecDeque;

use llm_breakwater::{Class, Interface, Part, Tokens};

use super::dice::Dice;
use super::setup::Order;
use crate::support::formats::{self, LINE_ENDS, Stop};
use crate::support::reply::Step;

const REFUSALS: [(u16, &str); 12] = [
    (529, "overloaded"),
    (529, "overloaded"),
    (503, "connection termination"),
    (500, "oops"),
    (500, "oops"),
    (429, "rate limit"),
    (429, "Try again in 1.5s"),
    (429, "insufficient_quota"),
    (400, "prompt is too long"),
    (400, "content_filter"),
    (401, "invalid api key"),
    (404, "no such model"),
];
const CODES: [&str; 6] = ["ECONNRESET", "ECONNREFUSED", "UND_ERR_HEADERS_TIMEOUT", "TimeoutError", "AbortError", "BUG"];
const NUMBERS: [&str; 10] = ["0", "1", "2", "60", "0.001", "-1", "1e308", "99999999999999999999", "20ms", "NaN"];

pub struct Script {
    pub steps: VecDeque<Step>,
    /// It must never be served as a whole answer.
    pub broken: bool,
}

fn headers(dice: &mut Dice) -> String {
    let mut lines = dice.maybe(15, &NUMBERS).map_or(String::new(), |wait| format!("retry-after: {wait}\n"));
    if let Some(resource) = dice.maybe(25, &["requests", "tokens", "requests-day"]) {
        for field in ["limit", "remaining", "reset"] {
            lines += &format!("x-ratelimit-{field}-{resource}: {}\n", dice.pick(&NUMBERS));
        }
    }
    lines
}

/// `failing` is the chance, in percent, that the provider does not give a whole answer.
pub fn script(dice: &mut Dice, order: &Order, failing: usize) -> Script {
    let broken = dice.chance(failing);
    let steps = match dice.below(10) {
        _ if !broken => answer(dice, order, false),
        0 => vec![],
        1 | 2 => vec![Step::threw(dice.pick(&CODES))],
        3..6 => answer(dice, order, true),
        _ => {
            let (status, message) = dice.pick(&REFUSALS);
            let body = format!(r#"{{"error":{{"message":"{message}. SECRET"}}}}"#);
            vec![Step::Head(status, headers(dice)), Step::Bytes(body.into_bytes()), Step::Closed]
        }
    };
    Script { steps: steps.into(), broken: broken && order.readable }
}

fn answer(dice: &mut Dice, order: &Order, broken: bool) -> Vec<Step> {
    let (format, interface) = (order.format, order.request.interface);
    let stop = dice.pick(&[Stop::Done, Stop::Done, Stop::Done, Stop::Done, Stop::Done, Stop::Capped, Stop::Filtered]);
    let wordless = dice.chance(10);
    let mut events = if wordless { formats::preamble(format) } else { formats::opening(format) };
    events.extend((wordless || dice.chance(20)).then(|| formats::tool_call(format)));
    if broken {
        events.truncate(dice.below(events.len() + 1));
        events.extend(dice.chance(30).then(|| formats::overloaded(format)));
    } else {
        events.extend(formats::ending(format, stop));
    }
    let end = if broken { dice.maybe(70, &[Step::Closed, Step::threw(CODES[0])]) } else { Some(Step::Closed) };
    let whole = if broken { formats::overloaded(formats::FORMATS[0]) } else { formats::whole(format) };
    let whole = whole.to_string().into_bytes();

    let mut steps = match interface {
        Interface::Run | Interface::Model if dice.chance(70) => return vec![Step::Returned(Some(whole))],
        Interface::ModelStream => {
            let last = if broken { Part::Ping } else { dice.pick(&[Part::End, Part::End, Part::Capped]) };
            let first = if wordless { Part::Tool } else { Part::Content };
            let parts = [Part::Preamble, first, dice.pick(&[Part::Content, Part::Tool]), last];
            parts.map(|part| Step::Part(part, Tokens::default())).into()
        }
        Interface::Stream if dice.chance(50) => {
            events.iter().filter(|event| event.is_object()).map(|event| Step::Item(event.to_string().into())).collect()
        }
        _ => {
            let body = if order.streamed { formats::frame(format, &events, dice.pick(&LINE_ENDS)) } else { whole };
            let chunks = body.chunks(40 + dice.below(400)).map(|chunk| Step::Bytes(chunk.into()));
            [Step::Head(200, headers(dice) + formats::content_type(format, order.streamed))]
                .into_iter()
                .chain(chunks)
                .collect::<Vec<_>>()
        }
    };
    steps.extend(end);
    steps
}

/// News that no honest provider or host would bring at this point.
pub fn nonsense(dice: &mut Dice, order: &Order) -> Step {
    let event = dice.pick(&formats::stream(order.format));
    let count = |dice: &mut Dice| dice.maybe(70, &[0, 1, u32::MAX]);
    match dice.below(8) {
        0 => Step::Head(dice.pick(&[0, 100, 200, 204, 302, 429, 500, u16::MAX]), headers(dice)),
        1 => Step::Head(200, "content-type: text/event-stream".into()),
        2 => Step::Bytes(dice.garble(&formats::frame(order.format, &[event], "\n"))),
        3 => Step::Item(dice.garble(event.to_string().as_bytes())),
        4 => Step::Part(dice.pick(Part::ALL), Tokens { input: count(dice), output: count(dice) }),
        5 => Step::Returned(dice.chance(50).then(|| dice.garble(event.to_string().as_bytes()))),
        6 => Step::Threw(format!(
            r#"[{{"class":"{}","retryAfterMs":{}}}]"#,
            dice.pick(Class::ALL).word(),
            dice.pick(&NUMBERS)
        )),
        _ => Step::Closed,
    }
}
