//! The files by which a package of ROS 2 hands CUDA on to those that depend on it.

use std::path::Path;

use itertools::Itertools;

use crate::files;

const DEPENDENCIES: &str = "set(_exported_dependencies";
/// FindCUDA's `CUDA_LIBRARIES`, which the package now exports by itself.
const RUNTIME: [&str; 6] =
    ["CUDA::cudart", "CUDA::cudart_static", "dl", "rt", "pthread", "Threads::Threads"];

pub(super) fn is_export(script: &Path) -> bool {
    files::name(script).starts_with("ament_cmake_export_")
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    command.trim_end_matches(')').split(' ')
}

/// Whether a command names the toolkit where the old one named FindCUDA.
pub(super) fn turns_to_toolkit(old: &str, new: &str) -> bool {
    let renamed = words(old).map(|word| if word == "CUDA" { "CUDAToolkit" } else { word });
    old != new && old.starts_with(DEPENDENCIES) && renamed.eq(words(new))
}

/// Whether a command of such a package only adds the runtime to what it exports.
pub(super) fn adds_runtime(old: &str, new: &str) -> bool {
    let known = words(old).collect_vec();
    let kept = words(new).filter(|word| known.contains(word) || !RUNTIME.contains(word));
    old.starts_with("set(_exported_librar") && kept.eq(words(old))
}
