//! Gemini's `generateContent`, streamed or whole.

use super::event::{Meaning, Stop};
use crate::Tokens;
use crate::json::Json;
use crate::words::listed;

const FILTERS: &str = "SAFETY RECITATION PROHIBITED_CONTENT BLOCKLIST SPII MODEL_ARMOR IMAGE_SAFETY \
    IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION";

pub(super) fn read<'a>(event: Json<'a>, meaning: &mut Meaning<'a>) {
    for candidate in event.get("candidates").items() {
        let index = candidate.get("index").count().unwrap_or(0);
        let parts = candidate.get("content").get("parts");
        if index == 0 {
            meaning.text = parts
        } else {
            meaning.more = true
        }
        for part in parts.items() {
            let text = part.get("text");
            meaning.content |= text.is_filled() || (!text.exists() && part.is_filled());
            meaning.tool |= part.get("functionCall").is_set();
            meaning.more |= part.entries().any(|(key, _)| key != "text");
        }
        meaning.more |= candidate.any(&["groundingMetadata", "citationMetadata"]).is_filled();
        meaning.choice(index, stop_for(candidate.get("finishReason").escaped()));
    }
    if event.get("promptFeedback").get("blockReason").is_filled() {
        meaning.choice(0, Some(Stop::Filtered));
    }
    let usage = event.get("usageMetadata");
    let thoughts = usage.get("thoughtsTokenCount").count().unwrap_or(0);
    meaning.usage = Tokens {
        input: usage.get("promptTokenCount").count(),
        output: usage.get("candidatesTokenCount").count().map(|tokens| tokens.saturating_add(thoughts)),
    };
    // Gemini has no end marker but the reason. If the counts are not beside it, they may follow.
    meaning.terminal = meaning.stop.is_some() && meaning.usage.input.is_some();
}

pub(super) fn answer_text(part: Json) -> Json {
    if part.get("thought").is_filled() { Json::default() } else { part.get("text") }
}

fn stop_for(reason: &str) -> Option<Stop> {
    Some(match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => return None,
        "MAX_TOKENS" => Stop::Capped,
        _ if listed(FILTERS, reason) => Stop::Filtered,
        _ => Stop::Done,
    })
}
