//! Keeps exported targets usable by projects that are not migrated with them.

use cumigrate_model::{DirectoryId, FileId, FileKind, Item, Site, Step, StepId, Target};
use cumigrate_syntax::Statement;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::edit::{Lines, Rank, guarded};
use crate::facts::Facts;
use crate::plan::{Plan, ToolkitNeed};

/// The `project()` that a step belongs to.
fn project_of(facts: &Facts, step: &Step) -> Option<DirectoryId> {
    let mut around = facts.project.directories_around(step.directory);
    around.find(|&directory| facts.first_in(directory, "project").is_some())
}

/// The commands of a file that no block encloses, and the heads of its outermost blocks.
fn outermost(facts: &Facts, file: FileId) -> impl Iterator<Item = usize> {
    facts.project[file].script.statements.iter().map(|statement| match statement {
        Statement::Command(command) => *command,
        Statement::Block { clauses, .. } => clauses[0].head,
    })
}

/// Whether CMake itself writes the package's configuration file, which then finds nothing.
fn is_generated_config(facts: &Facts, export: &Step) -> bool {
    let Some(set) = export.after("EXPORT").and_then(Item::text) else { return false };
    facts.project.steps_named(&["install"]).any(|install| {
        let file = install.after("FILE").map_or(format!("{set}.cmake"), |it| it.value.outline());
        install.word(0).as_deref() == Some("EXPORT")
            && install.word(1).as_ref() == Some(&set)
            && file.to_ascii_lowercase().ends_with("config.cmake")
    })
}

/// The templates of the package configuration files that may load a target, each with the
/// statement that does. A bundled library's own package does not.
fn package_configs(facts: &Facts, target: &Target) -> Vec<Site> {
    let project = facts.project;
    if target.exports.iter().any(|export| is_generated_config(facts, export)) {
        return Vec::new();
    }
    let is_around = |&(_, maker): &(FileId, StepId)| {
        let top = project_of(facts, &project[maker]).unwrap_or(project.top());
        target.exports.iter().any(|export| project.is_within(export.directory, top))
    };
    let loader = |file: FileId| {
        let source = &project[file];
        let is_config = source.kind == FileKind::Template
            && source.path.to_string_lossy().to_ascii_lowercase().contains("config.cmake");
        let mut commands = source.script.commands.iter().enumerate().filter(|_| is_config);
        let (found, _) = commands.find(|(_, command)| {
            command.name == "include" && source.bytes[command.span.range()].contains(&b'/')
        })?;
        let command = outermost(facts, file).take_while(|&head| head <= found).last()?;
        Some(Site { file, command })
    };
    let files = project.templates.iter().filter(|it| is_around(it)).map(|&(file, _)| file);
    files.unique().filter_map(loader).collect()
}

/// An exported target records `CUDA::` targets by name, so its package has to find them.
pub(crate) fn can_export_names(facts: &Facts, target: &Target) -> bool {
    let is_program =
        target.definitions.iter().all(|step| facts.project.name(step).ends_with("executable"));
    target.exports.is_empty() || is_program || !package_configs(facts, target).is_empty()
}

pub(crate) fn can_name_toolkit_targets(facts: &Facts, link: &Step) -> bool {
    facts.targets.subject_of(link).is_none_or(|target| can_export_names(facts, target))
}

/// The exported targets that now link a `CUDA::` target.
fn naming_toolkit<'f, 'p>(facts: &'f Facts<'p>, plan: &Plan) -> Vec<&'f Target<'p>> {
    let names_targets = |need: &&ToolkitNeed| {
        need.definition.is_empty() || need.definition.concat().contains("CUDA::")
    };
    let naming: FxHashSet<_> =
        plan.toolkit_needs.iter().filter(names_targets).map(|need| need.step.id).collect();
    let names_toolkit = |target: &&Target| {
        let links = target.links.iter().map(|link| link.step);
        links.chain(target.definitions.iter().copied()).any(|step| naming.contains(&step.id))
    };
    facts.targets.all().filter(|target| !target.exports.is_empty()).filter(names_toolkit).collect()
}

pub(crate) fn find_dependency<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    let exported = naming_toolkit(facts, plan);
    let Some(first) = exported.first() else {
        return;
    };
    let always = facts.always_needs_cuda();
    let finds_it = |site: &Site| {
        let finds =
            ["CUDA", "CUDAToolkit"].map(|name| crate::templates::finds(facts, site.file, name));
        finds.iter().any(|finds| !finds.is_empty())
    };
    let configs = exported.iter().flat_map(|target| package_configs(facts, target)).unique();
    for site in configs.filter(|site| !finds_it(site)) {
        let makers = facts.project.templates.iter().filter(|&&(file, _)| file == site.file);
        let makers = makers.map(|&(_, maker)| &facts.project[maker]).collect_vec();
        let is_copied = |by: &&Step| by.has("COPYONLY") || facts.project.name(by) == "install";
        if !always && makers.iter().any(is_copied) {
            // No variable is filled in, so the file cannot know whether CUDA was used.
            let lines = ["# For builds with CUDA.", "find_package(CUDAToolkit QUIET)"];
            plan.editor.insert_before(site, Rank::Toolkit, lines.map(str::to_owned).to_vec());
        } else {
            plan.editor.insert_before(site, Rank::Toolkit, dependency_lines(facts, site, always));
            makers.into_iter().filter(|_| !always).for_each(|maker| plan.need_toolkit(maker));
        }
        plan.note(
            facts,
            first.exports[0].site,
            "users of the installed package now need CMake 3.17, for find_dependency(CUDAToolkit)",
        );
    }
}

fn dependency_lines(facts: &Facts, loader: Site, always: bool) -> Lines {
    let earlier = outermost(facts, loader.file).take_while(|&head| head < loader.command);
    let mut earlier = earlier.map(|command| &facts.project[Site { command, ..loader }]);
    let mut lines = vec!["find_dependency(CUDAToolkit)".to_owned()];
    if !earlier.any(|command| command.name == "find_dependency") {
        lines.insert(0, "include(CMakeFindDependencyMacro)".to_owned());
    }
    guarded((!always).then_some("@CUDAToolkit_FOUND@"), lines)
}
