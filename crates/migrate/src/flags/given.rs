//! The flags that each call gave nvcc, as the model evaluates them.

use std::iter::once;

use cumigrate_model::{Condition, Form, Item, Place, Step, Value, target_key};
use cumigrate_options::{Flag, group};
use itertools::Itertools;

use super::GENERAL;
use super::architectures::is_architecture;
use crate::facts::{Call, Facts, Format};

/// FindCUDA's variable for one build type, or for all.
pub(super) fn variable(config: Option<&str>) -> String {
    config.map_or_else(|| GENERAL.to_owned(), |config| format!("{GENERAL}_{config}"))
}

/// `None` for all build types, and then each one.
pub(super) fn sections<'f>(facts: &'f Facts) -> impl Iterator<Item = Option<&'f str>> {
    once(None).chain(facts.configs.iter().map(|config| Some(config.as_str())))
}

/// Where at least one of the flags is given.
pub(super) fn when_any<'a>(
    facts: &Facts,
    flags: impl Iterator<Item = &'a Flag<Item>>,
) -> Condition {
    facts.logic.any(flags.map(|flag| flag.words[0].when))
}

/// Whether the project reads a variable for more than a message.
pub(super) fn is_looked_into(facts: &Facts, name: &str) -> bool {
    facts.real_reads(name).any(|(step, _)| facts.project.name(step) != "message")
}

/// The flags that a value holds, each word under its own condition.
pub(super) fn evaluated(facts: &Facts, value: &Value, step: &Step) -> Vec<Flag<Item>> {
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
    group(words.collect(), |word| word.value.outline())
}

/// What a call gave nvcc from the variable and `OPTIONS`, for all build types or for one.
pub(super) fn flags_of(facts: &Facts, call: &Call, config: Option<&str>) -> Vec<Flag<Item>> {
    if config.is_some() && call.format != Some(Format::Object) {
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
pub(super) fn all_flags(facts: &Facts, call: &Call) -> Vec<Flag<Item>> {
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
pub(super) fn is_opaque(flag: &Flag<Item>) -> bool {
    let first = flag.words[0].value.pieces.first().and_then(|piece| piece.content.symbol());
    first.is_some_and(|symbol| !Facts::is_single_word(symbol))
}

/// The compiler that every call names with `-ccbin`, as an argument.
pub(crate) fn host_compiler(facts: &Facts) -> Option<String> {
    let named = |call: &Call| {
        let flag =
            flags_of(facts, call, None).into_iter().rfind(|flag| flag.is("--compiler-bindir"))?;
        let last = flag.words.last().filter(|word| word.when == Condition::ALWAYS)?;
        let is_written = last.value.pieces.iter().all(|piece| piece.origin.is_some());
        flag.value.filter(|_| is_written && last.text().is_some())
    };
    let mut names = facts.compile_calls().map(named);
    names.next()?.filter(|first| names.all(|name| name.as_ref() == Some(first)))
}
