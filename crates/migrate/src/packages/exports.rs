//! Keeps exported targets usable by projects that are not migrated with them.

use cumigrate_model::{
    DirectoryId, Entry, FileId, FileKind, Item, Site, Step, StepId, Symbol, Target,
};
use cumigrate_rules::inventory::Role;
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

/// Whether a target can link `CUDA::` targets. An export records them by name, so its package has
/// to find them; and they put the toolkit's headers last, behind the project's copies.
pub(crate) fn can_link_by_name(facts: &Facts, target: &Target) -> bool {
    facts.vendored_headers().is_none()
        && (target.exports.is_empty()
            || facts.is_program(target)
            || !package_configs(facts, target).is_empty())
}

pub(crate) fn can_name_toolkit_targets(facts: &Facts, link: &Step) -> bool {
    facts.targets.subject_of(link).is_none_or(|target| can_link_by_name(facts, target))
}

/// Whether the export of a target names `CUDA::` targets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    Never,
    /// Only a static library records its private links, and the builder picks the type.
    Perhaps,
    Always,
}

/// `linking` has the steps that now link a `CUDA::` target.
fn naming(facts: &Facts, target: &Target, linking: &FxHashSet<StepId>) -> Naming {
    let is_toolkit = |link: &&Entry| {
        let is_library = |symbol: &Symbol| symbol.toolkit_name().is_some();
        linking.contains(&link.step.id) && link.item.value.symbols().any(is_library)
    };
    let own = target.links.iter().filter(is_toolkit).map(Entry::applies_to_consumers);
    let helpers = facts.project.steps_with(&[Role::LinkCublas, Role::LinkCufft]);
    let helpers = helpers.filter(|it| facts.targets.subject_of(it).is_some_and(|it| it.is(target)));
    let implicit = target.definitions.iter().copied().chain(helpers);
    let implicit = implicit.filter(|step| linking.contains(&step.id)).map(|step| {
        facts.value_at("CUDA_LINK_LIBRARIES_KEYWORD", step).text().as_deref() != Some("PRIVATE")
    });
    let made = |test: fn(&Step) -> bool| target.definitions.iter().all(|step| test(step));
    match own.chain(implicit).max().filter(|_| !facts.is_program(target)) {
        None => Naming::Never,
        Some(true) => Naming::Always,
        Some(false) if made(|it| it.has("SHARED") || it.has("MODULE")) => Naming::Never,
        Some(false) if made(|it| it.has("STATIC") || it.has("OBJECT")) => Naming::Always,
        Some(false) => Naming::Perhaps,
    }
}

pub(crate) fn find_dependency<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    let names_targets = |need: &&ToolkitNeed| {
        need.definition.is_empty() || need.definition.concat().contains("CUDA::")
    };
    let linking = plan.toolkit_needs.iter().filter(names_targets).map(|it| it.step.id).collect();
    let libraries =
        facts.targets.all().filter(|it| !it.exports.is_empty() && !facts.is_program(it));
    let libraries = libraries.collect_vec();
    let exported = libraries.iter().filter(|it| naming(facts, it, &linking) != Naming::Never);
    let exported = exported.collect_vec();
    let Some(first) = exported.first() else {
        return;
    };
    // Users whose libraries do without the toolkit never needed one to find the package.
    let mut needing = FxHashSet::default();
    for &library in libraries.iter().filter(|it| naming(facts, it, &linking) == Naming::Always) {
        if needing.insert(std::ptr::from_ref(library)) {
            needing.extend(facts.targets.consumers(library).into_iter().map(std::ptr::from_ref));
        }
    }
    let is_needed_by_all = libraries.iter().all(|&it| needing.contains(&std::ptr::from_ref(it)));
    let always = facts.always_needs_cuda();
    let finds_it = |site: &Site| {
        let finds = ["CUDA", "CUDAToolkit"].map(|name| finds(facts, site.file, name));
        finds.iter().any(|finds| !finds.is_empty())
    };
    let configs = exported.iter().flat_map(|target| package_configs(facts, target)).unique();
    for site in configs.filter(|site| !finds_it(site)) {
        let makers = facts.project.templates.iter().filter(|&&(file, _)| file == site.file);
        let makers = makers.map(|&(_, maker)| &facts.project[maker]).collect_vec();
        let is_copied = |by: &&Step| by.has("COPYONLY") || facts.project.name(by) == "install";
        // In a copy no variable is filled in, so the file cannot know whether CUDA was used.
        if !is_needed_by_all || !always && makers.iter().any(is_copied) {
            let lines = ["# For the libraries that link CUDA.", "find_package(CUDAToolkit QUIET)"];
            plan.editor.insert_before(site, Rank::Toolkit, lines.map(str::to_owned).to_vec());
        } else {
            plan.editor.insert_before(site, Rank::Toolkit, dependency_lines(facts, site, always));
            makers.into_iter().filter(|_| !always).for_each(|maker| plan.need_toolkit(maker));
        }
        let message = if is_needed_by_all {
            "users of the installed package now need CMake 3.17, for find_dependency(CUDAToolkit)"
        } else {
            "users of the installed libraries that link CUDA now need CMake 3.17, for CUDAToolkit"
        };
        plan.note(facts, first.exports[0].site, message);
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

/// The commands of a template that find a package.
pub(crate) fn finds(facts: &Facts, file: FileId, package: &str) -> Vec<Site> {
    let source = &facts.project[file];
    let is_find = |command: &cumigrate_syntax::Command| {
        let name = command.arguments.first().map(|name| &source.bytes[name.content.range()]);
        matches!(command.name.as_str(), "find_package" | "find_dependency")
            && name == Some(package.as_bytes())
    };
    source.script.commands.iter().positions(is_find).map(|command| Site { file, command }).collect()
}
