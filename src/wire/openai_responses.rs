//! OpenAI Responses.

use super::event::{Meaning, Stop, read_usage};
use crate::json::Json;
use crate::words::listed;

/// Output items that the caller must act on.
const CALLER_TOOLS: &str =
    "function_call custom_tool_call computer_call local_shell_call shell_call apply_patch_call mcp_approval_request";

pub(super) fn read_event<'a>(kind: &[u8], event: Json<'a>, meaning: &mut Meaning<'a>) {
    match &kind[b"response.".len()..] {
        b"output_text.delta" => {
            meaning.text = event.get("delta");
            meaning.content = meaning.text.is_filled();
        }
        b"output_item.added" => {
            let item = event.get("item").get("type");
            meaning.tool = listed(CALLER_TOOLS, item.escaped());
            // A search or other tool that the provider has begun is progress, and is billed.
            meaning.content = meaning.tool || item.escaped().ends_with(b"_call");
        }
        name @ (b"completed" | b"incomplete" | b"failed") => {
            read_response(event.get("response"), meaning);
            meaning.terminal = true;
            if name == b"failed" {
                meaning.stop = Some(Stop::Failed);
            }
        }
        name => {
            meaning.tool = name == b"function_call_arguments.delta";
            meaning.content = name.ends_with(b".delta") || name.ends_with(b".partial_image");
        }
    }
}

pub(super) fn read_response<'a>(response: Json<'a>, meaning: &mut Meaning<'a>) {
    meaning.usage = read_usage(response.get("usage"));
    meaning.error = Some(response.get("error")).filter(|error| error.is_filled());
    meaning.stop = Some(match response.get("incomplete_details").get("reason").escaped() {
        _ if response.get("status").is("failed") => Stop::Failed,
        b"content_filter" => Stop::Filtered,
        b"" => Stop::Done,
        _ => Stop::Capped,
    });
}
