//! The build's steps that are written in Rust.
//!
//! - `xtask bind <wasm> <folder>` writes the glue, the bound wasm and the core's types to the folder.
//! - `xtask deflate <from> <to>` compresses a file as tightly as deflate can.

use std::fmt::Write;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail};
use llm_breakwater::*;
use ts_rs::{Config, TS};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [step, wasm, folder] if step == "bind" => bind(wasm, folder),
        [step, from, to] if step == "deflate" => {
            Ok(zopfli::compress(Default::default(), zopfli::Format::Deflate, File::open(from)?, File::create(to)?)?)
        }
        _ => bail!("usage: xtask bind <wasm> <folder> | xtask deflate <from> <to>"),
    }
}

fn bind(wasm: &str, folder: &str) -> Result<()> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).out_name("core").web(true)?.typescript(true).omit_default_module_path(true);
    bindgen.remove_producers_section(true).generate(folder)?;
    Ok(std::fs::write(Path::new(folder).join("types.ts"), types()?)?)
}

fn types() -> Result<String> {
    let config = Config::new().with_large_int("number");
    let mut text = String::from("// Generated from the Rust types.\n");
    macro_rules! declare {
        ($($name:ty),+) => {$(
            writeln!(text, "\n{}export {}", <$name>::docs().unwrap_or_default(), <$name>::decl(&config))?;
        )+};
    }
    declare!(AfterOutput, Alert, BreakerState, Capability, Cause, Class, EndMarker, Evict, Format, Handover);
    declare!(Interface, Outcome, Part, Reason, Settings, Retry, BreakerRules, Limits, ScopeLimits, TargetSpec, Price);
    declare!(Verdict, Report, AttemptReport, Tokens, Skip, Event, Detail, Counted, Health, Figures, Spend);
    declare!(StoreOp, StoreEntry);

    // These cross the boundary as their place in the list.
    macro_rules! list {
        ($($constant:literal: $name:ident),+) => {$(
            writeln!(text, "\nexport const {}: readonly {}[] = {:?};", $constant, stringify!($name), $name::WORDS)?;
        )+};
    }
    list!("CLASSES": Class, "FORMATS": Format, "HANDOVERS": Handover, "INTERFACES": Interface);
    list!("OUTCOMES": Outcome, "PARTS": Part, "REASONS": Reason);
    writeln!(text, "\nexport const MAX_RECORD_BYTES = {MAX_RECORD_BYTES};")?;
    Ok(text)
}
