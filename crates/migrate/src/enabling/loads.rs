//! Replaces each load of FindCUDA with what its part of the project needs.

use std::collections::{BTreeMap, BTreeSet};

use cumigrate_model::{Condition, Load, Meaning, Read, Site, Step};
use itertools::Itertools;

use super::language::{self, Enabling, EnablingPlace, Point};
use super::minimum::Minimum;
use super::toolkit_search;
use crate::edit::{Lines, Rank, guarded};
use crate::facts::Facts;
use crate::plan::{Plan, Planned};

/// Begins the note that stands for the settings of the overview.
pub(crate) const FOR_BUILDERS: &str = "builders now name";

pub(crate) fn rewrite<'p>(
    facts: &Facts<'p>,
    enabling: &Enabling<'p>,
    is_fragment: bool,
    plan: &mut Plan<'p>,
) -> Planned {
    for point in enabling
        .points
        .iter()
        .filter(|point| point.place == EnablingPlace::Before && point.follows_toolkit)
    {
        plan.need_toolkit(point.step);
    }
    let minimum = Minimum::raise(facts, plan, is_fragment);
    let mut finds = assign_needs(facts, plan);
    plan.finds_toolkit = !finds.is_empty() || enabling.points.iter().any(|it| it.follows_toolkit);
    for load in facts.project.loads().unique_by(|load| load.site) {
        let definitions = finds.remove(&load.site);
        let only_finds = definitions.as_ref().is_some_and(Vec::is_empty);
        let mut lines = replacement(facts, enabling, &minimum, plan, load, definitions);
        if facts.keeps_module {
            plan.editor.insert_after(load.site, Rank::Toolkit, lines);
        } else {
            adapt_guard(facts, plan, load, only_finds, &mut lines);
            replace(facts, plan, load, lines)?;
        }
    }
    for (site, definitions) in finds {
        add_find(facts, plan, site, definitions);
    }
    for &point in &enabling.points {
        enable_language(facts, &minimum, plan, point);
    }
    minimum.finish(plan);
    toolkit_search::note_limits(facts, plan);
    note_new_names(facts, enabling, plan);
    Ok(())
}

/// A point at a load is part of its [`replacement`].
fn enable_language(facts: &Facts, minimum: &Minimum, plan: &mut Plan, point: Point) {
    let policies = minimum.policies_at(point.step);
    match point.place {
        EnablingPlace::Project => {
            language::add_to_project(facts, plan, point.step, policies);
        }
        EnablingPlace::Before => {
            let demand =
                if point.follows_toolkit { Vec::new() } else { minimum.demand(point.step) };
            let lines = [demand, point.lines(facts, plan, policies)].concat();
            plan.editor.insert_before(point.step.site, Rank::Language, lines);
        }
        EnablingPlace::AtLoad => {}
    }
}

/// What stands for one load. It finds the toolkit if there are `definitions`, even none.
fn replacement<'p>(
    facts: &Facts<'p>,
    enabling: &Enabling<'p>,
    minimum: &Minimum,
    plan: &Plan,
    load: &'p Step,
    definitions: Option<Lines>,
) -> Lines {
    let point = enabling.at_load(load);
    let enable = point.map(|point| point.lines(facts, plan, minimum.policies_at(load)));
    let (after_find, before_find) = match point {
        Some(point) if point.follows_toolkit => (enable, None),
        _ => (None, enable),
    };
    let mut lines =
        before_find.map(|enable| [minimum.demand(load), enable].concat()).unwrap_or_default();
    let repeats = |earlier: &'p Step| {
        facts.dominates(earlier, load)
            && request(facts, plan, earlier) == request(facts, plan, load)
    };
    if definitions.is_some()
        || after_find.is_some()
        || insists(facts, load)
        || language::names_version(load) && !facts.project.loads().any(repeats)
    {
        let is_checked = |visit: &'p Step| {
            enabling
                .points
                .iter()
                .any(|point| !point.follows_toolkit && facts.dominates(point.step, visit))
        };
        let checks_cmake = lines.is_empty() && !facts.project.visits(load.site).all(is_checked);
        lines.extend(find_toolkit(facts, plan, load, minimum, checks_cmake));
        let found = (!facts.is_required(load)).then_some("CUDAToolkit_FOUND");
        let mut definitions = definitions.unwrap_or_default();
        lines.extend(definitions.extract_if(.., |line| line.starts_with("set(CUDA_FOUND ")));
        lines.extend(guarded(found, after_find.into_iter().flatten().chain(definitions).collect()));
    }
    lines
}

