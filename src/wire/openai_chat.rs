//! OpenAI Chat Completions, its legacy text form, and the many servers that imitate it.

use super::event::{Meaning, Stop};
use crate::json::Json;

pub(super) fn read<'a>(choices: Json<'a>, meaning: &mut Meaning<'a>) {
    for choice in choices.items() {
        let (mut index, mut stop, mut text) = (0, None, Json::default());
        for (key, value) in choice.entries() {
            match key {
                b"index" if value.is_filled() => index = value.count().unwrap_or(0),
                b"delta" | b"message" => text = read_delta(value, meaning).or(text),
                b"text" => text = text.or(value),
                b"finish_reason" => stop = stop_for(value.escaped()),
                b"logprobs" => meaning.more |= value.is_set(),
                b"error" if value.is_filled() => meaning.error = Some(value),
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
            b"content" => text = value,
            b"role" => {}
            _ if !value.is_filled() => {}
            b"tool_calls" | b"function_call" => (meaning.content, meaning.more, meaning.tool) = (true, true, true),
            b"refusal" | b"reasoning" | b"reasoning_content" | b"reasoning_details" | b"audio" | b"images" => {
                (meaning.content, meaning.more) = (true, true)
            }
            _ => meaning.more = true,
        }
    }
    text
}

fn stop_for(reason: &[u8]) -> Option<Stop> {
    Some(match reason {
        b"" => return None,
        b"length" | b"model_length" => Stop::Capped,
        b"content_filter" => Stop::Filtered,
        b"error" | b"insufficient_system_resource" | b"network_error" | b"abort" => Stop::Failed,
        _ => Stop::Done,
    })
}
