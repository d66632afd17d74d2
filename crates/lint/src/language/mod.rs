//! When and where the CUDA language is enabled.

mod absent;
mod features;
mod late;
mod scope;
mod unused;

use cumigrate_model::{Condition, Step};

pub(crate) use late::{dead_defaults, once_set};
pub(crate) use scope::inner_scope;

use crate::Finding;
use crate::build::CudaTarget;
use crate::conditions::{asks_about, is_opaque};
use crate::context::Context;

pub(crate) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    [
        late::compilers(context),
        late::architectures(context),
        scope::check(context, targets),
        absent::check(context),
        features::check(context, targets),
        unused::check(context).into_iter().collect(),
    ]
    .concat()
}

/// Whether a step or its condition asks if the language is on, as it may be in a parent project.
fn waits_for_language(context: &Context, step: &Step, when: Condition) -> bool {
    let (project, logic) = (context.project, context.logic);
    // The check finds a compiler, and enables nothing.
    let is_checked = project.steps_named(&["check_language"]).any(|it| it.has("CUDA"));
    let tells = |name: &str| match name {
        "CMAKE_CUDA_COMPILER" => !is_checked && context.writes(name).is_empty(),
        _ => {
            name.starts_with("CMAKE_CUDA_COMPILE")
                || name.to_ascii_uppercase().contains("LANGUAGES")
        }
    };
    let mut queries = project.steps_named(&["get_property", "get_cmake_property"]);
    asks_about(logic, when, tells)
        || step.reads.iter().any(|read| tells(&read.name))
        || logic.atoms(when).iter().any(is_opaque) && queries.any(|it| it.has("ENABLED_LANGUAGES"))
}

/// Whether CMake has filled in nvcc's default architecture by this step (CMP0104).
pub(crate) fn has_default_architectures(context: &Context, step: &Step) -> bool {
    let first = context.enablings.first().filter(|(enabling, _)| enabling.id < step.id);
    first.is_some_and(|(enabling, _)| context.policies.is_new("CMP0104", (3, 18), enabling))
}
