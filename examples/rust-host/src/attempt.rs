//! One request to one provider, through the platform's `fetch`.

use js_sys::{Array, Error, Uint8Array};
use llm_breakwater::{Headers, News, TargetSpec};
use serde_json::json;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    AbortController, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestInit, Response, WorkerGlobalScope,
};

/// [`News`] that owns its bytes, so that it can wait in a channel.
pub enum Heard {
    Head(u16, String),
    Bytes(Vec<u8>),
    Closed,
    Threw(String),
}

impl Heard {
    pub fn news(&self) -> News<'_> {
        match self {
            Self::Head(status, lines) => News::Head(*status, Headers(lines)),
            Self::Bytes(bytes) => News::Bytes(bytes),
            Self::Closed => News::Closed,
            Self::Threw(chain) => News::Threw(chain),
        }
    }
}

/// Dropping it closes its connection.
pub struct Attempt(AbortController);

impl Attempt {
    pub fn start(target: &TargetSpec, prompt: &str, tell: impl Fn(Heard) + 'static) -> Self {
        let controller = AbortController::new().unwrap_throw();
        let body =
            json!({ "model": target.model, "stream": true, "messages": [{ "role": "user", "content": prompt }] });
        let init = RequestInit::new();
        init.set_method("POST");
        init.set_body(&body.to_string().into());
        init.set_signal(Some(&controller.signal()));
        let target = target.clone();
        spawn_local(async move {
            let result = exchange(&target, &init, &tell).await;
            tell(result.map_or_else(|error| Heard::Threw(describe(error)), |()| Heard::Closed));
        });
        Self(controller)
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn exchange(target: &TargetSpec, init: &RequestInit, tell: &impl Fn(Heard)) -> Result<(), JsValue> {
    let headers = web_sys::Headers::new()?;
    headers.set("content-type", "application/json")?;
    if let Some(key) = &target.credential {
        headers.set("authorization", &format!("Bearer {key}"))?;
    }
    init.set_headers(&headers);
    let url = format!("{}/chat/completions", target.base_url.as_deref().unwrap_or_default());
    // A page, a Worker and Node all have this method on their global object.
    let global: WorkerGlobalScope = js_sys::global().unchecked_into();
    let response: Response = JsFuture::from(global.fetch_with_str_and_init(&url, init)).await?.unchecked_into();

    let mut lines = String::new();
    for pair in response.headers().entries() {
        lines += &format!("{}\n", Array::from(&pair?).join(":"));
    }
    tell(Heard::Head(response.status(), lines));

    let Some(body) = response.body() else { return Ok(()) };
    let reader = ReadableStreamDefaultReader::new(&body)?;
    loop {
        let chunk: ReadableStreamReadResult = JsFuture::from(reader.read()).await?.unchecked_into();
        if chunk.get_done() == Some(true) {
            return Ok(());
        }
        tell(Heard::Bytes(chunk.get_value().unchecked_into::<Uint8Array>().to_vec()));
    }
}

/// The error and its causes, as the classifier reads them.
fn describe(error: JsValue) -> String {
    let chain = std::iter::successors(error.dyn_into::<Error>().ok(), |error| error.cause().dyn_into().ok());
    let one = |error: Error| json!({ "name": error.name().as_string(), "message": error.message().as_string() });
    chain.take(4).map(one).collect::<serde_json::Value>().to_string()
}
