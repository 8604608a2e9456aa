//! Draws up a call's chain.

use super::{Candidate, Chain};
use crate::prelude::*;
use crate::request::{Http, Needs, Url, bare_model};
use crate::world::World;
use crate::{Capability, Format, Reason, jitter};

/// What a call asks of its targets.
pub(crate) struct Wanted<'a> {
    /// The targets, from the one that the call starts from.
    pub targets: &'a [usize],
    /// Targets to leave out, one bit each.
    pub without: u64,
    /// The target that the caller addressed. Only it holds the caller's state.
    pub own: Option<usize>,
    pub needs: &'a Needs,
    pub format: Option<Format>,
    pub model: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub credential: u64,
    pub can_shrink: bool,
}

/// The place in `chain` of the target that a request is addressed to, and how much of the path is that target's base.
pub(crate) fn own_target(
    world: &World,
    chain: &[usize],
    http: &Http,
    format: Option<Format>,
) -> Option<(usize, Option<usize>)> {
    let any_has_base = chain.iter().any(|index| world.targets[*index].spec.base_url.is_some());
    let mut best = None;
    for (place, target) in chain.iter().map(|index| &world.targets[*index]).enumerate() {
        let spec = &target.spec;
        let same_model =
            spec.model.as_deref().map(|model| Some(bare_model(model)) == http.model.as_deref().map(bare_model));
        // A request in a format that we cannot tell goes down the chain only if its target says which it is.
        let fits = match format {
            Some(format) => spec.format.is_none_or(|own| own == format),
            None => spec.format.is_some(),
        };
        let base_length = match spec.base_url.as_deref().map(Url::split) {
            Some(base) => http.url.below(base).map(|_| Some(base.path.len())),
            None if target.home.as_deref().is_some_and(|home| home != http.url.origin) => None,
            None => (same_model.is_some() || !any_has_base).then_some(None),
        };
        // The longest base is the best match, and after that a named model.
        if let Some(base_length) = base_length.filter(|_| fits && same_model != Some(false))
            && best.is_none_or(|(rank, _)| (base_length, same_model) > rank)
        {
            best = Some(((base_length, same_model), place));
        }
    }
    best.map(|((base_length, _), place)| (place, base_length))
}

impl Chain {
    pub fn draw_up(world: &mut World, wanted: &Wanted) -> Self {
        let included = |index: &&usize| wanted.without.checked_shr(**index as u32).unwrap_or(0) & 1 == 0;
        let mut candidates = Vec::with_capacity(wanted.targets.len());
        candidates
            .extend(wanted.targets.iter().filter(included).map(|&target| Candidate { target, ..Candidate::default() }));
        shuffle_pools(world, &mut candidates);
        let lead = if wanted.needs.pinned { wanted.own.or(wanted.targets.first().copied()) } else { None };
        if let Some(place) = candidates.iter().position(|candidate| Some(candidate.target) == lead) {
            candidates.swap(0, place);
        }

        let first_model = candidates.first().and_then(|first| world.targets[first.target].model.clone());
        let first_model = first_model.as_deref().or(wanted.model).map(bare_model);
        for (place, candidate) in candidates.iter_mut().enumerate() {
            let target = &mut world.targets[candidate.target];
            target.calls += 1;
            let spec = &target.spec;
            let same_model = first_model.is_some() && spec.model.as_deref().map(bare_model) == first_model;
            candidate.degraded = place > 0 && spec.degraded.unwrap_or(!same_model);
            candidate.credential = target.credential.unwrap_or(wanted.credential);
            candidate.input_tokens = wanted.needs.input_tokens;

            let is_own = wanted.own.map_or(place == 0, |own| own == candidate.target);
            let too_small = !is_own && spec.context_tokens.is_some_and(|room| wanted.needs.input_tokens > room);
            let origin = wanted.origin.filter(|_| spec.base_url.is_none() && target.credential.is_some());
            let away_from_home =
                origin.is_some_and(|origin| target.home.get_or_insert_with(|| origin.into()) != origin);
            candidate.must_shrink = too_small && wanted.can_shrink;
            candidate.barred = match spec.can.as_deref().and_then(|can| wanted.needs.unmet(can)) {
                _ if wanted.needs.pinned && place > 0 => Some(Reason::Pinned),
                _ if wanted.format.zip(spec.format).is_some_and(|(wanted, own)| wanted != own) => Some(Reason::Format),
                _ if away_from_home => Some(Reason::Origin),
                Some(Capability::Vision) => Some(Reason::Vision),
                Some(Capability::Audio) => Some(Reason::Audio),
                Some(Capability::Tools) => Some(Reason::Tools),
                Some(Capability::Json) => Some(Reason::Json),
                None => (too_small && !wanted.can_shrink).then_some(Reason::Context),
            };
        }
        Self { candidates, ..Self::default() }
    }
}

/// Neighbours with weights are a pool. Each place in it goes to one of those left, in proportion to their weights.
fn shuffle_pools(world: &mut World, candidates: &mut [Candidate]) {
    for place in 0..candidates.len() {
        let weights = candidates[place..].iter().map_while(|candidate| world.targets[candidate.target].spec.weight);
        let total: f64 = weights.clone().sum();
        if total > 0.0 {
            let mut point = jitter::fraction(&mut world.rng) * total;
            let drawn = weights.clone().position(|weight| {
                point -= weight;
                point < 0.0
            });
            candidates.swap(place, place + drawn.unwrap_or(0));
        }
    }
}
