//! Asks for a newer CMake without changing what the rest of the project means.

use cumigrate_model::{Condition, Site, Step, Value, Version, parse_version};
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::policies::newest_turned_on;
use itertools::Itertools;
use regex::regex;

use super::old_policies::{self, Kept, OLDEST_SUPPORTED};
use super::policies::{numbers, touching_between};
use crate::edit::{Lines, Rank, guarded};
use crate::facts::{Call, Facts};
use crate::given::host_flags::CXX_FLAGS;
use crate::given::settings::PROPAGATE;
use crate::plan::{Plan, Planned};

/// The CMake whose policies the new code is written for.
pub(crate) const NEW_POLICIES: Version = (3, 18);

pub(crate) fn spell((major, minor): Version) -> String {
    format!("{major}.{minor}")
}

/// The command that tells a builder of CMake being too old for CUDA.
pub(crate) fn too_old_message(needed: Version, is_fatal: bool) -> String {
    let needs = format!("needs CMake {} or newer", spell(needed));
    if is_fatal {
        format!("message(FATAL_ERROR \"Building with CUDA {needs}\")")
    } else {
        format!("message(WARNING \"CUDA is not used: it {needs}\")")
    }
}

/// A `cmake_minimum_required` as it will be.
struct Declaration<'p> {
    step: &'p Step,
    minimum: Version,
    policies: Version,
    raised: bool,
    /// A `cmake_policy(VERSION)` right below it, which decides on the policies in its place.
    reset: Option<&'p Step>,
}

impl<'p> Declaration<'p> {
    fn read(facts: &Facts<'p>, step: &'p Step) -> Option<Self> {
        let minimum = minimum_named(step)?;
        let below = Site { command: step.site.command + 1, ..step.site };
        let mut resets = facts.project.steps_named(&["cmake_policy"]);
        let reset = resets.find(|it| it.site == below && policies_named(it).is_some());
        let policies = parse_version(&policies_named(reset.unwrap_or(step))?)?;
        Some(Self { step, minimum, policies, raised: false, reset })
    }
}

/// The oldest CMake that a `cmake_minimum_required` accepts.
pub(crate) fn minimum_named(step: &Step) -> Option<Version> {
    parse_version(step.after("VERSION")?.text()?.split("...").next()?)
}

/// The version whose policies a `cmake_minimum_required` or `cmake_policy` asks for, as written.
pub(crate) fn policies_named(step: &Step) -> Option<String> {
    Some(step.after("VERSION")?.text()?.rsplit("...").next()?.to_owned())
}

/// Whether a declaration is to ask for the CMake that the CUDA code needs.
fn governs_cuda(facts: &Facts, plan: &Plan, declaration: &Step) -> bool {
    let project = facts.project;
    let is_own = project[declaration.site.file].path.ends_with("CMakeLists.txt")
        || plan.editor.touches(declaration.site.file);
    let mut uses = project.loads().chain(facts.compile_steps());
    let is_governed = |used: &Step| {
        project.is_within(used.directory, declaration.directory)
            && project.is_within(declaration.directory, facts.home(used))
    };
    always_loads(facts, declaration) || !facts.keeps_old_cmake && is_own && uses.any(is_governed)
}

/// Whether the directory of a declaration cannot be configured without CUDA.
fn always_loads(facts: &Facts, declaration: &Step) -> bool {
    let (project, directory) = (facts.project, declaration.directory);
    let entered = project[directory].added_by.map_or(Condition::ALWAYS, |it| project[it].when);
    let own = project.loads().filter(|load| {
        facts.is_essential(load) && [facts.home(load), project.top()].contains(&directory)
    });
    facts.logic.implies(entered, facts.any_of(&own.collect_vec()))
}

pub(crate) struct Minimum<'f, 'p> {
    facts: &'f Facts<'p>,
    needed: Version,
    /// The project around a fragment asks for the new CMake.
    is_fragment: bool,
    declarations: Vec<Declaration<'p>>,
}

impl<'f, 'p> Minimum<'f, 'p> {
    /// Raises the minimum of each project with CUDA code. One that can do without may keep its own.
    pub fn raise(facts: &'f Facts<'p>, plan: &mut Plan, is_fragment: bool) -> Self {
        let needed = plan.cmake_needed.0;
        let mut minimum = Self { facts, needed, is_fragment, declarations: Vec::new() };
        let steps = facts.project.steps_named(&["cmake_minimum_required"]);
        let steps = steps.unique_by(|step| step.site);
        for mut declaration in steps.filter_map(|step| Declaration::read(facts, step)) {
            if declaration.minimum < needed
                && !facts.keeps_module
                && governs_cuda(facts, plan, declaration.step)
            {
                declaration = minimum.rewrite(plan, &declaration, needed);
            }
            minimum.declarations.push(declaration);
        }
        minimum
    }

