//! Time as the core sees it: an argument, never a reading.

/// A time (milliseconds since the Unix epoch) or a duration.
pub type Millis = i64;

pub(crate) const SECOND: Millis = 1000;
pub(crate) const MINUTE: Millis = 60 * SECOND;
pub(crate) const DAY: Millis = 24 * 60 * MINUTE;

/// The longest duration that an option or a provider may state. It keeps all sums far from overflow.
pub(crate) const LONGEST: Millis = 366 * DAY;
/// The last time that a host's clock may show: the end of JavaScript's `Date`.
pub(crate) const LATEST: Millis = 8_640_000_000_000_000;

/// Turns a host's clock, which may be set back, into one that never is.
#[derive(Default)]
pub(crate) struct SteadyClock {
    last: Millis,
    set_back_by: Millis,
}

impl SteadyClock {
    /// Holding the last reading instead would freeze every deadline until the host's clock caught up.
    pub fn read(&mut self, wall: Millis) -> Millis {
        let now = (wall.clamp(0, LATEST) + self.set_back_by).min(2 * LATEST);
        self.set_back_by += (self.last - now).max(0);
        self.last = self.last.max(now);
        self.last
    }

    /// What the host's clock shows at the steady time `at`.
    pub fn wall(&self, at: Millis) -> Millis {
        at - self.set_back_by
    }
}

/// The earlier of two times, where `None` is never.
pub(crate) fn earliest(one: Option<Millis>, other: Option<Millis>) -> Option<Millis> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        _ => one.or(other),
    }
}

/// Rounds a fractional duration up, into the range that the core works in.
pub(crate) fn ceil_ms(ms: f64) -> Millis {
    // Without the allowance, 18.642 * 1000 would round up to 18643.
    (libm::ceil(ms - 1e-6) as Millis).clamp(0, LONGEST)
}
