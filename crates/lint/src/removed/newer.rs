//! `architecture-too-new`: an architecture that came with a later release.

use cumigrate_model::{Condition, Place};
use cumigrate_rules::Severity;
use cumigrate_rules::toolkits::{self, Release};

use super::guards::{Guard, Guards};
use crate::Finding;
use crate::context::Context;

/// For a name such as `120` or `90a`, which the release does not have yet.
pub(super) fn finding(
    context: &Context,
    guards: &Guards,
    toolkit: Release,
    (name, place, when): (&str, Place, Condition),
) -> Option<Finding> {
    let since = toolkits::architecture_since(name)?;
    let guard = guards.of(when, toolkit);
    if guard == Guard::Certain || guards.asks_for_newer(when, toolkit) {
        return None;
    }
    let message =
        format!("architecture {name} came with CUDA {since}, so nvcc {toolkit} rejects it");
    let help = format!("add it only if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL {since})");
    let finding = context.finding("architecture-too-new", place, message).with_help(help);
    Some(if guard == Guard::Absent { finding } else { finding.at_most(Severity::Note) })
}
