//! Replaces reads of FindCUDA's results.
//!
//! A read becomes its modern form in place where that means the same. Otherwise the old name is
//! defined once after the find, and is the project's own from then on.

mod definitions;
mod in_place;
mod judged;
mod needless;
mod unset;

use std::collections::BTreeMap;

use cumigrate_model::{Condition, Destination, Item, Place, Read, Site, Step, Use};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Output};
use cumigrate_syntax::{ArgumentKind, Span};
use itertools::Itertools;

use crate::facts::{Facts, pattern};
use crate::given::settings::DEVICE_RUNTIME;
use crate::includes::needs_exact_folder;
use crate::linking::Runtime;
use crate::packages::exports::can_name_toolkit_targets;
use crate::plan::candidates::Candidate;
use crate::plan::{CheckEach, Plan, Planned, VERSION};
use definitions::{cached, definition};
use in_place::in_place;
use judged::judged;

pub(crate) use needless::drop_needless;
pub(crate) use unset::keep_unset_libraries_empty;

/// All visits of one written read.
struct Reading<'p> {
    step: &'p Step,
    read: &'p Read,
    visits: Vec<(&'p Step, &'p Read)>,
}

pub(crate) fn rewrite<'p>(facts: &Facts<'p>, runtime: &Runtime, plan: &mut Plan<'p>) -> Planned {
    let mut by_name: BTreeMap<&str, BTreeMap<Place, Vec<_>>> = BTreeMap::new();
    for used in facts.project.legacy_uses() {
        if let Use::Read(step, read) = used
            && inventory::outputs().contains_key(&*read.name)
            && !plan.dropped_reads.contains(&read.place)
        {
            by_name
                .entry(&read.name)
                .or_default()
                .entry(read.place)
                .or_default()
                .push((step, read));
        }
    }
    by_name.into_iter().check_each(|(name, places)| {
        if inventory::outputs()[name].own_lookup {
            drop_lookup(facts, plan, name);
            return Ok(());
        }
        let readings = places.into_values().map(|visits| Reading {
            step: visits[0].0,
            read: visits[0].1,
            visits,
        });
        rewrite_reads(facts, runtime, plan, name, readings)?;
        Ok(())
    })?;
    define_named_results(facts, runtime, plan)
}

/// Nothing stands for what FindCUDA looked for outside the toolkit.
fn drop_lookup(facts: &Facts, plan: &mut Plan, name: &str) {
    if !facts.is_written(name) {
        crate::inputs::retire(facts, plan, name);
    }
    if let Some(site) = facts.real_reads(name).map(|(step, _)| step.site).min() {
        let message = format!("nothing looks for {name} any more; builders can still pass it");
        plan.note(facts, site, message);
    }
}

fn rewrite_reads<'p>(
    facts: &Facts<'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
    name: &str,
    readings: impl Iterator<Item = Reading<'p>>,
) -> Planned {
    let output = &inventory::outputs()[name];
    let readings = readings.filter(|it| !is_before_the_find(facts, it) || !output.steers);
    let (hidings, readings): (Vec<_>, Vec<_>) =
        readings.partition(|reading| facts.project.name(reading.step) == "mark_as_advanced");
    if !hidings.is_empty() && !facts.is_written(name) {
        crate::inputs::stop_hiding(facts, plan, name);
    }
    let keeps_name =
        !output.steers && facts.is_written(name) || needs_exact_folder(facts, name, output);
    let can_change = |reading: &Reading| !keeps_name && !is_remote(facts, reading);
    let direct =
        readings.iter().map(|it| in_place(facts, runtime, output, it).filter(|_| can_change(it)));
    let mut direct = direct.collect_vec();
    let bolder = readings.iter().zip(&direct).map(|(reading, direct)| {
        let is_clumsy = direct.as_ref().is_none_or(|(_, text)| text == VERSION);
        judged(facts, reading).filter(|_| is_clumsy && can_change(reading)).or(direct.clone())
    });
    let is_new = |all: &Vec<_>| !all.iter().map(Some).eq(direct.iter().map(Option::as_ref));
    if let Some(all) = bolder.collect::<Option<Vec<_>>>().filter(is_new)
        && plan.offer(Candidate::ResultInPlace(name.to_owned()))
    {
        direct = all.into_iter().map(Some).collect();
    }
    // Once the name is defined anyway, leaving its other reads makes the smaller diff.
    let keeps_all = output.variable.is_none()
        && output.libraries.is_none()
        && direct.iter().any(Option::is_none);
    for (reading, direct) in readings.iter().zip(direct) {
        match direct.filter(|_| !keeps_all) {
            Some((span, text)) => replace(facts, plan, reading, span, &text),
            None => keep_name(facts, runtime, plan, output, reading)?,
        }
    }
    Ok(())
}

/// Has the old name defined wherever a read needs it.
fn keep_name<'p>(
    facts: &Facts<'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
    output: &Output,
    reading: &Reading<'p>,
) -> Planned {
    let (name, place) = (&*reading.read.name, reading.read.place);
    if is_remote(facts, reading) {
        let definition = cached(definition(facts, runtime, name, output, place, false)?);
        plan.define_for(facts.project.loads(), &definition);
        return Ok(());
    }
    let definition = definition(facts, runtime, name, output, place, true)?;
    if !is_before_the_find(facts, reading) {
        plan.define_for(reading.visits.iter().map(|&(step, _)| step), &definition);
    }
    if definition.iter().any(|line| line.contains("CUDA::")) {
        need_toolkit_at_links(facts, plan, place);
    }
    Ok(())
}

