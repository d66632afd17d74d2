//! The project's own uses of the toolkit's folder and runtime, which the language may make needless.

use cumigrate_model::{Read, Step};
use itertools::Itertools;

use super::whole_argument;
use crate::facts::Facts;
use crate::linking::{Runtime, may_leave_runtime_to_language};
use crate::plan::Plan;
use crate::plan::candidates::Candidate;

pub(crate) fn drop_needless(facts: &Facts, runtime: &Runtime, plan: &mut Plan) {
    let reads = |name| {
        let reads =
            facts.reads(name).iter().filter(move |_| !facts.is_written(name) && facts.runs_nvcc());
        reads.unique_by(|(_, read)| read.place)
    };
    for &(step, read) in reads("CUDA_INCLUDE_DIRS") {
        if facts.project.name(step) == "include_directories" && facts.sees_all_users(step) {
            offer_without(facts, plan, (step, read), Candidate::WithoutToolkitFolder(step.site));
        }
    }
    let may_go = may_leave_runtime_to_language(facts, runtime);
    for &(step, read) in reads("CUDA_LIBRARIES").filter(|_| may_go) {
        let is_program =
            |link: &Step| facts.targets.subject_of(link).is_some_and(|it| facts.is_program(it));
        if facts.project.name(step) == "target_link_libraries"
            && facts.project.visits(step.site).all(is_program)
        {
            offer_without(facts, plan, (step, read), Candidate::WithoutRuntime(step.site));
        }
    }
}

fn offer_without(
    facts: &Facts,
    plan: &mut Plan,
    (step, read): (&Step, &Read),
    candidate: Candidate,
) {
    let (site, editor) = (step.site, &plan.editor);
    let Some(position) = whole_argument(facts, step, read) else { return };
    let is_keyword = |at: usize| {
        let keywords =
            ["SYSTEM", "BEFORE", "AFTER", "PUBLIC", "PRIVATE", "LINK_PUBLIC", "LINK_PRIVATE"];
        at == 0 && facts.project.name(step).starts_with("target_")
            || keywords.contains(&editor.argument(site, at).as_str())
    };
    let is_all = (0..step.arguments.len()).all(|at| at == position || is_keyword(at));
    // A comment would be left without its line.
    if is_all && editor.has_comment(site) || !plan.offer(candidate) {
        return;
    }
    plan.dropped_reads.insert(read.place);
    if is_all {
        plan.editor.remove_command(site);
    } else {
        plan.editor.remove_argument(site, position);
    }
}
