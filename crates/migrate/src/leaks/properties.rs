//! Properties of source files, which FindCUDA never gave to nvcc.

use std::collections::HashMap;
use std::path::PathBuf;

use cumigrate_model::{Condition, Item, Property, Step};
use itertools::Itertools;

use crate::facts::Facts;
use crate::plan::{Plan, Planned};

/// Removes one property from its command, and the command with its last.
pub(crate) fn remove_property(facts: &Facts, property: &Property, plan: &mut Plan) {
    let site = property.step.site;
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
    let mut properties = facts.targets.properties.iter().filter(|it| it.kind == "SOURCE");
    properties.try_for_each(|property| keep_from(facts, &compiled, property, plan))
}

fn keep_from(facts: &Facts, compiled: &Compiled, property: &Property, plan: &mut Plan) -> Planned {
    let step = property.step;
    let is_cuda = |owner: &Item| {
        let mut calls = compiled.get(&facts.path_of(step, owner)).into_iter().flatten();
        calls.any(|call| {
            call.directory == step.directory && facts.logic.overlap(call.when, step.when)
        })
    };
    let ignored =
        ["COMPILE_FLAGS", "COMPILE_OPTIONS", "COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES"];
    if !ignored.iter().any(|name| property.name.is(name)) || !property.owners.iter().any(is_cuda) {
        return Ok(());
    }
    let (cuda, others): (Vec<&Item>, Vec<&Item>) = property
        .owners
        .iter()
        .filter(|owner| !owner.value.outline().starts_with("APPEND"))
        .partition(|owner| is_cuda(owner));
    let is_only_property =
        facts.targets.properties.iter().filter(|other| other.step.id == step.id).count() == 1;
    let is_also_host_code = |file: &&Item| {
        let mut listed = facts
            .targets
            .all()
            .flat_map(|target| &target.sources)
            .filter(|source| source.step.role().is_none());
        !facts.may_be_cu_file(step, file)
            && listed
                .any(|source| facts.path_of(source.step, source.item) == facts.path_of(step, file))
    };
    if cuda.iter().any(is_also_host_code) {
        return facts.refuse(
            step.site,
            "this property would newly reach nvcc, for a file that is also built as C++",
            "set it in the branch without CUDA",
        );
    } else if others.is_empty() {
        remove_property(facts, property, plan);
    } else if is_only_property
        && cuda.iter().all(|file| others.iter().all(|other| other.argument != file.argument))
    {
        for file in cuda {
            plan.editor.remove_argument(step.site, file.argument);
        }
    } else {
        return facts.refuse(
            step.site,
            "this property would newly reach CUDA files",
            "set it on the C and C++ files only",
        );
    }
    plan.note(
        facts,
        step.site,
        format!(
            "{} never applied to CUDA files, and is removed so that it still does not",
            property.name.value.outline()
        ),
    );
    Ok(())
}
