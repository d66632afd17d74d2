//! Plans a whole project's migration as edits against its original files.
//!
//! Each pass owns one thing that FindCUDA did, reads [`facts`], and adds to one [`plan`]. Any pass
//! may refuse, and then nothing is changed. The [`search`] runs them for each set of candidates.

mod brief;
mod checks;
mod enabling;
mod facts;
mod flags;
mod given;
mod includes;
mod inputs;
mod leaks;
mod linking;
mod objects;
mod outputs;
mod packages;
mod passes;
mod placer;
mod plan;
mod prepare;
mod restate;
mod revival;
mod search;
mod steps;
mod style;
mod summary;
mod switches;
mod targets;
mod tidy;
mod traced;
mod whole;

use checks::comparison;
use cumigrate_edit as edit;
use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree};
use cumigrate_rules::toolkits::Release;
use facts::Facts;
use summary::explanations;

pub use brief::{Brief, Options};
pub use checks::comparison::Comparison;
pub use cumigrate_edit::{FileChange, Overlay};
pub use revival::Revival;
pub use style::{Accident, Manner, Style};
pub use summary::explanations::{Explanation, Line};
pub use summary::overview::{BuilderSetting, Overview};
pub use traced::would_learn_from_trace;

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each project")]
pub enum Outcome {
    NothingToDo,
    Migrated(Migration),
    /// Each finding names a line that stands in the way, and what to do by hand.
    Refused(Vec<Finding>),
}

#[derive(Debug, Default)]
pub struct Migration {
    pub changes: Vec<FileChange>,
    /// Intended differences that matter to this project, located in the original files.
    pub notes: Vec<Finding>,
    /// The project's options that guard CUDA code, each with the value that switches it over.
    /// `cumigrate_model::Configurations` chooses from all of a project's conditions instead.
    pub switches: Vec<(String, String)>,
    pub overview: Box<Overview>,
    /// The part of `changes` that alters the build on purpose.
    pub revival: Option<Revival>,
    /// `None` for changes that are no migration.
    pub comparison: Option<Comparison>,
    /// In the modern style, how `changes` go beyond a result that builds the same.
    pub modernisation: Option<Modernisation>,
    /// Why each new line is there, if that is not obvious.
    pub explanations: Vec<Explanation>,
    /// What it has taken from a trace, located in the original files.
    pub traced: Vec<Finding>,
    /// For one step of a migration, how far it gets.
    pub step: Option<Progress>,
}

/// The calls of FindCUDA that compile, after a step.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub moved: usize,
    pub left: usize,
}

#[derive(Debug, Default)]
pub struct Modernisation {
    /// The result in the plain style, which is the one that the comparison is about.
    pub plain: Vec<FileChange>,
    /// Each change to the build, located in the original files.
    pub notes: Vec<Finding>,
    pub dropped: Vec<Accident>,
}

pub fn plan(project: &Project, tree: &dyn Tree, options: &Options) -> Outcome {
    plan_for(project, tree, options, None)
}

/// Like [`plan`]; given a toolkit, it also drops what that release no longer has.
pub fn plan_for(
    project: &Project,
    tree: &dyn Tree,
    options: &Options,
    toolkit: Option<Release>,
) -> Outcome {
    plan_in(Manner::default(), project, tree, options, toolkit)
}

/// Like [`plan_for`], in any style.
pub fn plan_in(
    manner: Manner,
    project: &Project,
    tree: &dyn Tree,
    options: &Options,
    toolkit: Option<Release>,
) -> Outcome {
    plan_briefed(
        project,
        tree,
        &Brief { options: options.clone(), manner, toolkit, ..Brief::default() },
    )
}

/// Like [`plan`], with all that can be asked for.
pub fn plan_briefed(project: &Project, tree: &dyn Tree, brief: &Brief) -> Outcome {
    let bad_input = cumigrate_lint::bad_input(project);
    if !bad_input.is_empty() {
        return Outcome::Refused(bad_input);
    }
    if project.legacy_uses().is_empty() {
        return Outcome::NothingToDo;
    }
    match steps::migrate(project, tree, brief) {
        Ok(migration) if migration.changes.is_empty() => Outcome::NothingToDo,
        Ok(mut migration) => {
            traced::note_facts(project, tree, &mut migration);
            migration.explanations = explanations::of(project, &migration.changes);
            Outcome::Migrated(migration)
        }
        Err(blockers) => Outcome::Refused(blockers),
    }
}

/// What the model says about a migration that was made by other means.
#[doc(hidden)]
pub fn compare(
    project: &Project,
    tree: &dyn Tree,
    migrated: &dyn Tree,
) -> Result<Comparison, Vec<Finding>> {
    let facts = Facts::of(project, tree);
    comparison::weigh(&facts, comparison::examine(&facts, migrated, (3, 18)).answer)
}

/// What [`Migration::switches`] would hold, also for a project that cannot be migrated.
pub fn switches(project: &Project, tree: &dyn Tree) -> Vec<(String, String)> {
    switches::of(&Facts::of(project, tree))
}