/// A `CUDA::` target has to exist where it is linked, however far from the read that is.
fn need_toolkit_at_links<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>, read: Place) {
    let is_link = |step: &&Step| facts.project.name(step).contains("link_libraries");
    facts.sinks(read).filter(is_link).for_each(|step| plan.need_toolkit(step));
}

/// A command that cannot be seen may read any result whose name, or whose package's, it is given.
fn define_named_results<'p>(facts: &Facts<'p>, runtime: &Runtime, plan: &mut Plan<'p>) -> Planned {
    let project = facts.project;
    for step in project.steps() {
        let mut words = step.new_items().filter_map(Item::text).collect_vec();
        if step.has("CUDA") && pattern(&CONVENTIONS.reads_packages).is_match(project.name(step)) {
            words.extend(["CUDA_FOUND", "CUDA_INCLUDE_DIRS", "CUDA_LIBRARIES"].map(str::to_owned));
        }
        for word in words {
            if let Some(output) = facts.result_named(&word)
                && facts.is_foreign(step)
                && step.reads.iter().all(|read| *read.name != *word)
            {
                let place = project.place(step.site);
                plan.define_for([step], &definition(facts, runtime, &word, output, place, false)?);
            }
        }
    }
    Ok(())
}

fn is_before_the_find(facts: &Facts, reading: &Reading) -> bool {
    facts.project.loads().all(|load| load.id > reading.step.id)
}

/// Whether a read sees a result only through the cache, and only in some configurations.
fn is_remote(facts: &Facts, reading: &Reading) -> bool {
    reading.visits.iter().any(|(step, read)| {
        read.value.only_symbol().is_none()
            && !read.writers.is_empty()
            && !facts.project.loads().any(|load| facts.is_seen_from(load, step))
    })
}

fn replace<'p>(
    facts: &Facts<'p>,
    plan: &mut Plan<'p>,
    reading: &Reading<'p>,
    span: Span,
    text: &str,
) {
    let site = reading.step.site;
    let whole = whole_argument(facts, reading.step, reading.read)
        .filter(|_| span == reading.read.place.span);
    match whole {
        Some(position) if text.is_empty() && may_go(facts, site, position) => {
            plan.editor.remove_argument(site, position);
            let is_keyword = |at: &usize| {
                *at == 0
                    || ["PUBLIC", "PRIVATE", "INTERFACE"]
                        .contains(&plan.editor.argument(site, *at).as_str())
            };
            if facts.project.name(reading.step) == "target_link_libraries"
                && plan.editor.remaining_arguments(site).iter().all(is_keyword)
            {
                plan.editor.remove_command(site);
            }
        }
        Some(position) if text.contains("CUDA::") => {
            plan.editor.replace_argument(site, position, text.replace(';', " "));
        }
        _ => plan.editor.replace(reading.read.place.file, span, text),
    }
    if text.starts_with("CUDA::") {
        need_toolkit_at_links(facts, plan, reading.read.place);
    } else if text.contains("CUDA") {
        reading.visits.iter().for_each(|(step, _)| plan.need_toolkit(step));
    }
}

/// Whether an argument that is now empty can be left out. A quoted one holds a place.
fn may_go(facts: &Facts, site: Site, position: usize) -> bool {
    let command = &facts.project[site];
    command.name.ends_with("link_libraries")
        || command.arguments[position].kind == ArgumentKind::Unquoted
}

/// The position of the written argument that is nothing but this read.
fn whole_argument(facts: &Facts, step: &Step, read: &Read) -> Option<usize> {
    let site = Some(step.site).filter(|site| site.file == read.place.file)?;
    facts.project[site].arguments.iter().position(|argument| argument.content == read.place.span)
}

/// Whether a library's path is only ever linked, so that a target's name can stand for it.
fn is_only_linked(facts: &Facts, read: Place) -> bool {
    let is_element = |step: &Step| {
        let carrying = step
            .items
            .iter()
            .filter(|item| item.value.pieces.iter().any(|piece| piece.origin == Some(read)));
        carrying.flat_map(|item| item.value.items(step.when, facts.logic)).all(|element| {
            element.value.pieces.len() == 1
                || element
                    .value
                    .pieces
                    .iter()
                    .all(|piece| piece.origin != Some(read) || piece.when != Condition::ALWAYS)
        })
    };
    facts.sinks(read).all(|step| match facts.project.name(step) {
        "message" => true,
        "target_link_libraries" => {
            is_element(step) && can_name_toolkit_targets(facts, step) && !is_read_back(facts, step)
        }
        "link_libraries" => is_element(step) && facts.vendored_headers().is_none(),
        _ => {
            let leaves_project = step.writes.iter().any(|write| {
                ["CMAKE_", "CPACK_", "CTEST_", "ENV{"].iter().any(|it| write.name.starts_with(it))
                    || write.destination == Destination::ParentScope && step.parent.is_none()
            });
            facts.only_passes_on(step) && is_element(step) && !leaves_project
        }
    })
}

/// A script that reads a target's links may write them into a `.pc` file, say.
fn is_read_back(facts: &Facts, link: &Step) -> bool {
    facts.targets.subject_of(link).is_some_and(|target| {
        let names = ["LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"];
        names.iter().flat_map(|name| facts.property_reads(target, name)).any(|it| it.id > link.id)
    })
}
