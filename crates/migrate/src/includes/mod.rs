//! Include folders that FindCUDA added on its own account.

mod folder;
mod nvcc;
mod toolkit;

use cumigrate_model::Step;

use crate::facts::Facts;

pub(crate) use folder::{exact_folder, needs_exact_folder};
pub(crate) use nvcc::{NVCC_ONLY, keep_nvcc_folders, keep_toolkit_first};
pub(crate) use toolkit::keep_toolkit_headers;

const HEADERS: &str = "CUDA_INCLUDE_DIRS";

/// Whether the project has put folders of its own among the toolkit's by this call.
fn is_extended(facts: &Facts, call: &Step) -> bool {
    let writers = facts.project.variable(HEADERS, call.moment, call.when).writers;
    let writes = facts.writes(HEADERS);
    writers.iter().any(|&(writer, _)| writes.binary_search_by_key(&writer, |(it, _)| it.id).is_ok())
}
