//! Macros, functions and loops that set flags or make targets.

use super::flags::NVCC_FLAGS;
use super::{Author, Kind};
use crate::project::{Statement, command};

impl Author {
    /// Defines a helper that adds its arguments to nvcc's flags, and returns its name.
    pub(super) fn flags_helper(&mut self) -> String {
        let (name, is_macro) = (self.name("add_gpu_flags"), self.chance(60));
        let append = if is_macro {
            command("list", format!("APPEND {NVCC_FLAGS} ${{ARGN}}"))
        } else {
            command("set", format!("{NVCC_FLAGS} ${{{NVCC_FLAGS}}} ${{ARGN}} PARENT_SCOPE"))
        };
        self.define(is_macro, &name, "", vec![append.into()]);
        name
    }

    /// The name of a helper that makes a target from a name and sources. It may be an earlier one.
    pub(super) fn target_helper(&mut self, kind: Kind) -> String {
        if let Some((name, _)) = self.target_helpers.iter().find(|(_, makes)| *makes == kind) {
            return name.clone();
        }
        let name =
            self.name(if kind == Kind::Program { "add_gpu_program" } else { "add_gpu_library" });
        let mut body =
            if self.chance(25) { self.perhaps_under_test(Self::nvcc_setting) } else { Vec::new() };
        body.push(self.cuda_target("${name}", kind, vec!["${ARGN}".to_owned()]).into());
        body.extend(self.target_settings("${name}", kind));
        let is_macro = self.chance(50);
        self.define(is_macro, &name, "name", body);
        self.target_helpers.push((name.clone(), kind));
        name
    }

    pub(super) fn define(
        &mut self,
        is_macro: bool,
        name: &str,
        parameters: &str,
        body: Vec<Statement>,
    ) {
        let (name, parameters) = (name.to_owned(), parameters.to_owned());
        self.helpers.push(Statement::Helper { is_macro, name, parameters, body });
    }

    pub(super) fn programs_in_a_loop(&mut self) -> Statement {
        let items = vec![self.name("sample"), self.name("sample")];
        for name in &items {
            self.kernel_at(format!("{name}.cu"), Kind::Program);
        }
        let (target, sources) = ("${sample}", vec!["${sample}.cu".to_owned()]);
        let call = if self.chance(30) {
            command(&self.target_helper(Kind::Program), target).items(sources)
        } else {
            self.cuda_target(target, Kind::Program, sources)
        };
        let mut body = vec![call.into()];
        body.extend(self.target_settings(target, Kind::Program));
        body.extend(self.links(target, Kind::Program));
        Statement::Foreach { variable: "sample".to_owned(), items, body }
    }
}
