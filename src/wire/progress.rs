//! Follows one stream's events from its preamble to its end.

use super::event::{Meaning, Stop};
use crate::Tokens;
use crate::prelude::*;
use crate::words::words;
use crate::{Class, Verdict};

words! {
    /// What an event means, where the host can tell without a wire reader, as it can for the AI SDK's parts.
    Part {
        /// A sign of life that is not passed on.
        Ping = "ping",
        /// Anything that is not yet, or not itself, content.
        Preamble = "preamble",
        /// Text, reasoning or media.
        Content = "content",
        /// Part of a call to one of the caller's tools.
        Tool = "tool",
        /// The proper end.
        End = "end",
        /// The end, at the cap on output tokens.
        Capped = "capped",
        /// The end, by a content filter.
        Filtered = "filtered",
        /// An end that the provider did not mark.
        Broken = "broken",
    }
}

impl Part {
    pub(super) fn meaning(self, usage: Tokens) -> Meaning<'static> {
        let stop = match self {
            Self::End => Some(Stop::Done),
            Self::Capped => Some(Stop::Capped),
            Self::Filtered => Some(Stop::Filtered),
            Self::Broken => Some(Stop::Failed),
            _ => None,
        };
        Meaning {
            known: true,
            content: matches!(self, Self::Content | Self::Tool),
            tool: self == Self::Tool,
            terminal: stop.is_some(),
            stop,
            usage,
            ..Meaning::default()
        }
    }
}

/// How a reply ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct End {
    pub verdict: Verdict,
    /// The provider's own error, if it sent one inside a 200.
    pub error: Option<String>,
}

impl From<Class> for End {
    fn from(class: Class) -> Self {
        Self { verdict: class.into(), error: None }
    }
}

#[derive(Default)]
pub(crate) struct Progress {
    pub usage: Tokens,
    /// How many events had content.
    pub content: u64,
    /// Some of that content came before any tool call.
    pub plain_content: bool,
    /// A tool call has begun, which may be trusted only once the stream has ended properly.
    pub tool: bool,
    pub(super) known: bool,
    open_choices: u64,
    ended_choices: u64,
    stop: Option<Stop>,
}

impl Progress {
    /// Takes in one event, and returns the stream's class if that was its last.
    pub(super) fn note(&mut self, meaning: &Meaning) -> Option<Class> {
        self.known |= meaning.known;
        self.content += u64::from(meaning.content);
        self.tool |= meaning.tool;
        self.plain_content |= meaning.content && !self.tool;
        self.usage.update(meaning.usage);
        self.ended_choices |= meaning.ended_choices;
        self.open_choices = (self.open_choices | meaning.choices) & !self.ended_choices;
        self.stop = self.stop.filter(|worse| *worse != Stop::Done).or(meaning.stop).or(self.stop);
        let ended = meaning.stop == Some(Stop::Failed) || (meaning.terminal && self.open_choices == 0);
        ended.then(|| self.class_by_stop())
    }

    /// Every choice has given its reason to stop, so only counts and markers can follow.
    pub fn is_finished(&self) -> bool {
        self.ended_choices != 0 && self.open_choices == 0
    }

    /// The output cap fell inside a tool call, or may have.
    pub fn has_capped_tool(&self) -> bool {
        self.tool && self.stop == Some(Stop::Capped)
    }

    /// The class of a stream that has no more events. `marked` says that its end was not a mere loss of connection.
    pub(super) fn class_at_close(&self, marked: bool) -> Class {
        if self.is_finished() || (marked && self.content > 0) { self.class_by_stop() } else { Class::ServerError }
    }

    pub fn class_by_stop(&self) -> Class {
        match self.stop {
            Some(Stop::Failed) => Class::ServerError,
            Some(Stop::Filtered) => Class::ContentFilter,
            _ => Class::Ok,
        }
    }
}
