//! Ollama's native API. Workers AI streams its text in the same `response` field.

use super::event::{Meaning, Stop};
use crate::Tokens;
use crate::json::Json;

pub(super) fn read<'a>(event: Json<'a>, meaning: &mut Meaning<'a>) {
    let message = event.get("message").or(event);
    meaning.text = message.any(&["content", "response"]);
    meaning.tool = message.get("tool_calls").is_filled();
    meaning.more = meaning.tool || message.get("thinking").is_filled();
    meaning.content = meaning.more || meaning.text.is_filled();
    if event.get("done").is_filled() {
        meaning.choice(0, Some(if event.get("done_reason").is("length") { Stop::Capped } else { Stop::Done }));
        meaning.terminal = true;
        meaning.usage =
            Tokens { input: event.get("prompt_eval_count").count(), output: event.get("eval_count").count() };
    }
}
