//! A call in a helper, which makes targets that move and targets that stay.
//!
//! It becomes two, and a variable of the moved folders chooses between them.

use cumigrate_edit::{EditedFile, Editor, Rank};
use cumigrate_model::{Site, Step};
use itertools::Itertools;

use crate::facts::{CallSite, Facts};
use crate::plan::Planned;

pub(super) const SWITCH: &str = "HAS_LEFT_FINDCUDA";

pub(super) fn switching_on() -> String {
    format!("set({SWITCH} ON)")
}

pub(super) fn split(facts: &Facts, moves: impl Fn(&Step) -> bool) -> Planned<Vec<EditedFile>> {
    let project = facts.project;
    let mut editor = Editor::new(project);
    let shared = facts.sites.iter().filter(|site| !site.steps().map(&moves).all_equal());
    let shared = shared.collect_vec();
    for site in &shared {
        let call = editor.text(site.site.file, project[site.site].span);
        let [test, otherwise, end] =
            [&format!("if({SWITCH})"), "else()", "endif()"].map(str::to_owned);
        editor.replace_command(site.site, vec![test, call.clone(), otherwise, call, end]);
    }
    // In each folder that has such calls, before the statement that leads to the first.
    let calls = shared.iter().flat_map(|site| site.steps()).sorted_by_key(|step| step.id);
    for call in calls.unique_by(|step| step.directory).collect_vec() {
        let script = project[call.directory].source.join("CMakeLists.txt");
        let Some(file) = project.file_ids().find(|&file| project[file].path == script) else {
            continue;
        };
        if moves(call) {
            editor.insert_before(Site { file, command: 0 }, Rank::Settings, vec![switching_on()]);
        }
    }
    if let Some(load) = project.loads().next().filter(|_| !shared.is_empty()) {
        let first = facts.first_in(project.top(), "project").unwrap_or(load);
        editor.insert_after(first.site, Rank::Settings, vec![format!("set({SWITCH} OFF)")]);
    }
    facts.finish(editor)
}

/// For one of the two calls, whether it is the one that moves.
pub(super) fn side_of(facts: &Facts, site: &CallSite) -> Option<bool> {
    let clause = &facts.project[site.calls[0].step.parent?];
    facts.project[clause.opener].has(SWITCH).then_some(clause.opener == clause.id)
}
