//! `COMPILE_DEFINITIONS_<CONFIG>`, which CMake obeys under policy CMP0043 and FindCUDA did not read.

use cumigrate_model::{Item, Property};

use crate::facts::{Call, CallSite, Facts, Format, STANDARD_CONFIGS};
use crate::given::macros::{Given, given, name_in};
use crate::given::settings::PROPAGATE;
use crate::plan::{Placement, Plan};

pub(super) fn keep_from_nvcc(facts: &Facts<'_>, plan: &mut Plan) {
    for property in facts.targets.properties.iter().filter(|it| it.step.policies < (3, 0)) {
        let name = property.name.value.outline();
        let Some(config) = name.strip_prefix("COMPILE_DEFINITIONS_") else { continue };
        for site in facts.compiling() {
            if site.calls.iter().any(|call| reaches(facts, property, call)) {
                undefine(facts, property, config, site, plan);
            }
        }
    }
}

fn reaches(facts: &Facts, property: &Property, call: &Call) -> bool {
    let is_owner = |name: &Item| {
        facts.targets.get(&name.value).zip(facts.target_of(call)).is_some_and(|(a, b)| a.is(b))
    };
    match property.kind {
        "TARGET" => property.owners.iter().any(is_owner),
        "DIRECTORY" => facts.applies_to(property.step, call.step),
        _ => false,
    }
}

fn undefine<'p>(
    facts: &Facts<'p>,
    property: &Property,
    config: &str,
    site: &CallSite<'p>,
    plan: &mut Plan,
) {
    let has_ndebug = STANDARD_CONFIGS[1..].contains(&config)
        && site.format() == Format::Object
        && PROPAGATE.state(facts, site.steps()) == Some(true);
    for list in property.values.iter().map(|item| item.value.outline()) {
        let is_new = |it: &&str| !it.is_empty() && (*it != "NDEBUG" || !has_ndebug);
        for definition in list.split(';').filter(is_new) {
            let name = name_in(definition);
            let is_known = !config.contains('?') && !name.contains(['?', '$']);
            match site.agreed(|call| given(facts, call, definition)).filter(|_| is_known) {
                Some(Given::Always) => {}
                Some(Given::Never) => {
                    let placement = Placement::Target(site.site);
                    plan.add_options(placement, Vec::new(), Some(config), &format!("-U{name}"));
                }
                _ => {
                    let message =
                        "these definitions for a build type never reached nvcc, and now do";
                    plan.note(facts, property.step.site, message);
                }
            }
        }
    }
}
