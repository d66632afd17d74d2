//! `cuda_add_library` and `cuda_add_executable` put the toolkit's headers on the whole directory.

use std::collections::HashMap;

use cumigrate_model::{Condition, DirectoryId, Entry, Step, Target, entries};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{HEADERS, exact_folder, is_extended};
use crate::edit::Rank;
use crate::facts::{CallSite, Facts, is_toolkit_folder};
use crate::linking::{
    Runtime, has_links_read, links_toolkit, names_runtime, needs_explicit_runtime,
};
use crate::placer::Placer;
use crate::plan::Plan;
use crate::plan::candidates::Candidate;

/// A command that makes a target whose host code may need the headers, or adds an unseen folder.
type Needer<'f, 'p> = (&'p Step, Option<&'f Target<'p>>);

/// Adds the folder at each call that some host code would otherwise lose it by.
pub(crate) fn keep_toolkit_headers<'p>(
    placer: &Placer<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) {
    let facts = placer.facts;
    let including = facts.project.steps_named(&["include_directories"]);
    let including = including.filter(|step| step.items.iter().any(is_toolkit_folder));
    let mut including = including.into_group_map_by(|step| step.directory);
    let needers = needers_below(facts);
    let sites = facts.target_sites();
    let calls = sites.flat_map(CallSite::steps).filter(|call| facts.sees_results(call));
    let mut settled = FxHashSet::default();
    for call in calls.sorted_by_key(|call| call.id) {
        let include = |folders: &str| vec![format!("include_directories(${{{folders}}})")];
        if is_extended(facts, call) {
            plan.editor.insert_before(call.site, Rank::Settings, include(HEADERS));
            continue;
        }
        // A later call of the same directory reaches no more than an earlier one.
        if !settled.insert((call.directory, call.when)) {
            continue;
        }
        let is_covered = |made: &Step| {
            let around = facts.project.directories_around(made.directory);
            let steps = around.filter_map(|directory| including.get(&directory)).flatten();
            let covering = steps.filter(|step| facts.reaches(step, made)).map(|step| step.when);
            facts.logic.implies(facts.logic.and(made.when, call.when), facts.logic.any(covering))
        };
        let lacks = |&(made, target): &Needer<'_, 'p>| {
            facts.reaches(call, made)
                && !is_covered(made)
                && target.map_or(made.id > call.id, |target| {
                    !come_with_links(placer, runtime, target, call.when)
                })
        };
        if needers.get(&call.directory).into_iter().flatten().any(lacks)
            && !(facts.sees_all_users(call)
                && plan.offer(Candidate::WithoutToolkitFolder(call.site)))
        {
            let (folders, definition) = match facts.vendored_headers() {
                Some(_) => (HEADERS, exact_folder(facts, HEADERS)),
                None => ("CUDAToolkit_INCLUDE_DIRS", Vec::new()),
            };
            plan.editor.insert_before(call.site, Rank::Settings, include(folders));
            for visit in facts.project.visits(call.site) {
                plan.define_for([visit], &definition);
                including.entry(visit.directory).or_default().push(visit);
            }
        }
    }
}

fn needers_below<'f, 'p>(facts: &'f Facts<'p>) -> HashMap<DirectoryId, Vec<Needer<'f, 'p>>> {
    let project = facts.project;
    let by_target = project.steps_named(&["target_include_directories"]).filter(|step| {
        entries(step, 1).any(|folder| folder.applies_to_owner() && is_toolkit_folder(folder.item))
    });
    let served: FxHashSet<_> = by_target
        .filter_map(|step| {
            let made = facts.targets.get(&step.items[0].value)?.definitions.first()?;
            (made.when == step.when).then_some(made.id)
        })
        .collect();
    let targets = facts.targets.all().filter(|target| {
        !served.contains(&target.definitions[0].id)
            && (facts.vendored_headers().is_some() || facts.may_include_toolkit(target))
    });
    let made =
        targets.flat_map(|target| target.definitions.iter().map(move |&made| (made, Some(target))));
    let unseen = project.steps_named(&["add_subdirectory"]).filter(|it| !project.is_entered(it));
    let needers = made.chain(unseen.map(|added| (added, None)));
    needers
        .flat_map(|needer| {
            project.directories_around(needer.0.directory).map(move |it| (it, needer))
        })
        .into_group_map()
}

/// Whether a target gets the headers with a `CUDA::` target that it or a library of its links.
fn come_with_links<'p>(
    placer: &Placer<'_, 'p>,
    runtime: &Runtime,
    target: &Target<'p>,
    when: Condition,
) -> bool {
    let facts = placer.facts;
    if facts.vendored_headers().is_some() {
        return false;
    }
    let gets_runtime = |linked: &Target, made: &Step| {
        let mut calls = facts.site_of(made).into_iter().flat_map(|site| &site.calls);
        names_runtime(facts, runtime, linked)
            && calls.any(|call| needs_explicit_runtime(placer, runtime, call))
    };
    let links = |linked: &Target| {
        let made = linked.definitions.iter().filter(|made| facts.logic.overlap(made.when, when));
        let made = made.collect_vec();
        !made.is_empty()
            && !has_links_read(facts, linked)
            && made.iter().all(|made| {
                gets_runtime(linked, made)
                    || links_toolkit(facts, linked, made, None)
                        && linked.exports.is_empty()
                        && (runtime.target().is_some() || names_runtime(facts, runtime, linked))
            })
    };
    let direct = target.links.iter().filter(|link| {
        link.item.when == Condition::ALWAYS
            && target.definitions.iter().all(|made| made.when == link.step.when)
    });
    let mut providers = direct
        .filter_map(|link| facts.targets.get(&link.item.value))
        .filter(|provider| provider.links.iter().all(Entry::applies_to_consumers));
    let is_private = facts.is_written("CUDA_LINK_LIBRARIES_KEYWORD");
    let is_for_users = |link: &Entry| {
        !link.applies_to_owner() && link.item.value.symbols().any(|it| it.toolkit_name().is_some())
    };
    links(target) && !target.links.iter().any(is_for_users) || !is_private && providers.any(links)
}
