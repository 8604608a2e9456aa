//! Every way in which a provider says how long to wait.

use super::complaint::Complaint;
use super::rate_limits;
use crate::Headers;
use crate::headers::number;
use crate::json::leading_decimal;
use crate::prelude::*;
use crate::time::{DAY, LONGEST, MINUTE, Millis, SECOND, ceil_ms};
use crate::words::{find, listed};

const WAIT_LEADS: &str = "again in |again after |retry in |retry after |retrying in |wait |resets in |reset in |\
    reset after |resets after |access on |resets at |reset at |resets on |reset on |again at |available in ";

/// The waits that a reply states. Of several, each is a floor and some are rounded down, so the longest counts.
#[derive(Clone, Copy)]
pub(super) struct Stated {
    /// Until the request may be sent again.
    pub retry: Option<Millis>,
    /// Until a spent limit is full again, which can be far longer.
    pub reset: Option<Millis>,
}

pub(super) fn read(headers: Headers, complaint: &Complaint, wall: Millis) -> Stated {
    let wall = server_time(headers, wall);
    let in_prose = WAIT_LEADS.split('|').filter_map(|lead| {
        let after = &complaint.prose[find(&complaint.prose, lead)? + lead.len()..];
        timestamp(after).map(|at| until(at, wall)).or_else(|| duration(after))
    });
    let (outer, inner) = (in_headers(headers, wall), in_headers(Headers(&complaint.headers), wall));
    Stated { retry: in_prose.max().max(outer.retry).max(inner.retry), reset: outer.reset.max(inner.reset) }
}

/// A stated time is on the provider's clock, so it is compared with the provider's `Date` where there is one.
pub(super) fn server_time(headers: Headers, wall: Millis) -> Millis {
    headers.get("date").and_then(http_date).unwrap_or(wall)
}

fn in_headers(headers: Headers, wall: Millis) -> Stated {
    let direct = headers.iter().filter_map(|(name, value)| match name.trim_ascii().to_ascii_lowercase().as_str() {
        "retry-after" => moment(value, wall),
        "retry-after-ms" | "x-ms-retry-after-ms" => number(value).map(ceil_ms),
        _ => None,
    });
    let limits = rate_limits::read(headers, wall);
    let spent = limits.iter().filter(|limit| limit.remaining == Some(0.0)).filter_map(|limit| limit.reset_in);
    Stated { retry: direct.max(), reset: spent.max() }
}

/// How long it is until what a header names: a duration, a date, a Unix time or a bare number of seconds.
pub(super) fn moment(value: &str, wall: Millis) -> Option<Millis> {
    let lower = value.to_ascii_lowercase();
    let date = http_date(value).or_else(|| timestamp(lower.as_bytes()));
    date.map(|at| until(at, wall)).or_else(|| duration(lower.as_bytes())).or_else(|| {
        Some(match number(value)? {
            epoch_ms @ 1e12.. => until(epoch_ms as Millis, wall),
            epoch_seconds @ 1e9.. => until((epoch_seconds * 1000.0) as Millis, wall),
            seconds => ceil_ms(seconds * 1000.0),
        })
    })
}

fn until(at: Millis, wall: Millis) -> Millis {
    at.saturating_sub(wall).clamp(0, LONGEST)
}

/// Reads `174ms`, `9m38.016s` or `1 minute 30 seconds` from the start of a text.
fn duration(mut text: &[u8]) -> Option<Millis> {
    const UNITS: [(&str, Millis); 5] = [
        ("ms msec millisecond milliseconds", 1),
        ("s sec secs second seconds", SECOND),
        ("m min mins minute minutes", MINUTE),
        ("h hr hrs hour hours", 60 * MINUTE),
        ("d day days", DAY),
    ];
    let mut total = None;
    while let Some((amount, rest)) = leading_decimal(text.trim_ascii_start()) {
        let rest = rest.trim_ascii_start();
        let (unit, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let Some((_, ms)) = UNITS.iter().find(|(names, _)| listed(names, str::from_utf8(unit).unwrap_or_default()))
        else {
            break;
        };
        total = Some(total.unwrap_or(0.0) + amount * *ms as f64);
        text = rest;
    }
    total.map(ceil_ms)
}

/// Reads `Tue, 26 Mar 2024 19:59:59 GMT`, or the older form with hyphens and a short year.
fn http_date(value: &str) -> Option<Millis> {
    let lower = value.to_ascii_lowercase();
    let mut words = lower.split([' ', '-']).filter(|word| !word.is_empty()).skip(1);
    let (day, month, year, time) = (words.next()?, words.next()?, words.next()?, words.next()?);
    let month = "jan feb mar apr may jun jul aug sep oct nov dec".split(' ').position(|name| name == month)? + 1;
    timestamp(format!("{}{year}-{month}-{day} {time}", if year.len() == 2 { "20" } else { "" }).as_bytes())
}

/// Reads `2026-03-26t20:00:00z`, or Anthropic's `2026-11-01 at 00:00 utc`, from the start of a lower-case text.
fn timestamp(text: &[u8]) -> Option<Millis> {
    fn field<'a>(text: &'a [u8], lead: &str) -> Option<(f64, &'a [u8])> {
        leading_decimal(text.strip_prefix(lead.as_bytes())?).filter(|(number, _)| *number < 10_000.0)
    }
    let (year, rest) = field(text, "")?;
    let (month, rest) = field(rest, "-")?;
    let (day, rest) = field(rest, "-")?;
    let (hour, rest) = ["t", " at ", " "].iter().find_map(|lead| field(rest, lead)).unwrap_or((0.0, rest));
    let (minute, rest) = field(rest, ":").unwrap_or((0.0, rest));
    let (second, rest) = field(rest, ":").unwrap_or((0.0, rest));
    let zone =
        |sign| field(rest, sign).map_or(0.0, |(hours, rest)| hours * 60.0 + field(rest, ":").map_or(0.0, |m| m.0));

    // Counting years from March puts the leap day last.
    let (year, month) = if month < 3.0 { (year as i64 - 1, month as i64 + 9) } else { (year as i64, month as i64 - 3) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day as i64 - 719_469;
    let minutes = hour * 60.0 + minute - zone("+") + zone("-");
    Some(days * DAY + minutes as Millis * MINUTE + ceil_ms(second * 1000.0))
}
