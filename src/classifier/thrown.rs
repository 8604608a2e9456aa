//! What runtimes and SDKs throw.

use super::complaint::Complaint;
use super::{Verdict, judge};
use crate::json::{Json, Tape};
use crate::prelude::*;
use crate::time::{LONGEST, Millis};
use crate::words::mentions;
use crate::{Class, Headers};

/// The request never left.
const NOT_CONNECTED: &str = "econnrefused|enotfound|eai_again|ehostunreach|enetunreach|und_err_connect_timeout|\
    connectionrefused|connection refused|failedtoopensocket|dns error|tls handshake|_cert|cert_|\
    signed certificate|peer certificate|certificate has expired|verify the first certificate|issuer certificate";
/// A bug's message quotes the code, which may well speak of networks and certificates.
const BUG: &str = "referenceerror|cannot read propert|is not a function|is not iterable|cannot destructure";
const RUNTIME_TIMEOUT: &str = "und_err_headers_timeout|und_err_body_timeout";
const TIMEOUT: &str = "timeouterror|request*timed out|aborted due to timeout";
const CANCELLED: &str = "aborterror|useraborterror|request was aborted";
/// Each runtime and browser engine has its own words.
const NETWORK: &str = "typeerror fetch failed|typeerror terminated|failed to fetch|network error|networkerror|\
    typeerror load failed|connection appears to be offline|network connection|network request failed|\
    error in input stream|error in body stream|error reading a body|error sending request|connection error|\
    connectionerror|connectionclosed|cannot connect to api|econnreset|econnaborted|etimedout|epipe|und_err_socket|\
    und_err_closed|err_ssl|err_http2|err_stream_premature_close|socket hang up|connection reset|\
    connection closed|internal error; reference";
/// How SDKs report a 200 whose body was empty, cut or garbled.
const BROKEN_REPLY: &str = "unexpected end of json input|incomplete json segment|ai_jsonparseerror|\
    ai_emptyresponsebodyerror|ai_invalidresponsedataerror|stream ended without|ended without sending any chunks";
/// Where a SyntaxError is about the reply's own JSON. Elsewhere it is about what the caller made of the answer.
const REPLY_PARSERS: &str = "syntaxerror*parsejsonfrombytes|syntaxerror*defaultparseresponse|syntaxerror*/openai/internal/|\
    syntaxerror*@anthropic-ai/sdk|syntaxerror*@google/genai";
/// Errors that stand for a provider's reply even when they have no status.
const FROM_PROVIDER: &str = "apierror|apicallerror|aierror|aigatewayerror|inferenceupstreamerror|\
    providererror|throttlingexception|serviceunavailableexception|modelstreamerror|responseerror";

/// Classifies a thrown error.
///
/// `chain` is a JSON array that describes the error and then its causes, each as
/// `{ name, message, code, status, headers, body, origin, class, retryAfterMs }` with any of them left out. `headers` is in the
/// form of [`Headers`], `body` is the reply's text, `origin` is the top of the stack, and `class` is set by an error that a policy threw.
pub fn classify_thrown(chain: &str, wall: Millis) -> Verdict {
    let mut tape = Tape::default();
    let chain = tape.parse(chain.as_bytes()).unwrap_or_default();
    chain.items().find_map(|error| from_reply(error, wall)).unwrap_or_else(|| from_words(chain))
}

fn words_of(error: Json, fields: &[&str]) -> Vec<u8> {
    let mut words = Vec::new();
    for field in fields {
        words.extend(error.get(field).escaped().bytes().chain([b' ']).map(|byte| byte.to_ascii_lowercase()));
    }
    words
}

fn from_reply(error: Json, wall: Millis) -> Option<Verdict> {
    if let Some(class) = Class::from_word(error.get("class").escaped()).filter(|class| *class != Class::Ok) {
        let retry_after_ms = error.get("retryAfterMs").number().map(|ms| (ms as Millis).clamp(0, LONGEST));
        return Some(Verdict { retry_after_ms, pause_ms: retry_after_ms, futile: true, ..class.into() });
    }
    let status = error.get("status").count().filter(|status| (300..600).contains(status)).map(|status| status as u16);
    let message = error.get("message").string().unwrap_or_default();
    let body = error.get("body").string().filter(|body| !body.trim_ascii().is_empty());
    let binding_code = message.split(':').map(str::trim_ascii).take(3).find(|word| is_binding_code(word));
    let from_provider = mentions(&words_of(error, &["name"]), FROM_PROVIDER);
    if status.is_none() && body.is_none() && binding_code.is_none() && !from_provider {
        return None;
    }

    let headers = error.get("headers").string().unwrap_or_default();
    let mut complaint = Complaint::read(Headers(&headers), body.as_ref().unwrap_or(&message).as_bytes());
    if body.is_none() {
        complaint.add_json("", error.get("name"), 0);
        complaint.add_json("", error.get("code"), 0);
    }
    binding_code.inspect(|code| complaint.add_code(code));
    let verdict = judge(status, Headers(&headers), &complaint, wall, Class::Unknown);
    match verdict.class {
        // It may be an SDK's wrapper around a failed connection.
        Class::Unknown if body.is_none() && binding_code.is_none() => None,
        Class::Unknown if from_provider => Some(Verdict { class: Class::ServerError, ..verdict }),
        Class::Unknown => None,
        _ => Some(verdict),
    }
}

/// The Workers AI binding has no status, only a message such as `3040: Capacity temporarily exceeded`.
fn is_binding_code(word: &str) -> bool {
    word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn from_words(chain: Json) -> Verdict {
    let mut words = Vec::new();
    chain.items().for_each(|error| words.extend(words_of(error, &["name", "message", "code"])));
    let says = |phrases| mentions(&words, phrases);
    match () {
        _ if says(BUG) => Class::Unknown.into(),
        _ if says(RUNTIME_TIMEOUT) => Verdict { futile: true, ..Class::Timeout.into() },
        _ if says(NOT_CONNECTED) => Verdict { refused: true, ..Class::Network.into() },
        _ if says(TIMEOUT) => Class::Timeout.into(),
        _ if says(CANCELLED) => Class::Cancelled.into(),
        _ if says(NETWORK) => Class::Network.into(),
        _ if mentions(&words_of(chain.first(), &["name", "origin"]), REPLY_PARSERS) => Class::ServerError.into(),
        _ if says(BROKEN_REPLY) || says(FROM_PROVIDER) => Class::ServerError.into(),
        _ => Class::Unknown.into(),
    }
}
