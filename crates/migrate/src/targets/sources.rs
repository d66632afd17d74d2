//! Keeps the same files going to nvcc: no fewer, and no more.

use cumigrate_model::{
    Condition, Entry, Item, Property, Read, ReadForm, Site, Step, Target, normalize,
};
use cumigrate_rules::inventory::SOURCE_FORMAT_PROPERTY;
use itertools::Itertools;
use regex::regex;

use crate::edit::{Rank, quote};
use crate::enabling::language::Point;
use crate::facts::{Call, Facts};
use crate::given::expressions::nesting;
use crate::placer::Placer;
use crate::plan::{CheckEach, Plan, Planned, command};

pub(crate) fn rewrite_format_properties(facts: &Facts, plan: &mut Plan) -> Planned {
    let properties = facts.targets.properties.iter();
    let formats = properties.filter(|property| property.name.is(SOURCE_FORMAT_PROPERTY));
    let moves = |property: &&Property| {
        let files = property.owners.iter().map(|it| facts.path_of(property.step, it)).collect_vec();
        let lists_one = |call: &Call| {
            call.sources.iter().any(|it| files.contains(&facts.path_of(call.step, it)))
        };
        !facts.keeps_module || facts.compile_calls().any(lists_one)
    };
    formats.filter(moves).check_each(|property| rewrite_format(facts, property, plan))
}

fn rewrite_format(facts: &Facts, property: &Property, plan: &mut Plan) -> Planned {
    let (step, site) = (property.step, property.step.site);
    let written = |item: &Item| facts.project[site].arguments[item.argument].content;
    let is_literal = |item: &Item| written(item).range().len() == item.value.outline().len();
    let [value] = property.values else { return Ok(()) };
    if !value.is("OBJ") || !is_literal(value) || !is_literal(property.name) {
        return facts.refuse(
            site,
            "this gives single files a format of their own",
            "source-format",
        );
    }
    let has_it = |lister: &Step, source: &Item| {
        let mut owners = property.owners.iter().map(|owner| facts.path_of(step, owner));
        lister.directory == step.directory && owners.contains(&facts.path_of(step, source))
    };
    let obeys = |lister: &Step| lister.role().is_some() && lister.id > step.id;
    let listings = facts.targets.all().flat_map(|target| &target.sources);
    let mut listings = listings.filter(|source| {
        has_it(source.step, source.item) && facts.logic.overlap(source.step.when, step.when)
    });
    if listings.all(|source| obeys(source.step)) {
        plan.editor.replace(site.file, written(property.name), "LANGUAGE");
        plan.editor.replace(site.file, written(value), "CUDA");
        return Ok(());
    }
    let lists = |call: &&Call| {
        obeys(call.step) && call.sources.iter().any(|source| has_it(call.step, source))
    };
    let calls = facts.compile_calls().filter(lists).map(|call| call.step).collect_vec();
    move_to_calls(facts, property, &calls, plan)
}

/// Other targets build the same files as C++, which the language would change.
fn move_to_calls(facts: &Facts, property: &Property, calls: &[&Step], plan: &mut Plan) -> Planned {
    let (step, site) = (property.step, property.step.site);
    let positions = property.owners.iter().map(|owner| owner.argument).dedup();
    let files = positions.map(|position| plan.editor.argument(site, position)).join(" ");
    for call in calls {
        // The files are named as they were, so the line goes where those names mean the same.
        let is_near = |outer: &&Step| {
            let means_the_same = |read: &Read| {
                read.form == ReadForm::Reference
                    && facts.project.value_at(&read.name, outer)
                        == facts.project.variable(&read.name, step.moment, outer.when).value
            };
            !files.contains('$')
                || outer.site.file == site.file
                    && outer.opener == outer.id
                    && facts.logic.implies(outer.when, call.when)
                    && facts.is_in_round_of(outer, step)
                    && (outer.id == call.id && facts.enclosing_scope(step).is_none()
                        || step.reads.iter().all(means_the_same))
        };
        let Some(call) = facts.project.ancestry(call).find(is_near) else {
            let message = "these files are CUDA in only some configurations";
            return facts.refuse(site, message, "distant-format");
        };
        let line = format!("set_source_files_properties({files} PROPERTIES LANGUAGE CUDA)");
        plan.editor.insert_before(call.site, Rank::Settings, vec![line]);
    }
    crate::leaks::remove_property(facts, property, plan)
}

/// CMake's own commands ignored `.cu` files, and would now compile them.
pub(crate) fn keep_listed_files_inert(placer: &Placer, plan: &mut Plan) -> Planned {
    let facts = placer.facts;
    check_files_of_both_kinds(facts)?;
    let mut sources = Vec::new();
    for target in facts.targets.all() {
        let mut open = 0;
        for source in &target.sources {
            let outline = source.item.value.outline();
            if open > 0 || outline.contains("$<") {
                mark_within_expression(placer, source, &outline, plan)?;
            } else {
                sources.push(source);
            }
            open = (open + nesting(&outline)).max(0);
        }
    }
    let waking = sources.into_iter().filter(|source| would_newly_compile(placer, source));
    let by_site = waking.into_group_map_by(|source| source.step.site);
    for (site, sources) in by_site.into_iter().sorted_by_key(|(site, _)| *site) {
        if let Some(source) = sources.iter().find(|it| !facts.may_be_cu_file(it.step, it.item)) {
            let message = format!(
                "`{}` is compiled as C++ here and as CUDA elsewhere in this directory",
                source.item.value.outline()
            );
            return facts.refuse(site, message, "source-of-both-kinds");
        }
        let positions =
            sources.iter().map(|source| source.item.argument).sorted().dedup().collect_vec();
        if sources.iter().all(|source| can_mark_as_header(facts, source)) {
            mark_as_headers(facts, plan, site, &positions, &sources);
        } else {
            for position in positions {
                drop_from_list(facts, plan, site, position, &sources);
            }
        }
    }
    Ok(())
}

