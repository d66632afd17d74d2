//! Packages of ROS 2 that hand FindCUDA on to the packages that depend on them.

use cumigrate_model::Step;
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::Facts;
use crate::plan::Plan;

fn exports<'p>(facts: &Facts<'p>) -> impl Iterator<Item = &'p Step> {
    facts.project.steps_named(&["ament_export_dependencies"]).unique_by(|step| step.site)
}

/// Dependents took the headers and the runtime from the package's results. `CUDAToolkit` has the
/// first, so the runtime is exported beside the package's own libraries.
pub(super) fn export_toolkit(facts: &Facts, plan: &mut Plan) {
    for export in exports(facts) {
        let Some(name) = export.items.iter().find(|item| item.is("CUDA")) else { continue };
        let written = name.value.pieces.iter().filter_map(|piece| piece.origin).exactly_one();
        let Ok(place) = written else { continue };
        plan.editor.replace(place.file, place.span, "CUDAToolkit");
        if !exports_libraries(facts) {
            continue;
        }
        // A static library has to come before the runtime.
        let others = facts.project.steps_named(&["ament_export_libraries"]);
        let last = others.filter(|it| facts.dominates(export, it) && it.when == export.when).last();
        let line = "ament_export_libraries(${CUDA_LIBRARIES})".to_owned();
        plan.editor.insert_after(last.unwrap_or(export).site, Rank::Settings, vec![line]);
    }
}

fn exports_libraries(facts: &Facts) -> bool {
    facts
        .project
        .steps_named(&["ament_export_libraries", "ament_auto_add_library"])
        .next()
        .is_some()
}

pub(crate) fn note_dependents(facts: &Facts, plan: &mut Plan) {
    for export in exports(facts).filter(|export| export.has("CUDAToolkit")) {
        let (kept, lost) =
            if exports_libraries(facts) { (" and runtime", "") } else { ("", "the runtime, nor ") };
        let message = format!(
            "dependent packages get CUDA's headers{kept} as before, and no longer {lost}FindCUDA's \
             commands and variables; those that use them have to find CUDA themselves"
        );
        plan.note(facts, export.site, message);
    }
}