    fn rewrite(&self, plan: &mut Plan, old: &Declaration<'p>, minimum: Version) -> Declaration<'p> {
        let (facts, step) = (self.facts, old.step);
        let written = step.after("VERSION").map_or(0, |version| version.argument);
        let old_policies = policies_named(old.reset.unwrap_or(step)).unwrap_or_default();
        let span = facts.project[step.site].arguments[written].content;
        let declared = |policies| Declaration { minimum, policies, raised: true, ..*old };
        if old.policies > minimum {
            let range = format!("{}...{old_policies}", spell(minimum));
            let text = if old.reset.is_some() { spell(minimum) } else { range };
            plan.editor.replace(step.site.file, span, text);
            return declared(old.policies);
        }
        let newest = parse_version(newest_turned_on()).unwrap_or_default();
        let wanted = minimum.min(newest.max(old.policies));
        let touching = touching_between(facts, &old_policies, wanted);
        let Kept { policies, mut lines } =
            old_policies::keep(facts, plan, step, &touching, (&old_policies, wanted));
        if policies < OLDEST_SUPPORTED && minimum == OLDEST_SUPPORTED {
            return Declaration { raised: false, ..*old };
        }
        if policies == wanted && wanted < minimum {
            let reason = "Newer policies have not been tried.";
            lines.insert(0, format!("cmake_policy(VERSION {}) # {reason}", spell(wanted)));
        }
        plan.editor.replace(step.site.file, span, spell(minimum.max(old.minimum)));
        match old.reset {
            Some(reset) => plan.editor.replace_command(reset.site, lines),
            None => plan.editor.insert_after(step.site, Rank::Policies, lines),
        }
        if old.policies < (3, 4) && policies >= (3, 4) {
            note_unexported_symbols(facts, plan, step);
        }
        declared(policies)
    }

    /// Adds what depends on all other edits being known.
    pub fn finish(&self, plan: &mut Plan) {
        for site in std::mem::take(&mut plan.device_link_sites) {
            if !self.facts.project.visits(site).all(|step| self.has_new_policies(step)) {
                let policy =
                    "cmake_policy(SET CMP0105 NEW) # Give link options to the device link.";
                plan.editor.insert_before(site, Rank::Settings, vec![policy.to_owned()]);
            }
        }
        if self.facts.keeps_module {
            return;
        }
        self.raise_ancient(plan);
        let resets = self.other_resets().collect_vec();
        old_policies::retire_ancient(self.facts, &resets, plan);
    }

    /// Lets CMake 4 accept the project's own scripts.
    fn raise_ancient(&self, plan: &mut Plan) {
        let facts = self.facts;
        let has_floor = facts.is_written(old_policies::FLOOR);
        for old in
            self.declarations.iter().filter(|old| !old.raised && old.policies < OLDEST_SUPPORTED)
        {
            if !has_floor
                || !facts.is_third_party(old.step)
                || plan.editor.touches(old.step.site.file)
            {
                self.rewrite(plan, old, OLDEST_SUPPORTED);
            }
        }
    }

    /// The calls of `cmake_policy(VERSION)` that belong to no declaration.
    fn other_resets(&self) -> impl Iterator<Item = &'p Step> {
        let is_own = |step: &Step| {
            self.declarations.iter().any(|it| it.reset.is_some_and(|it| it.site == step.site))
        };
        let settings = self.facts.project.steps_named(&["cmake_policy"]);
        settings.filter(move |step| step.has("VERSION") && !is_own(step))
    }

    fn in_force(&self, step: &Step) -> impl Iterator<Item = &Declaration<'p>> {
        self.declarations.iter().filter(|declared| {
            declared.step.id < step.id
                && self.facts.project.is_within(step.directory, declared.step.directory)
        })
    }

    pub fn policies_at(&self, step: &Step) -> Version {
        let is_reset = self.other_resets().any(|reset| reset.id < step.id);
        let otherwise = if self.is_fragment { NEW_POLICIES } else { step.policies };
        self.in_force(step)
            .last()
            .filter(|_| !is_reset)
            .map_or(otherwise, |declared| declared.policies)
    }

    pub fn has_new_policies(&self, step: &Step) -> bool {
        self.policies_at(step) >= NEW_POLICIES
    }

    /// The test for a CMake older than the new code needs, unless the project has ruled that out.
    fn test_at(&self, step: &Step) -> Option<String> {
        let asked = self.in_force(step).map(|declared| declared.minimum).max();
        (asked < Some(self.needed) && !self.is_fragment)
            .then(|| format!("CMAKE_VERSION VERSION_LESS {}", spell(self.needed)))
    }

    /// Lines that stop an older CMake, for a branch that cannot do without CUDA.
    pub fn demand(&self, step: &Step) -> Lines {
        let Some(test) = self.test_at(step) else { return Lines::new() };
        guarded(Some(&test), vec![too_old_message(self.needed, true)])
    }

    /// The lines, with a warning in their place for an older CMake.
    pub fn unless_too_old(&self, step: &Step, lines: Lines) -> Lines {
        let Some(test) = self.test_at(step) else { return lines };
        let warning = vec![too_old_message(self.needed, false), "else()".to_owned()];
        guarded(Some(&test), [warning, lines].concat())
    }
}

