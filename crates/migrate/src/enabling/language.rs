//! Where and how the CUDA language is enabled.

use cumigrate_model::{Condition, Step, Version};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;

use super::host_compiler;
use super::minimum::NEW_POLICIES;
use super::toolkit_search::{is_prepared_between, is_steered};
use crate::edit::{Lines, Rank, guarded};
use crate::facts::Facts;
use crate::given::gpus::may_detect_gpus;
use crate::given::settings::HOST_COMPILER;
use crate::plan::candidates::Candidate;
use crate::plan::{CheckEach, Plan, Planned, Stops};

const COMPILER: &str = "CMAKE_CUDA_COMPILER";
pub(crate) const ARCHITECTURES: &str = "CMAKE_CUDA_ARCHITECTURES";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EnablingPlace {
    /// Among the languages of `project()`.
    Project,
    /// In place of the find.
    AtLoad,
    /// Before a later statement, once it is clear that CUDA is wanted and how.
    Before,
}

#[derive(Clone, Copy)]
pub(crate) struct Point<'p> {
    pub place: EnablingPlace,
    pub step: &'p Step,
    /// Whether the toolkit is looked for first, and then names the compiler.
    pub follows_toolkit: bool,
}

pub(crate) struct Enabling<'p> {
    pub points: Vec<Point<'p>>,
}

/// The steps by which a project computes its flags from `CMAKE_CUDA_ARCHITECTURES`, if the language
/// can be enabled after them all. Builders then keep passing that name.
pub(crate) fn own_architecture_steps<'p>(facts: &Facts<'p>) -> Vec<&'p Step> {
    let reads = facts.reads(ARCHITECTURES).iter().map(|(step, _)| *step);
    let steps =
        reads.chain(facts.writes(ARCHITECTURES).iter().map(|(step, _)| *step)).collect_vec();
    let is_used = facts.real_reads(ARCHITECTURES).any(|(step, _)| !step.has("DEFINED"));
    if !is_used || !facts.modern.is_empty() {
        return Vec::new();
    }
    let needing = needing_language(facts).collect_vec();
    let comes_last = |anchor: &Step| {
        steps.iter().all(|step| step.id < anchor.id)
            && needing.iter().all(|call| facts.home(call) == facts.home(anchor))
    };
    if facts.anchor(&needing).is_some_and(comes_last) { steps } else { Vec::new() }
}

fn needing_language<'p>(facts: &Facts<'p>) -> impl Iterator<Item = &'p Step> {
    let detecting = facts.project.steps_with(&[Role::SelectArchitectures, Role::DetectGpus]);
    let detecting = detecting.filter(|step| !facts.keeps_module && may_detect_gpus(facts, step));
    facts.compile_steps().chain(detecting).sorted_by_key(|step| step.id)
}

impl<'p> Enabling<'p> {
    pub fn choose(facts: &Facts<'p>, plan: &Plan<'p>, stops: &mut Stops) -> Self {
        let mut enabling = Self { points: Vec::new() };
        let needing = needing_language(facts)
            .filter(|step| !facts.modern.iter().any(|modern| facts.dominates(modern, step)));
        let by_home = needing.into_group_map_by(|step| facts.home(step));
        for (_, steps) in by_home.into_iter().sorted_by_key(|(home, _)| *home) {
            match point_for(facts, plan, &steps) {
                Some(point) => enabling.points.push(point),
                None => {
                    stops.note(steps.iter().check_each(|it| enabling.serve_alone(facts, plan, it)));
                }
            }
        }
        stops.note(enabling.points.iter().check_each(|it| check_later_tests(facts, it.step)));
        enabling
    }

    /// A toolkit that is found before the language is enabled has to name its compiler, or the two
    /// could settle on different ones.
    pub fn follow_early_finds(&mut self, facts: &Facts, plan: &Plan) {
        let is_found = !plan.toolkit_needs.is_empty() || facts.project.loads().any(names_version);
        for point in self.points.iter_mut().filter(|it| it.place == EnablingPlace::Before) {
            point.follows_toolkit |=
                is_found && facts.project.loads().any(|load| facts.dominates(load, point.step));
        }
    }

