//! The fake provider of `llm-breakwater/testing`, from Rust.

use js_sys::{Function, JSON, Promise};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    type Module;
    #[wasm_bindgen(js_namespace = process, js_name = getBuiltinModule)]
    fn builtin(id: &str) -> Module;
    #[wasm_bindgen(method, js_name = createRequire)]
    fn create_require(this: &Module, from: &str) -> Function;
    #[wasm_bindgen(method, js_name = fakeProvider)]
    fn fake_provider(this: &Module, settings: JsValue) -> Fake;

    type Fake;
    #[wasm_bindgen(method)]
    fn listen(this: &Fake) -> Promise;
    #[wasm_bindgen(method, getter)]
    fn requests(this: &Fake) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn stats(this: &Fake) -> JsValue;

    type Server;
    #[wasm_bindgen(method, getter, js_name = baseURL)]
    fn base_url(this: &Server) -> String;
    #[wasm_bindgen(method)]
    fn close(this: &Server);
}

fn to_rust(value: JsValue) -> Value {
    serde_json::from_str(&String::from(JSON::stringify(&value).unwrap())).unwrap()
}

/// It listens until it is dropped, and refuses any key but that of its `target`.
pub struct Provider {
    pub target: Value,
    fake: Fake,
    server: Server,
}

impl Provider {
    pub async fn start(name: &str, mut settings: Value) -> Self {
        let require = builtin("node:module").create_require(env!("CARGO_MANIFEST_PATH"));
        let testing: Module = require.call1(&JsValue::NULL, &"llm-breakwater/testing".into()).unwrap().unchecked_into();
        let (key, model) = (format!("{name}-key"), format!("{name}-model"));
        (settings["name"], settings["apiKey"]) = (json!(name), json!(key));
        let fake = testing.fake_provider(JSON::parse(&settings.to_string()).unwrap());
        let server: Server = JsFuture::from(fake.listen()).await.unwrap().unchecked_into();
        let target = json!({ "name": name, "baseURL": server.base_url(), "model": model, "credential": key });
        Self { target, fake, server }
    }

    pub fn requests(&self) -> Vec<Value> {
        serde_json::from_value(to_rust(self.fake.requests())).unwrap()
    }

    /// Panics if the client leaves a connection open.
    pub async fn all_closed(&self) {
        for _ in 0..1000 {
            if to_rust(self.fake.stats())["open"] == 0 {
                return;
            }
            gloo_timers::future::sleep(std::time::Duration::from_millis(10)).await;
        }
        panic!("a connection was left open");
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.close();
    }
}
