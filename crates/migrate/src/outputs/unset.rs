//! Names that `FindCUDAToolkit` happens to set and FindCUDA never did, which have to stay empty.

use cumigrate_model::{Read, ReadForm, Step};
use cumigrate_rules::inventory::Role;
use cumigrate_rules::toolkits;

use super::{may_go, whole_argument};
use crate::facts::Facts;
use crate::plan::Plan;

pub(crate) fn keep_unset_libraries_empty(facts: &Facts, plan: &mut Plan) {
    let project = facts.project;
    if project.steps_named(&["find_package"]).any(|step| step.has("CUDAToolkit")) {
        return;
    }
    for step in project.steps().iter().filter(|step| project.name(step) != "mark_as_advanced") {
        for read in &step.reads {
            if read.spelled.is_some() && is_newly_found(facts, &read.name) {
                remove(facts, plan, step, read);
            }
        }
    }
}

fn is_newly_found(facts: &Facts, name: &str) -> bool {
    let looks_for_it = |lookup: &Step| {
        lookup.word(0).is_some_and(|library| name == format!("CUDA_{library}_LIBRARY"))
    };
    toolkits::is_newly_found_library(name)
        && !facts.is_written(name)
        && !facts.project.steps_with(&[Role::FindLibrary]).any(looks_for_it)
}

fn remove(facts: &Facts, plan: &mut Plan, step: &Step, read: &Read) {
    let is_test = facts.project.name(step).ends_with("if");
    let nothing = if read.form == ReadForm::Bare { "FALSE" } else { "" };
    match whole_argument(facts, step, read).filter(|&at| !is_test && may_go(facts, step.site, at)) {
        Some(position) => plan.editor.remove_argument(step.site, position),
        None => plan.editor.replace(read.place.file, read.place.span, nothing),
    }
    let message = format!(
        "FindCUDA never set {}, so it is removed; link its CUDA:: target if it is needed",
        read.name
    );
    plan.note(facts, step.site, message);
}
