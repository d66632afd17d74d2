//! Wrappers that hand all their arguments on, the target's name among them.

use cumigrate_model::{Meaning, Step};
use itertools::Itertools;

use crate::facts::{CallSite, Facts};
use crate::plan::Plan;

/// Gives the name a parameter of its own, which the new lines can refer to.
pub(super) fn name_the_target(facts: &Facts, plan: &mut Plan) {
    for site in facts.target_sites() {
        if facts.project[site.site].arguments.is_empty() {
            continue;
        }
        let list = plan.editor.argument(site.site, 0);
        let Some(definition) = sole_reader(facts, site) else { continue };
        let parameters = definition.arguments.len();
        if list == "${ARGN}" || list == "${ARGV}" && parameters == 1 {
            let name = facts.unused_name("target_name");
            plan.editor.append_to_argument(definition.site, parameters - 1, &format!(" {name}"));
            plan.editor.replace_argument(site.site, 0, format!("${{{name}}} ${{ARGN}}"));
        }
    }
}

/// The wrapper around a call, if nothing else in it reads `ARGN`.
fn sole_reader<'p>(facts: &Facts<'p>, site: &CallSite<'p>) -> Option<&'p Step> {
    let project = facts.project;
    let is_call = |step: &&Step| matches!(step.meaning, Meaning::OwnFunction | Meaning::OwnMacro);
    let wrapper = |step: &'p Step| project.ancestry(step).skip(1).find(is_call);
    let name = project.name(wrapper(site.calls[0].step)?);
    let readers = facts.reads("ARGN").iter().map(|(step, _)| *step);
    let mut others = readers.filter(|step| step.site != site.site).filter_map(wrapper);
    if others.any(|call| project.name(call) == name) {
        return None;
    }
    let is_named = |step: &&Step| step.word(0).is_some_and(|it| it.eq_ignore_ascii_case(name));
    let definitions = project.steps_named(&["function", "macro"]).filter(is_named);
    definitions.unique_by(|step| step.site).exactly_one().ok()
}
