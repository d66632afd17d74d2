//! `discarded-architectures`: a list that `find_package(Torch)` replaces.

use std::path::Path;

use cumigrate_model::{Destination, Step, is_true};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_syntax::Span;
use itertools::Itertools;

use super::{Choice, ENVIRONMENT, passed};
use crate::build::{ARCHITECTURES, sources};
use crate::conditions::coincide;
use crate::context::Context;
use crate::{Finding, language, outside};

const TORCHS: &str = "TORCH_CUDA_ARCH_LIST";

pub(super) fn check(context: &Context, choices: &[Choice]) -> Vec<Finding> {
    let packages = outside::unseen_packages(context);
    let finds = packages.filter(|(_, name)| CONVENTIONS.pytorch.is_match(name)).collect_vec();
    let is_torch7 = || {
        let mut files = context.project.files().iter();
        files.any(|file| CONVENTIONS.lua_torch.is_match(&String::from_utf8_lossy(&file.bytes)))
    };
    let environment = format!("ENV{{{TORCHS}}}");
    let Some((last, _)) = finds.last() else { return Vec::new() };
    let mut told = [TORCHS, &environment].into_iter().flat_map(|name| context.writes(name));
    if told.any(|(step, _)| step.id < last.id) || is_torch7() {
        return Vec::new();
    }
    let without_language = left_to_torch(context);
    let (mut findings, mut ignores_builder) = (Vec::new(), None);
    for choice in
        choices.iter().chain(&without_language).filter(|choice| choice.is_inherited(context))
    {
        let mut before = finds.iter().filter(|(find, _)| comes_before(context, find, choice));
        // Only the first find sets CUDA up.
        let Some((find, package)) = before.next() else { continue };
        let writers = choice.writers(context);
        let writes = context.writes(ARCHITECTURES).iter();
        let writes = writes.filter(|(step, _)| writers.iter().any(|it| it.id == step.id));
        let writes =
            writes.chain(context.writes(ENVIRONMENT).iter().filter(|(it, _)| it.id < find.id));
        // The package sets a normal variable, which also hides a later cache entry.
        let (lost, kept): (Vec<_>, Vec<_>) = writes.partition(|(step, write)| {
            step.id < find.id || write.destination == Destination::CacheDefault
        });
        let lost = lost.into_iter().filter(|(step, write)| {
            kept.is_empty()
                && write.value.text().is_none_or(|text| is_true(&text))
                && coincide(context.logic, step.when, find.when)
        });
        findings.extend(lost.take(1).map(|(step, write)| {
            let place = context.name_of(step, write);
            finding(package, &context.project[place.file].path, place.span)
        }));
        if kept.is_empty() && choice.takes_builders() {
            ignores_builder = Some(package);
        }
    }
    let is_open = findings.is_empty();
    let package = ignores_builder.filter(|_| is_open && !outside::is_passed(context, &[TORCHS]));
    findings.extend(package.and_then(|package| {
        passed::by_preset(context).map(|(path, span)| finding(package, &path, span))
    }));
    findings
}

fn finding(package: &str, path: &Path, span: Span) -> Finding {
    let message = format!("find_package({package}) discards these architectures");
    let reason = format!(
        "it sets the variable to OFF, and makes flags from {TORCHS} or the GPUs that it detects"
    );
    let help = format!("set {TORCHS} above the find, with versions such as \"8.0;9.0+PTX\"");
    Finding::in_file("discarded-architectures", path, span, message).because(reason).with_help(help)
}

/// The targets with CUDA sources in a project that leaves it to the package to enable the language.
fn left_to_torch<'c, 'p>(context: &'c Context<'p>) -> Vec<Choice<'c, 'p>> {
    let built = context.targets.all().filter(|it| context.enablings.is_empty() && it.is_built());
    let choices = built.filter_map(|target| {
        let (source, made) = (sources::for_cuda(context, target).pop()?, target.definitions[0]);
        let choice = Choice::of(context, made, context.logic.and(made.when, source.when));
        choice.filter(|_| made.role().is_none())
    });
    choices.collect()
}

/// Whether a target is made with the variables that a find has set.
fn comes_before(context: &Context, find: &Step, choice: &Choice) -> bool {
    let (project, made) = (context.project, choice.definition);
    let is_in_scope = language::inner_scope(context, find)
        .is_none_or(|scope| project.ancestry(made).any(|outer| outer.id == scope.id));
    find.id < made.id
        && project.is_within(made.directory, find.directory)
        && is_in_scope
        && coincide(context.logic, find.when, choice.when)
}