/// A file that FindCUDA compiled was hidden from the language's targets in the same directory.
fn check_files_of_both_kinds(facts: &Facts) -> Planned {
    let is_hidden = |source: &&Entry| {
        let (step, path) = (source.step, facts.path_of(source.step, source.item));
        let when = facts.logic.and(step.when, source.item.when);
        let lists_it = |call: &Call| {
            let is_it = |other: &&Item| {
                facts.path_of(call.step, other) == path
                    && facts.logic.overlap(facts.logic.and(call.step.when, other.when), when)
            };
            call.step.directory == step.directory
                && facts.modern.iter().any(|modern| facts.applies_to(modern, call.step))
                && call.sources.iter().any(is_it)
        };
        step.role().is_none()
            && facts.may_be_cu_file(step, source.item)
            && source.item.text().is_some()
            && facts.compile_calls().any(lists_it)
    };
    let targets = facts.targets.all().filter(|_| facts.is_mixed());
    targets.flat_map(|target| &target.sources).filter(is_hidden).check_each(|source| {
        let message = format!(
            "FindCUDA kept `{}` from this target, which would now compile it",
            source.item.value.outline()
        );
        facts.refuse(source.step.site, message, "file-of-both-kinds")
    })
}

/// FindCUDA did not look into generator expressions either.
fn mark_within_expression(placer: &Placer, source: &Entry, text: &str, plan: &mut Plan) -> Planned {
    let (facts, step) = (placer.facts, source.step);
    let has_enabled = |modern: &&Step| facts.applies_to(modern, step);
    if !placer.enabling.covers(facts, step) || facts.modern.iter().any(has_enabled) {
        return Ok(());
    }
    let folder = &facts.project[step.directory].source;
    for name in regex!(r"((?:<build>)?[^:,<>]*\.cu)(?:[,>]|$)").captures_iter(text) {
        let path = normalize(&folder.join(&name[1]));
        let nearby = facts.compile_calls().filter(|call| call.step.directory == step.directory);
        let mut compiled = nearby.flat_map(|call| &call.sources).map(|it| facts.path_of(step, it));
        let is_local = |target: &Target| target.definitions[0].directory == step.directory;
        let fits = !name[1].contains(['?', '<'])
            && !compiled.contains(&path)
            && facts.targets.subject_of(step).is_some_and(is_local);
        let Some(file) = path.strip_prefix(normalize(folder)).ok().filter(|_| fits) else {
            let message = "a .cu file in a generator expression was ignored, and would be compiled";
            return facts.refuse(step.site, message, "source-in-expression");
        };
        let file = quote(&file.to_string_lossy().replace('\\', "/"));
        let line = format!("set_source_files_properties({file} PROPERTIES HEADER_FILE_ONLY ON)");
        plan.editor.insert_after(step.site, Rank::Settings, vec![line]);
        let message = "FindCUDA never compiled .cu files in generator expressions, so they are \
                       marked HEADER_FILE_ONLY";
        plan.note(facts, step.site, message);
    }
    Ok(())
}

fn would_newly_compile(placer: &Placer, source: &Entry) -> bool {
    let (facts, logic) = (placer.facts, placer.facts.logic);
    let Entry { step, item, .. } = *source;
    let is_beside =
        |call: &Step| call.directory == step.directory && logic.overlap(call.when, step.when);
    let has_enabled = |modern: &&Step| {
        logic.overlap(modern.when, step.when)
            && facts.project.is_within(step.directory, modern.directory)
    };
    let will_enable =
        |point: &Point| logic.overlap(point.step.when, logic.and(step.when, item.when));
    step.role().is_none()
        && !facts.source_property(step, item, "LANGUAGE")
        && (facts.may_be_cu_file(step, item) || facts.compile_steps().any(is_beside))
        && placer.enabling.covers(facts, step)
        && !facts.modern.iter().any(has_enabled)
        && facts.goes_to_nvcc(step, item) != Condition::NEVER
        && placer.enabling.points.iter().any(will_enable)
}

/// A property of a file holds for one directory, and for all targets in it.
fn can_mark_as_header(facts: &Facts, source: &Entry) -> bool {
    let Entry { step, item, .. } = *source;
    let is_local =
        |target: &Target| target.definitions.iter().all(|made| made.directory == step.directory);
    let nearby = facts.compile_calls().filter(|call| call.step.directory == step.directory);
    let mut compiled = nearby.flat_map(|call| &call.sources).map(|it| facts.path_of(step, it));
    facts.targets.subject_of(step).is_some_and(is_local)
        && !compiled.contains(&facts.path_of(step, item))
}

fn holds_nothing_else(facts: &Facts, site: Site, position: usize, inert: &[&Entry]) -> bool {
    facts
        .given(site, position)
        .all(|item| inert.iter().any(|source| std::ptr::eq(source.item, item)))
}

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
