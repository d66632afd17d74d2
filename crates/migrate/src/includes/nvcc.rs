//! What nvcc searched before a target's own folders: those of `cuda_include_directories`, and then
//! the toolkit's.

use std::path::Path;

use cumigrate_model::{Step, Value};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use super::{HEADERS, exact_folder, is_extended};
use crate::facts::{Facts, is_toolkit_folder};
use crate::plan::candidates::Candidate;
use crate::plan::{Placement, Plan, Planned, for_nvcc};

pub(crate) const NVCC_ONLY: &str = "CUDA_NVCC_INCLUDE_DIRS_USER";

/// A call of `cuda_include_directories`, with the positions of the folders that had an effect.
type Folders<'p> = (&'p Step, Vec<usize>);

/// Keeps the toolkit's headers ahead of the project's copies, which the language would prefer.
pub(crate) fn keep_toolkit_first<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned {
    let Some((adding, copy)) = facts.vendored_headers().filter(|_| facts.runs_nvcc()) else {
        return Ok(());
    };
    let mut commands =
        facts.project.steps_named(&["include_directories", "target_include_directories"]);
    let is_system = |step: &&Step| step.has("SYSTEM") && step.items.iter().any(is_toolkit_folder);
    if let Some(step) = commands.find(is_system).filter(|_| !adding.has("SYSTEM")) {
        let message =
            format!("as a SYSTEM folder, this would let nvcc prefer the headers in `{copy}`");
        return facts.refuse(step.site, message, "system-toolkit-folder");
    }
    let folder = for_nvcc(None, &format!("${{{HEADERS}}}"));
    let reason = format!("# For nvcc, the toolkit's headers come before those in {copy}.");
    let sites = facts.compiling().filter(|site| site.steps().any(|it| facts.sees_results(it)));
    let sites = sites.collect_vec();
    let calls = sites.iter().flat_map(|site| site.steps()).collect_vec();
    let shared = facts.anchor(&calls).filter(|it| sites.len() > 2 && facts.sees_results(it));
    let shared = shared.filter(|_| plan.offer(Candidate::ToolkitFirstForAll));
    if let Some(anchor) = shared {
        let lines = vec![reason.clone(), format!("include_directories(BEFORE {folder})")];
        plan.add(Placement::Directory(anchor), lines);
    }
    for site in sites {
        let target = &plan.target(site.site).name;
        let line = format!("target_include_directories({target} BEFORE PRIVATE {folder})");
        if shared.is_none() {
            plan.add(Placement::Target(site.site), vec![reason.clone(), line]);
        }
        plan.define_for(site.steps(), &exact_folder(facts, HEADERS));
    }
    Ok(())
}

/// Puts the folders first on nvcc's path, for the calls after them.
pub(crate) fn keep_nvcc_folders<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned {
    if facts.keeps_module {
        give_to_targets(facts, NVCC_ONLY, plan);
        return Ok(());
    }
    check(facts)?;
    let sees_it = |step: &Step, call: &Step| {
        let writers = facts.project.variable(NVCC_ONLY, call.moment, call.when).writers;
        let is_seen = writers.iter().any(|&(writer, _)| writer == step.id);
        is_seen == facts.applies_to(step, call)
    };
    match remove_calls(facts, plan)?.as_slice() {
        [] => {}
        [(step, folders)]
            if !facts.is_mixed()
                && facts.reads(NVCC_ONLY).is_empty()
                && !crate::leaks::reads_folders_back(facts)
                && facts.vendored_headers().is_none()
                && facts.compile_calls().all(|call| sees_it(step, call.step)) =>
        {
            let mut folders =
                folders.iter().map(|&at| plan.editor.argument_for_quotes(step.site, at));
            let line =
                format!("include_directories(BEFORE {})", for_nvcc(None, &folders.join(";")));
            plan.editor.replace_command(step.site, vec![line]);
        }
        calls => collect_in_variable(facts, calls, plan)?,
    }
    Ok(())
}

fn check(facts: &Facts) -> Planned {
    let mut generating = facts.compiling().filter(|site| !site.role.makes_target());
    if let Some(site) = generating.find(|site| site.steps().any(|step| is_extended(facts, step))) {
        let message = format!("this took extra folders from `{HEADERS}`");
        return facts.refuse(site.site, message, "extended-include-dirs");
    }
    if let Some((step, _)) = facts.writes(NVCC_ONLY).first() {
        let message = "the project edits a private variable of FindCUDA";
        return facts.refuse(step.site, message, "private-variable");
    }
    Ok(())
}

/// Returns those that something has to stand for.
fn remove_calls<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned<Vec<Folders<'p>>> {
    let steps = facts.project.steps_with(&[Role::IncludeDirectories]);
    let mut effective = Vec::new();
    for step in steps.unique_by(|step| step.site) {
        let (mut relative, mut absolute) = (Vec::new(), Vec::new());
        for position in 0..step.arguments.len() {
            let visits = facts.project.visits(step.site);
            match visits.map(|visit| is_relative(&visit.arguments[position])).all_equal_value() {
                Ok(true) => relative.push(position),
                Ok(false) => absolute.push(position),
                Err(_) => {
                    let message = "some calls give this a relative folder, which nvcc never found";
                    return facts.refuse(step.site, message, "relative-folder");
                }
            }
        }
        if !relative.is_empty() {
            let message = "relative folders in cuda_include_directories() never reached nvcc, \
                           and are dropped";
            plan.note(facts, step.site, message);
        }
        plan.editor.remove_command(step.site);
        if !absolute.is_empty() && (facts.runs_nvcc() || !facts.reads(NVCC_ONLY).is_empty()) {
            effective.push((step, absolute));
        }
    }
    Ok(effective)
}

/// nvcc ran in a folder of the build tree, where a relative path found nothing.
fn is_relative(folder: &Value) -> bool {
    folder.text().is_some_and(|path| !Path::new(&path).has_root() && !path.starts_with('$'))
}

fn collect_in_variable(facts: &Facts, calls: &[Folders], plan: &mut Plan) -> Planned {
    let name = facts.unused_name("NVCC_INCLUDE_DIRS");
    for (step, folders) in calls {
        let folders = folders.iter().map(|&at| plan.editor.argument(step.site, at)).join(" ");
        plan.editor.replace_command(step.site, vec![format!("list(APPEND {name} {folders})")]);
    }
    give_to_targets(facts, &name, plan);
    crate::inputs::rename(facts, plan, NVCC_ONLY, &name)
}

fn give_to_targets(facts: &Facts, name: &str, plan: &mut Plan) {
    let folders = for_nvcc(None, &format!("${{{name}}}"));
    for site in facts.compiling() {
        if site.steps().any(|step| !facts.value_at(NVCC_ONLY, step).is_empty()) {
            let target = &plan.target(site.site).name;
            let line = format!("target_include_directories({target} BEFORE PRIVATE {folders})");
            plan.add(Placement::Target(site.site), vec![line]);
        }
    }
}
