//! What a call asks for, and what follows from that.

mod digest;
mod endpoint;
mod needs;
pub(crate) mod route;
mod url;

pub(crate) use digest::Digest;
pub(crate) use endpoint::{Endpoint, bare_model};
pub(crate) use needs::Needs;
pub use route::Route;
pub(crate) use url::Url;

use crate::Format;
use crate::json::Json;
use crate::prelude::*;
use crate::words::{listed, pieces, words};

words! {
    /// The way in which a call is made.
    Interface {
        /// An HTTP request whose reply a client or SDK will read as bytes.
        Fetch = "fetch",
        /// The caller's function, which returns a value.
        Run = "run",
        /// The caller's function, whose stream is handed on as events.
        Stream = "stream",
        /// A model's whole answer. Unlike the caller's function it has no side effects.
        Model = "model",
        /// A model's stream.
        ModelStream = "modelStream",
        /// A side effect that must happen at most once.
        Once = "once",
    }
}

/// What the host can do for a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    /// It judges whole answers.
    pub accept: bool,
    /// It can make the request smaller.
    pub shrink: bool,
    /// It wants to be asked before a degraded target is used.
    pub consent: bool,
    /// It has an answer of its own for when all else fails.
    pub last_resort: bool,
    /// It wants events.
    pub events: bool,
    /// It has a store that other instances read, through which health is shared.
    pub shared_store: bool,
    /// It can take back content that was shown.
    pub reset: bool,
}

/// A call, as the host describes it.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The way in which it is made.
    pub interface: Interface,
    /// For `Fetch`: the method.
    pub method: &'a str,
    /// For `Fetch`: the URL, normalized as a WHATWG parser would.
    pub url: &'a str,
    /// For `Fetch`: the `User-Agent`, which tells whether the client will heed `x-should-retry`.
    pub user_agent: &'a str,
    /// For `Fetch`: all the caller's credentials, in any form. They are never stored or reported.
    pub credential: &'a str,
    /// The request body. For the caller's own function, any JSON that stands for its request.
    pub body: Option<&'a [u8]>,
    /// The idempotency key.
    pub key: Option<&'a str>,
    /// What the host can do.
    pub hooks: Hooks,
    /// Targets that this call cannot use, one bit each in the order in which they were configured.
    pub without: u64,
}

impl<'a> Request<'a> {
    /// A call of which nothing is known but its interface.
    pub fn new(interface: Interface) -> Self {
        let hooks = Hooks::default();
        Self {
            interface,
            method: "",
            url: "",
            user_agent: "",
            credential: "",
            body: None,
            key: None,
            hooks,
            without: 0,
        }
    }

    /// An HTTP POST.
    pub fn post(url: &'a str, body: &'a [u8]) -> Self {
        Self { method: "POST", url, body: Some(body), ..Self::new(Interface::Fetch) }
    }

    /// The caller's credentials, those in the URL included.
    pub(crate) fn credential_tag(&self) -> u64 {
        let parameters = Url::split(self.url).parameters();
        let in_url = parameters.filter(|(name, _)| listed(route::CREDENTIAL_PARAMETERS, name));
        in_url.fold(Digest::default().with(self.credential), |digest, (_, pair)| digest.with(pair)).tag()
    }

    /// What makes two requests the same one.
    pub(crate) fn digest(&self, body: Option<Json>) -> String {
        let mut digest = Digest::default().with(self.interface.word()).with(self.method).with(self.url);
        match body {
            Some(json) => digest.add_json(json),
            None => digest = digest.with(self.body.unwrap_or_default()),
        }
        digest.hex()
    }
}

/// What an HTTP request turned out to be.
pub(crate) struct Http<'a> {
    pub url: Url<'a>,
    pub endpoint: Endpoint,
    pub model: Option<alloc::borrow::Cow<'a, str>>,
    /// The model is named in the path, and the body must not name it too.
    pub model_in_path: bool,
    /// The client retries whatever the reply says, and only a thrown error stops it.
    pub retries_blindly: bool,
    body: Json<'a>,
}

impl<'a> Http<'a> {
    pub fn read(request: &Request<'a>, body: Json<'a>) -> Self {
        let url = Url::split(request.url);
        let in_path = endpoint::model_in_path(url.path).map(|(_, model, _)| model);
        Self {
            url,
            endpoint: endpoint::identify(request.method, url, body),
            model: in_path.map(Into::into).or_else(|| body.get("model").string()),
            model_in_path: in_path.is_some(),
            retries_blindly: endpoint::operation(url) == "interactions"
                || pieces(request.user_agent, b' ').any(|product| product.starts_with("ai-sdk")),
            body,
        }
    }

    pub fn is_streamed(&self, format: Format) -> bool {
        endpoint::is_streamed(format, self.url, self.body)
    }

    /// How much of the path comes before the part that every host of `format` has.
    pub fn assumed_base_length(&self, format: Format) -> usize {
        let path = self.url.path;
        let segments = match format {
            Format::OpenaiChat if !path.ends_with("/chat/completions") => 1,
            Format::OpenaiResponses => 1,
            Format::Gemini => 3,
            _ => 2,
        };
        path.rmatch_indices('/').nth(segments - 1).map_or(0, |(at, _)| at)
    }
}
