//! Keeps CMake's own test source out of the project's recursive globs.

use cumigrate_model::{Item, Step, normalize};
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::Facts;
use crate::plan::Plan;

/// Enabling the language leaves `CMakeCUDACompilerId.cu`, with a `main`, in the build folder. That
/// usually lies in the project's top folder, and never does in a verification.
pub(crate) fn skip_compiler_test(facts: &Facts, plan: &mut Plan) {
    if !facts.runs_nvcc() || !facts.modern.is_empty() {
        return;
    }
    let globs = facts.project.steps_named(&["file"]).filter(|step| step.has("GLOB_RECURSE"));
    let globs = globs.filter(|step| step.items_from(2).iter().any(|it| finds_it(facts, step, it)));
    for step in globs.unique_by(|step| step.site) {
        let list = plan.editor.argument(step.site, step.items[1].argument);
        let line =
            format!("list(FILTER {list} EXCLUDE REGEX \"CompilerIdCUDA/\") # CMake's own test.");
        plan.editor.insert_after(step.site, Rank::Settings, vec![line]);
    }
}

fn finds_it(facts: &Facts, glob: &Step, pattern: &Item) -> bool {
    let path = facts.path_of(glob, pattern);
    let top = &facts.project[facts.home(glob)].source;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    matches!(&*name, "*.cu" | "*.cu*" | "*.c*" | "*.c?" | "*.*" | "*")
        && path.parent().is_some_and(|folder| normalize(top).starts_with(folder))
}