fn note_unexported_symbols(facts: &Facts, plan: &mut Plan, declaration: &Step) {
    let project = facts.project;
    let has_programs =
        project.steps().iter().any(|it| project.name(it).ends_with("add_executable"));
    if has_programs && !facts.is_written("CMAKE_ENABLE_EXPORTS") {
        let message = "programs are no longer linked with -rdynamic (CMP0065); no source looks up \
                       symbols at run time";
        plan.note(facts, declaration.site, message);
    }
}

/// Asks for a CMake that knows nvcc's flag for the dialect.
pub(crate) fn need_for_dialect(facts: &Facts, plan: &mut Plan) {
    let Some(since) = MODERN.since.values.get("CUDA_STANDARD").and_then(|it| it.get("20")) else {
        return;
    };
    // Minimums are kept as major and minor, so one with a third number is rounded up.
    let (major, minor) = parse_version(since).unwrap_or_default();
    let needed = (major, minor + u32::from(numbers(since)[2] > 0));
    let is_flags = |name: &&str| name.starts_with("CUDA_NVCC_FLAGS") || name.starts_with(CXX_FLAGS);
    let variables = facts.written_names().filter(is_flags).collect_vec();
    let follows_cxx20 = plan.follows_cxx_standard && asks_for_cxx20(facts);
    let call =
        facts.compile_calls().find(|call| follows_cxx20 || may_be_cxx20(facts, call, &variables));
    if let Some(call) = call.filter(|_| plan.cmake_needed.0 < needed) {
        plan.cmake_needed = (needed, Some(call.step.site));
    }
}

fn asks_for_cxx20(facts: &Facts) -> bool {
    let variables = facts.writes("CMAKE_CXX_STANDARD").iter().map(|(_, write)| &write.value);
    let properties = facts.targets.properties.iter().filter(|it| it.name.is("CXX_STANDARD"));
    let features = facts.targets.all().flat_map(|target| &target.features).map(|it| it.item);
    let items = properties.flat_map(|it| it.values).chain(features).map(|item| &item.value);
    let mut standards = variables.chain(items).map(|it| it.with_defaults(facts.logic).outline());
    standards.any(|standard| regex!(r"^(\d\d|cxx_std_)*2\d").is_match(&standard))
}

fn may_be_cxx20(facts: &Facts, call: &Call, variables: &[&str]) -> bool {
    let propagates = facts.switch(PROPAGATE.name, PROPAGATE.default, call.step) != Condition::NEVER;
    let variables = variables.iter().filter(|name| propagates || !name.starts_with(CXX_FLAGS));
    let values = variables.map(|name| facts.value_at(name, call.step));
    let options = Value::from_items(call.options.iter().map(|(_, it)| *it), facts.logic);
    let is_native = |value: Value| facts.is_mixed() && value.outline().contains("20");
    let flag = regex!(r"-std[=; ]+(c|gnu)\+\+(\d\d)*2[0-9a-c]");
    values.chain([options]).any(|value| flag.is_match(&value.with_defaults(facts.logic).outline()))
        || is_native(facts.value_at("CMAKE_CUDA_STANDARD", call.step))
}

pub(crate) fn check_allowed(facts: &Facts, plan: &Plan) -> Planned {
    let (needed, cause) = plan.cmake_needed;
    let cause = cause.or(facts.project.loads().next().map(|load| load.site));
    // A build without CUDA can keep any minimum, behind a test of CMake's version.
    let keeps_its_own = needed == facts.base_cmake() && !facts.always_needs_cuda();
    match (facts.allowed_cmake.filter(|&allowed| allowed < needed && !keeps_its_own), cause) {
        (Some(allowed), Some(site)) => {
            let message = format!(
                "the result needs CMake {}, and only {} is allowed",
                spell(needed),
                spell(allowed)
            );
            facts.refuse(site, message, "cmake-too-old")
        }
        _ => Ok(()),
    }
}
