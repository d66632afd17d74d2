//! Finds an `if` of the project's own that tells two kinds of configuration apart.

use cumigrate_model::{Condition, Read, ReadForm, Step};
use itertools::Itertools;

use super::Plan;
use crate::facts::Facts;

/// An expression that, at this step, holds wherever `inside` does and nowhere in `outside`.
pub(crate) fn test_for(
    facts: &Facts,
    plan: &Plan,
    step: &Step,
    inside: Condition,
    outside: Condition,
) -> Option<String> {
    let (project, logic) = (facts.project, facts.logic);
    let earlier = project.steps().iter().take_while(|inner| inner.id < step.id);
    let firsts = earlier.unique_by(|inner| inner.parent);
    firsts.filter_map(|inner| Some((&project[inner.parent?], inner.when))).find_map(
        |(test, holds)| {
            let is_unchanged = |read: &Read| {
                read.form != ReadForm::Parameter
                    && project.value_at(&read.name, step) == read.value.given(step.when, logic)
            };
            let fits = project.name(test) == "if"
                && logic.implies(step.when, test.when)
                && logic.implies(logic.and(inside, step.when), holds)
                && !logic.overlap(logic.and(outside, step.when), holds)
                && !test.has("TARGET")
                && test.reads.iter().all(is_unchanged);
            fits.then(|| plan.editor.arguments(test.site).join(" "))
        },
    )
}