/// Whether a load stops a configure that an optional one before it let go on without a toolkit.
fn insists<'p>(facts: &Facts<'p>, load: &'p Step) -> bool {
    let is_optional = |earlier: &&Step| !facts.is_required(earlier);
    load.has("REQUIRED")
        && !facts.logic.implies(load.when, facts.project.toolkit_found())
        && facts
            .project
            .loads()
            .filter(is_optional)
            .any(|earlier| facts.is_seen_from(earlier, load))
}

/// A parent's find can stand for a find of the toolkit, but for no other lines.
fn adapt_guard(facts: &Facts, plan: &mut Plan, load: &Step, only_finds: bool, lines: &mut Lines) {
    match facts.guard_of(load) {
        Some((guard, _)) if !only_finds && holds_only(facts, guard, load) => {
            plan.editor.insert_before(guard.site, Rank::Toolkit, std::mem::take(lines));
        }
        Some((guard, Read { spelled: Some(name), .. })) if only_finds => {
            plan.editor.replace(guard.site.file, *name, "CUDAToolkit_FOUND");
        }
        _ => {}
    }
}

/// Whether the load is all of an `if(NOT CUDA_FOUND)` block.
fn holds_only(facts: &Facts, guard: &Step, load: &Step) -> bool {
    let commands = &facts.project[guard.site.file].script.commands;
    guard.arguments.len() == 2
        && load.site.command == guard.site.command + 1
        && commands.get(load.site.command + 1).is_some_and(|next| next.name == "endif")
        && facts.first_in(facts.project.top(), "project").is_none_or(|it| it.id < load.id)
}

fn replace(facts: &Facts, plan: &mut Plan, load: &Step, lines: Lines) -> Planned {
    // FindCUDAToolkit needs a language.
    match facts
        .first_in(facts.project.top(), "project")
        .filter(|declaration| load.id < declaration.id)
    {
        Some(declaration) if load.when == declaration.when => {
            plan.editor.remove_command(load.site);
            plan.editor.insert_after(declaration.site, Rank::Toolkit, lines);
        }
        Some(_) if !lines.is_empty() => {
            return facts.refuse(
                load.site,
                "CUDA is looked for before project()",
                "find-before-project",
            );
        }
        _ => plan.editor.replace_command(load.site, lines),
    }
    if let Meaning::Load(Load { vendored: Some(module), .. }) = load.meaning {
        let name = facts.project[module].path.file_name().unwrap_or_default().to_string_lossy();
        plan.note(
            facts,
            load.site,
            format!("the project's own {name} is no longer loaded, and can be deleted"),
        );
    }
    Ok(())
}

/// Finds the toolkit once more, where no load makes its targets and variables visible.
fn add_find(facts: &Facts, plan: &mut Plan, site: Site, definitions: Lines) {
    let required = facts.project.loads().filter(|load| facts.is_required(load)).collect_vec();
    let is_certain = facts
        .project
        .visits(site)
        .all(|step| facts.logic.implies(step.when, facts.any_of(&required)));
    let find =
        format!("find_package(CUDAToolkit {})", if is_certain { "REQUIRED" } else { "QUIET" });
    let definitions = guarded((!is_certain).then_some("CUDAToolkit_FOUND"), definitions);
    let visits = facts.project.visits(site);
    let finds = visits.map(|step| toolkit_search::with_shared_libraries(facts, step, find.clone()));
    let find = finds.max_by_key(Vec::len).unwrap_or_default();
    plan.editor.insert_before(site, Rank::Toolkit, [find, definitions].concat());
}

/// The commands that have to find the toolkit, each with the definitions that follow it. Most are
/// loads; the others use a result where only FindCUDA's cache made it visible.
fn assign_needs<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> BTreeMap<Site, Lines> {
    let mut finds: BTreeMap<Site, Vec<Lines>> = BTreeMap::new();
    let mut added: Vec<&Step> = Vec::new();
    for need in
        std::mem::take(&mut plan.toolkit_needs).into_iter().sorted_by_key(|need| need.step.id)
    {
        let earlier = facts.project.loads().filter(|load| load.id <= need.step.id).collect_vec();
        let mut open = facts.logic.and(need.step.when, facts.any_of(&earlier));
        // A subproject that can be built alone keeps its own find.
        let home = facts.home(need.step);
        let candidates =
            earlier.iter().chain(&added).sorted_by_key(|find| facts.home(find) != home);
        let mut chosen = Vec::new();
        for &find in
            candidates.filter(|find| find.id == need.step.id || facts.is_seen_from(find, need.step))
        {
            if facts.logic.overlap(open, find.when) {
                open = facts.logic.unless(open, find.when);
                chosen.push(find);
            }
        }
        if open != Condition::NEVER || earlier.is_empty() {
            let statement = &facts.project[need.step.opener];
            added.push(statement);
            chosen.push(statement);
        }
        for find in chosen {
            finds.entry(find.site).or_default().push(need.definition.clone());
        }
    }
    finds.into_iter().map(|(site, definitions)| (site, without_repeats(&definitions))).collect()
}

