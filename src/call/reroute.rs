//! How the caller's HTTP request changes on its way to a target.

use super::state::Call;
use crate::request::{Route, route};
use crate::world::World;

impl Call {
    /// Most requests go to their own target as they are, and need not cross the boundary again.
    pub(super) fn is_rerouted(&self, world: &World, target: usize) -> bool {
        let address = &self.plan.address;
        // The query may hold the caller's key, and the target's base may add to it.
        let queried =
            address.has_query || world.targets[target].spec.base_url.as_ref().is_some_and(|base| base.contains('?'));
        address.own.is_some_and(|own| own != target || queried) || address.added_cap.is_some()
    }

    pub fn route(&self, world: &mut World, target: usize, url: &str, body: &[u8]) -> Option<Route> {
        let (address, spec) = (&self.plan.address, &world.targets.get(target)?.spec);
        let model = spec.model.as_deref().filter(|_| address.own.is_some() && !address.model_in_path);
        Some(Route {
            url: if address.own.is_some() {
                route::url_for(spec, url, address.base_length, address.format)
            } else {
                url.into()
            },
            body: route::body_for(model, address.format.zip(address.added_cap), body, &mut world.tape),
            format: address.format,
        })
    }
}
