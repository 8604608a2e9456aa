//! Cuts a stream of bytes into events, wherever its chunks happen to end.
//!
//! It reads server-sent events with any line ends, and bare JSON values: Ollama's lines, Gemini's array, and the
//! plain error that some servers put in the middle of an event stream.

use crate::prelude::*;
use core::ops::ControlFlow;

/// The largest event. Generated images arrive as one.
pub const MAX_EVENT_BYTES: usize = 16 << 20;

pub(super) enum Frame<'a> {
    /// The `data` of a server-sent event.
    Data {
        bytes: &'a [u8],
        named_error: bool,
    },
    /// A JSON object on its own, or as an item of an array that is still open.
    Bare {
        bytes: &'a [u8],
        in_array: bool,
    },
    ArrayEnd,
    TooLarge,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Name {
    #[default]
    None,
    Ping,
    Error,
    /// Any other name. The line is part of an event that is not complete.
    Other,
}

/// Progress through a bare JSON object.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u32,
    in_string: bool,
    escaped: bool,
}

#[derive(Default)]
pub(super) struct Framer {
    /// The start of a line or bare object whose end has not come.
    partial: Vec<u8>,
    nesting: Option<Nesting>,
    in_array: bool,
    data: Vec<u8>,
    name: Name,
    /// The stream ends its lines with a lone CR, so no LF need be waited for.
    lone_cr: bool,
    /// The last line ended at a CR, so an LF that comes next is part of the same line end.
    after_cr: bool,
    /// How many bytes at the end of all that was fed belong to an event that is not complete.
    pub unfinished: usize,
}

impl Framer {
    /// Reads the start of `chunk`, up to one line or one frame, which goes to `each`. Returns how much that was.
    pub fn feed(&mut self, chunk: &[u8], each: &mut dyn FnMut(Frame) -> ControlFlow<()>) -> (usize, ControlFlow<()>) {
        let (used, flow) = self.advance(chunk, each);
        self.unfinished += used;
        if flow.is_continue() && self.unfinished > MAX_EVENT_BYTES {
            return (used, each(Frame::TooLarge));
        }
        if flow.is_continue() && self.partial.is_empty() && self.data.is_empty() && self.name == Name::None {
            self.unfinished = 0;
        }
        (used, flow)
    }

    /// Hands over a last event that lacks only its line ends. Returns whether anything else was left.
    pub fn finish(&mut self, each: &mut dyn FnMut(Frame) -> ControlFlow<()>) -> bool {
        let cut = self.nesting.is_some();
        cut || ((0..3).all(|_| self.feed(b"\n", each).1.is_continue()) && self.in_array)
    }

    fn advance(&mut self, chunk: &[u8], each: &mut dyn FnMut(Frame) -> ControlFlow<()>) -> (usize, ControlFlow<()>) {
        if core::mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
            return (1, ControlFlow::Continue(()));
        }
        if self.partial.is_empty() && self.data.is_empty() {
            // Nearly every event is one `data:` line that arrives whole, and needs no copy.
            if let Some(line) = chunk.strip_prefix(b"data:")
                && let Some(end) = memchr::memchr2(b'\n', b'\r', line)
                && let Some(blank) = [&b"\n\n"[..], b"\r\n\r\n"].iter().find(|blank| line[end..].starts_with(blank))
            {
                return (b"data:".len() + end + blank.len(), self.dispatch(&line[..end], each));
            }
            match chunk[0] {
                b'{' => self.nesting = Some(Nesting::default()),
                b']' if core::mem::take(&mut self.in_array) => return (1, each(Frame::ArrayEnd)),
                // The last three are the bytes of a byte order mark.
                skipped @ (b'[' | b',' | b' ' | b'\t' | 0xef | 0xbb | 0xbf) => {
                    self.in_array |= skipped == b'[';
                    return (1, ControlFlow::Continue(()));
                }
                _ => {}
            }
        }
        match self.nesting {
            Some(nesting) => self.advance_object(nesting, chunk, each),
            None => self.advance_line(chunk, each),
        }
    }

    fn advance_object(
        &mut self,
        mut nesting: Nesting,
        chunk: &[u8],
        each: &mut dyn FnMut(Frame) -> ControlFlow<()>,
    ) -> (usize, ControlFlow<()>) {
        let end = chunk.iter().position(|&byte| {
            match byte {
                _ if nesting.escaped => nesting.escaped = false,
                b'"' => nesting.in_string = !nesting.in_string,
                _ if nesting.in_string => nesting.escaped = byte == b'\\',
                b'{' => nesting.depth += 1,
                b'}' => nesting.depth -= 1,
                _ => {}
            }
            nesting.depth == 0
        });
        let used = end.map_or(chunk.len(), |end| end + 1);
        self.partial.extend_from_slice(&chunk[..used]);
        self.nesting = end.is_none().then_some(nesting);
        if end.is_none() {
            return (used, ControlFlow::Continue(()));
        }
        let flow = each(Frame::Bare { bytes: &self.partial, in_array: self.in_array });
        self.partial.clear();
        (used, flow)
    }

    fn advance_line(
        &mut self,
        chunk: &[u8],
        each: &mut dyn FnMut(Frame) -> ControlFlow<()>,
    ) -> (usize, ControlFlow<()>) {
        // A CR at the end of a chunk waits for its LF: a client that is passed the one without the other loses the event.
        let (length, used) = match memchr::memchr2(b'\n', b'\r', chunk) {
            _ if self.partial.pop_if(|byte| *byte == b'\r').is_some() => {
                self.lone_cr = chunk[0] != b'\n';
                (0, usize::from(!self.lone_cr))
            }
            Some(end) if chunk[end..].starts_with(b"\r\n") => (end, end + 2),
            Some(end) if chunk[end] == b'\n' || end + 1 < chunk.len() || self.lone_cr => {
                self.after_cr = chunk[end] == b'\r';
                self.lone_cr |= self.after_cr;
                (end, end + 1)
            }
            _ => {
                self.partial.extend_from_slice(chunk);
                return (chunk.len(), ControlFlow::Continue(()));
            }
        };
        let mut line = core::mem::take(&mut self.partial);
        line.extend_from_slice(&chunk[..length]);
        let flow = self.read_line(&line, each);
        line.clear();
        self.partial = line;
        (used, flow)
    }

    fn read_line(&mut self, line: &[u8], each: &mut dyn FnMut(Frame) -> ControlFlow<()>) -> ControlFlow<()> {
        if line.is_empty() {
            let data = core::mem::take(&mut self.data);
            return self.dispatch(&data, each);
        }
        // llama.cpp has sent its errors in a field named `error`.
        if let Some(value) = line.strip_prefix(b"data:").or_else(|| line.strip_prefix(b"error:")) {
            self.data.extend_from_slice(value);
            self.data.push(b'\n');
        }
        match line.strip_prefix(b"event:").map(<[u8]>::trim_ascii) {
            Some(b"ping" | b"keepalive") => self.name = Name::Ping,
            name if name == Some(b"error") || line.starts_with(b"error:") => self.name = Name::Error,
            Some(_) => self.name = Name::Other,
            None => {}
        }
        ControlFlow::Continue(())
    }

    fn dispatch(&mut self, data: &[u8], each: &mut dyn FnMut(Frame) -> ControlFlow<()>) -> ControlFlow<()> {
        match (core::mem::take(&mut self.name), data.trim_ascii()) {
            (Name::Ping, _) | (Name::None | Name::Other, b"") => ControlFlow::Continue(()),
            (name, bytes) => each(Frame::Data { bytes, named_error: name == Name::Error }),
        }
    }
}
