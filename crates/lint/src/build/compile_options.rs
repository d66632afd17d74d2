//! The compile options that a target has from its directories, itself and what it links.

use cumigrate_model::{Condition, Entry, Item, Step, Target, entries};
use itertools::Itertools;

use crate::context::Context;

const OWN: &str = "COMPILE_OPTIONS";
const FOR_CONSUMERS: &str = "INTERFACE_COMPILE_OPTIONS";

/// In the order of the command line, each with the configurations in which it gets there.
pub(crate) fn of_target<'p>(
    context: &Context<'p>,
    target: &Target<'p>,
    definition: &Step,
) -> Vec<(Entry<'p>, Condition)> {
    let mut own = of_directories(context, definition);
    own.extend(target.options.iter().filter(|option| option.applies_to_owner()));
    let own = with_property(context, target, OWN, own);
    let providers = (context.targets.may_inherit_options(target))
        .then(|| super::linked(context, target, |_, link| link.applies_to_consumers()));
    let provided = providers.into_iter().flatten().skip(1).flat_map(|(provider, when)| {
        let options = provider.options.iter().filter(|option| option.applies_to_consumers());
        let options = with_property(context, provider, FOR_CONSUMERS, options.copied().collect());
        options.into_iter().map(move |option| (option, when))
    });
    own.into_iter().map(|option| (option, Condition::ALWAYS)).chain(provided).collect()
}

/// The options once the commands that set their property directly have run.
fn with_property<'p>(
    context: &Context<'p>,
    target: &Target,
    name: &str,
    mut options: Vec<Entry<'p>>,
) -> Vec<Entry<'p>> {
    for property in context.target_property(target, name) {
        let step = property.step;
        if !step.has("APPEND") {
            options.retain(|option| option.step.id > step.id);
        }
        options.extend(property.values.iter().map(|item| Entry { step, item, scope: None }));
    }
    options
}

fn of_directories<'p>(context: &Context<'p>, definition: &Step) -> Vec<Entry<'p>> {
    let name = |step| context.project.name(step);
    let is_definition = |option: &Entry<'p>| name(option.step) == "add_definitions";
    // Definitions also reach the targets that their directory has made already.
    let steps = context.directory_options.around(definition.directory).filter(|step| {
        step.id < definition.id
            || name(step).ends_with("_definitions") && step.directory == definition.directory
    });
    let mut options = Vec::new();
    for step in steps {
        match name(step) {
            "add_compile_options" | "add_definitions" => options.extend(entries(step, 0)),
            "remove_definitions" => {
                options.retain(|option| !is_definition(option) || !removes(step, option.item));
            }
            _ => {
                if !step.has("APPEND") {
                    options.retain(is_definition);
                }
                options.extend(property_values(context, step));
            }
        }
    }
    options
}

fn removes(removal: &Step, flags: &Item) -> bool {
    let removed = removal.items.iter().map(|item| item.value.outline()).join(" ");
    let flags = flags.value.outline();
    removed.split_whitespace().any(|word| word == "?" || flags.split_whitespace().contains(&word))
}

/// What a command puts into the property of its own directory.
fn property_values<'p>(context: &Context, step: &'p Step) -> impl Iterator<Item = Entry<'p>> {
    let count = match context.project.name(step) {
        "set_directory_properties" => 1,
        _ if step.items[1].is("APPEND") || step.items[1].is("PROPERTY") => usize::MAX,
        _ => 0,
    };
    step.position(OWN).into_iter().flat_map(move |at| entries(step, at + 1).take(count))
}
