//! Where a path may lead that only a configure knows.
//!
//! A trace settles it for the configurations that were traced. Beyond those, a loop that adds
//! folders is taken to add each one with CUDA code that fits, if nothing else reaches it.

use std::path::{Path, PathBuf};

use super::Walker;
use crate::observed::Observed;
use crate::places::StepId;
use crate::tree::{EntryKind, cmake_path};
use crate::values::condition::Condition;
use crate::values::value::{Form, fits};

const LISTS_FILE: &str = "CMakeLists.txt";

impl Walker<'_> {
    /// The paths to follow in place of the `unknown` forms, each where it may be meant.
    pub(super) fn settled_paths(
        &mut self,
        step: StepId,
        unknown: &[&Form],
        when: Condition,
    ) -> Vec<(Condition, String)> {
        let is_folder = self.project.name(&self.project[step]) != "include";
        let mut scripts = self.traced_scripts(step, is_folder);
        self.project.traced.extend((!scripts.is_empty()).then_some(step));
        if is_folder && self.is_in_loop(step) {
            let fitting: Vec<_> = unknown.iter().map(|form| self.fitting_scripts(form)).collect();
            let is_guessed = !fitting.is_empty() && fitting.iter().all(Option::is_some);
            self.project.guessed.extend(is_guessed.then_some(step));
            for script in fitting.into_iter().flatten().flatten() {
                if !self.opened.scripts.contains(&script) {
                    self.offered.push(script);
                } else if !scripts.contains(&script) {
                    scripts.push(script);
                }
            }
        }
        scripts.retain(|script| !is_folder || !self.file_ids.contains_key(script.as_os_str()));
        let path = |script: &PathBuf| {
            let path = script.parent().filter(|_| is_folder).unwrap_or(script);
            (self.logic().and(when, self.logic().undecided(step)), cmake_path(path))
        };
        scripts.iter().map(path).collect()
    }

    fn traced_scripts(&self, step: StepId, is_folder: bool) -> Vec<PathBuf> {
        let current = &self.project[self.at.directory].source;
        let observed = self.project.observed(self.tree, self.project[step].site).into_iter();
        let scripts = observed.filter_map(|it| match it {
            Observed::Runs { folder, script } if folder == *current => Some(script),
            _ => None,
        });
        scripts.filter(|script| !is_folder || self.has_cuda_below(script)).collect()
    }

    fn is_in_loop(&self, step: StepId) -> bool {
        let (project, step) = (&self.project, &self.project[step]);
        let mut around = project.ancestry(step).take_while(|it| it.directory == step.directory);
        around.any(|outer| matches!(project.name(outer), "foreach" | "while"))
    }

    /// The top scripts of the folders that a path can name, if it is known where they lie.
    fn fitting_scripts(&self, form: &Form) -> Option<Vec<PathBuf>> {
        let outline = form.outline();
        let known = &outline[..outline.find('?')?];
        let base = self.absolute(&known[..known.rfind('/').map_or(0, |slash| slash + 1)]);
        // An unknown start with a known rest lies anywhere.
        if known.is_empty() && outline.contains('/') || self.tree.kind(&base).is_none() {
            return None;
        }
        let pattern = cmake_path(&self.absolute(&outline));
        let mut scripts = Vec::new();
        self.outermost_scripts(&base, 0, &mut scripts);
        let is_named = |it: &Path| it.parent().is_some_and(|it| fits(&pattern, &cmake_path(it)));
        scripts.retain(|script| is_named(script) && self.has_cuda_below(script));
        Some(scripts)
    }

    fn outermost_scripts(&self, folder: &Path, depth: usize, scripts: &mut Vec<PathBuf>) {
        const DEPTH_LIMIT: usize = 3;
        for (inner, kind) in self.tree.list(folder) {
            let is_hidden = inner.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
            if kind != EntryKind::Directory || is_hidden {
                continue;
            }
            if self.is_file(&inner.join(LISTS_FILE)) {
                scripts.push(inner.join(LISTS_FILE));
            } else if depth < DEPTH_LIMIT && !self.is_file(&inner.join("CMakeCache.txt")) {
                self.outermost_scripts(&inner, depth + 1, scripts);
            }
        }
    }

    pub(super) fn has_cuda_below(&self, script: &Path) -> bool {
        let is_script = |it: &&PathBuf| {
            it.ends_with(LISTS_FILE) || it.extension().is_some_and(|it| it == "cmake")
        };
        let files = self.tree.files_below(script.parent().unwrap_or(script));
        let mut scripts = files.iter().filter(is_script);
        scripts.any(|it| self.tree.read(it).is_ok_and(|text| crate::mentions_cuda(&text)))
    }
}
