//! Other ways to say the same to FindCUDA, from which a cleaner result comes.
//!
//! Unlike those of `prepare`, they are guesses: the search drops one that changes the build.

mod libraries;
mod objects;

use crate::edit::EditedFile;
use crate::facts::Facts;
use crate::plan::Plan;
use crate::plan::candidates::Choices;

pub(crate) type Restatement = fn(&Facts, &mut Plan);

pub(crate) const ALL: [Restatement; 3] =
    [libraries::name_paths, libraries::name_searched, objects::list_in_target];

/// `None` if there is nothing to restate.
pub(crate) fn edits(restatement: Restatement, facts: &Facts) -> Option<Vec<EditedFile>> {
    let choices = Choices::default();
    let mut plan = Plan::new(facts, &choices);
    restatement(facts, &mut plan);
    facts.finish(plan.editor).ok().filter(|edits| !edits.is_empty())
}
