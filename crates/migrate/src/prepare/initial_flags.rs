//! `CUDA_NVCC_FLAGS_INIT` and its kin, from which FindCUDA filled its flags at the first load.

use cumigrate_model::{Condition, Destination, Step};

use crate::edit::Rank;
use crate::facts::Facts;
use crate::given::settings::initial_flags;
use crate::inputs;
use crate::plan::{Plan, Planned};

/// Has the project set the flags themselves.
pub(super) fn set_directly(facts: &Facts, plan: &mut Plan) -> Planned {
    let Some(load) = facts.project.loads().next() else { return Ok(()) };
    for initial in initial_flags() {
        let flags = initial.trim_end_matches("_INIT");
        let mut writes = facts.writes(initial).iter().map(|&(step, _)| step);
        let early = writes.find(|write| facts.project.loads().any(|load| write.id < load.id));
        let is_handed_in = facts.is_handed_in(initial);
        let own = facts.project.variable(flags, load.moment, load.when);
        let is_hidden = facts.logic.implies(load.when, own.defined);
        if early.is_none() && !is_handed_in || is_hidden {
            continue;
        }
        // The cache entry was seen everywhere, and a variable is seen only below the load.
        let is_seen = |step: &Step| facts.is_seen_from(load, step);
        if own.defined != Condition::NEVER || !facts.compile_steps().all(is_seen) {
            let message =
                format!("{initial} gives only some targets or configurations their flags");
            return facts.refuse(early.unwrap_or(load).site, message, "initial-flags");
        }
        if !is_handed_in && can_rename(facts, initial, flags, load) {
            inputs::rename(facts, plan, initial, flags)?;
        } else {
            let line = format!("set({flags} ${{{initial}}})");
            plan.editor.insert_after(load.site, Rank::Settings, vec![line]);
        }
    }
    Ok(())
}

fn can_rename(facts: &Facts, initial: &str, flags: &str, load: &Step) -> bool {
    let mut writes = facts.writes(initial).iter();
    writes.all(|(step, write)| step.id < load.id && write.destination == Destination::Scope)
        && facts.reads(initial).iter().all(|(step, _)| step.id < load.id)
        && facts.reads(flags).iter().all(|(step, _)| step.id > load.id)
}
