//! The jitter schedule. Clients that failed together must not come back together.

use fastrand::Rng;

use crate::Retry;
use crate::time::{Millis, SECOND};

/// A duration from zero to `most`. Only `u64` is drawn, which is the same on 32 and 64 bits.
pub(crate) fn up_to(most: Millis, rng: &mut Rng) -> Millis {
    (rng.u64(..) % (most.max(0) as u64 + 1)) as Millis
}

/// A fraction from 0 up to 1.
pub(crate) fn fraction(rng: &mut Rng) -> f64 {
    (rng.u64(..) >> 11) as f64 / (1u64 << 53) as f64
}

/// Full jitter: any wait up to a ceiling that doubles with each of a target's `failures` in this call.
pub(crate) fn backoff(retry: &Retry, failures: u32, rng: &mut Rng) -> Millis {
    let doubled = Millis::from(retry.base_ms) << failures.saturating_sub(1).min(24);
    up_to(doubled.min(retry.cap_ms.into()), rng)
}

/// What a call adds to a wait that a provider stated to all of them.
pub(crate) fn on_top_of_stated(retry: &Retry, rng: &mut Rng) -> Millis {
    up_to(Millis::from(retry.base_ms.min(retry.cap_ms)).min(2 * SECOND), rng)
}

/// How long a breaker stays open, of which it has `served` some already. The longer an outage has lasted, the longer
/// it is likely to last.
pub(crate) fn cool_down(outage_age: Millis, served: Millis, rng: &mut Rng) -> Millis {
    // An eighth of the age, give or take.
    let most = (outage_age / 7).min(20 * SECOND);
    (most - up_to(most * 3 / 10, rng) - served.min(most / 3)).max(SECOND + up_to(SECOND / 4, rng))
}
