//! The flags that each call gave nvcc, as the model evaluates them.

use std::iter::once;

use cumigrate_model::{Condition, Form, Item, Place, Step, Symbol, Value, target_key};
use cumigrate_options::{Flag, group, group_coinciding};
use cumigrate_rules::conventions::CONVENTIONS;
use itertools::Itertools;
use regex::regex;

use super::expressions::{may_give_list, nesting};
use crate::facts::{Call, Facts, Format, pattern};

pub(crate) const GENERAL: &str = "CUDA_NVCC_FLAGS";

/// FindCUDA's variable for one build type, or for all.
pub(crate) fn variable(config: Option<&str>) -> String {
    config.map_or_else(|| GENERAL.to_owned(), |config| format!("{GENERAL}_{config}"))
}

/// `None` for all build types, and then each one.
pub(crate) fn sections<'f>(facts: &'f Facts) -> impl Iterator<Item = Option<&'f str>> {
    once(None).chain(facts.configs.iter().map(|config| Some(config.as_str())))
}

/// Where at least one of the flags is given.
pub(crate) fn when_any<'a>(
    facts: &Facts,
    flags: impl Iterator<Item = &'a Flag<Item>>,
) -> Condition {
    facts.logic.any(flags.map(|flag| flag.words[0].when))
}

/// Whether the project reads a variable for more than a message.
pub(crate) fn is_looked_into(facts: &Facts, name: &str) -> bool {
    facts.real_reads(name).any(|(step, _)| facts.project.name(step) != "message")
}

/// The flags that a value holds, each word under its own condition.
pub(crate) fn evaluated(facts: &Facts, value: &Value, step: &Step) -> Vec<Flag<Item>> {
    // A word with several forms is several words.
    let words = facts.settled(value).words(step.when, facts.logic).into_iter().flat_map(|word| {
        let forms = word
            .value
            .forms(facts.logic.and(word.when, step.when), facts.logic)
            .unwrap_or_default();
        let starts_differ = forms
            .iter()
            .map(|form| form.outline().split(['=', '_']).next().map(str::to_owned))
            .unique()
            .count()
            > 1
            || word.value.outline().matches("-std").count() > 1;
        if !starts_differ {
            return vec![word];
        }
        let alone = |form: &Form| Item {
            value: word.value.given(form.when, facts.logic),
            when: form.when,
            argument: 0,
        };
        forms.iter().filter(|form| !form.contents.is_empty()).map(alone).collect()
    });
    // What an expression gives is one word, however many it is written as.
    let words = words.coalesce(|mut open, next| {
        if nesting(&open.value.outline()) <= 0 {
            return Err((open, next));
        }
        open.value.append(Value::from(" "));
        open.value.append(next.value);
        Ok(open)
    });
    let coincide = |one: &Item, other: &Item| facts.logic.overlap(one.when, other.when);
    group_coinciding(words.collect(), |word| word.value.outline(), coincide)
}

/// The flags that a generator expression may give, as far as they are written in it.
pub(crate) fn within_expression(flag: &Flag<Item>) -> Vec<Flag<String>> {
    let text = flag.words[0].value.outline();
    let words = text.split([':', ' ', '>']).filter(|_| text.starts_with("$<"));
    group(words.map(str::to_owned).collect(), String::clone)
}

/// Whether a call gave nvcc flags for the build type. FindCUDA keeps its list of build types in a
/// variable, which a call outside the scope of the find does not see.
pub(crate) fn knows_build_types(facts: &Facts, call: &Step) -> bool {
    let runs_findcuda = |find: &&Step| {
        find.word(0).is_some_and(|name| pattern(&CONVENTIONS.runs_findcuda).is_match(&name))
    };
    let packages = facts.project.steps_named(&["find_package"]).filter(runs_findcuda);
    facts.sees_results(call) && !facts.is_written("CUDA_LIBRARIES")
        || facts.is_uncalled(call)
        || facts.project.loads().chain(packages).any(|load| facts.is_seen_from(load, call))
}

/// The variables and `OPTIONS` of a call, for all build types, before they are split.
pub(crate) fn values_of(facts: &Facts, call: &Call) -> Vec<Value> {
    let options = Value::from_items(call.options.iter().map(|(_, option)| *option), facts.logic);
    let variables = sections(facts).map(|config| facts.value_at(&variable(config), call.step));
    variables.chain([options]).collect()
}

/// Whether a call may give nvcc the option of this long name.
pub(crate) fn has_option(facts: &Facts, call: &Call, long: &str) -> bool {
    all_flags(facts, call).iter().any(|flag| flag.is(long))
}

