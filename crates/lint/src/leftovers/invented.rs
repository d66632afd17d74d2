//! `invented-name`: one of FindCUDA's variables under a prefix that does not make it CMake's.

use cumigrate_model::{Place, Read, ReadForm, Step, Write};
use cumigrate_rules::inventory::{self, Module};
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits;

use super::inputs;
use crate::context::{Context, is_untouched};
use crate::{Finding, Fix, fix, outside};

const TOOLKIT: &str = "CUDAToolkit_";

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for step in context.own_steps() {
        findings.extend(step.reads.iter().filter_map(|read| never_set(context, step, read)));
        findings.extend(step.writes.iter().filter_map(|write| never_read(context, step, write)));
    }
    findings
}

/// What follows `CUDAToolkit_` or `CMAKE_CUDA_` in a name that CMake does not have.
fn ending(name: &str) -> Option<&str> {
    let after = |prefix: &str| {
        let (start, rest) = name.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then_some(rest)
    };
    let ending = after(TOOLKIT).or_else(|| name.strip_prefix("CMAKE_CUDA_"))?;
    (!MODERN.real_variable.is_match(name)).then_some(ending)
}

/// The variable of FindCUDA's that a name was made from.
fn original(ending: &str) -> Option<&'static str> {
    let inputs = inventory::inputs().iter().map(|(name, input)| (name, input.module));
    let outputs = inventory::outputs().iter().map(|(name, output)| (name, output.module));
    let known = inputs.chain(outputs).filter(|&(_, module)| module != Module::HomeGrown);
    let ending = match ending {
        "LIBRARY" | "LIBS" => "LIBRARIES",
        _ => ending,
    };
    known.map(|(name, _)| name.as_str()).find(|name| {
        let rests = [name.strip_prefix("CUDA_"), name.strip_prefix("CUDA_TOOLKIT_")];
        rests.iter().flatten().any(|rest| rest.eq_ignore_ascii_case(ending))
    })
}

/// The `CUDA::` target that a name such as `cublasLt_LIBRARY` stands for.
fn library(ending: &str) -> Option<&'static str> {
    let name = ending.strip_suffix("_LIBRARY").or(ending.strip_suffix("_LIBRARIES"))?;
    toolkits::targets().map(|(known, _)| known).find(|known| known.eq_ignore_ascii_case(name))
}

fn is_anothers(context: &Context, name: &str) -> bool {
    context.project.may_be_set_unseen(name) || outside::is_passed(context, &[name])
}

fn never_set(context: &Context, step: &Step, read: &Read) -> Option<Finding> {
    let (project, name) = (context.project, &*read.name);
    let ending = ending(name)?;
    let output = original(ending).and_then(|name| inventory::outputs().get(name));
    let target = library(ending).map(|library| format!("CUDA::{library}"));
    let meant = MODERN.near_misses.get(name).map(String::as_str);
    let modern =
        target.clone().or(output.map(|it| it.modern.clone())).or(meant.map(str::to_owned))?;
    let is_result = ending == "FOUND" || ending.starts_with("VERSION");
    // The project asks whether its builder has set it, or gives it to a search as a hint.
    let mut tests = context.reads(name).iter().filter(|(step, _)| context.is_test(step));
    if !matches!(read.form, ReadForm::Reference | ReadForm::Bare)
        || !is_untouched(&read.value, name)
        || !context.writes(name).is_empty()
        || tests.any(|(test, _)| test.has("DEFINED") || !is_result)
        || project.name(step).starts_with("find_")
        || matches!(project.name(step), "message" | "mark_as_advanced")
        || is_anothers(context, name)
    {
        return None;
    }
    let has_toolkit = context.toolkit_finds().any(|find| find.id < step.id);
    let only = output.and_then(|it| it.libraries.as_deref()).filter(|it| it.len() == 1);
    let target = target.or(only.map(|only| format!("CUDA::{}", only[0])));
    let edit = match (target, meant.or(output.and_then(|it| it.variable.as_deref())), read.spelled)
    {
        (Some(target), _, Some(_)) if project.name(step).ends_with("link_libraries") => {
            Some(fix::replace(project, read.place, target))
        }
        (_, Some(variable), Some(span)) => {
            Some(fix::replace(project, Place { span, ..read.place }, variable))
        }
        _ => None,
    };
    let finding = context
        .finding(
            "invented-name",
            read.place,
            format!("`{name}` is empty: CMake has no such variable"),
        )
        .with_help(format!("use {modern}"));
    Some(finding.with_fix(edit.filter(|_| has_toolkit).map(|edit| Fix::changing([edit]))))
}

fn never_read(context: &Context, step: &Step, write: &Write) -> Option<Finding> {
    let name = &*write.name;
    let as_nvccs = name.strip_prefix(TOOLKIT).map(|ending| format!("NVCC_{ending}"));
    let original = original(ending(name)?).or_else(|| original(&as_nvccs?));
    let meant =
        MODERN.near_misses.get(name).map(String::as_str).filter(|it| !it.starts_with(TOOLKIT));
    let modern = meant.or_else(|| inputs::modern_input(original?))?;
    if write.value.is_empty() || context.uses(name).next().is_some() || is_anothers(context, name) {
        return None;
    }
    let message = format!("`{name}` has no effect: CMake has no such variable");
    let finding = context.finding("invented-name", context.name_of(step, write), message);
    let renamed = meant.filter(|_| write.spelled.is_some()).map(|meant| {
        Fix::changing([fix::replace(context.project, context.name_of(step, write), meant)])
    });
    let fix = renamed.or_else(|| inputs::modernised(context, step, write, original?));
    Some(finding.with_help(format!("use {modern}")).with_fix(fix))
}
