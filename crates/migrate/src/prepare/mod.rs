//! Puts the rarer ways of using FindCUDA in terms of the usual ones, before the migration proper.

mod compilers;
mod fallbacks;
mod helpers;
mod initial_flags;
mod keywords;
mod open;
mod policies;
mod wrappers;

use crate::edit::EditedFile;
use crate::facts::Facts;
use crate::plan::candidates::Choices;
use crate::plan::{Plan, Planned};

pub(crate) use open::OpenProject;

/// The scripts without the branches that only a CMake too old for the result enters.
pub(crate) fn drop_fallbacks(facts: &Facts) -> Planned<Vec<EditedFile>> {
    let choices = Choices::default();
    let mut plan = Plan::new(facts, &choices);
    fallbacks::drop_for_old_cmake(facts, &mut plan);
    facts.finish(plan.editor)
}

/// The scripts as the migration is to see them, and whether their parent is unseen.
pub(crate) fn simplify(facts: &Facts) -> Planned<(Vec<EditedFile>, Option<OpenProject>)> {
    let choices = Choices::default();
    let mut plan = Plan::new(facts, &choices);
    let open = open::load_module(facts, &mut plan);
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
