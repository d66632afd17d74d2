//! What a project got from the other modules that FindCUDA loaded, such as `FindThreads`.

use cumigrate_model::Step;
use cumigrate_rules::inventory::{self, Module};

use crate::facts::Facts;
use crate::given::settings::STATIC_RUNTIME;
use crate::plan::Plan;

/// `FindCUDAToolkit` loads the same modules, so a find of it stays wherever one is relied on.
pub(crate) fn keep<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    if facts.module == Module::Stock {
        keep_threads(facts, plan);
        keep_commands(facts, plan);
    }
}

/// The commands with which the project loads a module itself.
fn loaders<'p>(facts: &Facts<'p>, module: &str) -> Vec<&'p Step> {
    let names = [module, module.trim_start_matches("Find")];
    let steps = facts.project.steps_named(&["find_package", "include"]);
    steps.filter(|step| names.iter().any(|name| step.has(name))).collect()
}

fn keep_threads<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    let (project, borrowed) = (facts.project, inventory::borrowed());
    let own_finds = loaders(facts, "FindThreads");
    let relies_on_load = |step: &'p Step| {
        !own_finds.iter().any(|find| facts.dominates(find, step))
            && project.loads().any(|it| facts.is_seen_from(it, step) && facts.applies_to(it, step))
    };
    // FindCUDA looked for threads only for its static runtime, and FindCUDAToolkit always does.
    let were_not_found = || {
        let last = project.loads().last().map(|load| load.id);
        STATIC_RUNTIME.state(facts, project.loads()) == Some(false)
            && project.steps_named(&["find_package"]).all(|other| Some(other.id) > last)
    };
    for name in borrowed.variables.iter().filter(|name| !facts.is_written(name)) {
        for &(step, _) in facts.reads(name).iter().filter(|(step, _)| relies_on_load(step)) {
            let is_linked = project.name(step).ends_with("link_libraries");
            let unset = (!is_linked && were_not_found()).then(|| format!("unset({name})"));
            plan.define_for([step], &Vec::from_iter(unset));
        }
    }
    let takers = ["target_link_libraries", "link_libraries", "set_property", "if", "elseif"];
    for step in project.steps_named(&takers) {
        let is_named =
            step.items.iter().any(|item| item.value.outline().contains(&borrowed.target));
        if is_named && relies_on_load(step) {
            plan.need_toolkit(step);
        }
    }
}

fn keep_commands<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    for (command, module) in &inventory::borrowed().commands {
        let Some(call) = facts.project.steps_named(&[command.as_str()]).next() else { continue };
        let precedes = |step: &Step| step.id < call.id && facts.logic.overlap(step.when, call.when);
        if facts.project.loads().any(precedes) && !loaders(facts, module).into_iter().any(precedes)
        {
            plan.need_toolkit(call);
        }
    }
}
