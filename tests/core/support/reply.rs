//! What a provider does with one attempt, as a script.

use llm_breakwater::{Format::OpenaiChat, Headers, Millis, News, Part, Tokens};
use serde_json::{Value, json};

use super::formats::{self, Stop};

/// [`News`] that owns its bytes.
#[derive(Clone, Debug)]
pub enum Step {
    Head(u16, String),
    Bytes(Vec<u8>),
    Item(Vec<u8>),
    Part(Part, Tokens),
    Closed,
    Returned(Option<Vec<u8>>),
    Threw(String),
}

impl Step {
    pub fn json(value: &Value) -> Self {
        Self::Bytes(value.to_string().into_bytes())
    }

    pub fn events(events: &[Value]) -> Self {
        Self::Bytes(formats::frame(OpenaiChat, events, "\n"))
    }

    pub fn threw(code: &str) -> Self {
        Self::Threw(json!([{ "name": "Error", "message": "failed" }, { "code": code }]).to_string())
    }

    pub fn news(&self) -> News<'_> {
        match self {
            Self::Head(status, headers) => News::Head(*status, Headers(headers)),
            Self::Bytes(bytes) => News::Bytes(bytes),
            Self::Item(json) => News::Item(json),
            Self::Part(part, tokens) => News::Part(*part, *tokens),
            Self::Closed => News::Closed,
            Self::Returned(value) => News::Returned(value.as_deref()),
            Self::Threw(chain) => News::Threw(chain),
        }
    }
}

/// Each step comes this long after the one before it. An empty script hangs.
#[derive(Clone, Debug, Default)]
pub struct Reply(pub Vec<(Millis, Step)>);

impl Reply {
    pub fn hang() -> Self {
        Self::default()
    }

    pub fn then(mut self, delay: Millis, step: Step) -> Self {
        self.0.push((delay, step));
        self
    }

    pub fn head(status: u16) -> Self {
        Self::hang().then(0, Step::Head(status, String::new()))
    }

    pub fn with_body(status: u16, body: &Value) -> Self {
        Self::head(status).then(0, Step::json(body)).then(0, Step::Closed)
    }

    /// A whole answer that gives no token counts.
    pub fn ok() -> Self {
        Self::with_body(200, &json!({ "choices": [{ "finish_reason": "stop" }] }))
    }

    pub fn tokens(input: u32, output: u32) -> Self {
        let usage = json!({ "prompt_tokens": input, "completion_tokens": output });
        Self::with_body(200, &json!({ "choices": [{ "finish_reason": "stop" }], "usage": usage }))
    }

    pub fn status(status: u16) -> Self {
        Self::head(status).then(0, Step::Closed)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::with_body(status, &json!({ "error": { "message": message } }))
    }

    pub fn threw(code: &str) -> Self {
        Self::hang().then(0, Step::threw(code))
    }

    /// A stream that has shown its text, and has not ended.
    pub fn opening() -> Self {
        Self::head(200).then(0, Step::events(&formats::opening(OpenaiChat)))
    }

    pub fn ended(self, delay: Millis) -> Self {
        self.then(delay, Step::events(&formats::ending(OpenaiChat, Stop::Done)))
    }

    pub fn stream() -> Self {
        Self::opening().ended(0)
    }

    pub fn after(mut self, delay: Millis) -> Self {
        self.0[0].0 = delay;
        self
    }

    pub fn header(mut self, line: &str) -> Self {
        let Step::Head(_, headers) = &mut self.0[0].1 else { panic!("this reply has no head") };
        *headers += &format!("{line}\n");
        self
    }
}
