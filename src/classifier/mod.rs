//! The classifier: what a failed reply or a thrown error means.
//!
//! The body outranks the status. Providers send spent credit as 400, 402, 403 and 429, and an overflowing context
//! as 400, 413, 429 and 500.

mod complaint;
pub(crate) mod rate_limits;
mod rules;
mod stated_wait;
mod thrown;

use serde::Serialize;

use crate::time::{MINUTE, Millis};
use crate::words::mentions;
use crate::{Class, Headers};
use complaint::Complaint;
pub use thrown::classify_thrown;

/// A "rate limit" that lasts this long is a spent allowance.
const LONGEST_RATE_LIMIT: Millis = 60 * MINUTE;

/// What the classifier makes of one reply or error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// The kind of outcome.
    pub class: Class,
    /// The longest wait that the provider stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<Millis>,
    /// How long to leave the target alone: the wait stated for this request, or else until the limit is full again.
    #[serde(skip)]
    pub pause_ms: Option<Millis>,
    /// The HTTP status, if there was one.
    #[serde(skip)]
    pub status: Option<u16>,
    /// The provider certainly did no work, so nothing was billed and nothing was done.
    #[serde(skip)]
    pub refused: bool,
    /// Another attempt on this target is no use: the runtime's own limit on waiting ran out, or a policy inside the
    /// caller's function has tried already.
    #[serde(skip)]
    pub futile: bool,
}

impl From<Class> for Verdict {
    fn from(class: Class) -> Self {
        Self { class, retry_after_ms: None, pause_ms: None, status: None, refused: false, futile: false }
    }
}

/// Classifies a reply that is known to be an error. Inside a stream or a 200, `status` says nothing and the body all.
pub(crate) fn classify_error(status: Option<u16>, headers: Headers, body: &[u8], wall: Millis) -> Verdict {
    judge(status, headers, &Complaint::read(headers, body), wall, Class::ServerError)
}

fn judge(status: Option<u16>, headers: Headers, complaint: &Complaint, wall: Millis, otherwise: Class) -> Verdict {
    let failed_status = status.filter(|status| !(200..300).contains(status));
    let stated = stated_wait::read(headers, complaint, wall);
    let pause = stated.retry.or(stated.reset);
    let class = match rules::class_of(failed_status.or(complaint.status), complaint).unwrap_or(otherwise) {
        Class::RateLimited if pause.is_some_and(|wait| wait >= LONGEST_RATE_LIMIT) => Class::Quota,
        class => class,
    };
    // A proxy's 503 can follow a request that the provider had already taken.
    let dropped = mentions(&complaint.text, "connection termination|remote reset|upstream request timeout");
    let turned_away = |status| match class {
        Class::Overloaded => !dropped && !matches!(status, 500 | 502 | 504),
        _ => status < 500 && !class.is_unhealthy(),
    };
    Verdict {
        class,
        retry_after_ms: stated.retry.max(stated.reset).filter(|_| class.may_pass()),
        pause_ms: pause.filter(|_| class.may_pass()),
        status,
        refused: failed_status.is_some_and(turned_away),
        futile: headers.get("breakwater-outcome") == Some("failed"),
    }
}
