//! When and where the CUDA language is enabled.

mod absent;
mod features;
mod late;
mod scope;
mod unused;

use cumigrate_model::Step;

pub(crate) use late::{dead_defaults, once_set};
pub(crate) use scope::inner_scope;

use crate::Finding;
use crate::build::CudaTarget;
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

/// Whether CMake has filled in nvcc's default architecture by this step (CMP0104).
pub(crate) fn has_default_architectures(context: &Context, step: &Step) -> bool {
    let first = context.enablings.first().filter(|(enabling, _)| enabling.id < step.id);
    first.is_some_and(|(enabling, _)| context.policies.is_new("CMP0104", (3, 18), enabling))
}
