//! Where and how the CUDA language is enabled.

use cumigrate_model::{Condition, Item, Meaning, Step, Symbol};
use itertools::Itertools;

use crate::edit::{Lines, Rank};
use crate::facts::{CallSite, Facts};
use crate::host_compiler::{self, HOST_COMPILER};
use crate::plan::{Plan, Planned};

pub(crate) const TOOLKIT_ROOT: &str = "CUDA_TOOLKIT_ROOT_DIR";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// Among the languages of `project()`.
    Project,
    /// In place of the find.
    AtLoad,
    /// Before a later statement, once it is clear that CUDA is wanted and how.
    Before,
}

#[derive(Clone, Copy)]
pub(crate) struct Point<'p> {
    pub way: Way,
    pub step: &'p Step,
    /// Whether the toolkit is looked for first, and then names the compiler.
    pub follows_toolkit: bool,
}

pub(crate) struct Enabling<'p> {
    pub points: Vec<Point<'p>>,
}

/// Whether a failed find ends the configure, or leaves a project that cannot be built.
pub(crate) fn is_required(facts: &Facts, load: &Step) -> bool {
    let project = facts.project;
    if matches!(load.meaning, Meaning::Load(load) if load.required) {
        return true;
    }
    let is_toolkit = |item: &Item| {
        item.when == Condition::ALWAYS
            && matches!(item.value.only_symbol(), Some(Symbol::Toolkit { .. }))
    };
    let links =
        facts.targets.all().flat_map(|target| &target.links).filter(|link| is_toolkit(link.item));
    let uses = facts.sites.iter().flat_map(CallSite::steps).chain(links.map(|link| link.step));
    let is_asked = facts.reads("CUDA_FOUND").iter().any(|(step, _)| step.id > load.id);
    !is_asked && project.logic.implies(load.when, facts.any_of(&uses.collect_vec()))
}

/// Whether the configure cannot go on without CUDA, be it by `REQUIRED` or by a check of its own.
pub(crate) fn is_essential(facts: &Facts, load: &Step) -> bool {
    let missing = facts.logic.unless(load.when, facts.project.toolkit_found());
    let mut errors = facts.project.steps_named(&["message"]).filter(|step| step.has("FATAL_ERROR"));
    is_required(facts, load)
        || errors.any(|error| error.id > load.id && facts.logic.implies(missing, error.when))
}

/// Whether the project, or its instructions, say where the toolkit is.
pub(crate) fn is_steered(facts: &Facts) -> bool {
    !facts.writes(TOOLKIT_ROOT).is_empty()
        || facts.code.passes(TOOLKIT_ROOT)
        || !facts.writes("ENV{CUDA_BIN_PATH}").is_empty()
}

impl<'p> Enabling<'p> {
    pub fn choose(facts: &Facts<'p>, plan: &Plan) -> Planned<Self> {
        let mut enabling = Self { points: Vec::new() };
        let calls = facts.compile_calls().map(|call| call.step).sorted_by_key(|step| step.id);
        let needing =
            calls.filter(|step| !facts.modern.iter().any(|modern| facts.dominates(modern, step)));
        for (_, steps) in needing
            .into_group_map_by(|step| facts.home(step))
            .into_iter()
            .sorted_by_key(|(home, _)| *home)
        {
            if let Some(point) = point_for(facts, plan, &steps) {
                enabling.points.push(point);
                continue;
            }
            for step in steps {
                if enabling
                    .points
                    .iter()
                    .any(|point| point.step.id == step.id || facts.dominates(point.step, step))
                {
                    continue;
                }
                let Some(point) = point_for(facts, plan, &[step]) else {
                    let message = "no line at file scope runs exactly when this CUDA code is built";
                    let help = "call find_package(CUDA) outside any function, in a directory above every CUDA target";
                    return facts.refuse(step.site, message, help);
                };
                enabling.points.push(point);
            }
        }
        Ok(enabling)
    }

