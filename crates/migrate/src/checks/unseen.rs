//! Scripts that may run although the walk did not read them, and that may still need FindCUDA.

use std::path::{Path, PathBuf};

use cumigrate_model::{
    Cause, Condition, FileKind, Item, Project, Step, Symbol, Tree, Unseen, normalize,
};
use cumigrate_rules::inventory;
use cumigrate_rules::modern::MODERN;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::facts::Facts;
use crate::plan::Planned;

pub(crate) fn checks(facts: &Facts) -> Vec<Planned> {
    let tree = facts.code.tree();
    let absent = facts.project.unseen.iter().filter_map(|unseen| match &unseen.cause {
        Cause::Absent(path) => Some(check_absent(facts, tree, unseen, path)),
        _ => None,
    });
    absent.chain([check_computed_paths(facts, tree)]).collect()
}

/// What is not checked out here is there for others, who would lose the module or its settings.
fn check_absent(facts: &Facts, tree: &dyn Tree, unseen: &Unseen, path: &Path) -> Planned {
    let (project, step) = (facts.project, &facts.project[unseen.step]);
    let when = facts.logic.reachable(unseen.when);
    let Some(shown) = within_checkout(project, path) else { return Ok(()) };
    let is_foreign = is_another_project(facts, tree, path);
    // A folder of the project's own may well be called `benchmark` or `python`.
    let is_independent = is_foreign
        && shown.iter().any(|part| MODERN.independent_package.is_match(&part.to_string_lossy()));
    if when == Condition::NEVER
        || is_independent
        || step.has("OPTIONAL")
        || !facts.is_in_submodule(path) && is_tested_for(facts, step, path)
        || project[step.site.file].kind != FileKind::Script
        || is_generated(facts, step, path)
    {
        return Ok(());
    }
    let is_loaded =
        project.loads().any(|load| load.id < step.id && facts.logic.overlap(load.when, when));
    let may_need_module = match project.name(step) {
        // A script of the project's may also set flags, or define helpers, above the find.
        "include" => !is_foreign,
        _ => is_loaded || inherits_flags(facts, step),
    };
    if !may_need_module {
        return Ok(());
    }
    let message =
        format!("{} is not there, and may rely on FindCUDA or its settings", shown.display());
    facts.refuse(step.site, message, "absent-script")
}

/// Whether the step runs only if its script is there, as one that is a builder's own.
fn is_tested_for(facts: &Facts, step: &Step, path: &Path) -> bool {
    let project = facts.project;
    let written = |step: &Step, item: &Item| {
        &project[step.site.file].bytes[project[step.site].arguments[item.argument].content.range()]
    };
    let is_about_it = |test: &Step| {
        let (Some(tested), Some(own)) = (test.after("EXISTS"), step.items.first()) else {
            return false;
        };
        written(test, tested).starts_with(written(step, own))
            || facts.path_of(test, tested).starts_with(path)
    };
    project.ancestry(step).filter(|outer| project.name(outer).ends_with("if")).any(is_about_it)
}

/// The path as seen from the top folder, unless it lies in the system or the build folder.
fn within_checkout(project: &Project, path: &Path) -> Option<PathBuf> {
    let top = &project[project.top()].source;
    let (depth, around) = top.ancestors().find_position(|folder| path.starts_with(folder))?;
    let is_apart = around.parent().is_none() && depth > 0 || path.starts_with("/<build>");
    let way_up: PathBuf = std::iter::repeat_n("..", depth).collect();
    Some(way_up.join(path.strip_prefix(around).ok()?)).filter(|_| !is_apart)
}

/// Whether an earlier command writes or downloads the file.
fn is_generated(facts: &Facts, step: &Step, path: &Path) -> bool {
    let makers = facts.project.steps_named(&["configure_file", "file"]);
    makers.take_while(|maker| maker.id < step.id).any(|maker| {
        let folder = &facts.project[maker.directory].source;
        let mut paths = maker.items_from(1).iter().take(2).filter_map(Item::text);
        paths.any(|made| normalize(&folder.join(made)) == path)
    })
}

/// Whether the path lies in a submodule, or where a project keeps those of others.
fn is_another_project(facts: &Facts, tree: &dyn Tree, path: &Path) -> bool {
    // Git leaves an empty folder for a submodule, also in an archive.
    let nearest = path.ancestors().find(|folder| tree.kind(folder).is_some());
    let is_empty = nearest.is_some_and(|folder| tree.list(folder).is_empty());
    is_empty || facts.is_foreign_path(path)
}

/// Whether a folder that the step adds starts with options for nvcc that the project has set.
fn inherits_flags(facts: &Facts, step: &Step) -> bool {
    let mut names = facts.written_names().filter(|name| name.starts_with("CUDA_NVCC_FLAGS"));
    names.any(|name| !facts.project.variable(name, step.moment, step.when).writers.is_empty())
}