/// Where a call's flags define a macro in every build type.
pub(crate) fn when_defined(facts: &Facts, call: &Call, name: &str) -> Condition {
    let flags = flags_of(facts, call, None);
    let defines =
        |flag: &&Flag<Item>| flag.is("--define-macro") && flag.value.as_deref() == Some(name);
    when_any(facts, flags.iter().filter(defines))
}

/// What a call gave nvcc from the variable and `OPTIONS`, for all build types or for one.
pub(crate) fn flags_of(facts: &Facts, call: &Call, config: Option<&str>) -> Vec<Flag<Item>> {
    let has_sections =
        || call.format == Some(Format::Object) && knows_build_types(facts, call.step);
    if config.is_some() && !has_sections() {
        return Vec::new();
    }
    let name = variable(config);
    let options = call
        .options
        .iter()
        .filter(|(section, _)| section.as_deref() == config)
        .map(|(_, option)| *option);
    let values = [facts.value_at(&name, call.step), Value::from_items(options, facts.logic)];
    values.iter().flat_map(|value| evaluated(facts, value, call.step)).collect()
}

/// What a call gave nvcc in any build type.
pub(crate) fn all_flags(facts: &Facts, call: &Call) -> Vec<Flag<Item>> {
    sections(facts).flat_map(|config| flags_of(facts, call, config)).collect()
}

/// An architecture flag as a call gets it, with cache entries at their defaults.
pub(crate) struct ArchitectureFlag {
    pub text: String,
    pub when: Condition,
    pub origins: Vec<Place>,
}

pub(crate) fn architecture_flags(facts: &Facts, call: &Call) -> Vec<ArchitectureFlag> {
    let words = all_flags(facts, call).into_iter().flat_map(|flag| flag.words);
    let line = Value::from_items(&words.collect_vec(), facts.logic).with_defaults(facts.logic);
    let flags = evaluated(facts, &line, call.step).into_iter().filter(is_architecture);
    let describe = |flag: Flag<Item>| ArchitectureFlag {
        text: flag.words.iter().map(|word| word.value.outline()).join(" "),
        when: flag.words[0].when,
        origins: flag
            .words
            .iter()
            .flat_map(|word| &word.value.pieces)
            .filter_map(|it| it.origin)
            .collect(),
    };
    flags.map(describe).collect()
}

/// Whether a call gave nvcc all of these flags anyway.
pub(crate) fn includes(facts: &Facts, call: &Call, flags: &Value) -> bool {
    let given = flags_of(facts, call, None);
    evaluated(facts, flags, call.step).iter().all(|flag| {
        given.iter().any(|other| {
            let is_same = |(a, b): (&Item, &Item)| target_key(&a.value) == target_key(&b.value);
            flag.words.len() == other.words.len()
                && flag.words.iter().zip(&other.words).all(is_same)
                && facts.logic.implies(flag.words[0].when, other.words[0].when)
        })
    })
}

/// Whether a word may be any flags at all.
pub(crate) fn is_opaque(flag: &Flag<Item>) -> bool {
    let first = flag.words[0].value.pieces.first().and_then(|piece| piece.content.symbol());
    let inner = within_expression(flag);
    let is_unwritten = || {
        let text = flag.words[0].value.outline();
        regex!(r"[: ]\?( |>*$)").is_match(&text) || may_give_list(&text)
    };
    first.is_some_and(|symbol| !Facts::is_single_word(symbol))
        || !inner.is_empty() && (inner.iter().any(is_architecture) || is_unwritten())
}

/// The compiler that every call names with `-ccbin`, as an argument.
pub(crate) fn host_compiler(facts: &Facts) -> Option<String> {
    let named = |call: &Call| {
        let flag =
            flags_of(facts, call, None).into_iter().rfind(|flag| flag.is("--compiler-bindir"))?;
        let last = flag.words.last().filter(|word| word.when == Condition::ALWAYS)?;
        let mut symbols = last.value.symbols();
        let variable = symbols.next().and_then(|symbol| match symbol {
            Symbol::Outside(name) if name.starts_with("CMAKE_") => Some(format!("${{{name}}}")),
            Symbol::Environment(name) => Some(format!("$ENV{{{name}}}")),
            _ => None,
        });
        let is_written = last.value.pieces.iter().all(|piece| piece.origin.is_some());
        match variable.filter(|_| flag.value.as_deref() == Some("?")) {
            None => flag.value.filter(|_| is_written && last.text().is_some()),
            variable => variable,
        }
    };
    let mut names = facts.compile_calls().map(named);
    names.next()?.filter(|first| names.all(|name| name.as_ref() == Some(first)))
}

pub(crate) fn is_architecture<W>(flag: &Flag<W>) -> bool {
    matches!(flag.long, Some("--gpu-architecture" | "--gpu-code" | "--generate-code"))
}
