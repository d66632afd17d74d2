//! `forced-architectures`: a list that leaves the builder no say.

use cumigrate_model::{Place, Step, is_true};
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits::{self, Release};
use itertools::Itertools;

use super::{Choice, ENVIRONMENT, PROPERTY};
use crate::Finding;
use crate::build::{ARCHITECTURES, words};
use crate::context::Context;

/// A list with something that this release lacks is set late on purpose. As a default above the
/// language, it would stop the configure, where it now stops only the build.
const RECENT: Release = Release(12, 0);

pub(super) fn check(context: &Context, choices: &[Choice]) -> Vec<Finding> {
    // FindCUDA's targets have architectures of their own, which the list does not show.
    if context.uses_findcuda || !context.reads(ENVIRONMENT).is_empty() {
        return Vec::new();
    }
    let holds_one = |choice: &&Choice| {
        let mut names = MODERN.one_architecture.iter();
        names.any(|name| !context.target_property(choice.target, name).is_empty())
    };
    let choices = choices.iter().filter(|choice| !holds_one(choice)).collect_vec();
    // Where targets differ, one list from the builder would not do for all.
    let is_uniform = choices.iter().map(|choice| choice.value.outline()).all_equal();
    let forced = choices.iter().filter(|choice| is_uniform && is_fixed(context, choice));
    let places = forced.filter_map(|choice| place(context, choice)).unique();
    let findings = places.map(|place| {
        let message = "this overrides the architectures that a builder passes with -D or CUDAARCHS";
        context.finding("forced-architectures", place, message).with_help(format!(
            "make it a default: set({ARCHITECTURES} … CACHE STRING \"\") above the command that enables CUDA"
        ))
    });
    findings.collect()
}

fn is_fixed(context: &Context, choice: &Choice) -> bool {
    if choice.value.is_empty() || choice.value.symbols().next().is_some() {
        return false;
    }
    let list = words::of_list(&choice.value, choice.when, context.logic);
    let is_old = |name| toolkits::architecture(name).is_some_and(|it| it.is_gone_in(RECENT));
    // Code for `90a` needs just that GPU.
    list.iter().all(|word| is_true(&word.text) && !is_old(word.architecture()))
        && !list.iter().all(|word| word.architecture().ends_with('a'))
}

/// The command that drops the builder's list, unless the project has looked at that list first.
fn place(context: &Context, choice: &Choice) -> Option<Place> {
    let properties = context.target_property(choice.target, PROPERTY);
    let (step, place) = if let Some(property) = properties.first() {
        (property.step, context.argument(property.step.site, property.name.argument))
    } else {
        // What is appended to the list takes nothing away.
        let built_on = |step: &&Step| {
            let read = step.reads.iter().find(|read| *read.name == *ARCHITECTURES)?;
            read.writers.iter().next().map(|&writer| &context.project[writer])
        };
        let step =
            std::iter::successors(choice.writers(context).first().copied(), built_on).last()?;
        let write = step.writes.iter().find(|write| *write.name == *ARCHITECTURES)?;
        (step, context.name_of(step, write))
    };
    let mut earlier = context.uses(ARCHITECTURES).take_while(|(user, _)| user.id < step.id);
    let sees_builders = earlier.any(|(_, read)| read.value.symbols().next().is_some());
    (!sees_builders).then_some(place)
}
