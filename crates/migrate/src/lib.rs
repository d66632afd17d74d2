//! Plans a whole project's migration as edits against its original files.
//!
//! Each pass owns one thing that FindCUDA did, reads [`facts`], and adds to one [`plan`]. Any pass
//! may refuse, and then nothing is changed.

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
mod placer;
mod plan;
mod prepare;
mod revival;
mod summary;
mod switches;
mod targets;

use checks::{comparison, obstacles, recheck};
use cumigrate_build::STANDARD_BEFORE_OPTIONS;
use cumigrate_edit::{self as edit, EditedFile};
use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree, Version};
use cumigrate_rules::toolkits::Release;
use enabling::{borrowed, host_compiler, language, loads, minimum};
use facts::Facts;
use flags::openmp;
use packages::{exports, templates};
use plan::{Plan, Planned, folding};
use prepare::OpenProject;
use summary::{overview, unkept};
use targets::{globs, sources};

pub use checks::comparison::Comparison;
pub use cumigrate_edit::{FileChange, Overlay};
pub use revival::Revival;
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
    let outcome = prepare_and_migrate(project, &mut rewritten, options);
    let locate = |findings: Vec<Finding>| {
        findings
            .into_iter()
            .map(|it| Finding { span: rewritten.original_span(&it.path, it.span), ..it })
    };
    match outcome {
        Ok(migration) => {
            let listed = revival.iter().flat_map(|revival| revival.notes.clone());
            let notes = listed.chain(locate(migration.notes)).collect();
            let comparison = migration
                .comparison
                .map(|it| Comparison { doubts: locate(it.doubts).collect(), ..it });
            let changes = rewritten.with(migration.changes).changes();
            Outcome::Migrated(Migration { changes, notes, revival, comparison, ..migration })
        }
        Err(refusals) => Outcome::Refused(locate(refusals).collect()),
    }
}

/// Adds the preparing changes to `tree`. What it returns is located in the tree as it then is.
fn prepare_and_migrate(
    original: &Project,
    tree: &mut Overlay,
    options: &Options,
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

    let (changes, open) = prepare::simplify(&gather(project, tree)).map_err(|it| vec![*it])?;
    let prepared = apply(changes, tree);

    let mut facts = gather(prepared.as_ref().unwrap_or(project), tree);
    facts.has_unseen_parent = matches!(open, Some(OpenProject::Parent));
    let obstacles = obstacles::find(&facts, tree);
    if !obstacles.is_empty() {
        return Err(obstacles);
    }
    let attempt = |oldest: Version| {
        let (migration, edits, cmake) = migrate(&facts, open.as_ref(), options, oldest)?;
        let migrated = Overlay::new(tree).with_edits(edits);
        leaks::check_read_back(&facts, &migrated)?;
        recheck::check(&facts, &migrated)?;
        let compared = comparison::compare(&facts, &migrated, cmake);
        Planned::Ok(compared.map(|it| Migration { comparison: Some(it), ..migration }))
    };
    // A result that differs only with an older CMake is right once it asks for a newer one.
    attempt(Version::default()).map_err(|it| vec![*it])?.or_else(|differences| {
        attempt(STANDARD_BEFORE_OPTIONS).ok().and_then(Result::ok).ok_or(differences)
    })
}

fn gather<'p>(project: &'p Project, tree: &'p dyn Tree) -> Facts<'p> {
    Facts::gather(project, tree, project.legacy_module().unwrap_or_default())
}

/// Also gives its edits, and the oldest CMake that the result works with.
fn migrate(
    facts: &Facts,
    open: Option<&OpenProject>,
    options: &Options,
    oldest_cmake: Version,
) -> Planned<(Migration, Vec<EditedFile>, Version)> {
    let mut plan = Plan::new(facts);
    plan.cmake_needed.0 = plan.cmake_needed.0.max(oldest_cmake);
    if let (Some(open), Some(load)) = (open, facts.project.loads().next()) {
        plan.note(facts, load.site, open.note());
    }
    inputs::check_private(facts)?;
    let enabling = language::Enabling::choose(facts, &plan)?;
    let placer = placer::Placer { facts, enabling: &enabling };

    // Names first, since later passes move the text that holds them.
    let runtime = linking::Runtime::choose(facts, &mut plan)?;
    outputs::rewrite(facts, &runtime, &mut plan)?;
    outputs::keep_unset_libraries_empty(facts, &mut plan);
    host_compiler::rename(facts, &enabling, &mut plan)?;
    leaks::remove_dormant_settings(facts, &mut plan)?;
    leaks::answer_as_for_cxx(facts, &mut plan)?;
    leaks::hide_language(&placer, &mut plan)?;
    targets::name_targets(facts, &mut plan);
    objects::name_libraries(facts, &mut plan)?;

    flags::rewrite(&placer, &mut plan)?;
    openmp::keep_to_host_languages(facts, &mut plan);
    leaks::guard_options(facts, &mut plan)?;
    includes::keep_toolkit_first(facts, &mut plan)?;
    includes::keep_nvcc_folders(facts, &mut plan)?;
    includes::keep_toolkit_headers(&placer, &runtime, &mut plan);
    linking::rewrite(&placer, &runtime, &mut plan)?;
    targets::rewrite(facts, &mut plan)?;
    objects::rewrite(facts, &mut plan)?;
    folding::append_settings(facts, &mut plan);
    sources::rewrite_format_properties(facts, &mut plan)?;
    sources::keep_listed_files_inert(&placer, &mut plan)?;
    globs::skip_compiler_test(facts, &mut plan);
    targets::remove_helpers(facts, &mut plan);
    inputs::retire_obsolete(facts, &mut plan)?;
    inputs::keep_read_defaults(facts, &mut plan);
    templates::rewrite(facts, &mut plan)?;
    exports::find_dependency(facts, &mut plan);
    unkept::note(facts, &enabling, &mut plan);
    borrowed::keep(facts, &mut plan);
    minimum::need_for_dialect(facts, &mut plan);
    minimum::check_allowed(facts, &plan, options.cmake_minimum)?;
    loads::rewrite(facts, &enabling, &mut plan)?;

    let overview = Box::new(overview::describe(facts, &enabling, &plan));
    let edits = facts.finish(plan.editor)?;
    let changes = edits.iter().map(|file| file.change.clone()).collect();
    let (notes, switches) = (plan.notes, switches::of(facts));
    Ok((
        Migration { changes, notes, switches, overview, ..Migration::default() },
        edits,
        plan.cmake_needed.0,
    ))
}

/// What the model says about a migration that was made by other means.
#[doc(hidden)]
pub fn compare(
    project: &Project,
    tree: &dyn Tree,
    migrated: &dyn Tree,
) -> Result<Comparison, Vec<Finding>> {
    comparison::compare(&gather(project, tree), migrated, (3, 18))
}

/// What [`Migration::switches`] would hold, also for a project that cannot be migrated.
pub fn switches(project: &Project, tree: &dyn Tree) -> Vec<(String, String)> {
    switches::of(&gather(project, tree))
}
