//! The targets that the CUDA language compiles, and what reaches each of them.

mod command_line;
pub(crate) mod compile_options;
pub(crate) mod expressions;
pub(crate) mod sources;
mod usage;
pub(crate) mod words;

use cumigrate_model::{Condition, Entry, Meaning, Property, Step, Target, Value, is_true};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(crate) use command_line::{FLAGS_VARIABLES, Route, Setting, settings};
pub(crate) use sources::Source;
pub(crate) use usage::Usage;
pub(crate) use words::Word;

use crate::context::Context;

pub(crate) const ARCHITECTURES: &str = "CMAKE_CUDA_ARCHITECTURES";

/// One visit to a command that makes a target with CUDA sources.
pub(crate) struct CudaTarget<'c, 'p> {
    pub target: &'c Target<'p>,
    pub definition: &'p Step,
    /// Where it has such sources and the language is on.
    pub when: Condition,
    /// The options of its compile commands, in their order.
    pub settings: Vec<Setting<'p>>,
}

/// The visits that make one target. `all` is in the order of [`cuda_targets`].
pub(crate) fn visits<'t, 'c, 'p>(
    all: &'t [CudaTarget<'c, 'p>],
    target: &Target,
) -> &'t [CudaTarget<'c, 'p>] {
    let key = |target: &Target| target.definitions.first().map(|step| step.id);
    let start = all.partition_point(|one| key(one.target) < key(target));
    let end = all.partition_point(|one| key(one.target) <= key(target));
    &all[start..end]
}

/// In the order in which the targets are first made.
pub(crate) fn cuda_targets<'c, 'p>(context: &'c Context<'p>) -> Vec<CudaTarget<'c, 'p>> {
    let logic = context.logic;
    let enabled = enabled(context);
    let mut found = Vec::new();
    let built = context.targets.all().filter(|target| target.is_built());
    for target in built.sorted_by_key(|target| target.definitions[0].id) {
        let sources = sources::for_cuda(context, target);
        let compiles = logic.any(sources.iter().map(|source| source.when));
        for &definition in &target.definitions {
            let when = logic.and(logic.and(definition.when, enabled), compiles);
            if when != Condition::NEVER && definition.meaning == Meaning::Ordinary {
                let mut settings = command_line::of_target(context, target, definition, when);
                for source in &sources {
                    let when = logic.and(when, source.when);
                    settings.extend(command_line::of_source(
                        context,
                        source.name(),
                        definition,
                        when,
                    ));
                }
                found.push(CudaTarget { target, definition, when, settings });
            }
        }
    }
    found
}

/// The values that a command gives a property.
pub(crate) fn property_entries<'p>(
    property: &Property<'p>,
) -> impl Iterator<Item = Entry<'p>> + use<'p> {
    let step = property.step;
    property.values.iter().map(move |item| Entry { step, item, scope: None })
}

/// If no target is known to have CUDA sources, those that may: their sources only a configure
/// knows. Each comes as the command that makes it, with the configurations that have the language.
pub(crate) fn possible_targets<'p>(
    context: &Context<'p>,
    known: &[CudaTarget],
) -> Vec<(&'p Step, Condition)> {
    let is_unknown = |source: &Entry| source.item.value.outline().ends_with('?');
    let targets = context.targets.all().filter(|target| {
        known.is_empty() && target.is_built() && target.sources.iter().any(is_unknown)
    });
    let (definitions, enabled) = (targets.flat_map(|target| &target.definitions), enabled(context));
    let possible = definitions.map(|&step| (step, context.logic.and(step.when, enabled)));
    possible.filter(|&(_, when)| when != Condition::NEVER).collect()
}

/// The commands that enable the language where no earlier one has.
pub(crate) fn first_enablings<'p>(
    context: &Context<'p>,
) -> impl Iterator<Item = (&'p Step, Condition)> {
    let mut enabled = Condition::NEVER;
    context.enablings.iter().copied().filter(move |&(_, when)| {
        let is_first = !context.logic.overlap(enabled, when);
        enabled = context.logic.or(enabled, when);
        is_first
    })
}

pub(crate) fn enabled(context: &Context) -> Condition {
    context.logic.any(context.enablings.iter().map(|&(_, when)| when))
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
    if context.properties.is_set_on_unknown_targets(name) {
        return None;
    }
    let mut value = context.project.value_at(&format!("CMAKE_{name}"), definition);
    for property in context.target_property(target, name) {
        let kept = property.step.has("APPEND").then(|| value.items(definition.when, logic));
        let new = Value::from_items(kept.iter().flatten().chain(property.values), logic);
        let when = logic.given(property.step.when, definition.when);
        value = Value::choose(when, &new, &value, logic);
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

/// A target's own entries of one kind, and those that it gets from what it links.
fn with_provided<'p>(
    context: &Context<'p>,
    target: &Target<'p>,
    of: for<'t> fn(&'t Target<'p>) -> &'t Vec<Entry<'p>>,
) -> Vec<Entry<'p>> {
    let provided = context.targets.providers(target).into_iter().flat_map(of);
    let own = of(target).iter().filter(|entry| entry.applies_to_owner());
    own.chain(provided.filter(|entry| entry.applies_to_consumers())).copied().collect()
}

/// The compile features that may reach a target.
pub(crate) fn features<'p>(context: &Context<'p>, target: &Target<'p>) -> Vec<Entry<'p>> {
    with_provided(context, target, |owner| &owner.features)
}

/// The links whose usage requirements may reach a target.
pub(crate) fn usage_links<'p>(context: &Context<'p>, target: &Target<'p>) -> Vec<Entry<'p>> {
    with_provided(context, target, |owner| &owner.links)
}
