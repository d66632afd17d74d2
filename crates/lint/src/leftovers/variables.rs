//! `unread-input` and `unset-output`: FindCUDA's variables in a project that does not load it.

use cumigrate_model::{Destination, Place, Read, ReadForm, Step, Write, is_true};
use cumigrate_rules::inventory::{self, Module, Output};
use cumigrate_syntax::Span;
use itertools::Itertools;

use super::{Loaders, scripts};
use crate::context::{Context, is_untouched};
use crate::{Finding, Fix, fix};

/// The modern form of a variable that FindCUDA reads.
pub(super) fn modern_input(name: &str) -> Option<&'static str> {
    let input = inventory::inputs().get(name).filter(|input| input.module == Module::Stock);
    let steering = || inventory::outputs().get(name).filter(|output| output.steers);
    input.map(|input| input.modern.as_str()).or_else(|| Some(&steering()?.modern))
}

pub(super) fn unread_inputs(context: &Context, loaders: &Loaders) -> Vec<Finding> {
    let names = inventory::inputs().keys().chain(inventory::outputs().keys());
    let mut findings = Vec::new();
    for name in names.filter(|name| !loaders.may_run() && !name.starts_with("ENV{")) {
        let writes = context.writes(name).iter().filter(|(step, write)| {
            let is_for_parent = write.destination == Destination::ParentScope
                && step.directory == context.project.top();
            !write.value.is_empty() && !is_for_parent
        });
        let writes = writes.collect_vec();
        let Some(modern) = modern_input(name).filter(|_| !writes.is_empty()) else { continue };
        if context.uses(name).next().is_some() || loaders.is_known_elsewhere(name) {
            continue;
        }
        findings.extend(writes.into_iter().map(|&(step, write)| {
            let message = format!("`{name}` has no effect, since nothing loads FindCUDA");
            context
                .finding("unread-input", context.name_of(step, write), message)
                .with_help(format!("use {modern}"))
                .with_fix(modernised(context, step, write))
        }));
    }
    findings
}

/// Makes the setting count again, or removes one that asks for what happens anyway.
fn modernised(context: &Context, step: &Step, write: &Write) -> Option<Fix> {
    let (project, site) = (context.project, step.site);
    let name = write.spelled.map(|_| &*write.name)?;
    let renamed = |new: &str| fix::replace(project, context.name_of(step, write), new);
    let is_on = write.value.text().map(|text| is_true(&text));
    let is_plain = project.name(step) == "set" && write.destination == Destination::Scope;
    let is_alone =
        ["set", "option"].contains(&project.name(step)) && context.reads(name).is_empty();
    let is_inert = inventory::inputs().get(name).is_some_and(|input| input.inert);
    let removal = || is_alone.then(|| Fix::safe([fix::remove_command(project, site)]));
    match (name, is_on) {
        _ if is_inert => removal(),
        (
            "CUDA_PROPAGATE_HOST_FLAGS"
            | "CUDA_SEPARABLE_COMPILATION"
            | "CUDA_BUILD_CUBIN"
            | "CUDA_BUILD_EMULATION",
            Some(false),
        )
        | (
            "CUDA_USE_STATIC_CUDA_RUNTIME"
            | "CUDA_64_BIT_DEVICE_CODE"
            | "CUDA_HOST_COMPILATION_CPP",
            Some(true),
        ) => removal(),
        // Only a fixed name can be moved above the language afterwards.
        ("CUDA_HOST_COMPILER", None)
            if context.enablings.iter().any(|(first, _)| first.id < step.id) =>
        {
            None
        }
        ("CUDA_SEPARABLE_COMPILATION" | "CUDA_HOST_COMPILER", _) => {
            Some(Fix::changing([renamed(&format!("CMAKE_{name}"))]))
        }
        ("CUDA_USE_STATIC_CUDA_RUNTIME", Some(false)) if is_plain => {
            let value = fix::replace(
                project,
                context.argument(site, step.items.get(1)?.argument),
                "Shared",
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
    if text.contains(['$', '"', '\\'])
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

pub(super) fn unset_outputs(context: &Context, loaders: &Loaders) -> Vec<Finding> {
    let finds = context.toolkit_finds().collect_vec();
    let mut findings = Vec::new();
    for (name, output) in inventory::outputs() {
        let reads = context.reads(name).iter().filter(|(step, read)| {
            let may_be_set =
                if output.cached { loaders.may_run() } else { loaders.may_run_before(step) };
            matches!(read.form, ReadForm::Reference | ReadForm::Bare)
                && is_untouched(&read.value, name)
                && !may_be_set
                && !is_hint(context, step, output)
        });
        let reads = reads.collect_vec();
        // FindCUDAToolkit keeps its libraries in cache entries of the same names.
        let is_toolkits = !finds.is_empty()
            && output
                .libraries
                .iter()
                .flatten()
                .any(|library| *name == format!("CUDA_{library}_LIBRARY"));
        if reads.is_empty()
            || output.module == Module::HomeGrown
            || output.own_lookup
            || is_toolkits
            || is_projects_own(context, name, output)
            || loaders.is_known_elsewhere(name)
            || scripts::passes(context, name)
        {
            continue;
        }
        findings.extend(reads.into_iter().map(|&(step, read)| {
            let has_toolkit = finds.iter().any(|find| {
                find.id < step.id
                    && context.logic.implies(step.when, find.when)
                    && context.project.is_within(step.directory, find.directory)
            });
            let finding = context
                .finding(
                    "unset-output",
                    read.place,
                    format!("`{name}` is empty, since nothing loads FindCUDA"),
                )
                .with_help(format!("find CUDAToolkit, and use {}", output.modern));
            finding
                .with_fix(has_toolkit.then(|| from_toolkit(context, step, read, output)).flatten())
        }));
    }
    findings
}

/// A search may well take a hint from a variable that only some builders set, and a command that
/// reads the modern variable too is ready for either.
fn is_hint(context: &Context, step: &Step, output: &Output) -> bool {
    let name = context.project.name(step);
    name.starts_with("find_")
        || name == "mark_as_advanced"
        || step.reads.iter().any(|read| output.variable.as_deref() == Some(&read.name))
}

/// Whether the project sets the variable somewhere, or asks whether its builder has.
fn is_projects_own(context: &Context, name: &str, output: &Output) -> bool {
    let mut tests = context.reads(name).iter().filter(|(step, _)| context.is_test(step));
    let builds_on_it =
        |(step, _): &(&Step, &Write)| step.reads.iter().any(|read| *read.name == *name);
    let is_result = name == "CUDA_FOUND" || name.starts_with("CUDA_VERSION");
    context.writes(name).iter().any(|write| {
        !builds_on_it(write) || output.libraries.is_some() || output.variable.is_some()
    }) || tests.any(|(test, _)| test.has("DEFINED") || !is_result)
}

fn from_toolkit(context: &Context, step: &Step, read: &Read, output: &Output) -> Option<Fix> {
    let project = context.project;
    let edit = match (&output.variable, output.libraries.as_deref()) {
        (Some(variable), _) => {
            fix::replace(project, Place { span: read.spelled?, ..read.place }, variable.as_str())
        }
        (_, Some([library])) if project.name(step).ends_with("link_libraries") => {
            fix::replace(project, read.place, format!("CUDA::{library}"))
        }
        _ => return None,
    };
    Some(Fix::changing([edit]))
}
