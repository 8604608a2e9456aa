//! Settings that have been checked against an engine's targets.

use alloc::rc::Rc;

use crate::prelude::*;
use crate::world::{World, workflow_index};
use crate::{Format, Name, OptionError, Settings, TargetSpec};

/// Checked settings, ready for calls on the engine that made them. Cloning one is cheap.
#[derive(Clone)]
pub struct Profile(pub(crate) Rc<Checked>);

pub(crate) struct Checked {
    pub settings: Settings,
    pub chain: Vec<usize>,
    pub workflow: usize,
    pub workflow_name: Name,
    /// The target that a plain `run` starts from, if nothing but its health bears on that.
    pub direct_target: Option<usize>,
    mixed_formats: Option<String>,
}

impl Profile {
    pub(crate) fn new(world: &mut World, settings: Settings) -> Result<Self, OptionError> {
        let targets = &world.targets[..world.configured];
        let mut chain = Vec::new();
        for (place, name) in settings.chain.iter().flatten().enumerate() {
            match targets.iter().position(|target| *target.name == **name) {
                Some(index) if !chain.contains(&index) => chain.push(index),
                Some(_) => return Err(OptionError(format!("chain[{place}] names \"{name}\" a second time"))),
                None => return Err(OptionError(format!("chain[{place}] is \"{name}\", but no target has that name"))),
            }
        }
        match settings.chain {
            None => chain.extend(0..targets.len()),
            Some(_) if chain.is_empty() => return Err(OptionError("chain must name a target, but is []".into())),
            Some(_) => {}
        }

        let mut formats = chain.iter().filter_map(|index| Some((&targets[*index].name, targets[*index].spec.format?)));
        let first: Option<(&Name, Format)> = formats.next();
        let mixed_formats = first.zip(formats.find(|(_, format)| Some(*format) != first.map(|first| first.1))).map(
            |((one, its), (other, format))| {
                let (its, format) = (its.word(), format.word());
                format!("fetch needs one format in its chain, but {one} is {its} and {other} is {format}: set chain, or use run or stream")
            },
        );
        let is_plain = settings.hedge != Some(true) && settings.needs.is_empty() && settings.stale_ms.is_none();
        let is_fixed = |spec: &TargetSpec| spec.weight.is_none() && spec.max_concurrent.is_none();
        let direct_target = chain.first().copied().filter(|first| is_plain && is_fixed(&targets[*first].spec));
        let (workflow, workflow_name) =
            (workflow_index(&mut world.workflows, &settings.workflow), settings.workflow.as_str().into());
        Ok(Self(Rc::new(Checked { settings, chain, workflow, workflow_name, direct_target, mixed_formats })))
    }

    /// Checks that the chain can serve `fetch`, which does not translate between wire formats.
    pub fn check_for_fetch(&self) -> Result<(), OptionError> {
        self.0.mixed_formats.clone().map_or(Ok(()), |message| Err(OptionError(message)))
    }

    /// The settings that it was made from.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The indexes of the chain's targets.
    pub fn chain(&self) -> &[usize] {
        &self.0.chain
    }
}
