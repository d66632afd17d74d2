//! `find_package`, with a module of the project's or with one that cannot be seen.

use std::path::Path;

use regex::bytes::regex;

use super::Walker;
use crate::places::StepId;
use crate::trace::FileKind;
use crate::unseen::Cause;

impl Walker<'_> {
    pub(super) fn find_package(&mut self, step: StepId) {
        let visit = &self.project[step];
        let Some(name) = &visit.word(0) else { return };
        if visit.has("CONFIG") || visit.has("NO_MODULE") {
            return self.find_unseen(step, name);
        }
        match self.find_module(&format!("Find{name}")) {
            Some(path) if !self.is_skimmed(&path) => self.include_file(step, &path, self.when),
            Some(_) => {
                self.note_unseen(step, Cause::SkippedCall);
                self.find_unseen(step, name);
            }
            None if name == "CUDA" => self.load_findcuda(step, None),
            None => self.find_unseen(step, name),
        }
    }

    fn is_skimmed(&mut self, module: &Path) -> bool {
        let concerns_nvcc =
            regex!(r"(?im-u)^[^#\n]*(cuda|nvcc|add_definitions|compile_options|CMAKE_CXX_FLAGS)");
        let file = self.open(module, FileKind::Script);
        !concerns_nvcc.is_match(&self.project[file].bytes) && self.skims()
    }

    pub(super) fn find_unseen(&mut self, step: StepId, package: &str) {
        self.note_package(package);
        self.doubt_results(step, package);
    }

    fn note_package(&mut self, name: &str) {
        self.package_prefixes.push(format!("{}_", name.to_ascii_uppercase()));
    }
}
