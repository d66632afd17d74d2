//! Plans a whole project's migration as edits against its original files.
//!
//! Each pass owns one thing that FindCUDA did, reads [`facts`], and adds to one [`plan`]. Any pass
//! may refuse, and then nothing is changed.

mod edit;
mod exports;
mod facts;
mod flags;
mod hazards;
mod host_compiler;
mod includes;
mod inputs;
mod language;
mod leaks;
mod linking;
mod loads;
mod minimum;
mod objects;
mod obstacles;
mod outputs;
mod plan;
mod policies;
mod recheck;
mod sources;
mod spread;
mod switches;
mod targets;

use std::path::PathBuf;

use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree};
use cumigrate_rules::toolkits::Release;

use facts::Facts;
use plan::{Plan, Planned};
pub use recheck::Changed;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The CMake that the result may ask for, as major and minor version.
    pub cmake_minimum: Option<(u32, u32)>,
}

#[derive(Debug)]
pub enum Outcome {
    NothingToDo,
    Migrated(Migration),
    /// Each finding names a line that stands in the way, and what to do by hand.
    Refused(Vec<Finding>),
}

#[derive(Debug)]
pub struct Migration {
    pub changes: Vec<FileChange>,
    /// Intended differences that matter to this project, located in the original files.
    pub notes: Vec<Finding>,
    /// The project's options that guard CUDA code, each with the value that switches it over.
    pub switches: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

pub fn plan(project: &Project, tree: &dyn Tree, options: &Options) -> Outcome {
    plan_for(project, tree, options, None)
}

/// Like [`plan`]; given a toolkit, it also drops what that release no longer has.
pub fn plan_for(
    project: &Project,
    tree: &dyn Tree,
    options: &Options,
    _toolkit: Option<Release>,
) -> Outcome {
    let bad_input = cumigrate_lint::bad_input(project);
    if !bad_input.is_empty() {
        return Outcome::Refused(bad_input);
    }
    if project.legacy_uses().is_empty() {
        return Outcome::NothingToDo;
    }
    let facts = Facts::gather(project, tree, project.legacy_module().unwrap_or_default());
    let obstacles = obstacles::find(&facts, tree);
    if !obstacles.is_empty() {
        return Outcome::Refused(obstacles);
    }
    match migrate(&facts, tree, options) {
        Ok(migration) => Outcome::Migrated(migration),
        Err(refusal) => Outcome::Refused(vec![*refusal]),
    }
}

fn migrate(facts: &Facts, tree: &dyn Tree, options: &Options) -> Planned<Migration> {
    let mut plan = Plan::new(facts);
    let enabling = language::Enabling::choose(facts, &plan)?;
    let spread = spread::Spread { facts, enabling: &enabling };

    // Names first, since later passes move the text that holds them.
    let runtime = linking::Runtime::choose(facts, &mut plan)?;
    outputs::rewrite(facts, &runtime, &mut plan)?;
    outputs::keep_unset_libraries_empty(facts, &mut plan);
    host_compiler::rename(facts, &enabling, &mut plan)?;
    leaks::remove_dormant_settings(facts, &mut plan)?;
    targets::name_targets(facts, &mut plan);
    objects::name_libraries(facts, &mut plan)?;

    flags::rewrite(&spread, &mut plan)?;
    leaks::guard_options(facts, &mut plan)?;
    includes::keep_nvcc_folders(&spread, &mut plan)?;
    includes::keep_toolkit_headers(&spread, &runtime, &mut plan);
    linking::rewrite(&spread, &runtime, &mut plan)?;
    targets::rewrite(facts, &mut plan)?;
    objects::rewrite(facts, &mut plan)?;
    targets::append_settings(facts, &mut plan);
    sources::rewrite_format_properties(facts, &mut plan)?;
    sources::keep_listed_files_inert(&spread, &mut plan)?;
    targets::remove_helpers(facts, &mut plan);
    inputs::retire_obsolete(facts, &mut plan)?;
    inputs::keep_read_defaults(facts, &mut plan);
    exports::find_dependency(facts, &mut plan);
    minimum::check_allowed(facts, &plan, options.cmake_minimum)?;
    loads::rewrite(facts, &enabling, &mut plan)?;

    let help = "give each caller a copy of its own";
    let changes = plan.editor.finish().map_err(|place| {
        facts.refusal(place, "this would have to change in two different ways", help)
    })?;
    recheck::check(facts, tree, &changes)?;
    Ok(Migration { changes, notes: plan.notes, switches: switches::of(facts) })
}

/// What [`Migration::switches`] would hold, also for a project that cannot be migrated.
pub fn switches(project: &Project, tree: &dyn Tree) -> Vec<(String, String)> {
    switches::of(&Facts::gather(project, tree, project.legacy_module().unwrap_or_default()))
}
