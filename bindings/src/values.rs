//! Turns the numbers that JavaScript passes into the core's types.

use alloc::string::String;

use llm_breakwater::{Hooks, OptionError, Stored};
use slotmap::{Key, KeyData};
use wasm_bindgen::prelude::*;

/// A slot's index takes this many of a number's 53 exact bits, and its version the rest.
const INDEX_BITS: u32 = 21;

/// The bits of a `hooks` argument.
#[wasm_bindgen]
pub enum Hook {
    Accept = 1,
    Shrink = 2,
    Consent = 4,
    LastResort = 8,
    Events = 16,
    SharedStore = 32,
    Reset = 64,
}

pub fn hooks(bits: u32) -> Hooks {
    let has = |hook: Hook| bits & hook as u32 != 0;
    Hooks {
        accept: has(Hook::Accept),
        shrink: has(Hook::Shrink),
        consent: has(Hook::Consent),
        last_resort: has(Hook::LastResort),
        events: has(Hook::Events),
        shared_store: has(Hook::SharedStore),
        reset: has(Hook::Reset),
    }
}

/// A handle is a plain number, so it needs no freeing. It is never 0.
pub fn handle(key: impl Key) -> f64 {
    let bits = key.data().as_ffi();
    (bits >> 32 << INDEX_BITS | bits & ((1 << INDEX_BITS) - 1)) as f64
}

pub fn key<K: From<KeyData>>(handle: f64) -> K {
    let bits = handle as u64;
    KeyData::from_ffi(bits >> INDEX_BITS << 32 | bits & ((1 << INDEX_BITS) - 1)).into()
}

pub fn optional_key<K: From<KeyData>>(handle: f64) -> Option<K> {
    (handle > 0.0).then(|| key(handle))
}

pub fn stored(answered: bool, found: &Option<String>) -> Stored<'_> {
    if answered { Stored::Found(found.as_deref()) } else { Stored::Failed }
}

#[wasm_bindgen]
extern "C" {
    type TypeError;
    #[wasm_bindgen(constructor)]
    fn new(message: &str) -> TypeError;
}

pub fn type_error(error: OptionError) -> JsValue {
    TypeError::new(&error.0).into()
}
