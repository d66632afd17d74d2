//! Choices of a compiler that stand in the way only by how or where they are written.

use cumigrate_model::{Step, target_key};
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::Facts;
use crate::flags::selection::may_detect_gpus;
use crate::host_compiler::HOST_COMPILER;
use crate::language::TOOLKIT_ROOT;
use crate::plan::Plan;

/// Removes a `CUDA_NVCC_EXECUTABLE` that names the toolkit's own nvcc.
pub(super) fn drop_default_nvcc(facts: &Facts, plan: &mut Plan) {
    for (step, write) in facts.writes("CUDA_NVCC_EXECUTABLE") {
        let root = facts.project.value_at(TOOLKIT_ROOT, step);
        let is_default = target_key(&write.value) == target_key(&root) + "/bin/nvcc";
        if is_default && facts.project.name(step) == "set" && facts.is_plain_statement(step) {
            plan.editor.remove_command(step.site);
        }
    }
}

/// Detecting GPUs now takes the language, which has to know its host compiler by then.
pub(super) fn choose_host_compiler_first(facts: &Facts, plan: &mut Plan) {
    let project = facts.project;
    let Ok(&(choice, _)) = facts.writes(HOST_COMPILER).iter().exactly_one() else { return };
    let detection = project.steps().iter().find(|step| may_detect_gpus(facts, step));
    let Some(anchor) = detection.and_then(|detection| facts.anchor(&[detection, choice])) else {
        return;
    };
    let is_between = |step: &Step| (anchor.id..choice.id).contains(&step.id);
    let can_move = anchor.id < choice.id
        && (anchor.parent, anchor.when) == (choice.parent, choice.when)
        && project.name(choice) == "set"
        && !plan.editor.has_comment(choice.site)
        && !facts.reads(HOST_COMPILER).iter().any(|(reader, _)| is_between(reader))
        && !facts.compile_calls().any(|call| is_between(call.step))
        && choice.reads.iter().all(|read| project.value_at(&read.name, anchor) == read.value);
    if can_move {
        let line = format!("set({})", plan.editor.arguments(choice.site).join(" "));
        plan.editor.insert_before(anchor.site, Rank::Settings, vec![line]);
        plan.editor.remove_command(choice.site);
    }
}
