//! Settings of the CUDA language that did nothing under FindCUDA, and must not wake up.

use cumigrate_model::{Item, Property, Step, Target};
use itertools::Itertools;

use super::properties::{reaches_native, remove_property};
use crate::enabling::language::{
    ARCHITECTURES, own_architecture_steps, selects_from_architectures,
};
use crate::facts::{Call, Facts};
use crate::plan::{Plan, Planned};

/// How the names of the language's properties go on after `CUDA_`.
const WAKING: [&str; 10] = [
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

fn wakes(name: &str) -> bool {
    name.strip_prefix("CUDA_")
        .is_some_and(|rest| WAKING.iter().any(|start| rest.starts_with(start)))
}

/// Where the language builds nothing yet, they are removed.
pub(crate) fn remove_dormant_settings(facts: &Facts, plan: &mut Plan) -> Planned {
    for name in facts.written_names() {
        if name.strip_prefix("CMAKE_").is_some_and(wakes) {
            disarm_variable(facts, name, plan)?;
        }
    }
    for owner in facts.compile_calls().filter_map(|call| facts.target_of(call)) {
        for property in facts.targets.properties_of(owner) {
            if wakes(&property.name.value.outline()) {
                disarm_property(facts, owner, property, plan)?;
            }
        }
        remove_dialect_features(facts, owner, plan);
    }
    Ok(())
}

/// A feature such as `cuda_std_17` would now choose the dialect.
fn remove_dialect_features<'p>(facts: &Facts<'p>, owner: &Target<'p>, plan: &mut Plan) {
    if facts.project.steps_named(&["target_compile_features"]).next().is_none() {
        return;
    }
    let is_dialect = |feature: &Item| feature.value.outline().starts_with("cuda_std_");
    for giver in facts.targets.providers(owner).into_iter().chain([owner]) {
        let features = giver.features.iter().filter(|feature| {
            if giver.is(owner) {
                feature.applies_to_owner()
            } else {
                feature.applies_to_consumers()
            }
        });
        for feature in features.filter(|feature| is_dialect(feature.item)) {
            let (site, position) = (feature.step.site, feature.item.argument);
            let subject = format!("the feature {}", feature.item.value.outline());
            let is_exported = feature.applies_to_consumers() && !giver.exports.is_empty();
            if facts.is_mixed() || is_exported || !facts.given(site, position).all(is_dialect) {
                let message = format!("{subject} had no effect under FindCUDA, and now applies");
                plan.note(facts, site, message);
                continue;
            }
            plan.editor.remove_argument(site, position);
            if plan.editor.remaining_arguments(site).len() <= 2 {
                plan.editor.remove_command(site);
            }
            plan.note(facts, site, removal_note(&subject));
        }
    }
}

fn disarm_variable(facts: &Facts, name: &str, plan: &mut Plan) -> Planned {
    let project = facts.project;
    let is_seen = |call: &Step| {
        !project.variable(name, project[call.directory].end, call.when).writers.is_empty()
    };
    let seeing = facts.compiling().filter(|site| site.steps().any(is_seen)).collect_vec();
    let stays_the_builders = || {
        !own_architecture_steps(facts).is_empty()
            || !facts.is_mixed() && selects_from_architectures(facts)
    };
    // A launcher such as ccache changes nothing that is built.
    let is_kept = name.ends_with("_LAUNCHER") || name == ARCHITECTURES && stays_the_builders();
    if is_kept || seeing.is_empty() || !facts.modern.is_empty() && name.contains("COMPILER") {
        return Ok(());
    }
    if facts.is_mixed() {
        return super::mixed::isolate(facts, name, &seeing, plan);
    }
    let is_used =
        facts.real_reads(name).any(|(step, _)| project.name(step) != "if" || !step.has("DEFINED"));
    let message = if is_used {
        let own = facts.unused_name(&name.replacen("CMAKE_CUDA", "PROJECT_CUDA", 1));
        crate::inputs::rename(facts, plan, name, &own)?;
        format!(
            "CMake now acts on {name} itself, so the project's variable is renamed: builders pass \
             {own}"
        )
    } else {
        for (step, _) in facts.writes(name) {
            crate::inputs::remove_write(facts, plan, step, name)?;
        }
        removal_note(name)
    };
    let (first, _) = facts.writes(name)[0];
    plan.note(facts, first.site, message);
    Ok(())
}

fn disarm_property(facts: &Facts, owner: &Target, property: &Property, plan: &mut Plan) -> Planned {
    let step = property.step;
    let is_reached = |call: &Call| {
        facts.target_of(call).is_some_and(|it| it.is(owner))
            && facts.logic.overlap(call.step.when, step.when)
    };
    if !facts.compile_calls().any(is_reached) {
        return Ok(());
    }
    if reaches_native(facts, property) {
        let message = "this property would newly apply where FindCUDA builds the target";
        return facts.refuse(step.site, message, "shared-property");
    }
    remove_property(facts, property, plan)?;
    let subject = format!("the property {}", property.name.value.outline());
    plan.note(facts, step.site, removal_note(&subject));
    Ok(())
}

fn removal_note(subject: &str) -> String {
    format!("{subject} had no effect under FindCUDA, and is removed so that it still has none")
}
