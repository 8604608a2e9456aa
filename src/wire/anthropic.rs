//! Anthropic Messages.

use super::event::{Meaning, Stop, read_usage};
use crate::json::Json;

pub(super) fn read<'a>(kind: &str, event: Json<'a>, meaning: &mut Meaning<'a>) {
    match kind {
        "content_block_delta" => {
            let delta = event.get("delta");
            meaning.text = delta.get("text");
            meaning.content = !meaning.text.exists() || meaning.text.is_filled();
        }
        "content_block_start" => {
            let block = event.get("content_block");
            meaning.text = block.get("text");
            meaning.tool = block.get("type").is("tool_use");
            // Text and thinking blocks open empty. Any other block is content as it stands.
            meaning.content = meaning.text.is_filled() || !matches!(block.get("type").escaped(), "text" | "thinking");
            meaning.more = true;
        }
        "message_start" => meaning.usage.input = read_usage(event.get("message").get("usage")).input,
        "message_delta" => meaning.stop = stop_for(event.get("delta")),
        "message_stop" => (meaning.terminal, meaning.stop) = (true, Some(Stop::Done)),
        "message" => {
            meaning.whole(event.get("content"), |kind| kind == "tool_use");
            meaning.stop = stop_for(event);
        }
        "content_block_stop" => {}
        _ => meaning.known = false,
    }
}

fn stop_for(message: Json) -> Option<Stop> {
    Some(match message.get("stop_reason").escaped() {
        "" => return None,
        "max_tokens" | "model_context_window_exceeded" => Stop::Capped,
        "refusal" => Stop::Filtered,
        _ => Stop::Done,
    })
}
