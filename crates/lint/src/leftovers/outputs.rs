//! `unset-output`: FindCUDA's results in a project that does not load it.

use cumigrate_model::{Place, Read, ReadForm, Step, Write};
use cumigrate_rules::inventory::{self, Module, Output};
use cumigrate_rules::modern::MODERN;
use itertools::Itertools;

use super::{Loaders, scripts};
use crate::context::{Context, is_untouched};
use crate::directories::Inherited;
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context, loaders: &Loaders) -> Vec<Finding> {
    let commands = MODERN.prefixing_commands.iter().map(String::as_str).collect_vec();
    let mut makers = context.project.steps_named(&commands);
    if makers.any(|step| step.position("CUDA") == Some(0)) {
        return Vec::new();
    }
    let finds = Inherited::new(context.project, context.toolkit_finds());
    let probes = context.probes();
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
        let is_toolkits = context.toolkit_finds().next().is_some()
            && output
                .libraries
                .iter()
                .flatten()
                .any(|library| *name == format!("CUDA_{library}_LIBRARY"));
        if reads.is_empty()
            || output.module == Module::HomeGrown
            || output.own_lookup
            || is_toolkits
            || probes.contains(name)
            || is_projects_own(context, name, output)
            || loaders.is_known_elsewhere(name)
            || scripts::passes(context, name)
        {
            continue;
        }
        findings.extend(reads.into_iter().map(|&(step, read)| {
            let has_toolkit =
                finds.before(step).any(|find| context.logic.implies(step.when, find.when));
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
    let is_search = |step| context.project.name(step).starts_with("find_");
    let feeds_search = |write: &Write| context.uses(&write.name).any(|(user, _)| is_search(user));
    is_search(step)
        || step.writes.iter().any(feeds_search)
        || context.project.name(step) == "mark_as_advanced"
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
        (_, Some([library]))
            if read.spelled.is_some() && project.name(step).ends_with("link_libraries") =>
        {
            fix::replace(project, read.place, format!("CUDA::{library}"))
        }
        _ => return None,
    };
    Some(Fix::changing([edit]))
}
