//! Requests and answers in the five wire formats. Every answer is "Héllo 🌊", for 11 tokens in and 7 out.

use llm_breakwater::Format::{self, *};
use serde_json::{Value, json};

pub const FORMATS: [Format; 5] = [OpenaiChat, OpenaiResponses, Anthropic, Gemini, Ollama];
pub const LINE_ENDS: [&str; 3] = ["\n", "\r\n", "\r"];
pub const ANSWER: &str = "Héllo 🌊";

pub fn url(host: &str, format: Format, streamed: bool) -> String {
    let path = match format {
        OpenaiChat => "chat/completions",
        OpenaiResponses => "responses",
        Anthropic => "messages",
        Gemini if streamed => "models/m:streamGenerateContent?alt=sse",
        Gemini => "models/m:generateContent",
        Ollama => "api/chat",
    };
    format!("https://{host}.test/v1/{path}")
}

pub fn content_type(format: Format, streamed: bool) -> &'static str {
    match format {
        _ if !streamed => "content-type: application/json\n",
        Ollama => "content-type: application/x-ndjson\n",
        _ => "content-type: text/event-stream\n",
    }
}

pub fn request(streamed: bool) -> Value {
    json!({ "model": "m", "stream": streamed, "messages": [{ "role": "user", "content": "SECRET prompt" }] })
}

fn chat(delta: Value, finish: Option<&str>) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] })
}

fn gemini(part: Value) -> Value {
    json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] })
}

pub fn preamble(format: Format) -> Vec<Value> {
    match format {
        OpenaiChat => vec![json!({ "choices": [] }), chat(json!({ "role": "assistant", "content": "" }), None)],
        OpenaiResponses => vec![
            json!({ "type": "response.created", "response": { "error": null } }),
            json!({ "type": "keepalive" }),
            json!({ "type": "response.output_item.added", "item": { "type": "message" } }),
        ],
        Anthropic => vec![
            json!({ "type": "message_start", "message": { "usage": { "input_tokens": 11, "output_tokens": 1 } } }),
            json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
            json!({ "type": "ping" }),
        ],
        Gemini | Ollama => vec![],
    }
}

pub fn text(format: Format, text: &str) -> Value {
    match format {
        OpenaiChat => chat(json!({ "content": text }), None),
        OpenaiResponses => json!({ "type": "response.output_text.delta", "delta": text }),
        Anthropic => json!({ "type": "content_block_delta", "delta": { "type": "text_delta", "text": text } }),
        Gemini => gemini(json!({ "text": text })),
        Ollama => json!({ "message": { "role": "assistant", "content": text }, "done": false }),
    }
}

pub fn tool_call(format: Format) -> Value {
    let calls = json!({ "tool_calls": [{ "index": 0, "function": { "name": "refund", "arguments": "{\"usd\":" } }] });
    match format {
        OpenaiChat => chat(calls, None),
        OpenaiResponses => {
            json!({ "type": "response.output_item.added", "item": { "type": "function_call", "name": "refund" } })
        }
        Anthropic => {
            json!({ "type": "content_block_start", "content_block": { "type": "tool_use", "name": "refund" } })
        }
        Gemini => gemini(json!({ "functionCall": { "name": "refund", "args": {} } })),
        Ollama => json!({ "message": calls, "done": false }),
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Stop {
    Done,
    Capped,
    /// Ollama has no filter, and stops as usual.
    Filtered,
}

/// The first of these events gives the reason to stop.
pub fn ending(format: Format, stop: Stop) -> Vec<Value> {
    let reason = |words: [&'static str; 3]| words[stop as usize];
    match format {
        OpenaiChat => vec![
            chat(json!({}), Some(reason(["stop", "length", "content_filter"]))),
            json!({ "choices": [], "usage": { "prompt_tokens": 11, "completion_tokens": 7 } }),
            json!("[DONE]"),
        ],
        OpenaiResponses => vec![json!({
            "type": reason(["response.completed", "response.incomplete", "response.incomplete"]),
            "response": {
                "incomplete_details": { "reason": reason(["", "max_output_tokens", "content_filter"]) },
                "usage": { "input_tokens": 11, "output_tokens": 7 },
            },
        })],
        Anthropic => vec![
            json!({
                "type": "message_delta",
                "delta": { "stop_reason": reason(["end_turn", "max_tokens", "refusal"]) },
                "usage": { "output_tokens": 7 },
            }),
            json!({ "type": "message_stop" }),
        ],
        Gemini => vec![json!({
            "candidates": [{ "finishReason": reason(["STOP", "MAX_TOKENS", "SAFETY"]) }],
            "usageMetadata": { "promptTokenCount": 11, "candidatesTokenCount": 4, "thoughtsTokenCount": 3 },
        })],
        Ollama => vec![json!({
            "done": true, "done_reason": reason(["stop", "length", "stop"]), "prompt_eval_count": 11, "eval_count": 7,
        })],
    }
}

pub fn overloaded(format: Format) -> Value {
    match format {
        OpenaiChat => json!({ "error": { "code": "server_is_overloaded", "message": "Later, please." } }),
        OpenaiResponses => {
            json!({ "type": "response.failed", "response": { "error": { "code": "server_is_overloaded" } } })
        }
        Anthropic => json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } }),
        Gemini => json!({ "error": { "code": 503, "status": "UNAVAILABLE", "message": "Later, please." } }),
        Ollama => json!({ "error": "server busy, please try again" }),
    }
}

/// The preamble and all the text, with no end.
pub fn opening(format: Format) -> Vec<Value> {
    [preamble(format), vec![text(format, "Héllo"), text(format, " 🌊")]].concat()
}

pub fn stream(format: Format) -> Vec<Value> {
    [opening(format), ending(format, Stop::Done)].concat()
}

pub fn frame(format: Format, events: &[Value], line_end: &str) -> Vec<u8> {
    let framed = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        _ if format == Ollama => format!("{event}\n"),
        (Some(marker), _) => format!("data: {marker}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    events.iter().map(framed).collect::<String>().replace('\n', line_end).into_bytes()
}

pub fn whole(format: Format) -> Value {
    let usage = json!({ "input_tokens": 11, "output_tokens": 7 });
    match format {
        OpenaiChat => json!({
            "choices": [{ "message": { "content": ANSWER }, "finish_reason": "stop" }],
            "usage": { "prompt_tokens": 11, "completion_tokens": 7 },
        }),
        OpenaiResponses => json!({
            "object": "response", "status": "completed", "error": null, "usage": usage,
            "output": [{ "type": "message", "content": [{ "type": "output_text", "text": ANSWER }] }],
        }),
        Anthropic => json!({
            "type": "message", "content": [{ "type": "text", "text": ANSWER }], "stop_reason": "end_turn", "usage": usage,
        }),
        Gemini => json!({
            "candidates": [{ "content": { "parts": [{ "text": ANSWER }] }, "finishReason": "STOP" }],
            "usageMetadata": { "promptTokenCount": 11, "candidatesTokenCount": 7 },
        }),
        Ollama => json!({ "message": { "content": ANSWER }, "done": true, "prompt_eval_count": 11, "eval_count": 7 }),
    }
}
