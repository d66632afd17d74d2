//! Tests of the language, such as `$<COMPILE_LANGUAGE:CXX>`, in what FindCUDA handed to nvcc.
//!
//! FindCUDA had them answered as for C++, so CUDA sources have to keep getting that answer.

use std::collections::BTreeMap;

use cumigrate_model::{Content, Item, Place, Step};
use cumigrate_rules::inventory::{Module, Role};
use itertools::Itertools;
use regex::{Captures, regex};

use crate::edit::decode;
use crate::facts::Facts;
use crate::given::expressions::nesting;
use crate::given::flags;
use crate::given::usage::{DEFINITIONS, FOLDERS};
use crate::plan::{Plan, Planned};

const TEST: &str = "$<COMPILE_LANG";

/// A word with a test in it, and the command through which it reached nvcc.
struct Tested<'p> {
    step: &'p Step,
    item: Item,
    /// Whether other projects get it too.
    is_exported: bool,
}

pub(crate) fn answer_as_for_cxx(facts: &Facts, plan: &mut Plan) -> Planned {
    if facts.module != Module::Stock {
        return Ok(());
    }
    let tested = tested_words(facts);
    let mut changes = BTreeMap::new();
    for word in &tested {
        for (place, old) in written_tests(facts, word)? {
            let new = answered(&old, facts.always_needs_cuda() || word.step.policies >= (3, 15));
            if new.contains("$<COMPILE_LANGUAGE>") || tests_in(&old) != old.matches(TEST).count() {
                let message = "this test of the language would get another answer for CUDA sources";
                return facts.refuse(word.step.site, message, "language-expression");
            }
            if new == old {
                continue;
            }
            if word.is_exported || facts.is_mixed() || serves_others(facts, place, &tested) {
                let message =
                    "FindCUDA answered this test as for C++, and other targets rely on it";
                return facts.refuse(word.step.site, message, "language-expression");
            }
            changes.insert(place, (word.step, new));
        }
    }
    for (place, (step, new)) in changes {
        let message = "FindCUDA answered tests of the language as for C++, so they are rewritten \
                       to give CUDA sources the same as before";
        plan.note(facts, step.site, message);
        write(facts, step, place, &new, plan);
    }
    Ok(())
}

fn tested_words<'p>(facts: &Facts<'p>) -> Vec<Tested<'p>> {
    let has_test = |item: &Item| item.value.with_defaults(facts.logic).outline().contains(TEST);
    let own = |step, item| Tested { step, item, is_exported: false };
    let usages = [DEFINITIONS, FOLDERS].into_iter().flat_map(|property| property.elements(facts));
    let usages = usages.filter(|usage| {
        has_test(usage.item) && facts.compile_calls().any(|call| usage.reached_nvcc(facts, call))
    });
    let usages = usages.map(|usage| Tested {
        is_exported: usage.is_exported(facts),
        ..own(usage.step, usage.item.clone())
    });
    let folders = facts.project.steps_with(&[Role::IncludeDirectories]);
    let folders = folders.flat_map(|step| step.items.iter().map(move |it| own(step, it.clone())));
    let flags = facts.compile_calls().flat_map(|call| {
        flags::values_of(facts, call)
            .into_iter()
            .filter(|value| value.outline().contains(TEST))
            .flat_map(|value| value.items(call.step.when, facts.logic))
            .map(|item| own(call.step, item))
    });
    usages.chain(folders.chain(flags).filter(|word| has_test(&word.item))).collect()
}

/// The parts of a word that hold tests, as they are written.
fn written_tests(facts: &Facts, word: &Tested) -> Planned<Vec<(Place, String)>> {
    let value = word.item.value.with_defaults(facts.logic);
    let pieces = value.pieces.iter();
    let testing = pieces.filter(|it| matches!(&it.content, Content::Text(it) if it.contains(TEST)));
    let written = testing.map(|piece| {
        let place = piece.origin?;
        let text = decode(&facts.project[place.file].bytes[place.span.range()]);
        text.contains(TEST).then_some((place, text))
    });
    match written.collect() {
        Some(written) => Ok(written),
        None => facts.refuse(
            word.step.site,
            "this tests the language in computed text",
            "language-expression",
        ),
    }
}

/// Whether the text at a place also goes to a command whose tests have to stay as they are.
fn serves_others(facts: &Facts, place: Place, tested: &[Tested]) -> bool {
    let holds_it = |item: &Item| item.value.pieces.iter().any(|it| it.origin == Some(place));
    facts.project.steps().iter().any(|step| {
        let command = facts.project.name(step);
        (command.contains("_options") || step.has("COMPILE_OPTIONS") || command == "file")
            && step.items.iter().any(holds_it)
            && !tested.iter().any(|word| word.step.id == step.id && holds_it(&word.item))
    })
}

fn test_pattern() -> &'static regex::Regex {
    regex!(r"\$<COMPILE_LANGUAGE:([\w,]+)>|\$<COMPILE_LANG_AND_ID:(\w+),([\w,]+)>")
}

fn tests_in(text: &str) -> usize {
    test_pattern().find_iter(text).count()
}

/// The text with tests that hold for CUDA just where they hold for C++.
fn answered(text: &str, takes_lists: bool) -> String {
    let any_of = |languages: &[&str]| match languages {
        [] => "0".to_owned(),
        [_, _, ..] if !takes_lists => {
            let each = languages.iter().map(|it| format!("$<COMPILE_LANGUAGE:{it}>")).join(",");
            format!("$<OR:{each}>")
        }
        _ => format!("$<COMPILE_LANGUAGE:{}>", languages.join(",")),
    };
    let text = test_pattern().replace_all(text, |found: &Captures| {
        let named = found.get(1).or(found.get(2)).map_or("", |names| names.as_str());
        let mut languages = named.split(',').collect_vec();
        let is_cxx = languages.contains(&"CXX");
        if is_cxx == languages.contains(&"CUDA") {
            return found[0].to_owned();
        }
        languages.retain(|language| *language != "CUDA");
        languages.extend(is_cxx.then_some("CUDA"));
        match found.get(3).filter(|_| is_cxx) {
            Some(ids) => {
                format!("$<AND:{},$<CXX_COMPILER_ID:{}>>", any_of(&languages), ids.as_str())
            }
            None => any_of(&languages),
        }
    });
    text.replace("$<NOT:0>", "1")
}

/// Puts the new text in place, without a condition that is now constant.
fn write(facts: &Facts, step: &Step, place: Place, new: &str, plan: &mut Plan) {
    let constant = regex!(r"^\$<([01]):(.*)>$").captures(new).map(|found| found.extract().1);
    let is_balanced = |text: &str| text.match_indices('>').all(|(at, _)| nesting(&text[..at]) > 0);
    let constant = constant.filter(|[_, inner]| is_balanced(inner) && nesting(inner) == 0);
    let command = &facts.project[step.site];
    let argument = command.arguments.iter().position(|argument| argument.content == place.span);
    let is_list = step.role().is_none() && !command.name.starts_with("set");
    match (constant, argument.filter(|_| is_list && place.file == step.site.file)) {
        (Some(["1", inner]), _) => plan.editor.replace(place.file, place.span, inner),
        (Some(_), Some(position)) => {
            plan.editor.remove_argument(step.site, position);
            let head = if command.name.starts_with("target_") { 2 } else { 0 };
            if plan.editor.remaining_arguments(step.site).len() <= head {
                plan.editor.remove_command(step.site);
            }
        }
        _ => plan.editor.replace(place.file, place.span, new),
    }
}
