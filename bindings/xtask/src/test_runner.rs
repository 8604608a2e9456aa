//! Cargo's runner for wasm tests. Built here, it always matches the wasm-bindgen in the lockfile.

fn main() -> anyhow::Result<()> {
    wasm_bindgen_cli::wasm_bindgen_test_runner::run_cli_with_args(std::env::args_os())
}
