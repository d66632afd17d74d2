//! Which of CMake's policies would change what a project means.

mod files;
mod scripts;
pub(crate) mod targets;

use cumigrate_model::{Step, Target, Version, parse_version};
use cumigrate_rules::policies::{Check, Policy, policies};
use itertools::Itertools;

use crate::edit::decode;
use crate::facts::{Facts, pattern};

/// The policies that came after one version and up to another, that touch the project, and that it
/// does not set itself. The oldest comes first.
pub(crate) fn touching_between(facts: &Facts, after: &str, up_to: Version) -> Vec<&'static Policy> {
    let is_set = |policy: &Policy| {
        let name = format!("CMP{:04}", policy.id);
        let mut settings = facts.project.steps_named(&["cmake_policy"]);
        settings.any(|setting| setting.has("SET") && setting.has(&name))
    };
    let touching = touching(facts, |policy| {
        numbers(&policy.since) > numbers(after)
            && parse_version(&policy.since) <= Some(up_to)
            && !is_set(policy)
    });
    touching.unique_by(|policy| policy.id).collect()
}

/// The policy, if its new behaviour would change the project.
pub(super) fn would_touch(facts: &Facts, id: u32) -> Option<&'static Policy> {
    touching(facts, |policy| policy.id == id).next()
}

/// Works out the answer for each policy at most once, and only for those that are asked about.
fn touching(
    facts: &Facts,
    is_asked: impl Fn(&Policy) -> bool,
) -> impl Iterator<Item = &'static Policy> {
    let asked = policies().iter().zip(&facts.policies.answers).filter(move |(it, _)| is_asked(it));
    asked.filter(|(it, answer)| *answer.get_or_init(|| touches(facts, it))).map(|(it, _)| it)
}

fn touches(facts: &Facts, policy: &Policy) -> bool {
    let occurs = |text: &str| {
        let pattern = pattern(text);
        let commands = facts.policies.commands.get_or_init(|| commands(facts));
        commands.iter().any(|it| pattern.is_match(it))
    };
    policy.patterns.iter().all(|text| occurs(text))
        && !policy.unless.as_deref().is_some_and(occurs)
        && policy.file.as_deref().is_none_or(|name| has_file(facts, name))
        && policy.check.is_none_or(|check| holds(facts, check))
}

pub(super) fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map(|number| number.parse().unwrap_or(0)).chain([0; 3]).take(3).collect()
}

/// Each command as `name(arguments)`, as it is evaluated and as it is written.
fn commands(facts: &Facts) -> Vec<String> {
    let project = facts.project;
    // A bundled project without CUDA keeps the policies that it declares.
    let declarations = project.steps_named(&["cmake_minimum_required"]);
    let uses =
        project.loads().chain(facts.needing_module()).map(|it| it.directory).unique().collect_vec();
    let apart = declarations.filter(|it| {
        facts.is_third_party(it) && !uses.iter().any(|&used| project.is_within(used, it.directory))
    });
    let apart = apart.map(|it| it.directory).collect_vec();
    let steps = project.script_steps();
    let steps = steps.filter(|step| !apart.iter().any(|&it| project.is_within(step.directory, it)));
    let lines = steps.flat_map(|step| {
        let (command, bytes) = (&project[step.site], &project[step.site.file].bytes);
        let evaluated = step.new_items().map(|item| item.value.outline()).join(" ");
        let written = command
            .arguments
            .iter()
            .map(|argument| decode(&bytes[argument.span.range()]))
            .join(" ");
        let lists_paths = matches!(command.name.as_str(), "link_directories" | "file");
        [Some(evaluated), (!lists_paths).then_some(written)]
            .into_iter()
            .flatten()
            .map(|arguments| format!("{}({arguments})", command.name))
    });
    lines.unique().collect()
}

fn has_file(facts: &Facts, name: &str) -> bool {
    let wanted = pattern(name);
    let mut names = facts.code.files().iter().filter_map(|path| path.file_name()?.to_str());
    names.any(|name| wanted.is_match(name))
}

fn holds(facts: &Facts, check: Check) -> bool {
    let project = facts.project;
    let any = |commands: &[&str], holds: fn(&Facts, &Step) -> bool| {
        project.steps_named(commands).any(|step| holds(facts, step))
    };
    let any_target =
        |holds: fn(&Facts, &Target) -> bool| facts.targets.all().any(|target| holds(facts, target));
    let links = &["target_link_libraries"];
    match check {
        Check::AtReference => scripts::has_at_reference(facts),
        Check::IncludedPolicies => {
            any(&["cmake_policy", "cmake_minimum_required"], scripts::sets_includers_policies)
        }
        Check::MarkedBeforeSearch => scripts::marks_before_search(facts),
        Check::PackageRoot => any(&["find_package"], scripts::has_package_root),
        Check::QuotedVariable => any(&["if", "elseif", "while"], scripts::reads_quoted_variable),
        Check::ShadowedOption => any(&["option", "cmake_dependent_option"], scripts::is_shadowed),
        Check::StrayBreak => any(&["break"], scripts::is_stray_break),
        Check::VersionBeforeProject => any(&["project"], scripts::would_clear_version),

        Check::CommandForForeignTarget => targets::extends_foreign_target(facts),
        Check::DuplicateTarget => targets::has_duplicate(facts),
        Check::ForeignLink => any(links, targets::links_from_elsewhere),
        Check::ForeignSources => facts.targets.all().any(targets::has_foreign_relative_source),
        Check::LinkOfMissingTarget => targets::links_missing_target(facts),
        Check::LinkingCustomTarget => targets::has_linking_custom_target(facts),
        Check::MissingNamespace => targets::links_missing_namespace(facts),
        Check::MissingTarget => targets::depends_on_missing_target(facts),
        Check::MixedSignatures => any_target(targets::mixes_signatures),
        Check::NativeTargets => facts.is_mixed(),
        Check::PropertyOfMissingTarget => targets::queries_missing_target(facts),
        Check::ReservedName => targets::has_reserved_name(facts),
        Check::RunTimeSymbols => targets::needs_exported_symbols(facts),
        Check::InstalledBundle => any(&["install"], targets::installs_bundle_as_program),
        Check::SearchedLibrary => any_target(targets::leaves_search_to_linker),
        Check::SelfLink => any_target(targets::links_itself),

        Check::EmptySubdirectory => any(&["add_subdirectory", "subdirs"], files::lacks_script),
        Check::GlobThroughLink => any(&["file"], files::globs_through_link),
        Check::InstallCodeAfterSubdirectory => any(&["install"], files::runs_before_subdirectory),
        Check::InstalledExport => any(&["export"], files::is_installed),
        Check::RelativeInclude => files::has_relative_include(facts),
        Check::RepeatedExport => files::repeats_export(facts),
        Check::SharedBuildFolder => files::shares_build_folder(facts),
        Check::UndeclaredByproduct => files::needs_undeclared_file(facts),
    }
}

/// Whether two steps with the same key can run in one configuration.
fn repeats<'p>(facts: &Facts, keyed: impl Iterator<Item = (String, &'p Step)>) -> bool {
    keyed.into_group_map().into_values().any(|steps| {
        let mut pairs = steps.iter().tuple_combinations();
        // A second visit to one command is most often kept out by a guard that the model lacks.
        pairs.any(|(a, b)| a.site != b.site && facts.logic.overlap(a.when, b.when))
    })
}
