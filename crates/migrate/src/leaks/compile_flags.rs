//! `COMPILE_FLAGS`, which takes no generator expressions and so becomes compile options.

use cumigrate_model::{Item, Property, Target};
use itertools::Itertools;

use super::properties::{named_owners, reaches_native, remove_property, visits_of};
use super::{Guard, command_line_as_options, escape_references, has_host_code};
use crate::edit::Rank;
use crate::facts::Facts;
use crate::given::expressions::conditional;
use crate::plan::{CheckEach, Plan, Planned};

const NAME: &str = "COMPILE_FLAGS";

impl Guard<'_, '_> {
    pub(super) fn move_compile_flags(&self, property: &Property, plan: &mut Plan) -> Planned {
        let (facts, site) = (self.facts, property.step.site);
        let target = |owner: &Item| facts.targets.get(&owner.value);
        for visit in visits_of(facts, property) {
            check_owners(facts, visit)?;
            named_owners(visit).filter_map(target).check_each(|it| check_uses(facts, it))?;
        }
        let is_shared = reaches_native(facts, property);
        let positions = property.values.iter().map(|value| value.argument).dedup();
        escape_references(facts, site, positions.clone(), plan)?;
        let flags = positions.map(|at| plan.editor.argument_for_quotes(site, at)).join(" ");
        let option = conditional(
            &self.expression(site, is_shared, plan),
            &command_line_as_options(flags.trim()),
        );
        let needs_them = |position: &usize| {
            let mut owners = facts.given(site, *position).map(target);
            is_shared || owners.any(|owner| owner.is_none_or(|it| has_host_code(facts, it)))
        };
        let owners = named_owners(property).map(|owner| owner.argument).filter(needs_them);
        let lines = owners.filter(|_| !flags.trim().is_empty()).map(|position| {
            let owner = plan.editor.argument(site, position);
            format!("target_compile_options({owner} PRIVATE {option})")
        });
        let lines = lines.collect();
        plan.editor.insert_after(site, Rank::Settings, lines);
        remove_property(facts, property, plan)
    }
}

fn check_owners(facts: &Facts, property: &Property) -> Planned {
    if named_owners(property).map(|owner| owner.argument).all_unique() {
        return Ok(());
    }
    let message = "COMPILE_FLAGS would newly reach nvcc, and is set for a list of targets";
    facts.refuse(property.step.site, message, "compile-flags")
}

/// Options add up where the property was replaced, and cannot be read back under its name.
fn check_uses(facts: &Facts, target: &Target) -> Planned {
    let settings = facts.targets.property(target, NAME).map(|it| it.step).collect_vec();
    for (earlier, later) in settings.iter().tuple_combinations() {
        if facts.logic.overlap(earlier.when, later.when) && !later.has("APPEND_STRING") {
            let message = "COMPILE_FLAGS would newly reach nvcc, and is set more than once";
            return facts.refuse(later.site, message, "compile-flags");
        }
    }
    let mut reads = facts.property_reads(target, NAME);
    match reads.find(|read| settings.iter().any(|setting| setting.id < read.id)) {
        Some(read) => {
            let message = "COMPILE_FLAGS would newly reach nvcc, and is read back here";
            facts.refuse(read.site, message, "compile-flags")
        }
        None => Ok(()),
    }
}
