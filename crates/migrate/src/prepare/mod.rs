//! Puts the rarer ways of using FindCUDA in terms of the usual ones, before the migration proper.

mod compilers;
mod fallbacks;
mod helpers;
pub(crate) mod keywords;
mod open;
mod wrappers;

use crate::FileChange;
use crate::facts::Facts;
use crate::plan::{Plan, Planned};

pub(crate) use open::OpenProject;

/// The scripts as the migration is to see them, and whether their parent is unseen.
pub(crate) fn simplify(facts: &Facts) -> Planned<(Vec<FileChange>, Option<OpenProject>)> {
    let mut plan = Plan::new(facts);
    if fallbacks::drop_for_old_cmake(facts, &mut plan) {
        return Ok((facts.finish(plan.editor)?, None));
    }
    let open = open::load_module(facts, &mut plan);
    helpers::spell_out(facts, &mut plan);
    compilers::drop_default_nvcc(facts, &mut plan);
    compilers::choose_host_compiler_first(facts, &mut plan);
    wrappers::name_the_target(facts, &mut plan);
    keywords::move_to_front(facts, &mut plan);
    Ok((facts.finish(plan.editor)?, open))
}
