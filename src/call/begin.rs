//! From a request to a plan: what it is, where it may go, and whether it may go at all.

use super::reply::Shape;
use super::state::{Address, Call, Phase, Plan};
use crate::json::Json;
use crate::prelude::*;
use crate::request::{Endpoint, Http, Needs};
use crate::selector::{Chain, Wanted, own_target};
use crate::world::World;
use crate::{Class, Format, Interface, Request};

/// Names of models that callers send are cut to this, since they become names of targets.
const MAX_MODEL_CHARS: usize = 100;

impl Call {
    pub(super) fn begin(&mut self, world: &mut World, request: &Request) {
        self.plan = Plan::new(request.interface, request.hooks);
        (self.phase, world.audience) = (Phase::Racing, self.audience());
        if request.hooks.shared_store {
            world.shared_rules = self.settings().breaker;
        }
        let mut tape = core::mem::take(&mut world.tape);
        let body = request.body.and_then(|body| tape.parse(body));
        let needs = self.plan_for(world, request, body.unwrap_or_default());
        self.open_ledger(world, request, body);
        world.tape = tape;
        if self.has_rescue() {
            self.deadline.keep_time_for_rescue();
        }
        match self.exceeded_limit(&needs) {
            Some(message) => self.fail(world, Class::Limit, &message),
            None if world.crowded => self.fail(world, Class::Unavailable, "too many calls are in flight or waiting"),
            None if self.claim.is_some() => self.phase = Phase::Claiming { until: world.now, asked: false },
            None => {}
        }
    }

    fn plan_for(&mut self, world: &mut World, request: &Request, body: Json) -> Needs {
        let profile = self.profile.clone();
        let (settings, mut targets) = (&profile.0.settings, &profile.0.chain[..]);
        let mut needs = if body.exists() { Needs::of(body) } else { Needs::default() };
        settings.needs.iter().for_each(|need| needs.add_if(true, *need));

        let http = (request.interface == Interface::Fetch).then(|| Http::read(request, body));
        let mut hedges = matches!(request.interface, Interface::Fetch | Interface::Model | Interface::ModelStream);
        match (&http, request.interface) {
            (Some(http), _) => {
                targets = self.address(world, http, targets);
                let generates = self.plan.address.format.is_some();
                needs.acts = http.endpoint == Endpoint::Action || (needs.acts && http.endpoint != Endpoint::Read);
                if !generates && http.endpoint != Endpoint::OtherGeneration {
                    needs = Needs::acting(needs.acts);
                }
                hedges = generates;
            }
            (None, Interface::Once) => return Needs::default(),
            (None, Interface::Stream | Interface::ModelStream) => self.plan.shape = Shape::Stream { sse_only: false },
            (None, _) => self.plan.shape = Shape::Value,
        }
        let wished = settings.hedge.filter(|_| hedges || http.is_none());
        self.plan.hedges = wished.unwrap_or(hedges && request.key.is_none()) && !needs.acts;
        let address = &mut self.plan.address;
        address.added_cap =
            settings.limits.output_tokens.filter(|_| needs.output_tokens.is_none() && address.format.is_some());
        (self.plan.acts, self.plan.output_tokens) = (needs.acts, needs.output_tokens.or(address.added_cap));

        let other;
        if targets.is_empty() {
            let (host, model) = (http.as_ref().map_or("default", |http| http.url.host()), address.model.as_deref());
            other = [world
                .other_target(&[host, if model.is_some() { "/" } else { "" }, model.unwrap_or("")].concat(), model)];
            targets = &other;
        }
        let uses_callers = http.is_some() && targets.iter().any(|index| world.targets[*index].credential.is_none());
        let wanted = Wanted {
            targets,
            without: request.without,
            own: address.own,
            needs: &needs,
            format: address.format,
            model: address.model.as_deref(),
            origin: http.as_ref().map(|http| http.url.origin),
            credential: if uses_callers { world.credential_tag(request) } else { 0 },
            can_shrink: request.hooks.shrink,
        };
        self.chain = Chain::draw_up(world, &wanted);
        needs
    }

    /// Reads where an HTTP request is going. Returns the part of `chain` that may serve it.
    fn address<'a>(&mut self, world: &World, http: &Http, chain: &'a [usize]) -> &'a [usize] {
        let format = if let Endpoint::Generation(format) = http.endpoint { Some(format) } else { None };
        let routable = format.is_some() || http.endpoint == Endpoint::OtherGeneration;
        let own = if routable { own_target(world, chain, http, format) } else { None };
        let format = format.or(own.and_then(|(place, _)| world.targets[chain[place]].spec.format));
        self.plan.shape = match format {
            Some(format) if http.is_streamed(format) => {
                let bare = format == Format::Ollama
                    || (format == Format::Gemini && !http.url.parameters().any(|(_, pair)| pair == "alt=sse"));
                Shape::Stream { sse_only: !bare }
            }
            Some(_) => Shape::Whole,
            None if http.endpoint == Endpoint::Computation => Shape::Bulk,
            None => Shape::Opaque,
        };
        self.plan.address = Address {
            format,
            own: own.map(|(place, _)| chain[place]),
            base_length: own
                .and_then(|(_, length)| length)
                .or(format.map(|format| http.assumed_base_length(format)))
                .unwrap_or(0),
            model: http.model.as_ref().map(|model| model.chars().take(MAX_MODEL_CHARS).collect::<String>().into()),
            model_in_path: http.model_in_path,
            added_cap: None,
            has_query: !http.url.query.is_empty(),
            retries_blindly: http.retries_blindly,
        };
        let Some((place, _)) = own else { return &[] };
        // The whole of a pool is eligible, whichever of its members the caller addressed.
        let pooled =
            chain[..=place].iter().rev().take_while(|index| world.targets[**index].spec.weight.is_some()).count();
        &chain[place + 1 - pooled.max(1)..]
    }

    fn exceeded_limit(&mut self, needs: &Needs) -> Option<String> {
        let limits = self.settings().limits;
        let too_long = limits.input_tokens.is_some_and(|most| needs.input_tokens > most);
        if too_long && self.plan.hooks.shrink {
            self.chain.candidates.iter_mut().for_each(|candidate| candidate.must_shrink = true);
        }
        let checks = [
            ("inputTokens", limits.input_tokens.filter(|_| !self.plan.hooks.shrink), needs.input_tokens, "has about"),
            ("outputTokens", limits.output_tokens, needs.output_tokens.unwrap_or(0), "asks for"),
            ("toolCalls", limits.tool_calls, needs.tool_calls, "has"),
        ];
        checks.into_iter().find_map(|(name, most, actual, verb)| {
            most.filter(|most| actual > *most)
                .map(|most| format!("limits.{name} is {most}, but the request {verb} {actual}"))
        })
    }
}
