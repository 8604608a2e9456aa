//! OpenAI Chat Completions, its legacy text form, and the many servers that imitate it.

use super::event::{Meaning, Stop};
use crate::json::Json;

pub(super) fn read<'a>(choices: Json<'a>, meaning: &mut Meaning<'a>) {
    for choice in choices.items() {
        let (mut index, mut stop, mut text) = (0, None, Json::default());
        for (key, value) in choice.entries() {
            match key {
                "index" if value.is_filled() => index = value.count().unwrap_or(0),
                "delta" | "message" => text = read_delta(value, meaning).or(text),
                "text" => text = text.or(value),
                "finish_reason" => stop = stop_for(value.escaped()),
                "logprobs" => meaning.more |= value.is_set(),
                "error" if value.is_filled() => meaning.error = Some(value),
                _ => {}
            }
        }
        if text.is_filled() {
            meaning.content = true;
            // The text of further choices must not run into that of the first.
            if index == 0 && text.is_string() { meaning.text = text } else { meaning.more = true }
        }
        meaning.choice(index, stop);
    }
}

fn read_delta<'a>(delta: Json<'a>, meaning: &mut Meaning<'a>) -> Json<'a> {
    let mut text = Json::default();
    for (key, value) in delta.entries() {
        match key {
            "content" => text = value,
            "role" => {}
            _ if !value.is_filled() => {}
            "tool_calls" | "function_call" => (meaning.content, meaning.more, meaning.tool) = (true, true, true),
            "refusal" | "reasoning" | "reasoning_content" | "reasoning_details" | "audio" | "images" => {
                (meaning.content, meaning.more) = (true, true)
            }
            _ => meaning.more = true,
        }
    }
    text
}

fn stop_for(reason: &str) -> Option<Stop> {
    Some(match reason {
        "" => return None,
        "length" | "model_length" => Stop::Capped,
        "content_filter" => Stop::Filtered,
        "error" | "insufficient_system_resource" | "network_error" | "abort" => Stop::Failed,
        _ => Stop::Done,
    })
}