    /// Whether the language may yet have to be enabled, in or below the step's directory.
    pub fn comes_after(&self, facts: &Facts<'p>, step: &'p Step) -> bool {
        let (earlier, later): (Vec<&Point>, Vec<&Point>) =
            self.points.iter().partition(|point| point.step.id <= step.id);
        let in_scope = earlier
            .iter()
            .filter(|point| facts.project.is_within(step.directory, point.step.directory));
        let pending =
            facts.logic.unless(step.when, facts.logic.any(in_scope.map(|point| point.step.when)));
        later.iter().any(|point| {
            facts.project.is_within(point.step.directory, step.directory)
                && facts.logic.overlap(point.step.when, pending)
        })
    }

    pub fn at_load(&self, load: &Step) -> Option<Point<'p>> {
        self.points
            .iter()
            .copied()
            .find(|point| point.way == Way::AtLoad && point.step.site == load.site)
    }

    /// Whether the step's directory knows the language, and so links its runtime unasked.
    pub fn covers(&self, facts: &Facts, step: &Step) -> bool {
        self.points.iter().map(|point| point.step).chain(facts.modern.iter().copied()).any(
            |enabler| {
                step.directory == enabler.directory
                    || enabler.id < step.id
                        && facts.project.is_within(step.directory, enabler.directory)
            },
        )
    }
}

fn point_for<'p>(facts: &Facts<'p>, plan: &Plan, calls: &[&'p Step]) -> Option<Point<'p>> {
    let (project, logic) = (facts.project, facts.logic);
    let (home, needed) = (facts.home(calls[0]), facts.any_of(calls));
    let loads = project
        .loads()
        .filter(|load| facts.home(load) == home && load.id < calls[0].id)
        .collect_vec();
    let required = loads.iter().copied().filter(|load| is_required(facts, load)).collect_vec();
    let picks_host = host_compiler::is_chosen(facts);
    let follows_toolkit = is_steered(facts)
        || loads.iter().any(|load| !is_required(facts, load))
            && !logic.implies(needed, facts.any_of(&required));
    // Where no load has run, a call is an error and needs nothing.
    let once_loaded =
        |step: &Step| logic.and(step.when, logic.any(project.loads().map(|load| load.when)));
    let declaration = facts.first_in(home, "project");
    let dominating = loads.iter().copied().find(|load| {
        facts.is_plain_statement(load)
            && declaration.is_none_or(|declaration| declaration.id < load.id)
            && calls.iter().all(|call| {
                facts.is_seen_from(load, call) && logic.implies(once_loaded(call), load.when)
            })
    });
    let point = |way, step| Point { way, step, follows_toolkit };
    if !picks_host && !follows_toolkit {
        // A comment on the find keeps a line to belong to.
        let commented = dominating.filter(|load| {
            let reads_results = cumigrate_rules::inventory::outputs()
                .keys()
                .any(|name| !facts.reads(name).is_empty());
            let is_after_flags =
                facts.writes("CUDA_NVCC_FLAGS").iter().all(|(write, _)| write.id > load.id);
            plan.editor.has_comment(load.site)
                && load.directory == home
                && !reads_results
                && is_after_flags
        });
        let in_project =
            declaration.filter(|declaration| {
                logic.implies(declaration.when, facts.any_of(&required))
                    && declaration.id < calls[0].id
                    && facts.is_plain_statement(declaration)
                    && declaration.items.iter().skip(1).all(|item| {
                        item.value.symbols().next().is_none() || declaration.has("VERSION")
                    })
            });
        if let Some(declaration) = in_project.filter(|_| commented.is_none()) {
            return Some(point(Way::Project, declaration));
        }
        if let Some(load) = dominating {
            return Some(point(Way::AtLoad, load));
        }
    }
    let certain = logic.any([
        needed,
        facts.any_of(&required),
        logic.and(project.toolkit_found(), facts.any_of(&loads)),
    ]);
    let is_late_enough = |anchor: &&Step| {
        let chosen_later = facts
            .writes(HOST_COMPILER)
            .iter()
            .any(|(write, _)| write.id >= anchor.id && write.id < calls[0].id);
        let has_toolkit = || {
            logic.implies(
                once_loaded(anchor),
                logic.any(
                    loads
                        .iter()
                        .filter(|load| facts.is_seen_from(load, anchor))
                        .map(|load| load.when),
                ),
            )
        };
        logic.implies(anchor.when, certain) && !chosen_later && (!follows_toolkit || has_toolkit())
    };
    // Before the flags where that is possible, so that they can be CMake's own.
    let settings = facts
        .written_names()
        .filter(|name| name.starts_with("CUDA_NVCC_FLAGS"))
        .flat_map(|name| facts.writes(name));
    let settings = settings
        .map(|(step, _)| *step)
        .filter(|step| step.id < calls[0].id)
        .sorted_by_key(|step| step.id);
    let latest = facts.anchor(calls).filter(is_late_enough);
    let mut earlier = settings
        .filter_map(|setting| facts.anchor(&[&[setting], calls].concat()))
        .filter(is_late_enough);
    let anchor =
        earlier.find(|anchor| latest.is_some_and(|latest| latest.when == anchor.when)).or(latest);
    anchor
        .map(|anchor| point(Way::Before, anchor))
        .or(dominating.filter(|_| !picks_host).map(|load| point(Way::AtLoad, load)))
}

impl Point<'_> {
    /// The lines that enable the language here.
    pub fn lines(self, facts: &Facts, plan: &Plan, policies_are_new: bool) -> Lines {
        let mut lines = host_compiler::choice(facts);
        if self.follows_toolkit {
            lines.push("set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH \"CUDA compiler\")".to_owned());
        }
        lines.extend(default_architectures_policy(plan, policies_are_new));
        lines.push("enable_language(CUDA)".to_owned());
        lines
    }
}

