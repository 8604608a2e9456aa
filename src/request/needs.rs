//! What a request body needs of a target, in any of the wire formats or the AI SDK's.

use crate::Capability;
use crate::json::Json;
use crate::words::listed;

const BYTES_PER_TOKEN: usize = 4;
/// Media is priced by what it shows, not by the length of its base64.
const MEDIA_BYTES: usize = 800 * BYTES_PER_TOKEN;
/// Fields whose contents belong to the caller, so that a `type` or `file_id` in them means nothing.
const OPAQUE: &str = "parameters input_schema inputSchema schema json_schema responseSchema responseJsonSchema \
    parametersJsonSchema args arguments response metadata format";
/// Fields that refer to something that one provider holds.
const HELD: &str = "previous_response_id previous_interaction_id conversation cachedContent cached_content container \
    file_id file_ids vector_store_ids fileSearchStoreNames previousResponseId encrypted_content";
const ACTING_FIELDS: [&str; 5] = ["background", "mcp_servers", "mcpServers", "conversation", "container"];
/// Tools that the provider runs, and that can change things.
const ACTING_TOOLS: &str = "mcp mcp_toolset code_interpreter openai.mcp openai.code_interpreter";

#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    capabilities: u8,
    /// An estimate of the prompt's size. Zero if there is no body to go by.
    pub input_tokens: u32,
    /// The request's own cap on output.
    pub output_tokens: Option<u32>,
    pub tool_calls: u32,
    /// It leans on state that its own provider holds.
    pub pinned: bool,
    /// It makes the provider act, so that sending it twice would act twice.
    pub acts: bool,
}

impl Needs {
    pub fn of(body: Json) -> Self {
        let mut needs = Self::default();
        let bytes = needs.visit("", body, false);
        needs.input_tokens = u32::try_from(bytes.div_ceil(BYTES_PER_TOKEN)).unwrap_or(u32::MAX);

        let config = body.any(&["generationConfig", "generation_config", "options"]);
        let caps = ["max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict", "max_tokens"];
        needs.output_tokens = body.any(&caps).or(config.any(&caps)).count().filter(|cap| *cap > 0);

        let nested_format = body.any(&["text", "output_config"]).get("format");
        let format = body.any(&["response_format", "responseFormat", "output_format"]).or(nested_format);
        let json = format.get("type").escaped().starts_with("json")
            || body.get("format").is_filled()
            || config.any(&["responseMimeType", "response_mime_type"]).is("application/json")
            || config
                .any(&["responseSchema", "responseJsonSchema", "response_schema", "response_json_schema"])
                .is_filled();
        let modalities = body.get("modalities").or(config.get("responseModalities"));
        needs.add_if(json, Capability::Json);
        needs.add_if(modalities.items().any(|kind| kind.escaped().eq_ignore_ascii_case("audio")), Capability::Audio);
        needs.add_if(body.any(&["tools", "functions"]).is_filled(), Capability::Tools);

        let acting_tool = |tool: Json| {
            listed(ACTING_TOOLS, tool.any(&["id", "type"]).escaped())
                || tool.any(&["mcpServers", "mcp_servers"]).is_set()
        };
        // The AI SDK keeps such fields in one object for each provider.
        let mut levels = body.get("providerOptions").entries().map(|(_, options)| options).chain([body]);
        needs.acts = levels.any(|level| ACTING_FIELDS.iter().any(|key| level.get(key).is_filled()))
            || body.get("tools").items().any(acting_tool);
        // A stored prompt, and a job that the caller will ask its own provider about.
        needs.pinned |= body.get("prompt").get("id").is_set() || body.get("background").is_filled();
        needs
    }

    /// The needs of a request that asks no model for anything.
    pub fn acting(acts: bool) -> Self {
        Self { acts, ..Self::default() }
    }

    pub fn add_if(&mut self, needed: bool, capability: Capability) {
        self.capabilities |= u8::from(needed) << capability as u8;
    }

    /// The first need that a target with the abilities `can` does not meet.
    pub fn unmet(&self, can: &[Capability]) -> Option<Capability> {
        Capability::ALL.iter().copied().find(|need| self.capabilities >> *need as u8 & 1 == 1 && !can.contains(need))
    }

    /// Notes what `value` needs, and returns the bytes of it that the model will read.
    fn visit(&mut self, key: &str, value: Json, nested: bool) -> usize {
        if value.is_array() {
            if matches!(key, "tool_calls") {
                self.tool_calls += value.items().count() as u32;
            }
            return value.items().map(|item| self.visit(key, item, nested)).sum();
        }
        if !value.is_object() {
            let media = key == "images" || key == "data" || value.escaped().starts_with("data:");
            self.add_if(key == "images", Capability::Vision);
            return if media { value.escaped().len().min(MEDIA_BYTES) } else { value.escaped().len() };
        }
        let mut bytes = 0;
        for (key, member) in value.entries() {
            // These are nearly all the keys of a long conversation, and say nothing by themselves.
            if matches!(key, "role" | "content" | "text" | "parts" | "messages" | "model" | "stream") {
                bytes += self.visit(key, member, true);
                continue;
            }
            self.note(key, member);
            // At the top, `input` is the prompt. Further down it holds a tool call's arguments.
            let opaque = !member.is_string() && (listed(OPAQUE, key) || (nested && key == "input"));
            bytes += if opaque { member.source().len() } else { self.visit(key, member, true) };
        }
        bytes
    }

    fn note(&mut self, key: &str, value: Json) {
        let word = value.escaped();
        match key {
            "type" => match word {
                "image" | "image_url" | "input_image" | "video_url" => self.add_if(true, Capability::Vision),
                "input_audio" | "audio_url" | "audio" => self.add_if(true, Capability::Audio),
                "tool_use" | "function_call" | "custom_tool_call" | "tool-call" => self.tool_calls += 1,
                "item_reference" | "reference" => self.pinned = true,
                _ => {}
            },
            "mimeType" | "mime_type" | "mediaType" | "media_type" => {
                let seen = word.starts_with("image") || word.starts_with("video") || word == "application/pdf";
                self.add_if(seen, Capability::Vision);
                self.add_if(word.starts_with("audio"), Capability::Audio);
            }
            "functionCall" | "function_call" => self.tool_calls += u32::from(value.is_object()),
            "file_data" | "file_url" => self.add_if(value.is_string(), Capability::Vision),
            "audio" => self.pinned |= value.get("id").is_set(),
            "fileUri" | "file_uri" => self.pinned |= crate::words::mentions(word.as_bytes(), "/files/|gs://"),
            _ => self.pinned |= value.is_filled() && listed(HELD, key),
        }
    }
}
