//! Prints a digest of all the actions of each random sequence. `tests/wasm/traces.test.js` runs this natively and as
//! wasm, and compares the two.

#[path = "../../tests/core/chaos/mod.rs"]
mod chaos;
#[path = "../../tests/core/support/mod.rs"]
#[allow(dead_code, reason = "the sequences use only a part of it")]
mod support;

use sha2::{Digest, Sha256};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::console_log as println;
use wasm_bindgen_test::wasm_bindgen_test;

#[wasm_bindgen_test(unsupported = test)]
fn random_sequences_keep_every_invariant_and_leave_a_trace() {
    for seed in 0..300 {
        let (mut digest, mut steps) = (Sha256::new(), 0);
        chaos::run(seed, &mut |_, actions| {
            digest.update(format!("{actions:?}"));
            steps += 1;
        });
        println!("trace {seed}: {steps} steps, {:02x?}", &digest.finalize()[..16]);
    }
}
