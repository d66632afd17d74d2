//! Properties of source files, which FindCUDA never gave to nvcc.

use std::collections::HashMap;
use std::path::PathBuf;

use cumigrate_model::{Condition, Item, Property, Step};
use itertools::Itertools;

use super::{NOT_CUDA, escape_references};
use crate::facts::Facts;
use crate::given::expressions::conditional;
use crate::plan::{CheckEach, Plan, Planned};

/// Removes one property from its command, and the command with its last.
pub(crate) fn remove_property(facts: &Facts, property: &Property, plan: &mut Plan) -> Planned {
    let site = property.step.site;
    if !has_arguments_to_itself(facts, property) {
        let name = property.name.value.outline();
        let message = format!("{name} has to go, and is given together with other properties");
        return facts.refuse(site, message, "bundled-property");
    }
    for item in std::iter::once(property.name).chain(property.values) {
        plan.editor.remove_argument(site, item.argument);
    }
    let last = plan
        .editor
        .remaining_arguments(site)
        .pop()
        .map(|position| plan.editor.argument(site, position));
    if facts.project.name(property.step) == "set_property" || last.as_deref() == Some("PROPERTIES")
    {
        plan.editor.remove_command(site);
    }
    Ok(())
}

/// A list, or a parameter that differs by call, may bring other properties in the same argument.
fn has_arguments_to_itself(facts: &Facts, property: &Property) -> bool {
    let name = property.name.value.outline();
    let is_own = |item: &Item| property.values.iter().any(|value| std::ptr::eq(value, item));
    let holds_only_values = |value: &Item| {
        property.step.items.iter().filter(|item| item.argument == value.argument).all(is_own)
    };
    let mut names = facts.given(property.step.site, property.name.argument);
    names.all(|other| other.value.outline() == name)
        && property.values.iter().all(holds_only_values)
}

/// A written property, at each call or round that sets it.
pub(super) fn visits_of<'f, 'p>(
    facts: &'f Facts<'p>,
    property: &'f Property,
) -> impl Iterator<Item = &'f Property<'p>> {
    facts.targets.properties.iter().filter(|other| {
        other.step.site == property.step.site && other.name.argument == property.name.argument
    })
}

/// Whether some visit sets a property on a target that the CUDA language builds already.
pub(super) fn reaches_native(facts: &Facts, property: &Property) -> bool {
    visits_of(facts, property).any(|visit| {
        let mut targets = visit.owners.iter().filter_map(|name| facts.targets.get(&name.value));
        targets.any(|target| facts.is_native(target, visit.step))
    })
}

/// The targets or files of a property, without the `APPEND` that may stand among them.
pub(super) fn named_owners<'p>(property: &Property<'p>) -> impl Iterator<Item = &'p Item> {
    property.owners.iter().filter(|owner| !owner.value.outline().starts_with("APPEND"))
}

/// The calls that hand each file to nvcc.
type Compiled<'p> = HashMap<PathBuf, Vec<&'p Step>>;

pub(super) fn keep_from_cuda_sources(facts: &Facts, plan: &mut Plan) -> Planned {
    let compiled = facts.compile_calls().flat_map(|call| {
        let sources = call.sources.iter();
        let sources = sources.filter(|it| facts.goes_to_nvcc(call.step, it) != Condition::NEVER);
        sources.map(|source| (facts.path_of(call.step, source), call.step))
    });
    let compiled = compiled.into_group_map();
    let properties = facts.targets.properties.iter().filter(|it| it.kind == "SOURCE");
    properties.check_each(|property| keep_from(facts, &compiled, property, plan))
}

fn keep_from(facts: &Facts, compiled: &Compiled, property: &Property, plan: &mut Plan) -> Planned {
    let step = property.step;
    let is_cuda = |step: &Step, owner: &Item| {
        let mut calls = compiled.get(&facts.path_of(step, owner)).into_iter().flatten();
        calls.any(|call| {
            call.directory == step.directory && facts.logic.overlap(call.when, step.when)
        })
    };
    let ignored =
        ["COMPILE_FLAGS", "COMPILE_OPTIONS", "COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES"];
    let cuda = named_owners(property).filter(|owner| is_cuda(step, owner)).collect_vec();
    // Definitions may also be given for one build type, under a longer name.
    if !ignored.iter().any(|name| property.name.value.outline().starts_with(name))
        || cuda.is_empty()
    {
        return Ok(());
    }
    // In a loop or a function, the same command may set it for host files too.
    let visits = visits_of(facts, property);
    let others = visits.flat_map(|it| named_owners(it).filter(|owner| !is_cuda(it.step, owner)));
    let others = others.collect_vec();
    let is_only_property =
        facts.targets.properties.iter().filter(|other| other.step.id == step.id).count() == 1;
    let is_shared = cuda.iter().any(|file| is_also_host_code(facts, step, file));
    let stands_alone = |file: &&Item| others.iter().all(|other| other.argument != file.argument);
    if others.is_empty() && !is_shared {
        remove_property(facts, property, plan)?;
    } else if is_only_property && !is_shared && cuda.iter().all(stands_alone) {
        for file in cuda {
            plan.editor.remove_argument(step.site, file.argument);
        }
    } else {
        return limit_to_host(facts, property, plan);
    }
    let name = property.name.value.outline();
    let note =
        format!("{name} never applied to CUDA files, and is removed so that it still does not");
    plan.note(facts, step.site, note);
    Ok(())
}

/// For a command that also serves host files, or a file that is also built as C++.
fn limit_to_host(facts: &Facts, property: &Property, plan: &mut Plan) -> Planned {
    let site = property.step.site;
    let positions = property.values.iter().map(|value| value.argument).dedup().collect_vec();
    if !has_arguments_to_itself(facts, property) {
        let message = "this property would newly reach CUDA files, and comes with others";
        return facts.refuse(site, message, "bundled-property");
    }
    // An earlier visit may have guarded it.
    if positions.iter().any(|&at| plan.editor.argument(site, at).contains(NOT_CUDA)) {
        return Ok(());
    }
    escape_references(facts, site, positions.iter().copied(), plan)?;
    for position in positions {
        let guarded = conditional(NOT_CUDA, &plan.editor.argument_for_quotes(site, position));
        let span = facts.project[site].arguments[position].span;
        plan.editor.rewrite(site.file, span, guarded);
    }
    Ok(())
}

fn is_also_host_code(facts: &Facts, step: &Step, file: &Item) -> bool {
    let sources = facts.targets.all().flat_map(|target| &target.sources);
    let mut plain = sources.filter(|source| source.step.role().is_none());
    !facts.may_be_cu_file(step, file)
        && plain.any(|source| facts.path_of(source.step, source.item) == facts.path_of(step, file))
}