/// A name defined both ways keeps its paths, which do wherever a target's name would.
fn without_repeats(definitions: &[Lines]) -> Lines {
    let defined = |lines: &Lines| {
        let last = lines.iter().rfind(|line| line.starts_with("set(")).or(lines.last())?;
        Some(last.split(['(', ' ', ')']).nth(1)?.to_owned())
    };
    let is_outdone = |lines: &Lines| {
        let mut rivals = definitions
            .iter()
            .filter(|other| defined(other).is_some() && defined(other) == defined(lines));
        lines.iter().any(|line| line.contains("CUDA::"))
            && rivals.any(|other| !other.concat().contains("CUDA::"))
    };
    let lines = definitions.iter().filter(|lines| !is_outdone(lines)).unique().flatten();
    // Two names for the include folder begin with the same search.
    let mut searches = BTreeSet::new();
    lines
        .filter(|line| !line.starts_with("find_path(") || searches.insert(*line))
        .cloned()
        .collect()
}

/// The arguments of the find that follow the package's name.
fn request(facts: &Facts, plan: &Plan, load: &Step) -> Vec<String> {
    let is_find = facts.project.name(load).starts_with("find_");
    let positions = (1..facts.project[load.site].arguments.len()).filter(|_| is_find);
    let mut words =
        positions.map(|position| plan.editor.argument(load.site, position)).collect_vec();
    if facts.is_required(load) && !load.has("REQUIRED") && facts.runs_nvcc() {
        words.push("REQUIRED".to_owned());
    }
    words
}

fn find_toolkit(
    facts: &Facts,
    plan: &Plan,
    load: &Step,
    minimum: &Minimum,
    checks_cmake: bool,
) -> Lines {
    let command = Some(facts.project.name(load))
        .filter(|name| name.starts_with("find_"))
        .unwrap_or("find_package");
    let arguments =
        std::iter::once("CUDAToolkit".to_owned()).chain(request(facts, plan, load)).join(" ");
    let find = format!("{command}({arguments})");
    let mut lines = toolkit_search::with_shared_libraries(facts, load, find);
    let steered = toolkit_search::is_steered(facts);
    if (steered || !facts.is_essential(load)) && minimum.policies_at(load) < (3, 12) {
        lines.insert(0, "cmake_policy(SET CMP0074 NEW) # Honour CUDAToolkit_ROOT.".to_owned());
        if facts.project.steps_named(&["find_package"]).any(|later| facts.is_seen_from(load, later))
        {
            lines.insert(0, "cmake_policy(PUSH)".to_owned());
            lines.push("cmake_policy(POP)".to_owned());
        }
    }
    lines.splice(0..0, toolkit_search::steering(facts));
    if !checks_cmake {
        lines
    } else if facts.is_essential(load) {
        [minimum.demand(load), lines].concat()
    } else {
        minimum.unless_too_old(load, lines)
    }
}

fn note_new_names(facts: &Facts, enabling: &Enabling, plan: &mut Plan) {
    let Some(load) = facts.project.loads().next() else {
        return;
    };
    let message = match enabling.points.first() {
        Some(point) if !point.follows_toolkit => {
            "an nvcc that is not on PATH with CUDACXX, and pass flags for \
             it in CUDAFLAGS"
        }
        Some(_) => "a toolkit with -DCUDAToolkit_ROOT, and pass flags for nvcc in CUDAFLAGS",
        None if !facts.modern.is_empty() => {
            "the toolkit by its nvcc alone, and pass flags for it in CUDAFLAGS"
        }
        None => "a toolkit with -DCUDAToolkit_ROOT",
    };
    plan.note(facts, load.site, format!("{FOR_BUILDERS} {message}"));
}
