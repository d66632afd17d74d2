//! A command of the project's own that takes the name, and from then on the place, of FindCUDA's.

use cumigrate_model::{Meaning, Site, Step};
use cumigrate_rules::inventory;
use itertools::Itertools;

use super::uncalled::end_of;
use crate::facts::Facts;
use crate::plan::Plan;

fn defined_name(definition: &Step) -> Option<String> {
    definition
        .word(0)
        .map(|it| it.to_ascii_lowercase())
        .filter(|it| inventory::commands().contains_key(it))
}

/// Gives the project's commands names of their own. A call that can mean either asks which.
pub(super) fn tell_apart(facts: &Facts, plan: &mut Plan) {
    let project = facts.project;
    let definitions = project.steps_named(&["function", "macro"]);
    let definitions = definitions.filter_map(|it| Some((defined_name(it)?, it))).collect_vec();
    let is_defined = |name: &str| definitions.iter().any(|it| it.0 == name);
    let calls =
        project.script_steps().filter(|it| is_defined(project.name(it))).unique_by(|it| it.site);
    let calls = calls.collect_vec();
    let is_own = |visit: &Step| matches!(visit.meaning, Meaning::OwnFunction | Meaning::OwnMacro);
    let is_mixed = |site: Site| {
        project.visits(site).any(|it| it.meaning == Meaning::Contested)
            || !project.visits(site).map(is_own).all_equal()
    };
    // A later load would bring FindCUDA's back, and a wrapper calls it with an underscore.
    let stays_in_force = |definition: &Step| project.loads().all(|load| load.id < definition.id);
    let is_wrapped = |step: &Step| project.name(step).strip_prefix('_').is_some_and(is_defined);
    if !calls.iter().any(|call| is_mixed(call.site))
        || !definitions.iter().all(|it| stays_in_force(it.1))
        || project.script_steps().any(is_wrapped)
    {
        return;
    }
    let own_name = |name: &str| facts.unused_name(&format!("own_{name}"));
    for (name, definition) in definitions.iter().unique_by(|it| it.1.site) {
        plan.editor.replace_argument(definition.site, 0, own_name(name));
    }
    for call in calls {
        let (site, name) = (call.site, project.name(call));
        let is_within_copy = definitions.iter().any(|(_, head)| {
            let body = |end: Site| head.site.command..end.command;
            head.site.file == site.file
                && end_of(facts, head).is_some_and(|end| body(end).contains(&site.command))
        });
        if is_within_copy || project.visits(site).all(is_own) {
            plan.editor.replace(site.file, project[site].name_span, own_name(name));
        } else if is_mixed(site) {
            let (own, arguments) = (own_name(name), plan.editor.arguments(site).join(" "));
            let [test, otherwise, end] =
                [&format!("if(COMMAND {own})"), "else()", "endif()"].map(str::to_owned);
            let lines = vec![
                test,
                format!("{own}({arguments})"),
                otherwise,
                format!("{name}({arguments})"),
                end,
            ];
            plan.editor.replace_command(site, lines);
        }
    }
}
