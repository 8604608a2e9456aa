//! The wire readers, for all five formats and all line ends.

use llm_breakwater::Format::*;
use llm_breakwater::Interface::{Fetch, Stream};
use llm_breakwater::*;
use serde_json::Value;

use crate::support::formats::*;
use crate::support::reading::{Reading, read};

const COUNTS: Tokens = Tokens { input: Some(11), output: Some(7) };

fn read_events(interface: Interface, format: Format, events: &[Value]) -> Reading {
    read(interface, format, true, [&frame(format, events, "\n")[..]]).0
}

fn class_of(format: Format, body: &str) -> Class {
    read(Fetch, format, true, [body.as_bytes()]).0.classes.unwrap().0
}

#[test]
fn a_whole_stream_gives_its_text_and_counts_and_passes_through_unchanged() {
    for (format, line_end) in FORMATS.into_iter().flat_map(|format| LINE_ENDS.map(|end| (format, end))) {
        let bytes = frame(format, &stream(format), line_end);
        let (reading, _) = read(Stream, format, true, [&bytes[..]]);
        assert_eq!((reading.classes, reading.tokens, &*reading.text()), (Some((Class::Ok, Class::Ok)), COUNTS, ANSWER));
        assert_eq!(read(Fetch, format, true, [&bytes[..]]).1, bytes.len(), "{format:?} {line_end:?}");
    }
}

#[test]
fn a_stream_gives_the_same_verdict_however_it_is_cut_into_chunks() {
    let mut rng = fastrand::Rng::with_seed(5);
    for format in FORMATS {
        let streams = [
            stream(format),
            opening(format),
            [preamble(format), vec![overloaded(format)]].concat(),
            [opening(format), vec![overloaded(format)], ending(format, Stop::Done)].concat(),
            [opening(format), vec![tool_call(format)], ending(format, Stop::Capped)].concat(),
            [opening(format), ending(format, Stop::Filtered)].concat(),
        ];
        for (case, bytes) in
            streams.iter().flat_map(|events| LINE_ENDS.map(|end| frame(format, events, end))).enumerate()
        {
            let interface = [Fetch, Stream][case % 2];
            let (at_once, _) = read(interface, format, true, [&bytes[..]]);
            let near_a_line_end = |at: &usize| bytes[at - 1..=*at].iter().any(|byte| !(b' '..=b'~').contains(byte));
            let in_two = (1..bytes.len()).filter(near_a_line_end).map(|at| vec![&bytes[..at], &[], &bytes[at..]]);
            let in_many = [1, 2, 3, rng.usize(4..20), rng.usize(20..200)].map(|size| bytes.chunks(size).collect());
            for chunks in in_two.chain(in_many) {
                assert_eq!(read(interface, format, true, chunks.clone()).0, at_once, "{format:?} {chunks:?}");
            }
        }
    }
}

#[test]
fn a_stream_that_is_cut_anywhere_before_its_reason_to_stop_is_never_whole() {
    for (format, line_end) in FORMATS.into_iter().flat_map(|format| LINE_ENDS.map(|end| (format, end))) {
        let bytes = frame(format, &stream(format)[..=opening(format).len()], line_end);
        for length in (0..bytes.trim_ascii_end().len()).rev().step_by(3) {
            let (reading, passed) = read(Fetch, format, true, [&bytes[..length]]);
            let expected = if reading.committed { Class::Incomplete } else { Class::ServerError };
            assert_eq!(reading.classes, Some((Class::ServerError, expected)), "{format:?} {line_end:?} {length}");
            let shown = String::from_utf8_lossy(&bytes[..passed]);
            assert_eq!(shown.matches('{').count(), shown.matches('}').count(), "half an event was passed on");
        }
    }
}

#[test]
fn a_preamble_commits_nothing_and_the_first_text_does() {
    for format in FORMATS {
        let failed =
            read_events(Fetch, format, &[preamble(format), vec![text(format, ""), overloaded(format)]].concat());
        assert_eq!(
            (failed.classes, failed.committed),
            (Some((Class::Overloaded, Class::Overloaded)), false),
            "{format:?}"
        );
        let broken = read_events(Stream, format, &[opening(format), vec![overloaded(format)]].concat());
        assert_eq!((broken.classes.unwrap().0, &*broken.text()), (Class::Overloaded, ANSWER), "{format:?}");
    }
}

#[test]
fn the_output_cap_is_a_proper_end_and_a_filter_is_not() {
    for format in FORMATS {
        let class =
            |stop| read_events(Stream, format, &[opening(format), ending(format, stop)].concat()).classes.unwrap().1;
        let filtered = if format == Ollama { Class::Ok } else { Class::ContentFilter };
        assert_eq!([class(Stop::Capped), class(Stop::Filtered)], [Class::Ok, filtered], "{format:?}");
    }
}

