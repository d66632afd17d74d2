//! FindCUDA's include folder was one folder, right below the toolkit's root. `FindCUDAToolkit` may
//! give several, from further down.

use cumigrate_model::{Meaning, Piece, Place, Step};
use cumigrate_rules::inventory::Output;

use crate::edit::Lines;
use crate::facts::Facts;

const FOLDERS: &str = "CUDAToolkit_INCLUDE_DIRS";
const CACHED: &str = "CUDA_TOOLKIT_INCLUDE";

/// Whether a result is the include folder, and the project needs it as FindCUDA gave it.
pub(crate) fn needs_exact_folder(facts: &Facts, name: &str, output: &Output) -> bool {
    let is_only_searched =
        |read: Place| facts.sinks(read).all(|step| takes_any_folders(facts, step, read));
    output.variable.as_deref() == Some(FOLDERS)
        && (facts.vendored_headers().is_some()
            || !facts.reads(name).iter().all(|(_, read)| is_only_searched(read.place)))
}

/// The lines that give a variable that one folder.
pub(crate) fn exact_folder(facts: &Facts, name: &str) -> Lines {
    let find = |name: &str| {
        format!(
            "find_path({name} cuda_runtime.h\n\
             HINTS ${{CUDAToolkit_TARGET_DIR}}/include ${{{FOLDERS}}} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)"
        )
    };
    // A search leaves a variable alone that is set already.
    if name != CACHED && facts.is_written(name) {
        vec![find(CACHED), format!("set({name} ${{{CACHED}}})")]
    } else {
        vec![find(name)]
    }
}

/// Whether a step does as well with a list of folders as with the one that was read at a place.
fn takes_any_folders(facts: &Facts, step: &Step, read: Place) -> bool {
    let is_folder = |piece: &Piece| piece.origin == Some(read);
    let mut carriers = step.items.iter().filter(|item| item.value.pieces.iter().any(is_folder));
    let command = facts.project.name(step);
    let searches = command.ends_with("include_directories");
    let is_whole = carriers.clone().all(|item| {
        let elements = item.value.items(step.when, facts.logic);
        let mut holders = elements.iter().filter(|it| it.value.pieces.iter().any(is_folder));
        holders.all(|holder| {
            let outline = holder.value.outline();
            outline.chars().all(|it| it == '?')
                || searches && outline.starts_with("$<") && outline.contains(":?>")
        })
    });
    match command {
        "message" | "mark_as_advanced" | "find_package_handle_standard_args" => true,
        "if" | "elseif" => {
            carriers.next().is_none() && !step.has("MATCHES") && !step.has("STREQUAL")
        }
        "try_compile" | "try_run" => carriers.all(|item| {
            let outline = item.value.outline();
            outline.starts_with("-DINCLUDE_DIRECTORIES") && outline.ends_with("=?")
        }),
        "find_path" | "find_file" => {
            is_whole && !step.items.iter().any(|item| item.value.outline().starts_with(".."))
        }
        "list" if step.has("REMOVE_ITEM") || step.has("SORT") || step.has("REVERSE") => is_whole,
        "set_property" | "catkin_package" => is_whole,
        // Further folders would push the later arguments of a call along.
        _ if matches!(step.meaning, Meaning::OwnFunction | Meaning::OwnMacro) => {
            is_whole && step.items.last().is_some_and(|it| it.value.pieces.iter().any(is_folder))
        }
        _ => {
            let leaves = step.writes.iter().any(|write| write.name.starts_with("ENV{"));
            is_whole && (searches || facts.only_passes_on(step) && !leaves)
        }
    }
}
