//! The deadline tree: scopes nest, and what a call uses counts against its scope and all above it.

use slotmap::{SlotMap, new_key_type};

use crate::ScopeLimits;
use crate::pacing::{Line, slot_poll};
use crate::time::{Millis, earliest};

/// The most scopes that an engine tracks. Beyond it, the oldest that are idle end.
pub const MAX_SCOPES: usize = 100_000;

new_key_type! {
    /// A scope. Once the scope has ended, its calls fail with `deadline`.
    pub struct ScopeId;
}

struct Scope {
    parent: Option<ScopeId>,
    limits: ScopeLimits,
    ends: Option<Millis>,
    used_at: Millis,
    calls: u32,
    running: u32,
    spent: f64,
    reserved: f64,
    /// The cost of the dearest attempt so far: the best guess at the next, where the request tells nothing.
    dearest: Option<f64>,
    line: Line,
}

pub(crate) enum Room {
    Free,
    /// Look again after this long.
    Full(Millis),
    /// This limit is reached.
    Spent(&'static str),
    Ended,
}

/// What an attempt is expected to cost.
#[derive(Clone, Copy, Default)]
pub(crate) struct Estimate {
    pub usd: f64,
    /// The request caps its output, so `usd` is an upper bound.
    pub bounded: bool,
    pub priced: bool,
}

impl Scope {
    fn expected(&self, estimate: Estimate) -> f64 {
        if estimate.bounded || !estimate.priced { estimate.usd } else { estimate.usd.max(self.dearest.unwrap_or(0.0)) }
    }
}

#[derive(Default)]
pub(crate) struct Scopes(SlotMap<ScopeId, Scope>);

impl Scopes {
    pub fn open(&mut self, now: Millis, parent: Option<ScopeId>, limits: ScopeLimits) -> ScopeId {
        if self.0.len() >= MAX_SCOPES {
            let mean_use = self.0.values().map(|scope| scope.used_at as f64).sum::<f64>() / self.0.len() as f64;
            let mut excess = MAX_SCOPES / 8;
            self.0.retain(|_, scope| {
                let keep = excess == 0 || scope.running > 0 || scope.used_at > mean_use as Millis + 1;
                excess -= usize::from(!keep);
                keep
            });
        }
        let ends = earliest(limits.deadline_ms.map(|ms| now + Millis::from(ms)), self.ends(now, parent));
        let (calls, running, spent, reserved, dearest, line) = Default::default();
        self.0.insert(Scope { parent, limits, ends, used_at: now, calls, running, spent, reserved, dearest, line })
    }

    pub fn close(&mut self, scope: ScopeId) {
        self.0.remove(scope);
    }

    pub fn sweep(&mut self, now: Millis) {
        self.0.retain(|_, scope| scope.ends.is_none_or(|ends| ends > now));
    }

    pub fn ends(&self, now: Millis, scope: Option<ScopeId>) -> Option<Millis> {
        self.0.get(scope?).map_or(Some(now), |scope| scope.ends)
    }

    /// Visits `scope` and all above it. Returns false if one of them has ended.
    fn climb(&mut self, mut next: Option<ScopeId>, visit: &mut dyn FnMut(&mut Scope)) -> bool {
        while let Some(id) = next {
            let Some(scope) = self.0.get_mut(id) else { return false };
            visit(scope);
            next = scope.parent;
        }
        true
    }

    /// With `queue`, a call that finds a scope full takes its place in that scope's line, and in no other.
    pub fn room(&mut self, scope: Option<ScopeId>, ticket: u64, estimate: Estimate, queue: bool) -> Room {
        let mut room = Room::Free;
        let alive = self.climb(scope, &mut |scope| {
            let ScopeLimits { max_calls, max_cost_usd, max_concurrent, .. } = scope.limits;
            let (ahead, cost) = (scope.line.ahead_of(ticket), scope.expected(estimate));
            let over =
                |committed: f64| max_cost_usd.is_some_and(|most| committed + cost > most + 1e-12 || committed >= most);
            // Until one such attempt has shown what it costs, any number of them might be too many.
            let unforeseeable =
                max_cost_usd.is_some() && estimate.priced && !estimate.bounded && scope.dearest.is_none();
            let full = max_concurrent.is_some_and(|most| scope.running as usize + ahead >= most as usize)
                || (scope.running > 0 && (over(scope.spent + scope.reserved) || unforeseeable));
            if max_calls.is_some_and(|most| scope.calls >= most) {
                room = Room::Spent("maxCalls");
            } else if over(scope.spent) {
                room = Room::Spent("maxCostUsd");
            } else if full && matches!(room, Room::Free) {
                room = Room::Full(slot_poll(ahead, max_concurrent.unwrap_or(1)));
                if queue {
                    scope.line.join(ticket);
                }
                return;
            }
            scope.line.leave(ticket);
        });
        if alive { room } else { Room::Ended }
    }

    pub fn leave(&mut self, scope: Option<ScopeId>, ticket: u64) {
        self.climb(scope, &mut |scope| scope.line.leave(ticket));
    }

    /// Returns the money that is set aside until [`Self::settle`].
    pub fn reserve(&mut self, now: Millis, scope: Option<ScopeId>, estimate: Estimate) -> f64 {
        let mut usd = 0f64;
        self.climb(scope, &mut |scope| usd = usd.max(scope.expected(estimate)));
        self.climb(scope, &mut |scope| {
            (scope.calls, scope.running) = (scope.calls.saturating_add(1), scope.running + 1);
            (scope.reserved, scope.used_at) = (scope.reserved + usd, now);
        });
        usd
    }

    pub fn release(&mut self, scope: Option<ScopeId>, reserved: f64) {
        self.climb(scope, &mut |scope| {
            (scope.running, scope.reserved) = (scope.running.saturating_sub(1), scope.reserved - reserved);
        });
    }

    /// `typical` says that a priced attempt ran to its end.
    pub fn settle(&mut self, scope: Option<ScopeId>, usd: f64, typical: bool) {
        self.climb(scope, &mut |scope| {
            scope.spent += usd;
            if typical {
                scope.dearest = Some(scope.dearest.map_or(usd, |dearest| dearest.max(usd)));
            }
        });
    }
}
