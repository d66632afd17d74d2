//! Puts the rarer ways of using FindCUDA in terms of the usual ones, before the migration proper.

mod ament;
mod commands;
mod compilers;
mod device_files;
mod fallbacks;
mod helpers;
mod initial_flags;
mod keywords;
mod open;
mod own_commands;
mod policies;
mod scoped_finds;
mod uncalled;
mod wrappers;

use crate::edit::EditedFile;
use crate::facts::Facts;
use crate::plan::candidates::Choices;
use crate::plan::{Plan, Planned};

pub(crate) use ament::note_dependents;
pub(crate) use open::OpenProject;
pub(crate) use uncalled::remove_blocking_helpers;

/// The scripts with each command called by name, and without the branches that only a CMake too old
/// for the result enters.
pub(crate) fn clear_the_view(facts: &Facts) -> Planned<Vec<EditedFile>> {
    let choices = Choices::default();
    let mut plan = Plan::new(facts, &choices);
    fallbacks::drop_for_old_cmake(facts, &mut plan);
    commands::call_by_name(facts, &mut plan);
    commands::answer_tests(facts, &mut plan);
    own_commands::tell_apart(facts, &mut plan);
    facts.finish(plan.editor)
}

/// The scripts with a load of their own, which is all that a step needs.
pub(crate) fn open_up(facts: &Facts) -> Planned<Vec<EditedFile>> {
    let choices = Choices::default();
    let mut plan = Plan::new(facts, &choices);
    open::load_module(facts, &mut plan).transpose()?;
    facts.finish(plan.editor)
}

/// The scripts as the migration is to see them, and whether their parent is unseen.
pub(crate) fn simplify(facts: &Facts) -> Planned<(Vec<EditedFile>, Option<OpenProject>)> {
    let choices = Choices::default();
    let mut plan = Plan::new(facts, &choices);
    let open = open::load_module(facts, &mut plan).transpose()?;
    scoped_finds::repeat_outside(facts, &mut plan);
    device_files::run_nvcc_directly(facts, &mut plan);
    ament::export_toolkit(facts, &mut plan);
    helpers::spell_out(facts, &mut plan);
    compilers::drop_default_nvcc(facts, &mut plan);
    compilers::choose_host_compiler_first(facts, &mut plan);
    compilers::take_host_compiler_from_flags(facts, &mut plan);
    initial_flags::set_directly(facts, &mut plan)?;
    wrappers::name_the_target(facts, &mut plan);
    keywords::move_to_front(facts, &mut plan);
    policies::make_harmless(facts, &mut plan);
    Ok((facts.finish(plan.editor)?, open))
}
