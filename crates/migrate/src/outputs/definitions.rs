//! Code that gives one of FindCUDA's results its old value.

use cumigrate_model::Place;
use cumigrate_rules::inventory::Output;
use itertools::Itertools;

use super::{DEVICE_RUNTIME, is_only_linked};
use crate::edit::Lines;
use crate::facts::Facts;
use crate::given::settings::TOOLKIT_ROOT;
use crate::includes::{exact_folder, needs_exact_folder};
use crate::linking::Runtime;
use crate::plan::{Planned, VERSION, find_library};

/// The lines that give an old name its old value.
pub(super) fn definition(
    facts: &Facts,
    runtime: &Runtime,
    name: &str,
    output: &Output,
    place: Place,
    may_name_targets: bool,
) -> Planned<Lines> {
    let set = |value: &str| Ok(vec![format!("set({name} {value})")]);
    let is_linked = || {
        may_name_targets && facts.reads(name).iter().all(|(_, it)| is_only_linked(facts, it.place))
    };
    match (&output.variable, &output.value, output.libraries.as_deref()) {
        _ if needs_exact_folder(facts, name, output) => Ok(exact_folder(facts, name)),
        (Some(variable), ..) => set(&format!("${{{variable}}}")),
        (_, Some(value), _) => set(value),
        _ if name == "CUDA_LIBRARIES" => Ok(runtime.definition(facts, is_linked())),
        _ if name == DEVICE_RUNTIME && !is_linked() => Ok(vec![find_library(name, "cudadevrt")]),
        (.., Some([])) => Ok(Vec::new()),
        (.., Some(libraries)) if is_linked() => {
            set(&libraries.iter().map(|library| format!("CUDA::{library}")).join(" "))
        }
        (.., Some([library])) => {
            Ok(vec![find_library(name, library.strip_suffix("_driver").unwrap_or(library))])
        }
        (.., Some(libraries)) => {
            let library = facts.unused_name("library");
            let found = format!("CUDA_${{{library}}}_LIBRARY");
            Ok(vec![
                format!("set({name})"),
                format!("foreach({library} {})", libraries.join(" ")),
                find_library(&found, &format!("${{{library}}}")),
                format!("list(APPEND {name} ${{{found}}})"),
                "endforeach()".to_owned(),
            ])
        }
        _ if name.starts_with("CUDA_VERSION") => set(VERSION),
        _ if name == TOOLKIT_ROOT => {
            Ok(vec![format!("get_filename_component({name} ${{CUDAToolkit_BIN_DIR}} DIRECTORY)")])
        }
        _ => {
            let message = format!("`{name}` has no modern form that means the same here");
            let refusal = facts.refusal(place, message, "no-modern-result");
            Err(vec![refusal.with_help(format!("use {}", output.modern))])
        }
    }
}

/// Makes a definition visible in every directory. What `find_library` sets is so already.
pub(super) fn cached(definition: Lines) -> Lines {
    let cache = |line: String| match line.split_once('(').zip(line.strip_suffix(')')) {
        Some((("set", _), open)) => format!("{open} CACHE INTERNAL \"\")"),
        Some((("get_filename_component", _), open)) => format!("{open} CACHE)"),
        _ => line,
    };
    definition.into_iter().map(cache).collect()
}
