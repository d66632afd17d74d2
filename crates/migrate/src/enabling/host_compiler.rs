//! The host compiler, which the CUDA language has to know before it is enabled.

use cumigrate_model::{Read, Step, Value};
use cumigrate_rules::inventory::Module;

use super::language::Enabling;
use super::toolkit_search::names_target_folder;
use crate::edit::{Lines, guarded};
use crate::facts::Facts;
use crate::given::settings::HOST_COMPILER;
use crate::plan::{CheckEach, Plan, Planned};
use crate::style::Style;

const MODERN: &str = "CMAKE_CUDA_HOST_COMPILER";
const C_COMPILER: &str = "CMAKE_C_COMPILER";

/// Gives the host compiler its new name. The language has to be enabled after the choice.
pub(crate) fn rename(facts: &Facts, enabling: &Enabling, plan: &mut Plan) -> Planned {
    let writes = facts.writes(HOST_COMPILER);
    facts.compile_calls().filter(|_| !writes.is_empty()).check_each(|call| {
        let chosen =
            |step: &Step| facts.project.variable(HOST_COMPILER, step.moment, call.step.when).value;
        let mut points = enabling
            .points
            .iter()
            .filter(|point| facts.project.is_within(call.step.directory, point.step.directory));
        if !points.any(|point| chosen(point.step) == chosen(call.step)) {
            let message =
                "this target has a host compiler of its own, and the CUDA language has one for all";
            return facts.refuse(call.step.site, message, "two-host-compilers");
        }
        Ok(())
    })?;
    if !keeps_name(facts) && facts.runs_nvcc() {
        if facts.reads(MODERN).iter().any(|(it, _)| it.has(HOST_COMPILER)) {
            crate::inputs::stop_hiding(facts, plan, HOST_COMPILER);
        }
        crate::inputs::rename(facts, plan, HOST_COMPILER, MODERN)?;
    }
    Ok(())
}

fn keeps_name(facts: &Facts) -> bool {
    let is_used = |(step, read): (&Step, &Read)| match facts.project.name(step) {
        "message" => read.writers.is_empty(),
        // Above the find, a test asks only whether the builder has chosen.
        "if" | "elseif" => facts.project.loads().any(|load| load.id < step.id),
        _ => true,
    };
    facts.keeps_module
        || facts.is_builders(HOST_COMPILER)
        || facts.real_reads(HOST_COMPILER).any(is_used)
}

/// Whether nvcc is told which host compiler to use.
pub(crate) fn is_chosen(facts: &Facts) -> bool {
    is_chosen_by_scripts(facts) || takes_c_compiler(facts)
}

pub(crate) fn is_chosen_by_scripts(facts: &Facts) -> bool {
    facts.is_written(HOST_COMPILER) || facts.is_written(C_COMPILER) || !own_choice(facts).is_empty()
}

/// FindCUDA gave nvcc the C compiler, which matters once the project shows that one is picked.
pub(crate) fn takes_c_compiler(facts: &Facts) -> bool {
    let is_picked = facts.is_written(C_COMPILER)
        || names_target_folder(facts)
        || facts.code.has_toolchain_with_c_compiler()
        || facts.enables_c()
            && (facts.style == Style::Compatible || facts.code.passes_c_compiler());
    let is_always_named = || {
        let writes = facts.writes(HOST_COMPILER).iter().map(|(step, _)| step.when);
        let named = facts.logic.any(writes);
        facts.compile_steps().all(|call| facts.logic.implies(call.when, named))
            || crate::given::flags::host_compiler(facts).is_some()
    };
    is_picked && facts.module == Module::Stock && !is_always_named()
}

/// The lines that pass the project's choice on, where renaming its variable does not.
fn own_choice(facts: &Facts) -> Lines {
    if let Some(compiler) = crate::given::flags::host_compiler(facts) {
        return vec![format!("set({MODERN} {compiler})")];
    }
    if !keeps_name(facts) || !facts.is_written(HOST_COMPILER) && !facts.is_handed_in(HOST_COMPILER)
    {
        return Lines::new();
    }
    let test = format!("{HOST_COMPILER} AND NOT {MODERN}");
    guarded(Some(&test), vec![format!("set({MODERN} ${{{HOST_COMPILER}}})")])
}

/// The lines with which CMake's test of nvcc gets the host compiler that the sources get.
pub(crate) fn preparation(facts: &Facts) -> Lines {
    let mut lines = own_choice(facts);
    if takes_c_compiler(facts) {
        let default = vec![format!("set({MODERN} ${{{C_COMPILER}}})")];
        lines.extend(guarded(Some(&format!("NOT {MODERN}")), default));
    }
    if always_allows_unsupported(facts) {
        lines.push(
            "string(APPEND CMAKE_CUDA_FLAGS_INIT \" -allow-unsupported-compiler\")".to_owned(),
        );
    }
    lines
}

pub(crate) fn always_allows_unsupported(facts: &Facts) -> bool {
    let spellings =
        ["-allow-unsupported-compiler", "--allow-unsupported-compiler"].map(Value::from);
    let allows =
        |call| spellings.iter().any(|flag| crate::given::flags::includes(facts, call, flag));
    facts.runs_nvcc() && facts.compile_calls().all(allows)
}
