//! Runs the passes in their order, for one set of choices.

use cumigrate_edit::EditedFile;
use cumigrate_lint::Finding;
use cumigrate_model::Version;

use crate::enabling::{borrowed, host_compiler, language, loads, minimum};
use crate::facts::Facts;
use crate::flags::{self, openmp};
use crate::packages::{exports, templates};
use crate::placer::Placer;
use crate::plan::candidates::Choices;
use crate::plan::{Plan, Planned, Stops, folding};
use crate::prepare::{self, OpenProject};
use crate::style::Accident;
use crate::summary::overview::{self, Overview};
use crate::summary::unkept;
use crate::targets::{self, globs, sources};
use crate::{includes, inputs, leaks, linking, objects, outputs};

#[derive(Clone, Copy)]
pub(crate) struct Request<'r> {
    pub open: Option<&'r OpenProject>,
    /// The CMake that the result has to ask for, whatever its code needs.
    pub oldest_cmake: Version,
}

/// What there is to say about a result.
pub(crate) struct Draft {
    pub notes: Vec<Finding>,
    /// What the modern style has changed on purpose.
    pub accidents: Vec<(Accident, Finding)>,
    pub overview: Overview,
    /// The oldest CMake that the result works with.
    pub cmake: Version,
}

pub(crate) fn run<'p>(
    facts: &Facts<'p>,
    request: Request,
    choices: &'p Choices,
) -> Planned<(Draft, Vec<EditedFile>)> {
    let mut plan = Plan::new(facts, choices);
    plan.cmake_needed.0 = plan.cmake_needed.0.max(request.oldest_cmake);
    if let (Some(open), Some(load)) = (request.open, facts.project.loads().next()) {
        plan.note(facts, load.site, open.note());
    }
    let mut stops = Stops::default();

    // Names first, since later passes move the text that holds them.
    let Some(runtime) = stops.note(linking::Runtime::choose(facts, &mut plan)) else {
        return Err(stops.into_blockers());
    };
    if !facts.keeps_module {
        outputs::drop_needless(facts, &runtime, &mut plan);
        stops.note(outputs::rewrite(facts, &runtime, &mut plan));
    }
    outputs::keep_unset_libraries_empty(facts, &mut plan);
    stops.note(leaks::remove_dormant_settings(facts, &mut plan));
    stops.note(leaks::answer_as_for_cxx(facts, &mut plan));

    let architectures = flags::default_architectures(facts, &mut plan)?;
    let mut enabling = language::Enabling::choose(facts, &plan, &mut stops);
    let placer = Placer { facts, enabling: &enabling };
    stops.note(host_compiler::rename(facts, &enabling, &mut plan));
    stops.note(leaks::hide_language(&placer, &mut plan));
    targets::name_targets(facts, &mut plan);
    objects::name_libraries(facts, &mut plan);

    stops.note(flags::rewrite(&placer, architectures, &mut plan));
    openmp::keep_to_host_languages(facts, &mut plan);
    stops.note(leaks::guard_options(facts, &mut plan));
    leaks::keep_sources_apart(facts, &mut plan);
    stops.note(includes::keep_toolkit_first(facts, &mut plan));
    stops.note(includes::keep_nvcc_folders(facts, &mut plan));
    includes::keep_toolkit_headers(&placer, &runtime, &mut plan);
    stops.note(linking::rewrite(&placer, &runtime, &mut plan));
    stops.note(targets::rewrite(facts, &mut plan));
    stops.note(objects::rewrite(facts, &mut plan));
    folding::append_settings(facts, &mut plan);
    stops.note(sources::rewrite_format_properties(facts, &mut plan));
    stops.note(sources::keep_listed_files_inert(&placer, &mut plan));
    globs::skip_compiler_test(facts, &mut plan);
    if !facts.keeps_module {
        targets::remove_helpers(facts, &mut plan);
        stops.note(inputs::retire_obsolete(facts, &mut plan));
        inputs::keep_read_defaults(facts, &mut plan);
        stops.note(templates::rewrite(facts, &mut plan));
        prepare::note_dependents(facts, &mut plan);
        borrowed::keep(facts, &mut plan);
    }
    exports::find_dependency(facts, &mut plan);
    enabling.follow_early_finds(facts, &plan);
    unkept::note(facts, &enabling, &mut plan);
    minimum::need_for_dialect(facts, &mut plan);
    stops.note(minimum::check_allowed(facts, &plan));
    let is_fragment = matches!(request.open, Some(OpenProject::Fragment));
    stops.note(loads::rewrite(facts, &enabling, is_fragment, &mut plan));
    stops.end()?;

    let overview = overview::describe(facts, &enabling, &plan);
    let Plan { editor, notes, accidents, cmake_needed: (cmake, _), .. } = plan;
    Ok((Draft { notes, accidents, overview, cmake }, facts.finish(editor)?))
}