/// Under old policies a target without architectures draws a warning.
pub(crate) fn default_architectures_policy(plan: &Plan, policies_are_new: bool) -> Lines {
    if policies_are_new || !plan.uses_default_architectures {
        return Vec::new();
    }
    vec!["cmake_policy(SET CMP0104 NEW) # Default to nvcc's own architecture.".to_owned()]
}

pub(crate) fn add_to_project(
    facts: &Facts,
    plan: &mut Plan,
    declaration: &Step,
    policies_are_new: bool,
) {
    let site = declaration.site;
    let keywords = ["VERSION", "DESCRIPTION", "HOMEPAGE_URL", "COMPAT_VERSION"];
    let is_keyword =
        |position: &usize| keywords.iter().any(|keyword| declaration.items[*position].is(keyword));
    let last = facts.project[site].arguments.len() - 1;
    if let Some(languages) = declaration.position("LANGUAGES") {
        let end = (languages..declaration.items.len())
            .find(is_keyword)
            .unwrap_or(declaration.items.len());
        plan.editor.append_to_argument(site, declaration.items[end - 1].argument, " CUDA");
    } else if let Some(none) = declaration.position("NONE") {
        plan.editor.replace(
            site.file,
            facts.project[site].arguments[declaration.items[none].argument].span,
            "CUDA",
        );
    } else if last == 0 || (1..declaration.items.len()).any(|position| is_keyword(&position)) {
        plan.editor.append_to_argument(site, last, " LANGUAGES C CXX CUDA");
    } else {
        plan.editor.append_to_argument(site, last, " CUDA");
    }
    let policy = default_architectures_policy(plan, policies_are_new);
    match facts.first_in(declaration.directory, "cmake_minimum_required") {
        Some(minimum) if minimum.id < declaration.id && minimum.when == Condition::ALWAYS => {
            plan.editor.insert_after(minimum.site, Rank::Language, policy);
        }
        _ => plan.editor.insert_before(site, Rank::Language, policy),
    }
}
