//! What a project got from the other modules that FindCUDA loaded, such as `FindThreads`.

use cumigrate_model::Step;
use cumigrate_rules::inventory::{self, Module};

use crate::facts::Facts;
use crate::plan::Plan;

/// `FindCUDAToolkit` loads the same modules, so a find of it stays wherever one is relied on.
pub(crate) fn keep<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    let (project, borrowed) = (facts.project, inventory::borrowed());
    let loaders = |module: &str| {
        let names = [module, module.trim_start_matches("Find")];
        let steps = project.steps_named(&["find_package", "include"]);
        steps.filter(|step| names.iter().any(|name| step.has(name))).collect::<Vec<_>>()
    };
    let follows_load = |step: &Step| {
        let mut loads = project.loads().filter(|_| facts.module == Module::Stock);
        loads.any(|load| load.id < step.id && facts.logic.overlap(load.when, step.when))
    };

    let variables = borrowed.variables.iter().filter(|name| !facts.is_written(name));
    let reading = variables.flat_map(|name| facts.reads(name)).map(|&(step, _)| step);
    let takers = ["target_link_libraries", "link_libraries", "set_property", "if", "elseif"];
    let naming = project
        .steps_named(&takers)
        .filter(|step| step.items.iter().any(|it| it.value.outline().contains(&borrowed.target)));
    let own_finds = loaders("FindThreads");
    for step in reading.chain(naming).filter(|step| follows_load(step)) {
        let is_in_scope = project.loads().any(|load| facts.is_seen_from(load, step));
        if is_in_scope && !own_finds.iter().any(|find| facts.dominates(find, step)) {
            plan.need_toolkit(step);
        }
    }

    for (command, module) in &borrowed.commands {
        let first = project.steps_named(&[command.as_str()]).next();
        if let Some(call) = first.filter(|call| follows_load(call))
            && !loaders(module).iter().any(|loader| loader.id < call.id)
        {
            plan.need_toolkit(call);
        }
    }
}
