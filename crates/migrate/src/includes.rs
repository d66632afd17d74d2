//! Include folders that FindCUDA added on its own account.

use cumigrate_model::{Condition, Step, Target};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::Facts;
use crate::linking::{Runtime, links_toolkit, needs_explicit_runtime};
use crate::plan::{Plan, Planned, Spot, for_nvcc};
use crate::spread::Spread;

const HEADERS: &str = "CUDA_INCLUDE_DIRS";
const NVCC_ONLY: &str = "CUDA_NVCC_INCLUDE_DIRS_USER";

/// Whether a directory-wide setting made at `step` reaches what `other` makes.
pub(crate) fn reaches(facts: &Facts, step: &Step, other: &Step) -> bool {
    other.directory == step.directory
        || other.id > step.id && facts.project.is_within(other.directory, step.directory)
}

/// `cuda_add_library` and `cuda_add_executable` put the toolkit's headers on the whole directory.
pub(crate) fn keep_toolkit_headers<'p>(
    spread: &Spread<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) {
    let facts = spread.facts;
    let names_headers = |step: &&Step| {
        let mut results =
            step.items.iter().filter_map(|item| item.value.only_symbol()?.toolkit_name());
        results.any(|name| name.contains("INCLUDE"))
    };
    let mut including =
        facts.project.steps_named(&["include_directories"]).filter(names_headers).collect_vec();
    let by_target = facts
        .project
        .steps_named(&["target_include_directories"])
        .filter(names_headers)
        .collect_vec();
    let calls = facts
        .sites
        .iter()
        .filter(|site| site.role.makes_target())
        .flat_map(|site| &site.calls)
        .filter(|call| facts.sees_results(call.step))
        .collect_vec();
    let gets_runtime = |target: &Target, made: &Step| {
        let site =
            facts.sites.iter().find(|site| site.role.makes_target() && site.site == made.site);
        crate::exports::can_export_names(facts, target)
            && site.is_some_and(|site| {
                site.calls.iter().any(|call| needs_explicit_runtime(spread, runtime, call))
            })
    };
    let gets_them_anyway = |target: &Target<'p>, when: Condition| {
        let is_private = !facts.writes("CUDA_LINK_LIBRARIES_KEYWORD").is_empty();
        let links = |linked: &Target| {
            let mut made = linked
                .definitions
                .iter()
                .filter(|made| facts.logic.overlap(made.when, when))
                .peekable();
            made.peek().is_some()
                && made.all(|made| {
                    gets_runtime(linked, made)
                        || links_toolkit(facts, linked, made, None) && linked.exports.is_empty()
                })
        };
        let direct = target.links.iter().filter(|link| {
            link.item.when == Condition::ALWAYS
                && target.definitions.iter().all(|made| made.when == link.step.when)
        });
        let mut providers =
            direct.filter_map(|link| facts.targets.get(&link.item.value)).filter(|provider| {
                provider.links.iter().all(cumigrate_model::Entry::applies_to_consumers)
            });
        links(target)
            || !is_private && providers.any(links)
            || by_target.iter().any(|step| {
                facts.targets.get(&step.items[0].value).is_some_and(|named| named.is(target))
                    && step.when == target.definitions[0].when
            })
    };
    for step in calls.iter().map(|call| call.step).sorted_by_key(|step| step.id) {
        if is_extended(facts, step) {
            plan.editor.insert_before(
                step.site,
                Rank::Settings,
                vec![format!("include_directories(${{{HEADERS}}})")],
            );
            continue;
        }
        let is_covered = |made: &Step| {
            let covering = including
                .iter()
                .filter(|earlier| reaches(facts, earlier, made))
                .map(|earlier| earlier.when);
            facts.logic.implies(facts.logic.and(made.when, step.when), facts.logic.any(covering))
        };
        let lacks = |target: &&Target<'p>| {
            target.definitions.iter().any(|made| reaches(facts, step, made) && !is_covered(made))
                && !gets_them_anyway(target, step.when)
                && facts.may_include_toolkit(target)
        };
        let is_unseen = |added: &&Step| {
            !facts.project.steps().iter().any(|inner| inner.parent == Some(added.id))
        };
        let mut unseen = facts.project.steps_named(&["add_subdirectory"]).filter(is_unseen);
        if facts.targets.all().any(|target| lacks(&target))
            || unseen.any(|added| {
                added.id > step.id && reaches(facts, step, added) && !is_covered(added)
            })
        {
            plan.editor.insert_before(
                step.site,
                Rank::Settings,
                vec!["include_directories(${CUDAToolkit_INCLUDE_DIRS})".to_owned()],
            );
            facts.project.visits(step.site).for_each(|visit| plan.need_toolkit(visit));
            including.extend(facts.project.visits(step.site));
        }
    }
}

