//! Keeps the same files going to nvcc: no fewer, and no more.

use cumigrate_model::{Condition, Entry, Item, Site, Step};
use cumigrate_rules::inventory::SOURCE_FORMAT_PROPERTY;
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::{Call, Facts};
use crate::plan::{Plan, Planned, command};
use crate::spread::Spread;

pub(crate) fn rewrite_format_properties(facts: &Facts, plan: &mut Plan) -> Planned {
    for property in
        facts.targets.properties.iter().filter(|property| property.name.is(SOURCE_FORMAT_PROPERTY))
    {
        let (step, site) = (property.step, property.step.site);
        let is_written = |item: &Item| {
            facts.project[site].arguments[item.argument].content.range().len()
                == item.value.outline().len()
        };
        let [value] = property.values else { continue };
        if !value.is("OBJ") || !is_written(value) || !is_written(property.name) {
            return facts.refuse(
                site,
                "this gives single files a format of their own",
                "compile them with cuda_compile_ptx or its kin",
            );
        }
        let is_owner = |source: &Item| {
            property
                .owners
                .iter()
                .any(|owner| facts.path_of(step, owner) == facts.path_of(step, source))
        };
        let obeys = |lister: &Step| lister.role().is_some() && lister.id > step.id;
        let lists = |call: &&Call| {
            obeys(call.step)
                && call.step.directory == step.directory
                && call.sources.iter().any(|source| is_owner(source))
        };
        let calls = facts.compile_calls().filter(lists).map(|call| call.step).collect_vec();
        let listings = facts.targets.all().flat_map(|target| &target.sources);
        if listings
            .filter(|source| source.step.directory == step.directory && is_owner(source.item))
            .filter(|source| facts.logic.overlap(source.step.when, step.when))
            .all(|source| obeys(source.step))
        {
            let arguments = &facts.project[site].arguments;
            plan.editor.replace(site.file, arguments[property.name.argument].content, "LANGUAGE");
            plan.editor.replace(site.file, arguments[value.argument].content, "CUDA");
            continue;
        }
        // Other targets build the same files as C++, which the language would change.
        let files = property
            .owners
            .iter()
            .map(|owner| owner.argument)
            .dedup()
            .map(|position| plan.editor.argument(site, position))
            .join(" ");
        for call in calls {
            if files.contains('$')
                && (call.site.file != site.file || facts.enclosing_scope(step).is_some())
            {
                return facts.refuse(
                    site,
                    "these files are CUDA in only some configurations",
                    "set the property directly above the call that compiles them",
                );
            }
            plan.editor.insert_before(
                call.site,
                Rank::Settings,
                vec![format!("set_source_files_properties({files} PROPERTIES LANGUAGE CUDA)")],
            );
        }
        crate::leaks::remove_property(facts, property, plan);
    }
    Ok(())
}

/// CMake's own commands ignored `.cu` files, and would now compile them.
pub(crate) fn keep_listed_files_inert(spread: &Spread, plan: &mut Plan) -> Planned {
    let facts = spread.facts;
    let is_inert = |source: &&Entry| {
        source.step.role().is_none()
            && !facts.source_property(source.step, source.item, "LANGUAGE")
            && (facts.has_extension(source.step, source.item, &["cu"]) != Condition::NEVER
                || facts.compile_calls().any(|call| {
                    call.step.directory == source.step.directory
                        && facts.logic.overlap(call.step.when, source.step.when)
                }))
            && spread.enabling.covers(facts, source.step)
            && !facts.modern.iter().any(|modern| {
                facts.logic.overlap(modern.when, source.step.when)
                    && facts.project.is_within(source.step.directory, modern.directory)
            })
            && facts.goes_to_nvcc(source.step, source.item) != Condition::NEVER
            && spread.enabling.points.iter().any(|point| {
                facts
                    .logic
                    .overlap(point.step.when, facts.logic.and(source.step.when, source.item.when))
            })
    };
    let inert = facts.targets.all().flat_map(|target| &target.sources).filter(is_inert);
    let by_site = inert.into_group_map_by(|source| source.step.site);
    for (site, sources) in by_site.into_iter().sorted_by_key(|(site, _)| *site) {
        let positions =
            sources.iter().map(|source| source.item.argument).sorted().dedup().collect_vec();
        if let Some(source) = sources.iter().find(|source| {
            facts.has_extension(source.step, source.item, &["cu"]) == Condition::NEVER
        }) {
            let message = format!(
                "`{}` is compiled as C++ here and as CUDA elsewhere in this directory",
                source.item.value.outline()
            );
            return facts.refuse(
                site,
                message,
                "move one of the two targets to a directory of its own",
            );
        }
        let is_for_other_directory = |source: &&Entry| {
            facts.targets.get(&source.step.items[0].value).is_none_or(|target| {
                target.definitions.iter().any(|made| made.directory != source.step.directory)
            })
        };
        let is_compiled_nearby = sources.iter().any(is_for_other_directory)
            || sources.iter().any(|source| {
                let nearby = facts
                    .compile_calls()
                    .filter(|call| call.step.directory == source.step.directory);
                nearby.flat_map(|call| &call.sources).any(|other| {
                    facts.path_of(source.step, other) == facts.path_of(source.step, source.item)
                })
            });
        for position in positions.iter().copied().filter(|_| is_compiled_nearby) {
            drop_from_list(facts, plan, site, position, &sources);
        }
        if !is_compiled_nearby {
            mark_as_headers(facts, plan, site, &positions, &sources);
        }
    }
    Ok(())
}

fn holds_nothing_else(facts: &Facts, site: Site, position: usize, inert: &[&Entry]) -> bool {
    let mut given = facts
        .project
        .visits(site)
        .flat_map(|step| &step.items)
        .filter(|item| item.argument == position);
    given.all(|item| inert.iter().any(|source| std::ptr::eq(source.item, item)))
}

/// A property of a file holds for its whole directory, so a file compiled there leaves the list.
fn drop_from_list(facts: &Facts, plan: &mut Plan, site: Site, position: usize, inert: &[&Entry]) {
    if holds_nothing_else(facts, site, position, inert) {
        return plan.editor.remove_argument(site, position);
    }
    let earlier = inert
        .iter()
        .map(|source| source.item.argument)
        .filter(|&other| other < position && !holds_nothing_else(facts, site, other, inert));
    let list = facts.unused_name(&match earlier.unique().count() {
        0 => "host_sources".to_owned(),
        count => format!("host_sources_{}", count + 1),
    });
    let lines = vec![
        format!("set({list} {})", plan.editor.argument(site, position)),
        format!("list(FILTER {list} EXCLUDE REGEX \"\\\\.cu$\")"),
    ];
    plan.editor.insert_before(site, Rank::Settings, lines);
    plan.editor.rewrite(
        site.file,
        facts.project[site].arguments[position].span,
        format!("${{{list}}}"),
    );
}

fn mark_as_headers(
    facts: &Facts,
    plan: &mut Plan,
    site: Site,
    positions: &[usize],
    inert: &[&Entry],
) {
    let (whole, mixed): (Vec<usize>, Vec<usize>) =
        positions.iter().partition(|&&position| holds_nothing_else(facts, site, position, inert));
    let mut files =
        whole.iter().map(|&position| plan.editor.argument(site, position)).collect_vec();
    if !files.is_empty() {
        files.push("PROPERTIES HEADER_FILE_ONLY ON".to_owned());
    }
    plan.editor.insert_after(
        site,
        Rank::Settings,
        command("set_source_files_properties", "", &files).into_iter().collect(),
    );
    for position in mixed {
        drop_from_list(facts, plan, site, position, inert);
    }
}
