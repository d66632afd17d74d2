//! `unread-input`: FindCUDA's settings in a project that does not load it.

use cumigrate_model::{Destination, Meaning, Place, Step, Write, is_true};
use cumigrate_rules::inventory::{self, Module};
use cumigrate_rules::modern::MODERN;
use cumigrate_syntax::Span;
use itertools::Itertools;

use super::Loaders;
use crate::context::Context;
use crate::{Finding, Fix, fix};

/// The modern form of a variable that FindCUDA reads.
pub(super) fn modern_input(name: &str) -> Option<&'static str> {
    let input = inventory::inputs().get(name).filter(|input| input.module == Module::Stock);
    let steering = || inventory::outputs().get(name).filter(|output| output.steers);
    input.map(|input| input.modern.as_str()).or_else(|| Some(&steering()?.modern))
}

pub(super) fn check(context: &Context, loaders: &Loaders) -> Vec<Finding> {
    let names = inventory::inputs().keys().chain(inventory::outputs().keys());
    let mut findings = Vec::new();
    for name in names.filter(|name| !loaders.may_run() && !name.starts_with("ENV{")) {
        let writes = context.writes(name).iter().filter(|(step, write)| {
            let is_for_parent = write.destination == Destination::ParentScope
                && step.directory == context.project.top()
                && context
                    .project
                    .ancestry(step)
                    .all(|outer| outer.meaning != Meaning::OwnFunction);
            !write.value.is_empty() && !is_for_parent
        });
        let writes = writes.collect_vec();
        let Some(modern) = modern_input(name).filter(|_| !writes.is_empty()) else { continue };
        if context.uses(name).next().is_some() || loaders.is_known_elsewhere(name) {
            continue;
        }
        let is_needless = is_needless(context, name);
        findings.extend(writes.into_iter().map(|&(step, write)| {
            let message = format!("`{name}` has no effect, since nothing loads FindCUDA");
            context
                .finding("unread-input", context.name_of(step, write), message)
                .with_help(format!("use {modern}"))
                .with_fix(if is_needless {
                    removed(context, step, write)
                } else {
                    modernised(context, step, write, name)
                })
        }));
    }
    findings
}

fn truth(write: &Write) -> Option<bool> {
    write.value.text().map(|text| is_true(&text))
}

/// Whether the project asks only for what happens anyway. Among other values, such a one would
/// switch something back.
fn is_needless(context: &Context, name: &str) -> bool {
    let is_always = |&usual| context.writes(name).iter().all(|(_, one)| truth(one) == Some(usual));
    inventory::inputs().get(name).is_some_and(|input| input.inert)
        || MODERN.as_without_findcuda.get(name).is_some_and(is_always)
}

fn removed(context: &Context, step: &Step, write: &Write) -> Option<Fix> {
    let is_alone = matches!(context.project.name(step), "set" | "option")
        && write.spelled.is_some()
        && context.reads(&write.name).is_empty();
    is_alone.then(|| Fix::safe([fix::remove_command(context.project, step.site)]))
}

/// Makes a write count again that is meant as FindCUDA's setting `name`.
pub(super) fn modernised(context: &Context, step: &Step, write: &Write, name: &str) -> Option<Fix> {
    let (project, site) = (context.project, step.site);
    write.spelled?;
    let renamed = |new: &str| fix::replace(project, context.name_of(step, write), new);
    let is_on = truth(write);
    let is_plain = project.name(step) == "set" && write.destination == Destination::Scope;
    match (name, is_on) {
        // Only a fixed name can be moved above the language afterwards.
        ("CUDA_HOST_COMPILER", None)
            if context.enablings.iter().any(|(first, _)| first.id < step.id) =>
        {
            None
        }
        ("CUDA_SEPARABLE_COMPILATION" | "CUDA_HOST_COMPILER", _) => {
            Some(Fix::changing([renamed(&format!("CMAKE_{name}"))]))
        }
        ("CUDA_USE_STATIC_CUDA_RUNTIME", Some(is_static)) if is_plain && step.reads.is_empty() => {
            let value = fix::replace(
                project,
                context.argument(site, step.items.get(1)?.argument),
                if is_static { "Static" } else { "Shared" },
            );
            Some(Fix::changing([renamed("CMAKE_CUDA_RUNTIME_LIBRARY"), value]))
        }
        _ => as_cuda_flags(context, step, name.strip_prefix("CUDA_NVCC_FLAGS")?, write),
    }
}

/// Appends the words that a command adds to FindCUDA's flags to CMake's.
fn as_cuda_flags(context: &Context, step: &Step, config: &str, write: &Write) -> Option<Fix> {
    let (project, site) = (context.project, step.site);
    let command = &project[site];
    let first = match (command.name.as_str(), step.word(0)?.as_str()) {
        ("set", _) if write.destination == Destination::Scope => 1,
        ("list" | "string", "APPEND") => 2,
        _ => return None,
    };
    let own = format!("${{{}}}", write.name);
    let values =
        (first..command.arguments.len()).map(|at| context.bytes(context.argument(site, at)));
    let text =
        values.map(|bytes| str::from_utf8(bytes).ok()).collect::<Option<Vec<_>>>()?.join(" ");
    let text = text.replace(&own, " ").replace(';', " ").split_whitespace().join(" ");
    let inside =
        Span::new(command.arguments.first()?.span.start, command.arguments.last()?.span.end);
    // Another variable may hold a list, and quotes were parsed twice.
    if text.is_empty()
        || text.contains(['$', '"', '\\'])
        || project[site.file].script.comments.iter().any(|comment| inside.contains(*comment))
    {
        return None;
    }
    let place = |span| Place { file: site.file, span };
    Some(Fix::changing([
        fix::replace(project, place(command.name_span), fix::cased(project, site, "string")),
        fix::replace(
            project,
            place(inside),
            format!("APPEND CMAKE_CUDA_FLAGS{config} \" {text}\""),
        ),
    ]))
}
