//! Reads a streamed reply.

use core::ops::ControlFlow;

use super::event::Meaning;
use super::framer::{Frame, Framer};
use super::progress::{End, Part, Progress};
use super::repeat::Repeat;
use crate::Tokens;
use crate::classifier::classify_error;
use crate::json::Tape;
use crate::prelude::*;
use crate::time::Millis;
use crate::{Class, Headers};

/// One event for a chat user: answer text, any other data, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The text, as the contents of a JSON string with the escapes left in. Empty if there is none.
    pub text: String,
    /// The event's JSON, if it carries more than that text. Empty JSON stands for the item that the host passed in.
    pub data: Option<String>,
}

/// What a reader needs besides the bytes.
pub(crate) struct Context<'a> {
    pub tape: &'a mut Tape,
    pub wall: Millis,
    /// Where events go, if the caller takes them one by one. Otherwise an SDK will read the bytes.
    pub pieces: Option<&'a mut Vec<Piece>>,
}

#[derive(Default)]
pub(crate) struct StreamReader {
    framer: Framer,
    pub events: Events,
    /// How many bytes follow the event that ended the stream.
    pub after_end: usize,
}

#[derive(Default)]
pub(crate) struct Events {
    pub progress: Progress,
    /// The client reads only server-sent events, and would take bare JSON for an empty answer.
    pub sse_only: bool,
    /// The server never marks a stream's end.
    pub end_optional: bool,
    /// How many events have come since a tool call began. They are held until the stream has ended properly.
    pub withheld: usize,
    end: Option<End>,
    repeat: Repeat,
}

impl StreamReader {
    pub fn feed(&mut self, chunk: &[u8], context: &mut Context) -> Option<End> {
        let (mut at, mut event_start) = (0, None);
        while let Some(rest) = chunk.get(at..).filter(|rest| !rest.is_empty()) {
            if self.framer.unfinished == 0 {
                if let Some(length) = self.events.repeated(rest, context) {
                    at += length;
                    continue;
                }
                event_start = Some(at);
            }
            let (used, flow) = self.framer.feed(rest, &mut |frame| self.events.read(frame, context));
            at += used;
            if flow.is_break() {
                self.after_end = chunk.len() - at;
                self.framer.unfinished += self.after_end;
                return self.events.end.take();
            }
            self.events.repeat.frame(event_start.map(|start| &chunk[start..at]));
        }
        None
    }

    /// How many bytes at the end of all that was fed are not part of a whole, good event.
    pub fn unfinished(&self) -> usize {
        self.framer.unfinished
    }

    pub fn close(&mut self, context: &mut Context) -> End {
        let cut = self.framer.finish(&mut |frame| self.events.read(frame, context));
        let Events { progress, end_optional, end, .. } = &mut self.events;
        // A format that we do not know has no end marker that we could miss.
        let marked = (*end_optional && !progress.tool) || !progress.known;
        end.take().unwrap_or_else(|| if cut { Class::ServerError } else { progress.class_at_close(marked) }.into())
    }
}

impl Events {
    /// Reads an event that an SDK has already parsed.
    pub fn item(&mut self, json: &[u8], context: &mut Context) -> Option<End> {
        if self.repeated(json, context).is_none() {
            let _ = self.read_json(json, Source::Item, context);
            self.repeat.frame(Some(json));
        }
        self.end.take()
    }

    /// Takes in an event that differs from an earlier one only in its text. Returns its length.
    fn repeated(&mut self, bytes: &[u8], context: &mut Context) -> Option<usize> {
        let (length, text) = self.repeat.find(bytes)?;
        self.progress.content += 1;
        if let Some(pieces) = &mut context.pieces {
            pieces.push(Piece { text: String::from_utf8_lossy(text).into_owned(), data: None });
            self.withheld += usize::from(self.progress.tool);
        }
        Some(length)
    }

    pub fn part(&mut self, part: Part, usage: Tokens) -> Option<End> {
        let class = self.progress.note(&part.meaning(usage));
        self.withheld += usize::from(self.progress.tool && part != Part::Ping);
        class.map(End::from)
    }

    fn read(&mut self, frame: Frame, context: &mut Context) -> ControlFlow<()> {
        match frame {
            Frame::Data { bytes, named_error: true } => self.fail(bytes, bytes, context),
            // The marker vouches for text, but only a finish reason says that a tool call is whole.
            Frame::Data { bytes: b"[DONE]", .. } => self.finish(self.progress.class_at_close(!self.progress.tool)),
            Frame::Data { bytes, .. } => self.read_json(bytes, Source::Event, context),
            Frame::Bare { bytes, in_array: true } => self.read_json(bytes, Source::ArrayItem, context),
            Frame::Bare { bytes, .. } => self.read_json(bytes, Source::Bare, context),
            Frame::ArrayEnd => self.finish(self.progress.class_at_close(self.end_optional && !self.progress.tool)),
            Frame::TooLarge => self.finish(Class::ServerError),
        }
    }

    fn read_json(&mut self, bytes: &[u8], source: Source, context: &mut Context) -> ControlFlow<()> {
        let Some(event) = context.tape.parse(bytes) else { return self.finish(Class::ServerError) };
        let mut meaning = Meaning::of(event);
        if let Some(error) = meaning.error {
            let error = error.source().as_bytes().to_vec();
            return self.fail(bytes, &error, context);
        }
        if self.sse_only && source != Source::Event {
            return self.finish(Class::ServerError);
        }
        if meaning.ping {
            return ControlFlow::Continue(());
        }
        if let Some(pieces) = &mut context.pieces {
            if !meaning.known && !self.progress.known {
                (meaning.content, meaning.text) =
                    (event.source() != "\"\"", if event.is_string() { event } else { meaning.text });
            }
            let text = meaning.escaped_text();
            let json = if source == Source::Item { "" } else { event.source() };
            let data = (text.is_empty() || meaning.more).then(|| json.into());
            pieces.push(Piece { text, data });
            self.withheld += usize::from(meaning.tool || self.progress.tool);
        }
        let parts = meaning.text;
        let text = if parts.items().count() == 1 { parts.first().get("text") } else { parts };
        if meaning.known && !meaning.more && meaning.stop.is_none() && text.is_string() && text.is_filled() {
            self.repeat.outline(event, text);
        }
        // The array's closing bracket must reach the client too.
        meaning.terminal &= source != Source::ArrayItem;
        self.progress.note(&meaning).map_or(ControlFlow::Continue(()), |class| self.finish(class))
    }

    fn finish(&mut self, class: Class) -> ControlFlow<()> {
        self.end = Some(class.into());
        ControlFlow::Break(())
    }

    fn fail(&mut self, event: &[u8], error: &[u8], context: &Context) -> ControlFlow<()> {
        let verdict = classify_error(None, Headers::default(), error, context.wall);
        self.end = Some(End { verdict, error: Some(String::from_utf8_lossy(event).into_owned()) });
        ControlFlow::Break(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Event,
    Bare,
    ArrayItem,
    Item,
}
