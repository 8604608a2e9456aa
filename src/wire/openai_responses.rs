//! OpenAI Responses.

use super::event::{Meaning, Stop, read_usage};
use crate::json::Json;
use crate::words::listed;

/// Output items that the caller must act on.
const CALLER_TOOLS: &str =
    "function_call custom_tool_call computer_call local_shell_call shell_call apply_patch_call mcp_approval_request";

pub(super) fn read_event<'a>(kind: &str, event: Json<'a>, meaning: &mut Meaning<'a>) {
    match kind.strip_prefix("response.").unwrap_or(kind) {
        "output_text.delta" => {
            meaning.text = event.get("delta");
            meaning.content = meaning.text.is_filled();
        }
        "output_item.added" => {
            let item = event.get("item").get("type");
            meaning.tool = listed(CALLER_TOOLS, item.escaped());
            // A search or other tool that the provider has begun is progress, and is billed.
            meaning.content = meaning.tool || item.escaped().ends_with("_call");
        }
        name @ ("completed" | "incomplete" | "failed") => {
            read_response(event.get("response"), meaning);
            meaning.terminal = true;
            if name == "failed" {
                meaning.stop = Some(Stop::Failed);
            }
        }
        name => {
            meaning.tool = name == "function_call_arguments.delta";
            meaning.content = name.ends_with(".delta") || name.ends_with(".partial_image");
        }
    }
}

pub(super) fn read_whole<'a>(response: Json<'a>, meaning: &mut Meaning<'a>) {
    meaning.whole(response.get("output"), |kind| listed(CALLER_TOOLS, kind));
    read_response(response, meaning);
}

fn read_response<'a>(response: Json<'a>, meaning: &mut Meaning<'a>) {
    meaning.usage = read_usage(response.get("usage"));
    meaning.error = Some(response.get("error")).filter(|error| error.is_filled());
    meaning.stop = Some(match response.get("incomplete_details").get("reason").escaped() {
        _ if response.get("status").is("failed") => Stop::Failed,
        "content_filter" => Stop::Filtered,
        "" => Stop::Done,
        _ => Stop::Capped,
    });
}
