//! Lets a caller say what CMake itself sets, where the walk alone would leave a symbol.

use super::Walker;
use crate::{Condition, Project, Step, StepId, Value};

/// Knows the variables that CMake and its modules set for a project.
pub trait Surroundings {
    /// What is set once a step has run; without a step, before the first.
    fn provide(&self, project: &Project, step: Option<&Step>) -> Vec<Provided>;
}

pub struct Provided {
    pub name: String,
    pub value: Value,
    /// A cache entry is only made where there is none.
    pub is_cached: bool,
    pub when: Condition,
}

impl Walker<'_> {
    pub(super) fn take_from_surroundings(&mut self, step: Option<StepId>) {
        let Some(surroundings) = self.surroundings else { return };
        let outer = self.when;
        for provided in surroundings.provide(&self.project, step.map(|it| &self.project[it])) {
            self.when = self.logic().and(outer, provided.when);
            if provided.is_cached {
                self.declare_entry(&provided.name, &provided.value, None);
            } else {
                self.assign_quietly(&provided.name, Some(&provided.value), None);
            }
        }
        self.when = outer;
    }
}
