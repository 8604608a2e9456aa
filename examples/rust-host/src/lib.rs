//! A chat client for wasm that streams answers from OpenAI-compatible providers, and outlives their failures.

mod attempt;
mod call;

use std::cell::RefCell;

use js_sys::{Function, Math};
use llm_breakwater::{AfterOutput, Engine, Failure, OptionError, Profile, Report, Settings, TargetSpec};
use wasm_bindgen::prelude::*;

use call::Call;

/// Keep one for the life of the app, so that what one call learns of a provider helps the next.
#[wasm_bindgen]
pub struct Chat {
    /// Borrowed for one step at a time and never across an `await`, so calls may run side by side.
    engine: RefCell<Engine>,
    profile: Profile,
    targets: Vec<TargetSpec>,
}

impl Chat {
    /// Each target needs a `base_url` and a `model`. Its `credential` is sent as the API key.
    pub fn new(targets: Vec<TargetSpec>, settings: Settings) -> Result<Self, OptionError> {
        if targets.is_empty() || targets.iter().any(|target| target.base_url.is_none() || target.model.is_none()) {
            return Err(OptionError("a chat needs targets, each with a baseURL and a model".into()));
        }
        let mut engine = Engine::new(targets.clone())?;
        engine.seed(Math::random().to_bits());
        Ok(Self { profile: engine.profile(settings)?, engine: engine.into(), targets })
    }

    /// Gives `show` all the text so far, whenever it changes. Dropping the future cancels the call.
    pub async fn ask(&self, prompt: &str, show: impl FnMut(&str)) -> Result<Report, Box<Failure>> {
        Call::open(self, prompt).run(show).await
    }
}

#[wasm_bindgen]
impl Chat {
    /// `targets` is JSON: `[{ name, baseURL, model, credential }]`.
    #[wasm_bindgen(constructor)]
    pub fn from_json(targets: &str) -> Result<Self, JsError> {
        let settings =
            Settings { deadline_ms: Some(55_000), after_output: AfterOutput::Restart, ..Settings::default() };
        Ok(Self::new(TargetSpec::list_from_json(targets)?, settings)?)
    }

    /// Resolves to the report, as JSON.
    #[wasm_bindgen(js_name = ask)]
    pub async fn ask_from_js(&self, prompt: &str, show: &Function) -> Result<String, JsError> {
        let show = |text: &str| drop(show.call1(&JsValue::NULL, &text.into()));
        Ok(serde_json::to_string(&self.ask(prompt, show).await?)?)
    }
}