    /// Adds a point for one call, unless an earlier one serves it.
    fn serve_alone(&mut self, facts: &Facts<'p>, plan: &Plan<'p>, call: &'p Step) -> Planned {
        if self.points.iter().any(|it| it.step.id == call.id || facts.dominates(it.step, call)) {
            return Ok(());
        }
        let own = point_for(facts, plan, &[call]).or_else(|| point_in_macro(facts, call));
        let points = own.map_or_else(|| points_at_loads(facts, call), |point| vec![point]);
        if points.is_empty() {
            let message = "no line at file scope runs exactly when this CUDA code is built";
            return facts.refuse(call.site, message, "no-file-scope");
        }
        for point in points {
            let is_new = self.points.iter().all(|it| it.step.id != point.step.id);
            self.points.extend(is_new.then_some(point));
        }
        Ok(())
    }

    /// Whether the language may yet have to be enabled, in or below the step's directory.
    pub fn comes_after(&self, facts: &Facts<'p>, step: &'p Step) -> bool {
        let enablers =
            self.points.iter().map(|point| point.step).chain(facts.modern.iter().copied());
        let (earlier, later): (Vec<&Step>, Vec<&Step>) = enablers.partition(|it| it.id <= step.id);
        let in_scope =
            earlier.iter().filter(|it| facts.project.is_within(step.directory, it.directory));
        let pending = facts.logic.unless(step.when, facts.logic.any(in_scope.map(|it| it.when)));
        later.iter().any(|it| {
            facts.project.is_within(it.directory, step.directory)
                && facts.logic.overlap(it.when, pending)
        })
    }

    pub fn at_load(&self, load: &Step) -> Option<Point<'p>> {
        self.points
            .iter()
            .copied()
            .find(|point| point.place == EnablingPlace::AtLoad && point.step.site == load.site)
    }

    /// Whether the step's directory knows the language, and so links its runtime unasked.
    pub fn covers(&self, facts: &Facts, step: &Step) -> bool {
        let points = self.points.iter().map(|point| point.step);
        points.chain(facts.modern.iter().copied()).any(|enabler| facts.reaches(enabler, step))
    }
}

pub(super) fn names_version(load: &Step) -> bool {
    load.items.get(1).is_some_and(|word| !word.value.outline().starts_with(char::is_alphabetic))
}

/// Where a `check_language` before a step has found no compiler. FindCUDA looked in more places.
fn failed_check(facts: &Facts, step: &Step) -> Condition {
    let project = facts.project;
    let checks = project.steps_named(&["check_language"]);
    let checks = checks.filter(|check| check.has("CUDA") && check.id < step.id).collect_vec();
    let has_compiler = project.truth(&project.value_at(COMPILER, step), step.when);
    facts.logic.unless(facts.logic.and(step.when, facts.any_of(&checks)), has_compiler)
}

/// Enabling the language there overturns the check's answer.
fn check_later_tests(facts: &Facts, point: &Step) -> Planned {
    let failed = failed_check(facts, point);
    let is_overturned = |test: &&Step| {
        point.id < test.id
            && facts.project.name(test).ends_with("if")
            && facts.logic.overlap(test.when, failed)
    };
    facts.reads(COMPILER).iter().map(|&(step, _)| step).filter(is_overturned).check_each(|test| {
        let message = "this would now hold where check_language(CUDA) failed and FindCUDA did not";
        facts.refuse(test.site, message, "test-after-check")
    })
}

/// The calls that one point is to serve, and the loads before them.
struct Search<'f, 'p> {
    facts: &'f Facts<'p>,
    calls: &'f [&'p Step],
    loads: Vec<&'p Step>,
    /// Where one of those loads is required.
    required: Condition,
    /// The `project()` of the directory that they can be configured from.
    declaration: Option<&'p Step>,
    /// The steps that compute the architectures, which the language is enabled with.
    inputs: Vec<&'p Step>,
}

