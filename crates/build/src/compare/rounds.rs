//! What one round of a loop cannot show, where it stands for an unknown number of them.

use cumigrate_model::{Cause, Project, Step, StepId};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// The settings for nvcc in such a loop that would carry over into its later rounds.
pub fn carried_over(project: &Project) -> Vec<String> {
    let loops = project.unseen.iter().filter(|it| it.cause == Cause::Rounds);
    let loops: FxHashSet<StepId> = loops.map(|it| it.step).collect();
    if loops.is_empty() {
        return Vec::new();
    }
    let around = |step| project.ancestry(step).map(|it| it.id).filter(|id| loops.contains(id));
    let making: FxHashSet<_> =
        project.steps_named(&["add_library", "add_executable"]).flat_map(around).collect();
    let writes = |step: &Step, start: &str| step.writes.iter().any(|it| it.name.starts_with(start));
    let carries_over = |step| {
        let is_for_directory =
            writes(step, "CMAKE_CUDA_") || project.name(step) == "add_compile_options";
        writes(step, "CMAKE_CUDA_ARCHITECTURES") && around(step).next().is_some()
            || is_for_directory && around(step).any(|id| making.contains(&id))
    };
    let describe = |step: &Step| {
        let arguments = step.arguments.iter().map(cumigrate_model::Value::outline).join(" ");
        format!("`{}({arguments})` may reach a later round of its loop", project.name(step))
    };
    project.steps().iter().filter(|step| carries_over(step)).map(describe).collect()
}
