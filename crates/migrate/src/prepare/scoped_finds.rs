//! A find inside a function, where the language cannot be enabled.

use cumigrate_model::{ReadForm, Step};
use cumigrate_rules::inventory;
use itertools::Itertools;

use crate::edit::{Rank, guarded};
use crate::facts::Facts;
use crate::plan::Plan;

/// Repeats the find at file scope, above the first call of the function.
pub(super) fn repeat_outside<'p>(facts: &Facts<'p>, plan: &mut Plan) {
    let project = facts.project;
    let (outside, inside): (Vec<_>, Vec<_>) =
        project.loads().partition(|it| facts.is_at_file_scope(it));
    let sees_one =
        |loads: &[&'p Step], step| loads.iter().any(|load| facts.is_seen_from(load, step));
    let calls = facts.compile_steps().filter(|it| !sees_one(&outside, it) && sees_one(&inside, it));
    let calls = calls.filter(|call| !facts.is_uncalled(call)).collect_vec();
    let Some(load) =
        calls.first().and_then(|call| inside.iter().find(|it| facts.is_seen_from(it, call)))
    else {
        return;
    };
    let Some(anchor) = facts.anchor(&[&calls[..], &[load]].concat()) else { return };
    let mut steering =
        inventory::outputs().iter().filter(|it| it.1.steers).flat_map(|it| facts.writes(it.0));
    let mut reads = inventory::outputs().keys().flat_map(|name| facts.reads(name));
    if facts.logic.implies(anchor.when, facts.any_of(&calls))
        || steering.any(|(write, _)| (anchor.id..load.id).contains(&write.id))
        || reads.any(|(read, _)| {
            anchor.id < read.id && !sees_one(&inside, read) && !sees_one(&outside, read)
        })
    {
        return;
    }
    let needed = facts.any_of(&calls);
    let tests = project.ancestry(load).take_while(|outer| outer.id > anchor.id);
    let tests =
        tests.filter(|test| project.name(test) == "if" && facts.logic.implies(needed, test.when));
    let is_simple = |test: &&Step| {
        test.reads.iter().all(|read| {
            read.form == ReadForm::Bare
                && read.value == project.variable(&read.name, anchor.moment, test.when).value
        }) && !test.has("TARGET")
    };
    let (simple, others): (Vec<_>, Vec<_>) = tests.partition(is_simple);
    // It may run where the function's find does not.
    let quiet = if others.is_empty() && !load.has("QUIET") { "" } else { " QUIET" };
    let lines = simple.iter().fold(vec![format!("find_package(CUDA{quiet})")], |lines, test| {
        guarded(Some(&plan.editor.arguments(test.site).join(" ")), lines)
    });
    plan.editor.insert_before(anchor.site, Rank::Toolkit, lines);
}