/// A path that only a configure knows may lead to scripts that rely on the module.
fn check_computed_paths(facts: &Facts, tree: &dyn Tree) -> Planned {
    let project = facts.project;
    let computed = project.unseen.iter().filter(|unseen| unseen.cause == Cause::ComputedPath);
    let computed = computed.map(|unseen| &project[unseen.step]);
    let is_settled = |step: &Step| project.guessed.iter().chain(&project.traced).contains(&step.id);
    let computed = computed.filter(|it| !is_settled(it) && !leads_outside(facts, it)).collect_vec();
    if computed.is_empty() {
        return Ok(());
    }
    let is_script = |path: &&PathBuf| {
        path.ends_with("CMakeLists.txt") || path.extension().is_some_and(|end| end == "cmake")
    };
    let is_part_of_module = |path: &Path| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        folder.to_string_lossy().starts_with("FindCUDA")
    };
    let seen: FxHashSet<_> = project.files().iter().map(|file| &file.path).collect();
    let scripts = facts.code.files().iter().filter(is_script);
    let unseen = scripts.filter(|it| !seen.contains(it) && !is_part_of_module(it)).collect_vec();
    // One script that it may lead to can lead to any other.
    let may_lead_there = |step: &&Step| unseen.iter().any(|path| may_name(facts, step, path));
    let computed = computed.into_iter().filter(may_lead_there).collect_vec();
    let with_flags = computed.iter().filter(|step| inherits_flags(facts, step)).collect_vec();
    let found = unseen.into_iter().take_while(|_| !computed.is_empty()).find_map(|path| {
        let step = match reliance(tree, path)? {
            Reliance::Module => computed.first()?,
            Reliance::Flags => with_flags.iter().find(|step| may_name(facts, step, path))?,
        };
        Some((step, path))
    });
    let Some((step, path)) = found else { return Ok(()) };
    let shown = path.strip_prefix(&project[project.top()].source).unwrap_or(path).display();
    let message = format!(
        "this path is only known at configure time, and may lead to {shown}, which relies on \
         FindCUDA"
    );
    facts.refuse(step.site, message, "computed-path")
}

/// What a script takes from the one that leads to it.
enum Reliance {
    /// It uses FindCUDA's commands or variables without loading it.
    Module,
    /// It loads FindCUDA itself, and compiles with the flags that it inherits.
    Flags,
}

fn reliance(tree: &dyn Tree, script: &Path) -> Option<Reliance> {
    let alone = Project::load(tree, script);
    if alone.files()[0].kind != FileKind::Script {
        return None;
    }
    if alone.loads().next().is_some() {
        return alone.steps().iter().any(|step| step.role().is_some()).then_some(Reliance::Flags);
    }
    let read = alone.steps().iter().flat_map(|step| &step.reads).map(|read| &*read.name);
    let written = alone.steps().iter().flat_map(|step| &step.writes).map(|write| &*write.name);
    let is_legacy =
        |name| inventory::inputs().contains_key(name) || inventory::outputs().contains_key(name);
    // Without its parent's functions, a script may seem to return before it comes to a call.
    (!alone.legacy_uses().is_empty() || read.chain(written).any(is_legacy))
        .then_some(Reliance::Module)
}

/// Whether a path starts at what another package, or a download, brought.
pub(crate) fn leads_outside(facts: &Facts, step: &Step) -> bool {
    let project = facts.project;
    let start = step.items.first().and_then(|path| path.value.pieces.first()?.content.symbol());
    let Some(Symbol::Outside(variable)) = start else { return false };
    let variable = variable.to_ascii_uppercase();
    let brings_it = |source: &Step| {
        let package = source.word(0).unwrap_or_default().to_ascii_uppercase();
        !source.has("SOURCE_DIR")
            && variable
                .strip_prefix("USE_")
                .unwrap_or(&variable)
                .starts_with(&format!("{package}_"))
    };
    variable == "CMAKE_ROOT"
        || variable.ends_with("_USE_FILE")
        || project.steps_named(&["find_package", "fetchcontent_declare"]).any(brings_it)
}

/// Whether a script's path ends as the known end of a step's path does.
fn may_name(facts: &Facts, step: &Step, script: &Path) -> bool {
    let path = step
        .items
        .first()
        .filter(|path| path.value.forms(step.when, facts.logic).is_some_and(|it| it.len() == 1));
    let outline = path.map(|path| path.value.outline()).unwrap_or_default();
    let end = outline
        .rsplit(['?', '/'])
        .next()
        .filter(|end| !end.starts_with("..") && *end != ".")
        .unwrap_or_default();
    let ends_so = |path: &Path| path.to_string_lossy().ends_with(end);
    match facts.project.name(step) {
        "include" if script.ends_with("CMakeLists.txt") => !end.is_empty() && ends_so(script),
        "include" => ends_so(script) || ends_so(&script.with_extension("")),
        "add_subdirectory" => {
            script.ends_with("CMakeLists.txt") && script.parent().is_some_and(ends_so)
        }
        _ => script.ends_with("CMakeLists.txt"),
    }
}
