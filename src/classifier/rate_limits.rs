//! Rate-limit headers, in each provider's spelling.
//!
//! | Provider | Spelling |
//! |---|---|
//! | OpenAI, Azure, Groq, xAI | `x-ratelimit-{limit,remaining,reset}-{requests,tokens}` |
//! | Anthropic | `anthropic-ratelimit-{requests,tokens,input-tokens,output-tokens}-{limit,remaining,reset}` |
//! | Mistral, Cerebras | `x-ratelimit-{limit,remaining,reset}-{req,requests,tokens}-{minute,day}` |
//! | OpenRouter, Together | `x-ratelimit-{limit,remaining,reset}` |

use crate::words::pieces;

use super::stated_wait::{moment, server_time};
use crate::Headers;
use crate::headers::number;
use crate::prelude::*;
use crate::time::{DAY, MINUTE, Millis, SECOND};

const MAX_LIMITS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resource {
    Requests,
    Tokens,
    InputTokens,
    OutputTokens,
}

/// What one reply says of one of the provider's buckets.
#[derive(Clone, Copy)]
pub(crate) struct RateLimit {
    pub resource: Resource,
    /// The window, where the header's name gives one.
    pub window: Option<Millis>,
    pub limit: Option<f64>,
    pub remaining: Option<f64>,
    pub reset_in: Option<Millis>,
}

pub(crate) fn read(headers: Headers, wall: Millis) -> Vec<RateLimit> {
    let mut limits: Vec<RateLimit> = Vec::new();
    let mut server_now = None;
    for (name, value) in headers.iter() {
        let Some((field, resource, window)) = parse_name(name) else { continue };
        let known = limits.iter().position(|limit| limit.resource == resource && limit.window == window);
        if known.is_none() && limits.len() < MAX_LIMITS {
            limits.push(RateLimit { resource, window, limit: None, remaining: None, reset_in: None });
        } else if known.is_none() {
            continue;
        }
        let index = known.unwrap_or(limits.len() - 1);
        match field {
            Field::Limit => limits[index].limit = number(value),
            Field::Remaining => limits[index].remaining = number(value),
            Field::Reset => {
                limits[index].reset_in = moment(value, *server_now.get_or_insert_with(|| server_time(headers, wall)))
            }
        }
    }
    limits
}

enum Field {
    Limit,
    Remaining,
    Reset,
}

fn parse_name(name: &str) -> Option<(Field, Resource, Option<Millis>)> {
    // Most headers are too short to be one.
    let mut words = pieces(Some(name.trim_ascii()).filter(|name| name.len() >= "ratelimit-reset".len())?, b'-');
    words.find(|word| word.eq_ignore_ascii_case("ratelimit"))?;
    let (mut field, mut resource, mut window) = (None, Resource::Requests, None);
    for word in words {
        let is = |known: &str| word.eq_ignore_ascii_case(known);
        match () {
            _ if is("limit") => field = Some(Field::Limit),
            _ if is("remaining") => field = Some(Field::Remaining),
            _ if is("reset") => field = Some(Field::Reset),
            _ if is("input") => resource = Resource::InputTokens,
            _ if is("output") => resource = Resource::OutputTokens,
            _ if is("tokens") && resource == Resource::Requests => resource = Resource::Tokens,
            _ if is("tokens") || is("requests") || is("req") => {}
            _ if is("second") => window = Some(SECOND),
            _ if is("minute") => window = Some(MINUTE),
            _ if is("hour") => window = Some(60 * MINUTE),
            _ if is("day") => window = Some(DAY),
            _ if is("month") => window = Some(30 * DAY),
            _ => return None,
        }
    }
    Some((field?, resource, window))
}
