//! `language-not-enabled`: CUDA sources that no language compiles.

use cumigrate_model::{Condition, Item, Meaning, Place, Step, Target};
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::waits_for_language;
use crate::build::{self, Source, sources};
use crate::conditions::spelled_out;
use crate::context::Context;
use crate::{Finding, Fix, fix, outside};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let logic = context.logic;
    let called = context.enablings.iter().filter(|(step, _)| !context.is_uncalled(step));
    let enabled = logic.reachable(logic.any(called.map(|&(_, when)| when)));
    if enabled == Condition::ALWAYS || context.uses_findcuda {
        return Vec::new();
    }
    let skipped = context.targets.all().filter(|it| is_ordinary(context, it)).flat_map(|target| {
        let made = logic.any(target.definitions.iter().map(|step| step.when));
        let sources = sources::for_cuda(context, target).into_iter();
        let sources =
            sources.map(move |it| (target, Source { when: logic.and(made, it.when), ..it }));
        sources.filter(|(_, source)| {
            logic.reachable(source.when) != Condition::NEVER
                && !logic.overlap(source.when, enabled)
                && !waits_for_language(context, source.entry.step, source.when)
        })
    });
    let mut skipped = skipped.collect_vec();
    if skipped.is_empty() || may_compile_otherwise(context) || outside::may_set_up_cuda(context) {
        return Vec::new();
    }
    let commands = context.project.steps_named(&["add_custom_command", "add_custom_target"]);
    let commands = commands.filter(|step| may_compile(step));
    let by_hand: FxHashSet<_> = commands.flat_map(|step| &step.items).map(file_name).collect();
    skipped.retain(|(_, source)| !by_hand.contains(source.name()) && !by_hand.contains("?.cu"));
    let included = included_files(context, &skipped);
    skipped.retain(|(_, source)| !included.contains(source.name()));
    let mut packages = outside::unseen_packages(context);
    let stranger = packages.find(|(_, name)| {
        !MODERN.independent_package.is_match(name) && !MODERN.leaves_language_off.is_match(name)
    });
    let firsts = skipped.iter().unique_by(|(target, ..)| target.definitions[0].id);
    let findings = firsts.map(|(target, source)| {
        let (file, name) = (source.name().replace('?', "…"), build::name(target.definitions[0]));
        let message = format!("{name} lists {file}, but the CUDA language is not enabled");
        let finding = context
            .finding("language-not-enabled", place(context, source), message)
            .with_help("add CUDA to project(), or call enable_language(CUDA) above the target")
            .with_fix(
                enabling(context)
                    .filter(|_| source.when == Condition::ALWAYS && context.enablings.is_empty()),
            );
        match &stranger {
            Some((_, package)) => finding
                .because(format!(
                    "so CMake skips the file, unless the package {package} enables it"
                ))
                .at_most(Severity::Note),
            None => finding.because("so CMake skips the file, and the target lacks its kernels"),
        }
    });
    findings.collect()
}

fn is_ordinary(context: &Context, target: &Target) -> bool {
    let is_called = |step: &&Step| step.meaning == Meaning::Ordinary && !context.is_uncalled(step);
    target.is_built() && target.definitions.iter().all(is_called)
}

fn file_name(item: &Item) -> String {
    item.value.outline().rsplit('/').next().unwrap_or_default().to_owned()
}

fn place(context: &Context, source: &Source) -> Place {
    context.argument(source.entry.step.site, source.entry.item.argument)
}

/// A custom step that makes no file mostly formats or copies the sources that it names.
fn may_compile(custom: &Step) -> bool {
    let compiler = regex::regex!(r"(?i-u)nvcc|compiler|hip(cc|ify)|clang\+\+");
    custom.has("OUTPUT")
        || custom.items.iter().any(|item| compiler.is_match(&spelled_out(&item.value)))
}

/// Whether a language that only a configure knows is enabled, or another one is given such files.
fn may_compile_otherwise(context: &Context) -> bool {
    let project = context.project;
    let has_unknown_language = project.steps_named(&["project", "enable_language"]).any(|step| {
        let first = usize::from(project.name(step) == "project");
        (first..step.items.len()).any(|at| {
            let keywords = ["VERSION", "DESCRIPTION", "HOMEPAGE_URL"];
            step.items[at].value.symbols().next().is_some()
                && !keywords.iter().any(|keyword| at > 0 && step.items[at - 1].is(keyword))
        })
    });
    let mut languages = context.targets.properties.iter().filter(|it| it.name.is("LANGUAGE"));
    has_unknown_language
        || languages.any(|property| {
            property.owners.iter().any(|owner| owner.value.outline().ends_with('?'))
                && !property.values.iter().any(|value| value.is("CUDA"))
        })
        || ["C", "CXX", "HIP"].iter().any(|language| {
            !context.writes(&format!("CMAKE_{language}_SOURCE_FILE_EXTENSIONS")).is_empty()
        })
}

/// The `.cu` files that other sources of these targets include, as if they were headers.
fn included_files<'p>(
    context: &Context<'p>,
    skipped: &[(&Target<'p>, Source)],
) -> FxHashSet<String> {
    let targets = skipped.iter().map(|&(target, ..)| target).unique_by(|it| it.definitions[0].id);
    let sources = targets.flat_map(|target| sources::of_target(context, target));
    let sources = sources.filter(|source| !source.is_cu_file()).filter_map(|source| {
        let folder = &context.project[source.entry.step.directory].source;
        let path = cumigrate_model::normalize(&folder.join(source.path));
        context.tree.kind(&path).and_then(|_| context.tree.read(&path).ok())
    });
    let include =
        regex::bytes::regex!(r#"(?-u)#\s*include\s*["<](?:[^"<>\n]*/)?([^"<>/\n]+\.cu)[">]"#);
    let names = sources.flat_map(|text| {
        let found = include.captures_iter(&text);
        found.map(|found| String::from_utf8_lossy(&found[1]).into_owned()).collect_vec()
    });
    names.collect()
}

/// Enables it below the first `project()`, unless the project goes on to choose its compiler.
fn enabling(context: &Context) -> Option<Fix> {
    let project = context.project;
    let first = project.steps_named(&["project"]).next().filter(|step| step.parent.is_none())?;
    let settings = ["CMAKE_CUDA_COMPILER", "CMAKE_CUDA_HOST_COMPILER"].map(|it| context.writes(it));
    let is_settled = settings.iter().copied().flatten().all(|(step, _)| step.id < first.id);
    is_settled
        .then(|| Fix::changing([fix::insert_after(project, first.site, "enable_language(CUDA)")]))
}
