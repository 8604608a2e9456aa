//! What one event, or one whole reply, means in any format.

use super::{anthropic, gemini, ollama, openai_chat, openai_responses};
use crate::Tokens;
use crate::json::Json;
use crate::prelude::*;
use crate::words::listed;

/// Reads a `usage` object, in the spelling of OpenAI, Anthropic or the AI SDK.
pub(super) fn read_usage(usage: Json) -> Tokens {
    let count = |keys| Some(usage.any(keys)).and_then(|value| value.get("total").or(value).count());
    let cached = ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage.get(key).count());
    Tokens {
        input: count(&["prompt_tokens", "input_tokens", "inputTokens"])
            .map(|fresh| cached.into_iter().flatten().fold(fresh, u32::saturating_add)),
        output: count(&["completion_tokens", "output_tokens", "outputTokens"]),
    }
}

/// Why the model stopped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Done,
    /// At the cap on output tokens, which is a proper end unless it falls inside a tool call.
    Capped,
    Filtered,
    Failed,
}

#[derive(Default)]
pub(super) struct Meaning<'a> {
    /// The event is in one of the known formats.
    pub known: bool,
    /// The event only shows that the connection is alive.
    pub ping: bool,
    /// The model produced something: text, reasoning, a tool call or media.
    pub content: bool,
    /// Answer text: a JSON string, or a list of parts or blocks.
    pub text: Json<'a>,
    /// The event carries more than its text.
    pub more: bool,
    /// Part of a call to one of the caller's tools.
    pub tool: bool,
    /// The choices that this event belongs to, and those that it ends, one bit each.
    pub choices: u64,
    pub ended_choices: u64,
    pub stop: Option<Stop>,
    /// Nothing of the answer follows.
    pub terminal: bool,
    pub usage: Tokens,
    /// The event is an error, and this is the part of it to classify.
    pub error: Option<Json<'a>>,
}

impl<'a> Meaning<'a> {
    /// Formats are told apart by shape, so a chain may mix them and `event:` lines need not be there.
    pub fn of(event: Json<'a>) -> Self {
        let mut fields = Fields::default();
        for (key, value) in event.entries() {
            match key {
                "choices" => fields.choices = value,
                "type" => fields.kind = value,
                "error" | "errors" => fields.error = value.or(fields.error),
                "base_resp" if value.get("status_code").count() > Some(0) => fields.error = value,
                "usage" => fields.usage = value,
                "object" => fields.object = value,
                "candidates" | "promptFeedback" | "usageMetadata" => fields.gemini = true,
                "done" => fields.ollama = true,
                _ => {}
            }
        }
        let mut meaning = Self { known: true, ..Self::default() };
        match fields.kind.escaped() {
            _ if fields.choices.exists() => openai_chat::read(fields.choices, &mut meaning),
            "ping" | "keepalive" => meaning.ping = true,
            kind if kind.starts_with("response.") => openai_responses::read_event(kind, event, &mut meaning),
            kind if kind.starts_with("message") || kind.starts_with("content_block_") => {
                anthropic::read(kind, event, &mut meaning)
            }
            _ if fields.gemini => gemini::read(event, &mut meaning),
            _ if fields.object.is("response") => openai_responses::read_whole(event, &mut meaning),
            _ if fields.ollama || event.get("response").is_string() => ollama::read(event, &mut meaning),
            _ => meaning.known = false,
        }
        if fields.usage.is_set() {
            meaning.usage.update(read_usage(fields.usage));
        }
        if fields.error.is_filled() || fields.kind.is("error") || fields.object.is("error") {
            meaning.error = Some(event);
        }
        meaning
    }

    /// The event is a whole answer made of `blocks`, as a stream gets from a caller who did not ask for one.
    pub fn whole(&mut self, blocks: Json<'a>, is_tool: fn(&str) -> bool) {
        (self.text, self.content, self.more, self.terminal) = (blocks, blocks.is_filled(), true, true);
        self.tool = blocks.items().any(|block| is_tool(block.get("type").escaped()));
    }

    /// Notes that the choice numbered `index` goes on, or ends for the reason `stop`.
    pub fn choice(&mut self, index: u32, stop: Option<Stop>) {
        let bit = 1 << index.min(63);
        self.choices |= bit;
        if stop.is_some() {
            self.ended_choices |= bit;
            self.more = true;
            self.stop = self.stop.filter(|worse| *worse != Stop::Done).or(stop);
        }
    }

    /// The answer text, with its JSON escapes left in so that half of a surrogate pair survives.
    pub fn escaped_text(&self) -> String {
        let mut text = String::from(self.text.escaped());
        for block in self.text.items() {
            let nested = block.get("content").items().filter(|_| block.get("type").is("message"));
            nested.chain([block]).for_each(|part| text.push_str(gemini::answer_text(part).escaped()));
        }
        text
    }
}

#[derive(Default)]
struct Fields<'a> {
    choices: Json<'a>,
    kind: Json<'a>,
    error: Json<'a>,
    usage: Json<'a>,
    object: Json<'a>,
    gemini: bool,
    ollama: bool,
}

/// Whether a value is a provider's error and nothing else. A caller's own result may well have a field named `error`.
pub(super) fn is_bare_envelope(value: Json) -> bool {
    const FIELDS: &str = "error errors type object message messages code param status success result name httpCode \
        request_id _request_id user_id sdkHttpResponse id";
    let error = if value.get("success").boolean() == Some(false) {
        value.any(&["error", "errors"])
    } else {
        value.get("error")
    };
    let described = error.first().or(error).or(value).get("message").is_string();
    (described || (error.is_set() && value.entries().count() == 1))
        && value.entries().all(|(key, _)| listed(FIELDS, key))
}