fn point_for<'p>(facts: &Facts<'p>, plan: &Plan<'p>, calls: &[&'p Step]) -> Option<Point<'p>> {
    let home = facts.home(calls[0]);
    let loads = facts
        .project
        .loads()
        .filter(|load| facts.home(load) == home && load.id < calls[0].id)
        .collect_vec();
    let (required, optional): (Vec<&Step>, Vec<&Step>) =
        loads.iter().partition(|load| facts.is_required(load));
    let required = facts.any_of(&required);
    // An optional find may decide whether a required one runs at all.
    let is_optional = !optional.is_empty()
        && !facts.logic.implies(facts.any_of(&[&optional, calls].concat()), required);
    let follows_toolkit =
        is_optional || is_steered(facts) || failed_check(facts, calls[0]) != Condition::NEVER;
    let inputs = plan.default_architectures.iter().flat_map(|it| &it.inputs);
    // PyTorch warns of the default architecture that the language would leave in the cache.
    let inputs = inputs.copied().chain(facts.torch());
    let inputs = inputs.filter(|step| facts.home(step) == home && step.id < calls[0].id).collect();
    let declaration = facts.first_in(home, "project");
    let search = Search { facts, calls, loads, required, declaration, inputs };
    let follows_inputs = |step: &&Step| search.inputs.iter().all(|input| input.id < step.id);

    let point = |place| move |step| Point { place, step, follows_toolkit };
    let load = search.dominating_load().filter(follows_inputs);
    let is_prepared = |declaration: &&Step| {
        search.loads.iter().any(|load| is_prepared_between(facts, declaration, load))
            || !host_compiler::preparation(facts).is_empty()
    };
    let in_project = search
        .plain_declaration()
        .filter(follows_inputs)
        .filter(|declaration| {
            !facts.keeps_module && !selects_from_architectures(facts) && !is_prepared(declaration)
        })
        .filter(|_| !load.is_some_and(|load| search.keeps_its_line(plan, load)));
    let (in_project, at_load) =
        (in_project.map(point(EnablingPlace::Project)), load.map(point(EnablingPlace::AtLoad)));
    let later = || search.later_statement(follows_toolkit).map(point(EnablingPlace::Before));
    if host_compiler::is_chosen_by_scripts(facts) || !own_architecture_steps(facts).is_empty() {
        later()
    } else if follows_toolkit {
        later().or(at_load)
    } else {
        in_project.or(at_load).or_else(later)
    }
}

/// A macro's body is at file scope too, and enabling the language again does no harm.
fn point_in_macro<'p>(facts: &Facts<'p>, step: &'p Step) -> Option<Point<'p>> {
    let follows_toolkit =
        is_steered(facts) || !facts.project.loads().all(|load| facts.is_required(load));
    facts.project.visits(step.site).all(|visit| facts.is_at_file_scope(visit)).then_some(Point {
        place: EnablingPlace::Before,
        step,
        follows_toolkit,
    })
}

/// Where branches choose between finds, each of them enables the language.
fn points_at_loads<'p>(facts: &Facts<'p>, call: &'p Step) -> Vec<Point<'p>> {
    let earlier = facts.project.loads().filter(|load| load.id < call.id).collect_vec();
    let serves = |load: &&'p Step| {
        facts.is_seen_from(load, call)
            && facts.is_plain_statement(load)
            && facts.guard_of(load).is_none()
            && facts.first_in(facts.home(load), "project").is_none_or(|it| it.id < load.id)
    };
    let is_chosen_later =
        host_compiler::is_chosen_by_scripts(facts) || !own_architecture_steps(facts).is_empty();
    if is_chosen_later || !earlier.iter().all(serves) {
        return Vec::new();
    }
    let point = |step| Point { place: EnablingPlace::AtLoad, step, follows_toolkit: true };
    earlier.into_iter().map(point).collect()
}

