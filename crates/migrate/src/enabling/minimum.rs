//! Asks for a newer CMake without changing what the rest of the project means.

use cumigrate_model::{Condition, Item, Step, Value, Version, parse_version};
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::policies::{Policy, newest_turned_on};
use itertools::Itertools;
use regex::regex;

use super::policies::Triggers;
use crate::edit::{Lines, Rank, guarded};
use crate::facts::{Call, Facts};
use crate::given::settings::PROPAGATE;
use crate::plan::{Plan, Planned};

const CXX_FLAGS: &str = "CMAKE_CXX_FLAGS";
/// CMake 4 refuses older policies.
const OLDEST_SUPPORTED: Version = (3, 5);
/// The CMake whose policies the new code is written for.
const NEW_POLICIES: Version = (3, 18);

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
}

impl<'p> Declaration<'p> {
    fn read(step: &'p Step) -> Option<Self> {
        let range = step.after("VERSION")?.text()?;
        let (low, high) = range.split_once("...").unwrap_or((&range, &range));
        let (minimum, policies) = (parse_version(low)?, parse_version(high)?);
        Some(Self { step, minimum, policies, raised: false })
    }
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
    declarations: Vec<Declaration<'p>>,
    triggers: Triggers<'f, 'p>,
}

impl<'f, 'p> Minimum<'f, 'p> {
    /// Raises the minimum of each project that cannot be configured without CUDA.
    pub fn raise(facts: &'f Facts<'p>, plan: &mut Plan) -> Self {
        let (needed, triggers) = (plan.cmake_needed.0, Triggers::new(facts));
        let mut minimum = Self { facts, needed, declarations: Vec::new(), triggers };
        let steps = facts.project.steps_named(&["cmake_minimum_required"]);
        for mut declaration in steps.unique_by(|step| step.site).filter_map(Declaration::read) {
            if declaration.minimum < needed && always_loads(facts, declaration.step) {
                declaration = minimum.rewrite(plan, &declaration, needed);
            }
            minimum.declarations.push(declaration);
        }
        minimum
    }

    fn rewrite(&self, plan: &mut Plan, old: &Declaration<'p>, minimum: Version) -> Declaration<'p> {
        let (facts, step) = (self.facts, old.step);
        let written = step.after("VERSION").map_or(0, |version| version.argument);
        let old_text = step.after("VERSION").and_then(Item::text).unwrap_or_default();
        let old_policies = old_text.rsplit("...").next().unwrap_or_default();
        let span = facts.project[step.site].arguments[written].content;
        let first = self.triggers.first(|policy| {
            numbers(&policy.since) > numbers(old_policies)
                && parse_version(&policy.since) <= Some(minimum)
        });
        let declared = |policies| Declaration { step, minimum, policies, raised: true };
        if old.policies > minimum {
            plan.editor.replace(
                step.site.file,
                span,
                format!("{}...{old_policies}", spell(minimum)),
            );
            return declared(old.policies);
        }
        let newest = parse_version(newest_turned_on()).unwrap_or_default();
        let kept = match first {
            Some(policy) => {
                version_before(policy, old.policies).map_or(old_policies.to_owned(), spell)
            }
            None if minimum > newest => spell(newest.max(old.policies)),
            None => spell(minimum),
        };
        let policies = parse_version(&kept).unwrap_or(old.policies);
        if let Some(policy) = first.filter(|_| policies < OLDEST_SUPPORTED) {
            let message = format!(
                "CMake 4 will refuse this project: it keeps the policies of {kept}, as \
                 CMP{:04} would {}",
                policy.id, policy.effect
            );
            plan.note(facts, step.site, message);
            if minimum == OLDEST_SUPPORTED {
                return Declaration { raised: false, ..*old };
            }
        }
        plan.editor.replace(step.site.file, span, spell(minimum));
        if policies < minimum {
            let reason =
                first.map(|policy| format!(" # CMP{:04} would {}.", policy.id, policy.effect));
            let line = format!("cmake_policy(VERSION {kept}){}", reason.unwrap_or_default());
            plan.editor.insert_after(step.site, Rank::Policies, vec![line]);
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
        self.raise_ancient(plan);
    }

    /// Lets CMake 4 accept the top file and the others that change anyway.
    fn raise_ancient(&self, plan: &mut Plan) {
        let facts = self.facts;
        for old in
            self.declarations.iter().filter(|old| !old.raised && old.policies < OLDEST_SUPPORTED)
        {
            if old.step.directory == facts.project.top() || plan.editor.touches(old.step.site.file)
            {
                self.rewrite(plan, old, OLDEST_SUPPORTED);
            } else {
                let message = "CMake 4 refuses a minimum below 3.5, which a part of the project \
                               without CUDA still asks for";
                plan.note(facts, old.step.site, message);
            }
        }
    }

    fn in_force(&self, step: &Step) -> impl Iterator<Item = &Declaration<'p>> {
        self.declarations.iter().filter(|declared| {
            declared.step.id < step.id
                && self.facts.project.is_within(step.directory, declared.step.directory)
        })
    }

    pub fn policies_at(&self, step: &Step) -> Version {
        let is_reset = self
            .facts
            .project
            .steps_named(&["cmake_policy"])
            .any(|reset| reset.has("VERSION") && reset.id < step.id);
        self.in_force(step)
            .last()
            .filter(|_| !is_reset)
            .map_or(step.policies, |declared| declared.policies)
    }

    pub fn has_new_policies(&self, step: &Step) -> bool {
        self.policies_at(step) >= NEW_POLICIES
    }

    /// The test for a CMake older than the new code needs, unless the project has ruled that out.
    fn test_at(&self, step: &Step) -> Option<String> {
        let asked = self.in_force(step).map(|declared| declared.minimum).max();
        (asked < Some(self.needed))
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

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map(|number| number.parse().unwrap_or(0)).chain([0; 3]).take(3).collect()
}

/// The newest version without a policy, if CMake 4 accepts it.
fn version_before(policy: &Policy, at_least: Version) -> Option<Version> {
    let (major, minor) = parse_version(&policy.since).unwrap_or_default();
    Some((major, minor.saturating_sub(1)).max(at_least)).filter(|&it| it >= OLDEST_SUPPORTED)
}

fn note_unexported_symbols(facts: &Facts, plan: &mut Plan, declaration: &Step) {
    let project = facts.project;
    if project.steps().iter().any(|step| project.name(step).ends_with("add_executable")) {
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
    let call = facts.compile_calls().find(|call| may_be_cxx20(facts, call, &variables));
    if let Some(call) = call.filter(|_| plan.cmake_needed.0 < needed) {
        plan.cmake_needed = (needed, Some(call.step.site));
    }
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

pub(crate) fn check_allowed(facts: &Facts, plan: &Plan, allowed: Option<Version>) -> Planned {
    let (needed, cause) = plan.cmake_needed;
    let cause = cause.or(facts.project.loads().next().map(|load| load.site));
    match (allowed.filter(|&allowed| allowed < needed), cause) {
        (Some(allowed), Some(site)) => {
            let message = format!(
                "the result needs CMake {}, and only {} is allowed",
                spell(needed),
                spell(allowed)
            );
            facts.refuse(site, message, "raise --cmake-minimum")
        }
        _ => Ok(()),
    }
}
