//! Relocatable device code, and the device link that FindCUDA gave every target.

use cumigrate_rules::inventory::Role;

use crate::edit::guarded;
use crate::facts::{Call, CallSite, Facts, Format};
use crate::inputs::{self, SEPARABLE};
use crate::plan::{Plan, Planned, Spot};

fn is_separable(facts: &Facts, site: &CallSite) -> Option<bool> {
    SEPARABLE
        .state(facts, site.steps())
        .filter(|_| site.format() == Format::Object)
        .or((site.format() != Format::Object).then_some(false))
}

pub(super) fn separate_compilation(facts: &Facts, plan: &mut Plan) -> Planned {
    let mut is_kept = false;
    for site in facts.compiling().filter(|site| site.role != Role::WrapCuda) {
        let is_linked = |call: &Call| {
            call.keywords.iter().any(|keyword| keyword.is("SHARED") || keyword.is("MODULE"))
        };
        // FindCUDA device-linked static libraries too; CMake leaves that to their consumers.
        let resolves = site.role == Role::Library && !site.calls.iter().all(is_linked);
        let properties = &["CUDA_SEPARABLE_COMPILATION", "CUDA_RESOLVE_DEVICE_SYMBOLS"]
            [..=usize::from(resolves)];
        match is_separable(facts, site) {
            Some(false) => {}
            Some(true) => properties
                .iter()
                .for_each(|name| plan.set_property(Spot::Target(site.site), name, "ON")),
            None => {
                let test = SEPARABLE.keep(facts, plan)?;
                let line = format!(
                    "set_target_properties({} PROPERTIES {} ON)",
                    plan.target(site.site).name,
                    properties.join(" ON ")
                );
                plan.add(Spot::Target(site.site), guarded(Some(&test), vec![line]));
                is_kept = true;
            }
        }
    }
    if !is_kept {
        inputs::retire(facts, plan, SEPARABLE.name);
    }
    Ok(())
}

pub(crate) fn is_device_linked(facts: &Facts, site: &CallSite) -> bool {
    site.role.makes_target() && is_separable(facts, site) != Some(false)
}
