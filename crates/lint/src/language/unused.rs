//! `unused-language`: the language is enabled, and has nothing to compile.

use cumigrate_model::{Cause, Item, Step, Target, names_cu_file};

use crate::context::Context;
use crate::leftovers::is_independent;
use crate::{Finding, outside};

pub(super) fn check(context: &Context) -> Option<Finding> {
    let project = context.project;
    let &(enabling, _) = context.enablings.iter().find(|(step, _)| !context.is_uncalled(step))?;
    let mut sources = context.targets.all().flat_map(|target| &target.sources);
    let mut unseen = project.unseen.iter().filter(|unseen| unseen.cause.hides_commands());
    let mut compiler_uses = context.uses("CMAKE_CUDA_COMPILER");
    if context.uses_findcuda
        || !context.targets.all().any(Target::is_built)
        || sources.any(|source| is_unknown(&source.item.value.outline()))
        || project.steps().iter().any(|step| may_need_it(context, step))
        || compiler_uses.any(|(step, _)| !context.is_test(step))
        || unseen
            .any(|it| it.cause != Cause::Command || fetches_stranger(context, &project[it.step]))
        || outside::may_set_up_cuda(context)
        || context.files().iter().any(|path| path.extension().is_some_and(|end| end == "cu"))
    {
        return None;
    }
    let place = match enabling.items.iter().rfind(|item| item.is("CUDA")) {
        Some(item) => context.argument(enabling.site, item.argument),
        None => project.place(enabling.site),
    };
    let finding = context
        .finding(
            "unused-language",
            place,
            "the CUDA language is enabled, but no target has a CUDA source",
        )
        .because("so whoever builds the project needs a working nvcc for nothing")
        .with_help("find_package(CUDAToolkit) alone gives the headers and libraries");
    Some(finding)
}

fn is_unknown(source: &str) -> bool {
    source.trim_end_matches('>').ends_with('?') && !source.starts_with("$<TARGET_OBJECTS:")
}

fn fetches_stranger(context: &Context, step: &Step) -> bool {
    let is_stranger = |name: &Item| !is_independent(&name.value.outline());
    match context.project.name(step) {
        "fetchcontent_makeavailable" => step.items.iter().any(is_stranger),
        command if command.starts_with("fetchcontent_") => {
            step.items.first().is_some_and(is_stranger)
        }
        command => command.starts_with("cpm"),
    }
}

/// Whether a command names a CUDA file, compiles or links with the language, or probes it.
fn may_need_it(context: &Context, step: &Step) -> bool {
    let command = context.project.name(step);
    let names_language = step.has("CUDA")
        && (command.starts_with("set_")
            || command.starts_with("check_") && command != "check_language");
    names_language
        || step.has("CUDA_RESOLVE_DEVICE_SYMBOLS")
        // What a pattern finds is among the sources.
        || !step.has("GLOB")
            && !step.has("GLOB_RECURSE")
            && step.new_items().any(|item| names_cu_file(item.value.outline().as_bytes()))
}
