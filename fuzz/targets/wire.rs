//! Any reply gives the same verdict, counts and events however it is cut into chunks.
#![no_main]

use llm_breakwater::Interface;
use llm_breakwater_fuzz::support::formats::FORMATS;
use llm_breakwater_fuzz::support::reading::read;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [mode, size, body @ ..] = data else { return };
    let (format, streamed) = (FORMATS[usize::from(mode % 5)], mode & 0x80 == 0);
    let interface = if mode & 0x40 == 0 { Interface::Fetch } else { Interface::Stream };
    let (at_once, _) = read(interface, format, streamed, [body]);
    let (in_chunks, _) = read(interface, format, streamed, body.chunks(usize::from(*size).max(1)));
    assert_eq!(at_once, in_chunks);
});
