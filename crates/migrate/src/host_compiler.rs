//! The host compiler, which the CUDA language has to know before it is enabled.

use cumigrate_model::{Read, Step};

use crate::edit::{Lines, guarded};
use crate::facts::Facts;
use crate::language::Enabling;
use crate::plan::{Plan, Planned};

pub(crate) const HOST_COMPILER: &str = "CUDA_HOST_COMPILER";

/// Gives the host compiler its new name. The language has to be enabled after the choice.
pub(crate) fn rename(facts: &Facts, enabling: &Enabling, plan: &mut Plan) -> Planned {
    let writes = facts.writes(HOST_COMPILER);
    for call in facts.compile_calls().filter(|_| !writes.is_empty()) {
        let chosen =
            |step: &Step| facts.project.variable(HOST_COMPILER, step.moment, call.step.when).value;
        let mut points = enabling
            .points
            .iter()
            .filter(|point| facts.project.is_within(call.step.directory, point.step.directory));
        if !points.any(|point| chosen(point.step) == chosen(call.step)) {
            let message =
                "this target has a host compiler of its own, and the CUDA language has one for all";
            return facts.refuse(
                call.step.site,
                message,
                "set CUDA_HOST_COMPILER once, before the first CUDA target",
            );
        }
    }
    if !keeps_name(facts) && facts.runs_nvcc() {
        if facts.reads("CMAKE_CUDA_HOST_COMPILER").iter().any(|(it, _)| it.has(HOST_COMPILER)) {
            crate::inputs::stop_hiding(facts, plan, HOST_COMPILER);
        }
        crate::inputs::rename(facts, plan, HOST_COMPILER, "CMAKE_CUDA_HOST_COMPILER")?;
    }
    Ok(())
}

fn keeps_name(facts: &Facts) -> bool {
    let is_used = |(step, read): (&Step, &Read)| {
        facts.project.name(step) != "message" || read.writers.is_empty()
    };
    facts.is_builders(HOST_COMPILER) || facts.real_reads(HOST_COMPILER).any(is_used)
}

/// Whether the project says which host compiler nvcc is to use.
pub(crate) fn is_chosen(facts: &Facts) -> bool {
    facts.is_written(HOST_COMPILER) || !choice(facts).is_empty()
}

/// The lines that pass the project's choice on, where renaming its variable does not.
pub(crate) fn choice(facts: &Facts) -> Lines {
    let set = |compiler: &str| vec![format!("set(CMAKE_{HOST_COMPILER} {compiler})")];
    if let Some(compiler) = crate::flags::host_compiler(facts) {
        return set(&compiler);
    }
    let is_written = facts.is_written(HOST_COMPILER);
    if keeps_name(facts) && (is_written || facts.is_handed_in(HOST_COMPILER)) {
        return guarded(Some(HOST_COMPILER), set(&format!("${{{HOST_COMPILER}}}")));
    }
    // FindCUDA gave nvcc the C compiler, which matters once the project has picked one.
    if !is_written && facts.is_written("CMAKE_C_COMPILER") {
        set("${CMAKE_C_COMPILER}")
    } else {
        Vec::new()
    }
}