#[test]
fn a_tool_call_is_shown_only_once_its_stream_has_ended_properly() {
    for format in FORMATS {
        for (end, shown) in [(ending(format, Stop::Done), true), (ending(format, Stop::Capped), false), (vec![], false)]
        {
            let reading = read_events(Stream, format, &[opening(format), vec![tool_call(format)], end].concat());
            assert_eq!(format!("{:?}", reading.pieces).contains("refund"), shown, "{format:?}");
            assert_eq!(reading.classes.unwrap().1, if shown { Class::Ok } else { Class::Incomplete });
        }
    }
}

#[test]
fn a_whole_answer_is_read_through_padding_and_an_empty_cut_or_failed_one_is_an_error() {
    for format in FORMATS {
        let (answer, error) = (whole(format).to_string(), overloaded(Anthropic).to_string());
        let (reading, passed) = read(Fetch, format, false, [&b" \n\n"[..], answer.as_bytes()]);
        assert_eq!((reading.classes.unwrap().1, reading.tokens, passed), (Class::Ok, COUNTS, 3 + answer.len()));
        let cut = &answer[..answer.len() - 1];
        for (body, class) in [
            ("", Class::ServerError),
            ("<html>", Class::ServerError),
            (cut, Class::ServerError),
            (&error, Class::Overloaded),
        ] {
            let (reading, _) = read(Fetch, format, false, [body.as_bytes()]);
            assert_eq!((reading.classes.unwrap().1, reading.committed), (class, false), "{format:?} {body}");
        }
    }
}

#[test]
fn event_streams_are_read_as_servers_really_write_them() {
    let (words, stop) = (text(OpenaiChat, "a"), &ending(OpenaiChat, Stop::Done)[0]);
    let cases = [
        (format!("\u{feff}: hello\n\nid: 1\nretry: 5\ndata:{words}\n\ndata:{stop}   \n\n"), Class::Ok),
        (format!("data: {words}\r\n\r\ndata: {stop}"), Class::Ok),
        (format!("data: {words}\n\ndata: [DONE]\n\n"), Class::Ok),
        ("data: {\"choices\":\ndata: [{\"finish_reason\":\"stop\"}]}\n\n".into(), Class::Ok),
        ("data: [DONE]\n\n".into(), Class::ServerError),
        (format!("data: {words}\n\ndata: {{garbled\n\ndata: {stop}\n\n"), Class::ServerError),
        (format!("data: {words}\n\nevent: error\ndata: rate limit\n\n"), Class::RateLimited),
        (format!("data: {words}\n\n{}", overloaded(Gemini)), Class::Overloaded),
    ];
    for (body, class) in cases {
        assert_eq!(class_of(OpenaiChat, &body), class, "{body}");
    }
}

#[test]
fn a_crlf_that_is_cut_in_two_is_one_line_end_even_after_a_lone_cr() {
    let chunks = [&b": hello\r: again\ndata: {\"choices\":\r"[..], b"\ndata: [{\"finish_reason\":\"stop\"}]}\r\n\r\n"];
    assert_eq!(read(Fetch, OpenaiChat, true, chunks).0.classes, Some((Class::Ok, Class::Ok)));
}

#[test]
fn every_choice_must_end() {
    let event = |index, finish| format!("data: {{\"choices\":[{{\"index\":{index},\"finish_reason\":{finish}}}]}}\n\n");
    let one_ended = event(1, "null") + &event(0, "\"stop\"");
    assert_eq!(class_of(OpenaiChat, &one_ended), Class::ServerError);
    assert_eq!(class_of(OpenaiChat, &(one_ended + &event(1, "\"stop\""))), Class::Ok);
}

#[test]
fn geminis_array_is_whole_only_with_its_closing_bracket() {
    let array = serde_json::to_vec_pretty(&stream(Gemini)).unwrap();
    let reading = read(Stream, Gemini, true, array.chunks(7)).0;
    assert_eq!((reading.classes.unwrap().1, &*reading.text()), (Class::Ok, ANSWER));
    assert_eq!(read(Stream, Gemini, true, [&array[..array.len() - 1]]).0.classes.unwrap().1, Class::Incomplete);
}

#[test]
fn an_endless_reply_is_given_up_at_the_stated_limits() {
    let (filler, comments) = (vec![b'a'; 1 << 20], [&b":"[..], &[b' '; 1 << 20], b"\n"].concat());
    for (streamed, chunk, limit) in
        [(true, &filler, MAX_EVENT_BYTES), (true, &comments, MAX_HELD_BYTES), (false, &filler, MAX_HELD_BYTES)]
    {
        let mut fed = 0;
        let (reading, _) =
            read(Fetch, OpenaiChat, streamed, std::iter::repeat_n(&chunk[..], 100).inspect(|_| fed += 1));
        assert_eq!(reading.classes.unwrap().1, Class::ServerError);
        assert!((limit >> 20..=(limit >> 20) + 1).contains(&fed), "{fed} MiB");
    }
}