impl<'p> Search<'_, 'p> {
    /// Where no load has run, a call is an error and needs nothing.
    fn once_loaded(&self, step: &Step) -> Condition {
        let logic = self.facts.logic;
        logic.and(step.when, logic.any(self.facts.project.loads().map(|load| load.when)))
    }

    fn dominating_load(&self) -> Option<&'p Step> {
        let facts = self.facts;
        self.loads.iter().copied().find(|load| {
            let precedes = |call: &&'p Step| {
                facts.is_seen_from(load, call)
                    && facts.logic.implies(self.once_loaded(call), load.when)
            };
            facts.is_plain_statement(load)
                && facts.guard_of(load).is_none()
                && self.declaration.is_none_or(|declaration| declaration.id < load.id)
                && self.calls.iter().all(precedes)
        })
    }

    /// The `project()`, if CUDA is always needed and its list of languages can be extended.
    fn plain_declaration(&self) -> Option<&'p Step> {
        self.declaration.filter(|declaration| {
            let has_unknown_words =
                declaration.items_from(1).iter().any(|item| item.value.symbols().next().is_some());
            self.facts.logic.implies(declaration.when, self.required)
                && declaration.id < self.calls[0].id
                && !declaration.items.is_empty()
                && self.facts.is_plain_statement(declaration)
                // As another's subdirectory, a project may skip its project().
                && declaration.parent == self.facts.project[declaration.directory].added_by
                && (!has_unknown_words || declaration.has("VERSION"))
        })
    }

    /// Whether a comment on the find would otherwise be left without a line to belong to.
    fn keeps_its_line(&self, plan: &Plan, load: &Step) -> bool {
        let facts = self.facts;
        plan.editor.has_comment(load.site)
            && load.directory == facts.home(load)
            && inventory::outputs().keys().all(|name| facts.reads(name).is_empty())
            && facts.flag_writes().all(|write| write.id > load.id)
    }

    /// A statement that runs only where CUDA is needed or there, once the compilers are chosen.
    fn later_statement(&self, follows_toolkit: bool) -> Option<&'p Step> {
        let (facts, logic, first) = (self.facts, self.facts.logic, self.calls[0].id);
        let found = logic.and(facts.project.toolkit_found(), facts.any_of(&self.loads));
        let certain = logic.any([facts.any_of(self.calls), self.required, found]);
        let mut choices = own_architecture_steps(facts);
        choices.extend(facts.writes(HOST_COMPILER).iter().map(|(step, _)| *step));
        choices.extend(&self.inputs);
        let is_late_enough = |anchor: &&'p Step| {
            let seen = self.loads.iter().filter(|load| facts.is_seen_from(load, anchor));
            logic.implies(anchor.when, certain)
                && !choices.iter().any(|choice| (anchor.id..first).contains(&choice.id))
                && (!follows_toolkit
                    || logic
                        .implies(self.once_loaded(anchor), logic.any(seen.map(|load| load.when))))
        };
        let latest = facts.anchor(self.calls).filter(is_late_enough)?;
        // Before the flags where that is possible, so that they can be CMake's own.
        let steps = facts.flag_writes().chain(self.behind_inputs());
        let steps = steps.filter(|step| step.id < first).sorted_by_key(|step| step.id);
        let earlier = steps.filter_map(|step| facts.anchor(&[&[step], self.calls].concat()));
        let fits = |anchor: &&'p Step| anchor.when == latest.when && !facts.may_repeat(anchor);
        earlier.filter(is_late_enough).find(fits).or(Some(latest))
    }

    /// The statements that follow the last input, one for each block or call around it.
    fn behind_inputs(&self) -> impl Iterator<Item = &'p Step> {
        let project = self.facts.project;
        let last = self.inputs.iter().max_by_key(|step| step.id).copied();
        last.into_iter().flat_map(|last| project.ancestry(last)).filter_map(|outer| {
            let mut later = project.steps().iter().skip_while(|step| step.id <= outer.id);
            later.find(|step| step.parent == project[outer.opener].parent && step.opener == step.id)
        })
    }
}

impl Point<'_> {
    /// The lines that enable the language here.
    pub fn lines(self, facts: &Facts, plan: &Plan, policies: Version) -> Lines {
        let [mut lines, fixed] = architectures(facts, plan, self.step, policies);
        lines.extend(host_compiler::preparation(facts));
        let nvcc = "${CUDAToolkit_NVCC_EXECUTABLE}";
        if self.follows_toolkit && failed_check(facts, self.step) != Condition::NEVER {
            // As a cache entry, the compiler would make the next configure's check succeed.
            let choice =
                vec![format!("unset({COMPILER} CACHE)"), format!("set({COMPILER} {nvcc})")];
            lines.extend(guarded(Some(&format!("NOT {COMPILER}")), choice));
        } else if self.follows_toolkit {
            lines.push(format!("set({COMPILER} {nvcc} CACHE FILEPATH \"CUDA compiler\")"));
        }
        if !own_architecture_steps(facts).is_empty() {
            lines.push("# The architectures are among nvcc's flags by now.".to_owned());
            lines.push(format!("set({ARCHITECTURES} OFF)"));
        }
        lines.extend(default_architectures_policy(plan, policies));
        lines.extend(enabling_lines(facts));
        lines.extend(fixed);
        lines
    }
}

/// Whether the project hands `CMAKE_CUDA_ARCHITECTURES` to FindCUDA's selection of GPUs, in words
/// such as `7.5` or `Auto`, and the language has to be enabled before that.
pub(crate) fn selects_from_architectures(facts: &Facts) -> bool {
    let mut readers = facts.reads(ARCHITECTURES).iter();
    readers.any(|(step, _)| step.role() == Some(Role::SelectArchitectures))
        && own_architecture_steps(facts).is_empty()
}

