//! `project`, and the other projects that a script configures.

use super::Walker;
use crate::places::StepId;
use crate::trace::Subproject;
use crate::values::value::{Item, Symbol, Value};

/// `CMAKE_CXX_FLAGS`, and its variant for each standard build type.
pub(super) fn cxx_flags_variables() -> [String; 5] {
    ["", "_DEBUG", "_RELEASE", "_RELWITHDEBINFO", "_MINSIZEREL"]
        .map(|suffix| format!("CMAKE_CXX_FLAGS{suffix}"))
}

impl Walker<'_> {
    pub(super) fn declare_project(&mut self, step: StepId) {
        let Some(name) = self.first_item(step) else {
            return;
        };
        self.assign_quietly("PROJECT_NAME", Some(&name.value), Some(step));
        if self.at.directory == self.project.top() {
            self.assign_quietly("CMAKE_PROJECT_NAME", Some(&name.value), Some(step));
        }
        for kind in ["SOURCE_DIR", "BINARY_DIR"] {
            let folder = self.binding(&format!("CMAKE_CURRENT_{kind}")).value;
            self.assign_quietly(&format!("PROJECT_{kind}"), Some(&folder), None);
            self.declare_entry(&format!("{}_{kind}", name.value.outline()), &folder, None);
        }
        for flags in cxx_flags_variables() {
            self.declare_entry(&flags, &self.initial_flags(&flags), None);
        }
    }

    /// What the builder passes, followed by the project's `_INIT` variable.
    fn initial_flags(&self, name: &str) -> Value {
        let is_unset =
            |symbol: &Symbol| matches!(symbol, Symbol::Outside(name) if name.ends_with("_INIT"));
        let mut initial = self.binding(&format!("{name}_INIT")).value;
        initial.pieces.retain(|piece| !piece.content.symbol().is_some_and(is_unset));
        let mut value = Value::from(Symbol::Outside(name.into()));
        if !initial.is_empty() {
            value.append(Value::from(" "));
            value.append(initial);
        }
        value
    }

    pub(super) fn subproject(&mut self, step: StepId, command: &str) {
        self.opaque_results(step, command);
        let visit = &self.project[step];
        let folder = visit.after("SOURCE_DIR").or(visit.items.get(2)).and_then(Item::text);
        let Some(source) = folder.map(|folder| self.absolute(&folder)) else {
            return;
        };
        if self.tree.kind(&source.join("CMakeLists.txt")).is_some() {
            let settings = visit.items.iter().filter_map(|item| {
                Some(item.value.outline().strip_prefix("-D")?.split([':', '=']).next()?.to_owned())
            });
            self.project.subprojects.push(Subproject {
                step,
                source,
                settings: settings.collect(),
            });
        }
    }
}
