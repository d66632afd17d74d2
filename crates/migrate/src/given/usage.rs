//! The definitions, folders and options that a project gives its directories and targets.

use cumigrate_model::{Condition, Item, Step, Target, entries};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::{Call, Facts};

/// A list that directories and targets have, with the commands that add to it.
#[derive(Clone, Copy)]
pub(crate) struct UsageProperty {
    pub name: &'static str,
    directory_commands: &'static [&'static str],
    target_command: &'static str,
}

pub(crate) const DEFINITIONS: UsageProperty = UsageProperty {
    name: "COMPILE_DEFINITIONS",
    directory_commands: &["add_definitions", "add_compile_definitions"],
    target_command: "target_compile_definitions",
};
pub(crate) const FOLDERS: UsageProperty = UsageProperty {
    name: "INCLUDE_DIRECTORIES",
    directory_commands: &["include_directories"],
    target_command: "target_include_directories",
};
pub(crate) const OPTIONS: UsageProperty = UsageProperty {
    name: "COMPILE_OPTIONS",
    directory_commands: &["add_compile_options"],
    target_command: "target_compile_options",
};

/// One element of such a list.
#[derive(Clone, Copy)]
pub(crate) struct Usage<'p> {
    pub step: &'p Step,
    pub item: &'p Item,
    /// The name of the target that is given it; `None` for the step's directory.
    pub target: Option<&'p Item>,
    pub is_for_owner: bool,
    pub is_for_consumers: bool,
}

impl UsageProperty {
    /// All that the project puts into the property, anywhere.
    pub fn elements<'p>(self, facts: &Facts<'p>) -> Vec<Usage<'p>> {
        let own = |step, item, target| Usage {
            step,
            item,
            target,
            is_for_owner: true,
            is_for_consumers: false,
        };
        let mut elements = Vec::new();
        for step in facts.project.steps_named(self.directory_commands) {
            elements.extend(step.items.iter().map(|item| own(step, item, None)));
        }
        for step in facts.project.steps_named(&[self.target_command]) {
            elements.extend(entries(step, 1).map(|entry| Usage {
                is_for_owner: entry.applies_to_owner(),
                is_for_consumers: entry.applies_to_consumers(),
                ..own(step, entry.item, step.items.first())
            }));
        }
        let interface = format!("INTERFACE_{}", self.name);
        for property in &facts.targets.properties {
            let is_for_consumers = property.name.is(&interface);
            let targets = match property.kind {
                _ if !is_for_consumers && !property.name.is(self.name) => continue,
                "TARGET" => {
                    property.owners.iter().filter(|it| !it.is("APPEND")).map(Some).collect()
                }
                "DIRECTORY" => vec![None],
                _ => continue,
            };
            let given = targets.into_iter().cartesian_product(property.values);
            elements.extend(given.map(|(target, item)| Usage {
                is_for_owner: !is_for_consumers,
                is_for_consumers,
                ..own(property.step, item, target)
            }));
        }
        elements
    }
}

impl<'p> Usage<'p> {
    pub fn when(&self, facts: &Facts) -> Condition {
        facts.logic.and(self.step.when, self.item.when)
    }

    /// The target that is given it, if the model knows that one.
    pub fn owner<'f>(&self, facts: &'f Facts<'p>) -> Option<&'f Target<'p>> {
        facts.targets.get(&self.target?.value).filter(|target| !target.definitions.is_empty())
    }

    /// Whether other projects get it too.
    pub fn is_exported(&self, facts: &Facts<'p>) -> bool {
        self.is_for_consumers && self.owner(facts).is_some_and(|owner| !owner.exports.is_empty())
    }

    /// Whether FindCUDA may have handed this definition or folder to nvcc for a call.
    pub fn reached_nvcc(&self, facts: &Facts<'p>, call: &Call) -> bool {
        if !facts.logic.overlap(self.when(facts), call.step.when) {
            return false;
        }
        let is_named =
            call.step.role().is_some_and(|it| it.makes_target() || it == Role::WrapSources);
        let target = facts.targets.subject_of(call.step).filter(|_| is_named);
        match (self.target, target) {
            (None, Some(_)) => facts.reaches(self.step, call.step),
            (None, None) => self.step.id < call.step.id && facts.reaches(self.step, call.step),
            (Some(_), None) => false,
            (Some(name), Some(target)) => match self.owner(facts) {
                Some(owner) if owner.is(target) => self.is_for_owner,
                Some(owner) => {
                    self.is_for_consumers
                        && facts.targets.providers(target).iter().any(|it| it.is(owner))
                }
                None => name.text().is_none(),
            },
        }
    }
}
