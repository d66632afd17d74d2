//! Relocatable device code, and the device link that FindCUDA gave every target.

use cumigrate_model::{Read, Step};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use super::can_link_by_name;
use crate::edit::{Lines, guarded};
use crate::facts::{Call, CallSite, Facts};
use crate::given::settings::{DEVICE_RUNTIME, SEPARABLE, is_separable};
use crate::inputs;
use crate::plan::{Placement, Plan, Planned, find_library};

pub(super) fn separate_compilation<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned {
    let mut is_kept = false;
    for site in facts.compiling().filter(|site| site.role != Role::WrapCuda) {
        // FindCUDA device-linked static libraries too; CMake leaves that to their consumers.
        let resolves =
            site.role == Role::Library && !site.calls.iter().all(Call::is_for_shared_library);
        let properties = &["CUDA_SEPARABLE_COMPILATION", "CUDA_RESOLVE_DEVICE_SYMBOLS"]
            [..=usize::from(resolves)];
        match is_separable(facts, site) {
            Some(false) => {}
            Some(true) => {
                for name in properties {
                    plan.set_property(Placement::Target(site.site), name, "ON");
                }
                let link = link_device_runtime(facts, site, plan)?;
                plan.target(site.site).rest.extend(link);
            }
            None => {
                let test = SEPARABLE.keep(facts, plan)?;
                let line = format!(
                    "set_target_properties({} PROPERTIES {} ON)",
                    plan.target(site.site).name,
                    properties.join(" ON ")
                );
                let lines = [vec![line], link_device_runtime(facts, site, plan)?].concat();
                plan.add(Placement::Target(site.site), guarded(Some(&test), lines));
                is_kept = true;
            }
        }
    }
    if !is_kept {
        inputs::retire(facts, plan, SEPARABLE.name);
    }
    Ok(())
}

/// The language links the device runtime by itself, but not for the users of an exported library.
/// Among libraries that are linked by path, it also bears on the order that CMake infers.
fn link_device_runtime<'p>(
    facts: &Facts<'p>,
    site: &CallSite<'p>,
    plan: &mut Plan<'p>,
) -> Planned<Lines> {
    let needs_it = |call: &Call<'p>| {
        facts.target_of(call).is_some_and(|it| {
            !it.exports.is_empty() || it.links.len() > 1 && !can_link_by_name(facts, it)
        })
    };
    if site.role != Role::Library || !site.calls.iter().any(needs_it) {
        return Ok(Lines::new());
    }
    plan.define_for(site.steps(), &vec![find_library(DEVICE_RUNTIME, "cudadevrt")]);
    let (keyword, name) = (super::keyword(facts, site.steps())?, &plan.target(site.site).name);
    Ok(vec![format!("target_link_libraries({name} {keyword}${{{DEVICE_RUNTIME}}})")])
}

/// The helpers with which a project made the device link for `cuda_wrap_srcs` itself.
pub(super) fn replace_device_link_helpers(facts: &Facts, plan: &mut Plan) -> Planned {
    for step in facts.project.steps() {
        match step.role() {
            Some(Role::NameDeviceLink) => drop_result(facts, step, plan),
            Some(Role::DeviceLink) => resolve_device_symbols(facts, step, plan)?,
            _ => {}
        }
    }
    Ok(())
}

/// CMake adds the object of a device link by itself.
fn drop_result(facts: &Facts, step: &Step, plan: &mut Plan) {
    let result = plan.editor.argument(step.site, 0);
    let argument = |(reader, read): &(&Step, &Read)| {
        let mut arguments = facts.project[reader.site].arguments.iter();
        Some((reader.site, arguments.position(|it| it.content == read.place.span)?))
    };
    let uses: Option<Vec<_>> = facts.reads(&result).iter().map(argument).collect();
    match uses.filter(|_| !result.contains('$')) {
        Some(uses) => {
            for (site, position) in uses {
                plan.editor.remove_argument(site, position);
            }
            plan.editor.remove_command(step.site);
        }
        None => plan.editor.replace_command(step.site, vec![format!("set({result})")]),
    }
}

fn resolve_device_symbols(facts: &Facts, step: &Step, plan: &mut Plan) -> Planned {
    let target = step.items.get(1).and_then(|name| facts.targets.get(&name.value));
    let is_linked = |site: &&CallSite| {
        site.calls
            .iter()
            .flat_map(|call| facts.users_of(call))
            .any(|user| target.is_some_and(|it| it.is(user)))
    };
    let sites = facts.compiling().filter(is_linked).collect_vec();
    let is_plain = |site: &&CallSite| {
        let has_own = plan.targets[&site.site]
            .properties
            .iter()
            .any(|(name, _)| *name == "CUDA_ARCHITECTURES");
        !has_own
            && site.calls.iter().all(|call| !crate::flags::steer_device_link(facts, call, plan))
    };
    let state = sites.iter().map(|site| is_separable(facts, site)).all_equal_value();
    let (Ok(Some(is_on)), true) = (state, plan.names_architectures && sites.iter().all(is_plain))
    else {
        return facts.refuse(
            step.site,
            "this device link needs flags or sources that are not known",
            "device-link",
        );
    };
    let target = plan.editor.argument(step.site, step.items[1].argument);
    let line = format!("set_target_properties({target} PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)");
    plan.editor.replace_command(step.site, is_on.then_some(line).into_iter().collect());
    Ok(())
}
