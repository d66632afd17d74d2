//! Plans a whole project's migration as edits against its original files.
//!
//! Each pass owns one thing that FindCUDA did, reads [`facts`], and adds to one [`plan`]. Any pass
//! may refuse, and then nothing is changed. The [`search`] runs them for each set of candidates.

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
mod style;
mod summary;
mod switches;
mod targets;
mod tidy;

use checks::{comparison, obstacles};
use cumigrate_edit::{self as edit, EditedFile};
use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree, Version};
use cumigrate_rules::toolkits::Release;
use facts::Facts;
use passes::Request;
use prepare::OpenProject;
use search::{Found, Search};
use summary::explanations;

pub use checks::comparison::Comparison;
pub use cumigrate_edit::{FileChange, Overlay};
pub use revival::Revival;
pub use style::{Accident, Manner, Style};
pub use summary::explanations::{Explanation, Line};
pub use summary::overview::{BuilderSetting, Overview};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The CMake that the result may ask for, as major and minor version.
    pub cmake_minimum: Option<(u32, u32)>,
}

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
    let bad_input = cumigrate_lint::bad_input(project);
    if !bad_input.is_empty() {
        return Outcome::Refused(bad_input);
    }
    if project.legacy_uses().is_empty() {
        return Outcome::NothingToDo;
    }
    let entry = &project.files()[0].path;
    let (revival, revived) = toolkit.and_then(|it| revival::revive(tree, entry, it)).unzip();
    let mut rewritten = Overlay::new(tree).with_edits(revived.unwrap_or_default());
    let outcome = prepare_and_migrate(project, &mut rewritten, options, manner);
    let locate = |findings: Vec<Finding>| {
        findings
            .into_iter()
            .map(|it| Finding { span: rewritten.original_span(&it.path, it.span), ..it })
    };
    let migration = match outcome {
        Ok(migration) => migration,
        Err(refusals) => return Outcome::Refused(locate(refusals).collect()),
    };
    let listed = revival.iter().flat_map(|revival| revival.notes.clone());
    let from_original = |changes| rewritten.clone().with(changes).changes();
    let changes = from_original(migration.changes);
    Outcome::Migrated(Migration {
        explanations: explanations::of(project, &changes),
        changes,
        notes: listed.chain(locate(migration.notes)).collect(),
        revival,
        comparison: (migration.comparison)
            .map(|it| Comparison { doubts: locate(it.doubts).collect(), ..it }),
        modernisation: migration.modernisation.map(|it| Modernisation {
            plain: from_original(it.plain),
            notes: locate(it.notes).collect(),
            dropped: it.dropped,
        }),
        ..migration
    })
}

/// Adds the preparing changes to `tree`. What it returns is located in the tree as it then is.
fn prepare_and_migrate(
    original: &Project,
    tree: &mut Overlay,
    options: &Options,
    Manner { style, stays_literal }: Manner,
) -> Result<Migration, Vec<Finding>> {
    let reload = |tree: &Overlay| Project::load(tree, &original.files()[0].path);
    let apply = |changes: Vec<EditedFile>, tree: &mut Overlay| {
        let is_changed = !changes.is_empty();
        *tree = tree.clone().with_edits(changes);
        is_changed.then(|| reload(tree))
    };
    let revived = (!tree.changes().is_empty()).then(|| reload(tree));
    let project = revived.as_ref().unwrap_or(original);

    let changes = prepare::drop_fallbacks(&gather(project, tree)).map_err(|it| vec![*it])?;
    let pruned = apply(changes, tree);
    let project = pruned.as_ref().unwrap_or(project);

    let facts = gather(project, tree).in_style(style, options.cmake_minimum);
    let (changes, open) = prepare::simplify(&facts).map_err(|it| vec![*it])?;
    drop(facts);
    let prepared = apply(changes, tree);

    let project = prepared.as_ref().unwrap_or(project);
    let mut facts = gather(project, tree).in_style(style, options.cmake_minimum);
    facts.has_unseen_parent = matches!(open, Some(OpenProject::Parent));
    let obstacles = obstacles::find(&facts, tree);
    if !obstacles.is_empty() {
        return Err(obstacles);
    }
    let request = Request {
        open: open.as_ref(),
        allowed_cmake: options.cmake_minimum,
        oldest_cmake: Version::default(),
    };
    let Found { same, modern } = Search::run(&facts, request, stays_literal)?;
    let comparison = Some(comparison::weigh(&facts, same.examination.answer)?);
    let plain = modern.as_ref().map(|_| same.tree.changes());
    let (draft, result) = modern.unwrap_or((same.draft, same.tree));
    let (dropped, notes) = draft.accidents.into_iter().unzip();
    Ok(Migration {
        changes: result.changes(),
        notes: draft.notes,
        switches: switches::of(&facts),
        overview: Box::new(draft.overview),
        comparison,
        modernisation: plain.map(|plain| Modernisation { plain, notes, dropped }),
        ..Migration::default()
    })
}

fn gather<'p>(project: &'p Project, tree: &'p dyn Tree) -> Facts<'p> {
    Facts::gather(project, tree, project.legacy_module().unwrap_or_default())
}

/// What the model says about a migration that was made by other means.
#[doc(hidden)]
pub fn compare(
    project: &Project,
    tree: &dyn Tree,
    migrated: &dyn Tree,
) -> Result<Comparison, Vec<Finding>> {
    let facts = gather(project, tree);
    comparison::weigh(&facts, comparison::examine(&facts, migrated, (3, 18)).answer)
}

/// What [`Migration::switches`] would hold, also for a project that cannot be migrated.
pub fn switches(project: &Project, tree: &dyn Tree) -> Vec<(String, String)> {
    switches::of(&gather(project, tree))
}
