//! `find_package`, with a module of the project's or with one that cannot be seen.

use std::path::Path;

use regex::bytes::regex;

use super::Walker;
use crate::trace::{FileKind, StepId};
use crate::value::Value;

impl Walker<'_> {
    pub(super) fn find_package(&mut self, step: StepId) {
        let visit = &self.project[step];
        let Some(name) = &visit.word(0) else { return };
        if visit.has("CONFIG") || visit.has("NO_MODULE") {
            return self.find_unseen(step, name);
        }
        match self.find_module(&format!("Find{name}")) {
            Some(path) if !self.is_skimmed(&path) => self.include_file(step, &path, self.when),
            None if name == "CUDA" => self.load_findcuda(step, None),
            _ => self.find_unseen(step, name),
        }
    }

    fn is_skimmed(&mut self, module: &Path) -> bool {
        let concerns_nvcc =
            regex!(r"(?im-u)^[^#\n]*(cuda|nvcc|add_definitions|compile_options|CMAKE_CXX_FLAGS)");
        self.skims && {
            let file = self.open(module, FileKind::Script);
            !concerns_nvcc.is_match(&self.project[file].bytes)
        }
    }

    /// The package sets its results, whatever the project had cleared them to.
    fn find_unseen(&mut self, step: StepId, package: &str) {
        self.note_package(package);
        let results = ["FOUND", "LIBRARIES", "LIBS", "INCLUDE_DIRS", "VERSION", "DEFINITIONS"];
        for (prefix, result) in
            itertools::iproduct!([package.to_owned(), package.to_ascii_uppercase()], results)
        {
            let name = format!("{prefix}_{result}");
            let binding = self.binding(&name);
            let is_cleared = binding.value.text().is_some_and(|text| !crate::is_true(&text));
            if is_cleared && !name.starts_with("CUDA") {
                self.assign_quietly(&name, Some(&Value::computed(step, &name)), None);
            }
        }
    }

    pub(super) fn note_package(&mut self, name: &str) {
        self.package_prefixes.push(format!("{}_", name.to_ascii_uppercase()));
    }
}
