//! One attempt's reply as it arrives, read as its request leads us to expect.

use crate::classifier::classify_error;
use crate::prelude::*;
use crate::time::Millis;
use crate::wire::{Context, End, Origin, Progress, StreamReader, read_whole};
use crate::{Class, Headers, Part, Tokens};

/// The most that is held back of one attempt: a whole answer, a stream's preamble, or its tool calls.
pub const MAX_HELD_BYTES: usize = 32 << 20;
/// The most that is read of an error reply.
pub const MAX_ERROR_BYTES: usize = 1 << 20;
/// Embeddings can be far larger than any answer. Past this size they pass through.
const MAX_CHECKED_BYTES: usize = 4 << 20;
/// What it costs the host to hold a chunk, besides its bytes.
const CHUNK_OVERHEAD: usize = 64;

/// What a successful reply should be.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shape {
    /// One JSON value.
    #[default]
    Whole,
    /// One JSON value from any API, which the caller's function has fetched.
    Value,
    /// One JSON value that may be too large to hold.
    Bulk,
    Stream {
        sse_only: bool,
    },
    /// Anything. It commits on its first bytes.
    Opaque,
}

enum Body {
    Buffered(Vec<u8>),
    Stream(Box<StreamReader>),
    Opaque { chunks: u64 },
}

pub(super) struct Reply {
    pub status: Option<u16>,
    headers: String,
    shape: Shape,
    body: Body,
    tokens: Tokens,
    held: usize,
    /// Anything at all has come.
    pub open: bool,
    /// The body has been read to its end.
    pub closed: bool,
}

impl Reply {
    pub fn new(shape: Shape, end_optional: bool) -> Self {
        let body = match shape {
            Shape::Whole | Shape::Value | Shape::Bulk => Body::Buffered(Vec::new()),
            Shape::Opaque => Body::Opaque { chunks: 0 },
            Shape::Stream { sse_only } => {
                let mut reader = Box::<StreamReader>::default();
                (reader.events.sse_only, reader.events.end_optional) = (sse_only, end_optional);
                Body::Stream(reader)
            }
        };
        let (status, headers, tokens, held, open, closed) = Default::default();
        Self { status, headers, shape, body, tokens, held, open, closed }
    }

    pub fn head(&mut self, status: u16, headers: Headers) {
        self.status = Some(status);
        if self.is_error() {
            (self.body, self.headers) = (Body::Buffered(Vec::new()), headers.0.into());
        }
    }

    pub fn is_error(&self) -> bool {
        self.status.is_some_and(|status| !(200..300).contains(&status))
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.body, Body::Buffered(_))
    }

    pub fn stream(&self) -> Option<&StreamReader> {
        if let Body::Stream(reader) = &self.body { Some(reader) } else { None }
    }

    pub fn progress(&self) -> Option<&Progress> {
        self.stream().map(|reader| &reader.events.progress)
    }

    /// Grows with each piece of content.
    pub fn content(&self) -> u64 {
        if let Body::Opaque { chunks } = self.body {
            chunks
        } else {
            self.progress().map_or(0, |progress| progress.content)
        }
    }

    pub fn tokens(&self) -> Tokens {
        self.progress().map_or(self.tokens, |progress| progress.usage)
    }

    /// The host has passed on all but `keep` bytes.
    pub fn delivered(&mut self, keep: usize) {
        self.held = keep;
    }

    fn holds_too_much(&mut self, bytes: usize) -> bool {
        self.held += bytes + CHUNK_OVERHEAD;
        self.held > if self.is_error() { MAX_ERROR_BYTES } else { MAX_HELD_BYTES }
    }

    pub fn feed(&mut self, bytes: &[u8], context: &mut Context) -> Option<End> {
        if self.holds_too_much(bytes.len())
            && !self.is_error()
            && self.shape != Shape::Bulk
            && self.shape != Shape::Opaque
        {
            return Some(Class::ServerError.into());
        }
        let (is_error, held) = (self.is_error(), self.held);
        match &mut self.body {
            Body::Stream(reader) => return reader.feed(bytes, context),
            Body::Opaque { chunks } => *chunks += u64::from(!bytes.is_empty()),
            Body::Buffered(body) if is_error => {
                body.extend(bytes.iter().take(MAX_ERROR_BYTES.saturating_sub(body.len())))
            }
            Body::Buffered(_) if self.shape == Shape::Bulk && held > MAX_CHECKED_BYTES => {
                self.body = Body::Opaque { chunks: 1 }
            }
            Body::Buffered(body) => body.extend_from_slice(bytes),
        }
        if is_error && held > MAX_ERROR_BYTES { self.so_far(context.wall) } else { None }
    }

    pub fn item(&mut self, json: &[u8], context: &mut Context) -> Option<End> {
        match (self.holds_too_much(json.len()), &mut self.body) {
            (true, _) => Some(Class::ServerError.into()),
            (false, Body::Stream(reader)) => reader.events.item(json, context),
            _ => None,
        }
    }

    /// A whole answer from a model is one part.
    pub fn part(&mut self, part: Part, tokens: Tokens) -> Option<End> {
        match (self.holds_too_much(0), &mut self.body) {
            (true, _) => Some(Class::ServerError.into()),
            (false, Body::Stream(reader)) => reader.events.part(part, tokens),
            _ => {
                self.tokens = tokens;
                StreamReader::default().events.part(part, tokens)
            }
        }
    }

    pub fn returned(&mut self, value: Option<&[u8]>, context: &mut Context) -> End {
        let read =
            value.and_then(|json| read_whole(json, Headers::default(), Origin::Caller, context.tape, context.wall));
        let end;
        (end, self.tokens) = read.unwrap_or((Class::Ok.into(), self.tokens));
        end
    }

    pub fn close(&mut self, context: &mut Context) -> End {
        self.closed = true;
        let origin = if self.shape == Shape::Value { Origin::Caller } else { Origin::Provider };
        let is_error = self.is_error();
        let end = match &mut self.body {
            Body::Buffered(_) if is_error => self.so_far(context.wall),
            Body::Buffered(body) => {
                let read = read_whole(&core::mem::take(body), Headers::default(), origin, context.tape, context.wall);
                read.map(|(end, tokens)| {
                    self.tokens = tokens;
                    end
                })
            }
            Body::Stream(reader) => Some(reader.close(context)),
            Body::Opaque { .. } => Some(Class::Ok.into()),
        };
        end.unwrap_or(Class::ServerError.into())
    }

    /// The rest of the reply could not change its class, so it is not waited for long.
    pub fn is_settled(&self) -> bool {
        self.is_error() || self.progress().is_some_and(Progress::is_finished)
    }

    /// How a settled reply ends if no more of it comes.
    pub fn so_far(&self, wall: Millis) -> Option<End> {
        match &self.body {
            _ if !self.is_settled() => None,
            Body::Buffered(body) => {
                Some(End { verdict: classify_error(self.status, Headers(&self.headers), body, wall), error: None })
            }
            _ => self.progress().map(|progress| progress.class_by_stop().into()),
        }
    }
}
