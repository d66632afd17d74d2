//! The targets that the CUDA language compiles, and what reaches each of them.

mod command_line;
pub(crate) mod words;

use cumigrate_model::{Condition, Entry, Item, Meaning, Property, Step, Target, Value, is_true};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(crate) use command_line::{FLAGS_VARIABLES, Route, Setting, settings};
pub(crate) use words::Word;

use crate::context::Context;

/// One visit to a command that makes a target with CUDA sources.
pub(crate) struct CudaTarget<'c, 'p> {
    pub target: &'c Target<'p>,
    pub definition: &'p Step,
    /// Where it has such sources and the language is on.
    pub when: Condition,
    /// The options of its compile commands, in their order.
    pub settings: Vec<Setting<'p>>,
}

pub(crate) fn cuda_targets<'c, 'p>(context: &'c Context<'p>) -> Vec<CudaTarget<'c, 'p>> {
    let logic = context.logic;
    let enabled = logic.any(context.enablings.iter().map(|&(_, when)| when));
    let overrides = context.targets.properties.iter().filter(|property| {
        property.kind == "SOURCE"
            && (property.name.is("LANGUAGE") || property.name.is("HEADER_FILE_ONLY"))
    });
    let overrides = overrides.collect_vec();
    let mut found = Vec::new();
    for target in context.targets.all().filter(|target| target.is_built()) {
        let sources = target.sources.iter().filter(|source| source.applies_to_owner());
        let compiles = logic.any(sources.map(|source| is_cuda(context, source, &overrides)));
        for &definition in &target.definitions {
            let when = logic.and(logic.and(definition.when, enabled), compiles);
            if when != Condition::NEVER && definition.meaning == Meaning::Ordinary {
                let settings = command_line::of_target(context, target, definition, when);
                found.push(CudaTarget { target, definition, when, settings });
            }
        }
    }
    found
}

fn is_cuda(context: &Context, source: &Entry, overrides: &[&Property]) -> Condition {
    let logic = context.logic;
    let file_name = |item: &Item| item.value.outline().rsplit('/').next().map(str::to_owned);
    let name = file_name(source.item).unwrap_or_default();
    let mut is_cuda =
        Condition::constant(name.rsplit_once('.').is_some_and(|(_, end)| end == "cu"));
    for property in overrides {
        let mut owners = property.owners.iter().filter_map(file_name);
        if name != "?" && owners.any(|owner| owner == name) {
            let compiles =
                Condition::constant(property.values.iter().any(|value| value.is("CUDA")));
            is_cuda = logic.choose(property.step.when, compiles, is_cuda);
        }
    }
    logic.and(is_cuda, logic.and(source.step.when, source.item.when))
}

pub(crate) fn name(definition: &Step) -> String {
    match definition.word(0) {
        Some(name) => format!("`{name}`"),
        None => "a target".to_owned(),
    }
}

/// A target's property once all commands have run, starting from `CMAKE_<name>`. `None` if a
/// command sets it on targets that are not known.
pub(crate) fn property(
    context: &Context,
    target: &Target,
    definition: &Step,
    name: &str,
) -> Option<Value> {
    let logic = context.logic;
    let mut value = context.project.value_at(&format!("CMAKE_{name}"), definition);
    let properties = context.targets.properties.iter();
    for property in properties.filter(|one| one.kind == "TARGET" && one.name.is(name)) {
        for owner in property.owners {
            match context.targets.get(&owner.value) {
                Some(owner) if owner.is(target) => {
                    let new = Value::from_items(property.values, logic);
                    let when = logic.given(property.step.when, definition.when);
                    value = Value::choose(when, &new, &value, logic);
                }
                None if owner.text().is_none() => return None,
                _ => {}
            }
        }
    }
    Some(value)
}

/// The known forms of a property that holds one word.
pub(crate) fn property_words(context: &Context, of: &CudaTarget, name: &str) -> Vec<Word> {
    let value = property(context, of.target, of.definition, name).unwrap_or_default();
    let words = words::of_list(&value, of.when, context.logic);
    words.into_iter().filter(|word| !word.text.contains('?')).collect()
}

/// Where a property is known to be true.
pub(crate) fn is_on(context: &Context, of: &CudaTarget, name: &str) -> Condition {
    let words = property_words(context, of, name);
    context.logic.any(words.iter().filter(|word| is_true(&word.text)).map(|word| word.when))
}

/// A target and those that it links, directly or through links that `follow` accepts, each with
/// the configurations in which it does.
pub(crate) fn linked<'c, 'p>(
    context: &'c Context<'p>,
    start: &'c Target<'p>,
    follow: impl Fn(&Target, &Entry) -> bool,
) -> Vec<(&'c Target<'p>, Condition)> {
    let logic = context.logic;
    let mut found = vec![(start, Condition::ALWAYS)];
    let mut seen = FxHashSet::from_iter([std::ptr::from_ref(start)]);
    let mut next = 0;
    while let Some(&(owner, reached)) = found.get(next) {
        for link in &owner.links {
            let counts = if next == 0 { link.applies_to_owner() } else { follow(owner, link) };
            let Some(target) = context.targets.get(&link.item.value).filter(|_| counts) else {
                continue;
            };
            if seen.insert(std::ptr::from_ref(target)) {
                found.push((target, logic.and(reached, logic.and(link.step.when, link.item.when))));
            }
        }
        next += 1;
    }
    found
}

/// Whether a link of `owner` ends up on the link line of those that link `owner`.
pub(crate) fn is_handed_on(context: &Context, owner: &Target, link: &Entry) -> bool {
    link.applies_to_consumers() || context.is_static(owner)
}
