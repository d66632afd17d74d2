//! Which behaviour a policy has at a step.

use cumigrate_model::{Project, Step, Version, parse_version};

use crate::directories::Inherited;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Behaviour {
    New,
    Old,
    /// The old one, with a warning.
    Unset,
    Unknown,
}

pub(crate) struct Policies<'p> {
    project: &'p Project,
    settings: Inherited<'p>,
}

impl<'p> Policies<'p> {
    pub fn of(project: &'p Project) -> Self {
        let settings = project.steps_named(&["cmake_policy", "cmake_minimum_required"]);
        Self { project, settings: Inherited::new(project, settings) }
    }

    /// Whether a policy that came with CMake `since` has its new behaviour at a step.
    pub fn is_new(&self, policy: &str, since: Version, step: &Step) -> bool {
        self.behaviour(policy, since, step) == Behaviour::New
    }

    pub fn behaviour(&self, policy: &str, since: Version, step: &Step) -> Behaviour {
        let (project, logic) = (self.project, &self.project.logic);
        let earlier = self.lasting(step);
        let resets = |one: &&Step| {
            one.has("VERSION")
                && project[one.site.file].path.ends_with("CMakeLists.txt")
                && logic.implies(step.when, one.when)
        };
        let in_force = &earlier[earlier.iter().rposition(resets).unwrap_or(0)..];
        if let Some(setting) = in_force.iter().rfind(|one| one.has("SET") && one.has(policy)) {
            return if setting.has("NEW") { Behaviour::New } else { Behaviour::Old };
        }
        // The step's policies may have been raised in a branch that does not lead to it.
        let raising = earlier.iter().filter(|setting| policy_version(setting) >= Some(since));
        let raised = logic.any(raising.map(|setting| setting.when));
        if step.policies >= since && logic.implies(step.when, raised) {
            return Behaviour::New;
        }
        let leaves_unset = |one: &&Step| {
            if one.has("VERSION") {
                policy_version(one).is_some_and(|version| version < since)
            } else {
                one.items.iter().all(|item| item.text().is_some())
            }
        };
        let default = project.value_at(&format!("CMAKE_POLICY_DEFAULT_{policy}"), step);
        let is_unset = step.policies < since
            && in_force.iter().all(leaves_unset)
            && default.only_symbol().is_some();
        if is_unset { Behaviour::Unset } else { Behaviour::Unknown }
    }

    /// The settings above a step that neither a `POP` nor the end of a scope has undone.
    fn lasting(&self, step: &Step) -> Vec<&'p Step> {
        let (mut settings, mut pushes) = (Vec::new(), Vec::new());
        for setting in self.settings.before(step).filter(|it| self.is_in_scope(it, step)) {
            if setting.has("PUSH") {
                pushes.push(settings.len());
            } else if !setting.has("POP") {
                settings.push(setting);
            } else if self.project.logic.overlap(setting.when, step.when) {
                settings.truncate(pushes.pop().unwrap_or(usize::MAX));
            }
        }
        settings
    }

    /// An included script and a `block()` have policies of their own.
    fn is_in_scope(&self, setting: &Step, step: &Step) -> bool {
        let project = self.project;
        let scope = project.ancestry(setting).find(|outer| match project.name(outer) {
            "include" | "find_package" => !outer.has("NO_POLICY_SCOPE"),
            "block" => !outer.has("SCOPE_FOR") || outer.has("POLICIES"),
            _ => false,
        });
        // A function keeps the policies of the script that defines it.
        let is_inside = |scope: &Step| {
            project.ancestry(step).any(|outer| {
                outer.id == scope.id
                    || outer.site.file == setting.site.file && scope.site.file != setting.site.file
            })
        };
        scope.is_none_or(is_inside)
    }
}

/// The version whose policies a command asks for.
fn policy_version(step: &Step) -> Option<Version> {
    parse_version(step.after("VERSION")?.text()?.rsplit("...").next()?)
}
