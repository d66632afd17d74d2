//! Which behaviour a policy has at a step.

use cumigrate_model::{Project, Step, Version, parse_version};
use itertools::Itertools;

use crate::directories::Inherited;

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
        let logic = &self.project.logic;
        let earlier = self.settings.before(step).collect_vec();
        if let Some(setting) = earlier.iter().rfind(|one| one.has("SET") && one.has(policy)) {
            return setting.has("NEW");
        }
        // The step's policies may have been raised in a branch that does not lead to it.
        let raising = earlier.iter().filter(|setting| policy_version(setting) >= Some(since));
        let raised = logic.any(raising.map(|setting| setting.when));
        step.policies >= since && logic.implies(step.when, raised)
    }
}

/// The version whose policies a command asks for.
fn policy_version(step: &Step) -> Option<Version> {
    parse_version(step.after("VERSION")?.text()?.rsplit("...").next()?)
}
