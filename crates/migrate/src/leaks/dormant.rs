//! Settings of the CUDA language that did nothing under FindCUDA, and must not wake up.

use cumigrate_model::Step;
use itertools::Itertools;

use super::properties::remove_property;
use crate::facts::Facts;
use crate::language::{ARCHITECTURES, own_architecture_steps};
use crate::plan::{Plan, Planned};

/// Where the language builds nothing yet, they are removed.
pub(crate) fn remove_dormant_settings(facts: &Facts, plan: &mut Plan) -> Planned {
    let waking = [
        "FLAGS",
        "ARCHITECTURES",
        "STANDARD",
        "SEPARABLE_COMPILATION",
        "RESOLVE_DEVICE_SYMBOLS",
        "RUNTIME_LIBRARY",
        "HOST_COMPILER",
        "COMPILER",
        "VISIBILITY_PRESET",
        "PTX_COMPILATION",
    ];
    let wakes = |name: &str| {
        name.strip_prefix("CUDA_")
            .is_some_and(|rest| waking.iter().any(|start| rest.starts_with(start)))
    };
    let calls = facts.compile_calls().collect_vec();
    for name in facts.written_names().filter(|name| name.strip_prefix("CMAKE_").is_some_and(wakes))
    {
        let is_seen = |call: &Step| {
            !facts
                .project
                .variable(name, facts.project[call.directory].end, call.when)
                .writers
                .is_empty()
        };
        let (step, _) = facts.writes(name)[0];
        let seeing = facts.compiling().filter(|site| site.steps().any(is_seen)).collect_vec();
        let is_kept = name == ARCHITECTURES && !own_architecture_steps(facts).is_empty();
        if is_kept || seeing.is_empty() || !facts.modern.is_empty() && name.contains("COMPILER") {
            continue;
        }
        if facts.is_mixed() {
            super::mixed::isolate(facts, name, &seeing, plan)?;
            continue;
        }
        if facts
            .real_reads(name)
            .any(|(step, _)| facts.project.name(step) != "if" || !step.has("DEFINED"))
        {
            let own = facts.unused_name(&name.replacen("CMAKE_CUDA", "PROJECT_CUDA", 1));
            crate::inputs::rename(facts, plan, name, &own)?;
            plan.note(facts, step.site, format!("CMake now acts on {name} itself, so the project's variable is renamed: builders pass {own}"));
        } else {
            facts.writes(name).iter().for_each(|(step, _)| plan.editor.remove_command(step.site));
            plan.note(
                facts,
                step.site,
                format!(
                    "{name} had no effect under FindCUDA, and is removed so that it still has none"
                ),
            );
        }
    }
    for owner in calls.iter().filter_map(|call| facts.target_of(call)) {
        let properties = facts.targets.properties_of(owner);
        for property in properties.filter(|property| wakes(&property.name.value.outline())) {
            if !calls.iter().any(|call| {
                facts.target_of(call).is_some_and(|it| it.is(owner))
                    && facts.logic.overlap(call.step.when, property.step.when)
            }) {
                continue;
            }
            let is_for_native = |name: &cumigrate_model::Item| {
                facts.targets.get(&name.value).is_some_and(|it| facts.is_native(it, property.step))
            };
            if property.owners.iter().any(is_for_native) {
                return facts.refuse(
                    property.step.site,
                    "this property would newly apply where FindCUDA builds the target",
                    "set it in the branch that uses the CUDA language",
                );
            }
            remove_property(facts, property, plan);
            let name = property.name.value.outline();
            plan.note(facts, property.step.site, format!("the property {name} had no effect under FindCUDA, and is removed so that it still has none"));
        }
    }
    Ok(())
}
