//! FindCUDA's commands where a script computes their names, or asks whether they exist.

use cumigrate_model::{Condition, Item, Meaning, Observed, Step};
use cumigrate_rules::inventory;
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::regex;

use crate::edit::Lines;
use crate::facts::Facts;
use crate::plan::Plan;

/// Turns `cmake_language(CALL …)` into a plain call for each name that it is known to take.
pub(super) fn call_by_name(facts: &Facts, plan: &mut Plan) {
    let computed = facts.project.steps().iter().filter(|step| step.meaning == Meaning::Computed);
    for step in computed.unique_by(|step| step.site) {
        let [keyword, name, arguments @ ..] = &plan.editor.arguments(step.site)[..] else {
            continue;
        };
        let Some((names, are_all)) = names_of(facts, step).filter(|_| keyword == "CALL") else {
            continue;
        };
        let call = |name: &String| format!("{name}({})", arguments.join(" "));
        let lines = match &names[..] {
            [only] if are_all => vec![call(only)],
            _ => choose(name.trim_matches('"'), &names, call),
        };
        plan.editor.replace_command(step.site, lines);
    }
}

/// Also says whether no other is possible.
fn names_of(facts: &Facts, step: &Step) -> Option<(Vec<String>, bool)> {
    let visits = facts.project.visits(step.site);
    let known: Option<Vec<_>> = visits
        .map(|visit| {
            visit.items.get(1).filter(|it| it.argument == 1)?.value.texts(visit.when, facts.logic)
        })
        .collect();
    let observed = facts.project.observed(facts.code.tree(), step.site).into_iter();
    let observed = observed.filter_map(|it| match it {
        Observed::Calls(name) => Some(name),
        _ => None,
    });
    let are_all = known.is_some();
    let names = known.into_iter().flatten().flatten().map(|(_, name)| name);
    let names = names.chain(observed).unique().collect_vec();
    let is_name = |name: &String| regex!(r"^[A-Za-z_]\w*$").is_match(name);
    (!names.is_empty() && names.iter().all(is_name)).then_some((names, are_all))
}

fn choose(written: &str, names: &[String], call: impl Fn(&String) -> String) -> Lines {
    let (start, rest) = written.split_at(written.find('$').unwrap_or(0));
    let mut lines = Lines::new();
    for name in names {
        let keyword = if lines.is_empty() { "if" } else { "elseif" };
        let (tested, text) = name.strip_prefix(start).map_or((written, &**name), |it| (rest, it));
        lines.extend([format!("{keyword}(\"{tested}\" STREQUAL \"{text}\")"), call(name)]);
    }
    let stop = format!("message(FATAL_ERROR \"Unexpected value: {rest}\")");
    [lines, vec!["else()".to_owned(), stop, "endif()".to_owned()]].concat()
}

/// `COMMAND cuda_add_library` asks whether FindCUDA was loaded.
pub(super) fn answer_tests(facts: &Facts, plan: &mut Plan) {
    let project = facts.project;
    let definitions = project.steps_named(&["function", "macro"]).collect_vec();
    let tests = project.steps_named(&["if", "elseif"]).filter(|it| it.has("COMMAND"));
    for test in tests.unique_by(|step| step.site) {
        let last = project.visits(test.site).map(|visit| visit.id).max();
        let earlier_definitions = definitions.iter().copied().filter(|it| Some(it.id) < last);
        let is_legacy = |name: &Item| {
            let name = name.text().unwrap_or_default().to_ascii_lowercase();
            let is_own = |it: &Step| it.word(0).is_some_and(|it| it.eq_ignore_ascii_case(&name));
            inventory::commands().contains_key(&name) && !earlier_definitions.clone().any(is_own)
        };
        // The commands are global, and `CUDA_FOUND` is not.
        let sees_loads = |visit: &Step| {
            let earlier = project.loads().filter(|load| load.id < visit.id);
            let (seen, others): (Vec<_>, Vec<_>) =
                earlier.partition(|it| facts.is_seen_from(it, visit));
            let elsewhere = facts.logic.unless(facts.any_of(&others), facts.any_of(&seen));
            facts.logic.and(elsewhere, visit.when) == Condition::NEVER
        };
        for (keyword, name) in test.items.iter().tuple_windows() {
            if keyword.is("COMMAND")
                && is_legacy(name)
                && project.visits(test.site).all(sees_loads)
                && let Some(answer) = answer(facts, test)
            {
                let [start, end] =
                    [keyword, name].map(|it| project[test.site].arguments[it.argument].span);
                plan.editor.replace(test.site.file, Span::new(start.start, end.end), answer);
            }
        }
    }
}

/// The module defines its commands also where it finds no toolkit, but they then compile nothing.
fn answer(facts: &Facts, test: &Step) -> Option<&'static str> {
    let project = facts.project;
    let is_below = |call: &Step| project.ancestry(call).any(|outer| outer.site == test.site);
    let means_cuda = project.loads().all(|load| facts.is_required(load))
        || !test.has("NOT") && !test.has("OR") && facts.compile_steps().any(is_below);
    if means_cuda && !facts.is_written("CUDA_FOUND") {
        return Some("CUDA_FOUND");
    }
    let is_loaded = |visit: &Step| {
        let earlier = project.loads().filter(|load| load.id < visit.id).collect_vec();
        facts.logic.implies(visit.when, facts.any_of(&earlier))
    };
    project.visits(test.site).all(is_loaded).then_some("TRUE")
}
