//! The variables with which a project steered FindCUDA, and what they held.

use cumigrate_model::{Condition, Step};
use cumigrate_rules::inventory;
use itertools::Itertools;

use crate::facts::{CallSite, Facts, Format};

/// The language links this library by itself, so it has no target.
pub(crate) const DEVICE_RUNTIME: &str = "CUDA_cudadevrt_LIBRARY";
pub(crate) const TOOLKIT_ROOT: &str = "CUDA_TOOLKIT_ROOT_DIR";

pub(crate) const HOST_COMPILER: &str = "CUDA_HOST_COMPILER";

/// One of FindCUDA's on-or-off settings.
pub(crate) struct Switch {
    pub name: &'static str,
    pub default: bool,
}

pub(crate) const SEPARABLE: Switch = Switch { name: "CUDA_SEPARABLE_COMPILATION", default: false };

pub(crate) const PROPAGATE: Switch = Switch { name: "CUDA_PROPAGATE_HOST_FLAGS", default: true };

pub(crate) const STATIC_RUNTIME: Switch =
    Switch { name: "CUDA_USE_STATIC_CUDA_RUNTIME", default: true };

impl Switch {
    /// Its state at these steps, unless that differs among them or by configuration.
    pub fn state<'s>(&self, facts: &Facts, steps: impl Iterator<Item = &'s Step>) -> Option<bool> {
        match steps.map(|step| facts.switch(self.name, self.default, step)).all_equal_value() {
            Ok(Condition::ALWAYS) => Some(true),
            Ok(Condition::NEVER) => Some(false),
            Err(None) => Some(self.default),
            _ => None,
        }
    }
}

/// Below the find the cache entry existed already, so the project's default never applied.
pub(crate) fn is_overridden(facts: &Facts, declaration: &Step) -> bool {
    facts.project.visits(declaration.site).all(|visit| {
        let mut loads = facts.project.loads();
        loads.any(|load| load.id < visit.id && facts.logic.implies(visit.when, load.when))
    })
}

/// The variables from which the first load filled the flags.
pub(crate) fn initial_flags() -> impl Iterator<Item = &'static str> {
    inventory::inputs().keys().map(String::as_str).filter(|name| name.ends_with("_INIT"))
}

pub(crate) fn is_separable(facts: &Facts, site: &CallSite) -> Option<bool> {
    if site.format() == Format::Object { SEPARABLE.state(facts, site.steps()) } else { Some(false) }
}

pub(crate) fn is_device_linked(facts: &Facts, site: &CallSite) -> bool {
    site.role.makes_target() && is_separable(facts, site) != Some(false)
}