fn enabling_lines(facts: &Facts) -> Lines {
    let enable = "enable_language(CUDA)".to_owned();
    if !selects_from_architectures(facts) {
        return vec![enable];
    }
    let kept = facts.unused_name("chosen_gpus");
    vec![
        format!("set({kept} ${{{ARCHITECTURES}}})"),
        format!(
            "set({ARCHITECTURES} OFF) # CMake's test of nvcc would not take a word such as 7.5."
        ),
        enable,
        format!("set({ARCHITECTURES} \"${{{kept}}}\")"),
    ]
}

/// Sets the project's architectures, unless the builder has.
pub(crate) fn unless_chosen(list: &str, may_be_empty: bool, policies: Version) -> Lines {
    // Before CMP0126, the entry that CMake makes from `CUDAARCHS` takes the variable's place.
    let environment = if policies < (3, 21) { "" } else { " AND NOT DEFINED ENV{CUDAARCHS}" };
    let test = format!("NOT DEFINED {ARCHITECTURES}{environment}");
    let mut lines = vec![format!("set({ARCHITECTURES} {list})")];
    if may_be_empty && is_computed(list) {
        lines.extend(off_if_empty("Left empty, it would get a default that stays in the cache."));
    }
    guarded(Some(&test), lines)
}

fn is_computed(list: &str) -> bool {
    list.split(' ').all(|entry| entry.starts_with("${") && entry.ends_with('}'))
}

fn off_if_empty(reason: &str) -> Lines {
    let off = format!("set({ARCHITECTURES} OFF) # {reason}");
    guarded(Some(&format!("NOT {ARCHITECTURES}")), vec![off])
}

/// Sets the project's architectures once the language has put its default in the cache.
fn regardless_of_choice(list: &str, may_be_empty: bool, plan: &Plan) -> Lines {
    let is_one_variable = is_computed(list) && !list.contains(' ');
    if may_be_empty && is_one_variable && !plan.offer(Candidate::WithoutEmptyListGuard) {
        let set = format!("set({ARCHITECTURES} \"{list}\")");
        [vec![set], off_if_empty("CMake rejects an empty list.")].concat()
    } else {
        vec![format!("set({ARCHITECTURES} {list})")]
    }
}

/// The lines for the project's list that go before the language is enabled, and those after.
fn architectures(facts: &Facts, plan: &Plan, point: &Step, policies: Version) -> [Lines; 2] {
    let Some(default) = &plan.default_architectures else { return Default::default() };
    match default.lists.get(&facts.home(point)) {
        Some(list) if default.are_fixed => {
            [Lines::new(), regardless_of_choice(list, default.may_be_empty, plan)]
        }
        Some(list) => [unless_chosen(list, default.may_be_empty, policies), Lines::new()],
        None => Default::default(),
    }
}

/// Under old policies a target without architectures draws a warning.
fn default_architectures_policy(plan: &Plan, policies: Version) -> Lines {
    if policies >= NEW_POLICIES || !plan.uses_default_architectures {
        return Vec::new();
    }
    vec!["cmake_policy(SET CMP0104 NEW) # Default to nvcc's own architecture.".to_owned()]
}

pub(crate) fn add_to_project(
    facts: &Facts,
    plan: &mut Plan,
    declaration: &Step,
    policies: Version,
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
        plan.editor.replace_argument(site, declaration.items[none].argument, "CUDA");
    } else if last == 0 || (1..declaration.items.len()).any(|position| is_keyword(&position)) {
        plan.editor.append_to_argument(site, last, " LANGUAGES C CXX CUDA");
    } else {
        plan.editor.append_to_argument(site, last, " CUDA");
    }
    let [before, after] = architectures(facts, plan, declaration, policies);
    plan.editor.insert_before(site, Rank::Settings, before);
    plan.editor.insert_after(site, Rank::Settings, after);
    let policy = default_architectures_policy(plan, policies);
    match facts.first_in(declaration.directory, "cmake_minimum_required") {
        Some(minimum) if minimum.id < declaration.id && minimum.when == Condition::ALWAYS => {
            plan.editor.insert_after(minimum.site, Rank::Language, policy);
        }
        _ => plan.editor.insert_before(site, Rank::Language, policy),
    }
}
