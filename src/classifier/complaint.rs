//! Gathers what an error body says, whatever envelope it came in.

use crate::Headers;
use crate::json::{Json, Tape};
use crate::prelude::*;
use crate::words::{find, listed};

/// No provider's error is longer. The rest of a longer body is not read.
const MAX_TEXT: usize = 16 * 1024;
/// Gateways wrap a provider's JSON in a string, and SDKs wrap that again.
const MAX_WRAPPINGS: u8 = 4;

/// Fields that echo the user's text or the model's, describe other tries, or only link to help.
const IRRELEVANT: &str = "flagged_input failed_generation input prompt messages previous_errors links param ctx \
    output content text delta choices instructions tools request_id id user_id what_you_should_do";

#[derive(Default)]
pub(super) struct Complaint {
    /// Every message, type and code, in lower case, with `_` and `-` as spaces so that codes read like messages.
    pub text: Vec<u8>,
    /// The messages in lower case but otherwise as written, for the dates and durations in them.
    pub prose: Vec<u8>,
    /// The innermost HTTP status that the body names.
    pub status: Option<u16>,
    /// Cloudflare's four-digit code.
    pub cloudflare_code: Option<u32>,
    /// Headers and wait fields that the body carries, as header lines.
    pub headers: String,
    /// A web page or problem document from a proxy, whose prose only guesses at causes.
    pub from_proxy: bool,
}

impl Complaint {
    pub fn read(headers: Headers, body: &[u8]) -> Self {
        let mut complaint = Self::default();
        let body = body.trim_ascii();
        match Tape::default().parse(body) {
            Some(json) => complaint.add_json("", json, 0),
            None if body.starts_with(b"<") => complaint.from_proxy = true,
            None => complaint.add_message(body, 0),
        }
        if let Some(kind) = headers.get("x-amzn-errortype") {
            complaint.add_words(kind.split(':').next().unwrap_or(kind).as_bytes());
        }
        complaint
    }

    pub fn add_json(&mut self, key: &str, json: Json, wrappings: u8) {
        match key {
            "headers" => json.entries().for_each(|(name, value)| self.add_header(name, value)),
            "retry_after" | "retryAfter" | "retryDelay" | "retry_after_seconds" | "quotaResetDelay" => {
                self.add_header("retry-after", json)
            }
            "retry_after_ms" => self.add_header("retry-after-ms", json),
            "cloudflare_error" => self.from_proxy = true,
            _ if listed(IRRELEVANT, key) || self.text.len() >= MAX_TEXT => {}
            _ if json.is_array() => json.items().for_each(|item| self.add_json(key, item, wrappings)),
            _ if json.is_object() => json.entries().for_each(|(key, value)| self.add_json(key, value, wrappings)),
            _ => {
                if listed("code status status_code statusCode httpCode http_status_code internalCode", key) {
                    self.add_code(json.scalar());
                }
                if let Some(message) = json.string() {
                    self.add_message(message.as_bytes(), wrappings);
                }
            }
        }
    }

    pub fn add_message(&mut self, message: &[u8], wrappings: u8) {
        if let Some(start) = find(message, "{").filter(|_| wrappings < MAX_WRAPPINGS)
            && let Some(inner) = Tape::default().parse_start(&message[start..])
        {
            self.add_words(&message[..start]);
            self.add_json("", inner, wrappings + 1);
            return self.add_words(message.get(start + inner.span().end..).unwrap_or_default());
        }
        self.add_words(message);
    }

    pub fn add_code(&mut self, digits: &str) {
        match digits.parse::<u32>().ok() {
            Some(status @ 400..600) => self.status = Some(status as u16),
            Some(code @ 1000..10000) => self.cloudflare_code = Some(code),
            _ => {}
        }
    }

    fn add_words(&mut self, words: &[u8]) {
        let words = &words[..words.len().min(MAX_TEXT.saturating_sub(self.text.len()))];
        for word in words.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
            // Links are left out: plain rate limits point to pages named "billing" and "quota".
            let (before, link) = word.split_at(find(word, "://").unwrap_or(word.len()));
            let after = link.iter().skip_while(|byte| byte.is_ascii() && !b"\"')>".contains(byte));
            for byte in before.iter().chain(after).chain(b" ").map(u8::to_ascii_lowercase) {
                self.prose.push(byte);
                self.text.push(if matches!(byte, b'_' | b'-') { b' ' } else { byte });
            }
        }
    }

    fn add_header(&mut self, name: &str, value: Json) {
        self.headers += &[name, ":", value.scalar(), "\n"].concat();
    }
}