/// `cuda_include_directories` put folders first on nvcc's path, for the calls after it.
pub(crate) fn keep_nvcc_folders<'p>(spread: &Spread<'_, 'p>, plan: &mut Plan<'p>) -> Planned {
    let facts = spread.facts;
    if let Some(site) = facts
        .compiling()
        .find(|site| !site.role.makes_target() && site.steps().any(|step| is_extended(facts, step)))
    {
        return facts.refuse(
            site.site,
            format!("this took extra folders from `{HEADERS}`"),
            "pass them to cuda_include_directories()",
        );
    }
    let steps = facts
        .project
        .steps()
        .iter()
        .filter(|step| step.role() == Some(Role::IncludeDirectories))
        .collect_vec();
    if let Some((step, _)) = facts.writes(NVCC_ONLY).first() {
        return facts.refuse(
            step.site,
            "the project edits a private variable of FindCUDA",
            "call cuda_include_directories() instead",
        );
    }
    let mut effective = Vec::new();
    for step in steps.iter().unique_by(|step| step.site) {
        // nvcc ran in a folder of the build tree, where a relative path found nothing.
        let is_relative = |position: &usize| {
            step.arguments[*position].text().is_some_and(|path| {
                std::path::Path::new(&path).is_relative() && !path.starts_with('$')
            })
        };
        let (relative, absolute): (Vec<usize>, Vec<usize>) =
            (0..step.arguments.len()).partition(is_relative);
        if !relative.is_empty() {
            plan.note(facts, step.site, "relative folders in cuda_include_directories() never reached nvcc, and are dropped");
        }
        plan.editor.remove_command(step.site);
        if !absolute.is_empty() && facts.compiling().next().is_some() {
            effective.push((step, absolute));
        }
    }
    let sees_it = |step: &Step, call: &Step| {
        let seen = facts
            .project
            .variable(NVCC_ONLY, call.moment, call.when)
            .writers
            .iter()
            .any(|&(writer, _)| writer == step.id);
        seen == (reaches(facts, step, call) && facts.logic.overlap(step.when, call.when))
    };
    match effective.as_slice() {
        [] => {}
        [(step, folders)]
            if !facts.is_mixed() && facts.compile_calls().all(|call| sees_it(step, call.step)) =>
        {
            let folders = folders
                .iter()
                .map(|&position| plan.editor.argument_for_quotes(step.site, position))
                .join(";");
            plan.editor.replace_command(
                step.site,
                vec![format!("include_directories(BEFORE {})", for_nvcc(None, &folders))],
            );
        }
        _ => {
            let name = facts.unused_name("NVCC_INCLUDE_DIRS");
            for (step, folders) in &effective {
                let folders = folders
                    .iter()
                    .map(|&position| plan.editor.argument(step.site, position))
                    .join(" ");
                plan.editor
                    .replace_command(step.site, vec![format!("list(APPEND {name} {folders})")]);
            }
            for site in facts
                .compiling()
                .filter(|site| site.steps().any(|step| !facts.value_at(NVCC_ONLY, step).is_empty()))
            {
                let line = format!(
                    "target_include_directories({} BEFORE PRIVATE {})",
                    plan.target(site.site).name,
                    for_nvcc(None, &format!("${{{name}}}"))
                );
                plan.add(Spot::Target(site.site), vec![line]);
            }
        }
    }
    Ok(())
}

/// Whether the project has put folders of its own among the toolkit's by this call.
fn is_extended(facts: &Facts, call: &Step) -> bool {
    facts.writes(HEADERS).iter().any(|(write, _)| {
        facts
            .project
            .variable(HEADERS, call.moment, call.when)
            .writers
            .iter()
            .any(|&(writer, _)| writer == write.id)
    })
}
