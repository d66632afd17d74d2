//! Files that the project hands to others: templates, and package configuration files.

use std::path::Path;

use cumigrate_syntax::Span;
use regex::bytes::regex;

use super::Walker;
use crate::places::{Place, StepId};
use crate::trace::{FileKind, ReadForm};

impl Walker<'_> {
    pub(super) fn configure_file(&mut self, step: StepId) {
        if let Some(input) = self.project[step].word(0) {
            self.configure(step, &self.absolute(&input));
        }
    }

    /// Records the variables that a template reads.
    fn configure(&mut self, step: StepId, path: &Path) {
        let visit = &self.project[step];
        if visit.has("COPYONLY") {
            return self.note_package_config(step, path);
        }
        if !self.is_file(path) {
            return;
        }
        let at_only = visit.has("@ONLY") || self.project.name(visit) != "configure_file";
        let file = self.open(path, FileKind::Template);
        self.project.templates.push((file, step));
        let reference = regex!(r"(?-u)@(\w+)@|\$\{(\w+)\}|#[ \t]*cmakedefine(?:01)?[ \t]+(\w+)");
        let span = |found: regex::bytes::Match| Span::new(found.start(), found.end());
        let reads = reference.captures_iter(&self.project[file].bytes).filter_map(|found| {
            let referenced = found.get(1).or(found.get(2).filter(|_| !at_only));
            let name = referenced.or(found.get(3))?;
            // The name after `#cmakedefine` is also the macro's, so it cannot be respelled.
            let (form, place) = match referenced {
                Some(_) => (ReadForm::Reference, span(found.get(0)?)),
                None => (ReadForm::Bare, span(name)),
            };
            let name = String::from_utf8_lossy(name.as_bytes());
            Some(self.read(&name, form, Place { file, span: place }, referenced.map(span)))
        });
        let reads: Vec<_> = reads.collect();
        self.project.steps[step.0].reads.extend(reads);
    }

    /// A package's configuration file may be installed as it is written.
    pub(super) fn install(&mut self, step: StepId) {
        let visit = &self.project[step];
        let are_folders = match visit.word(0).as_deref() {
            Some("FILES") => false,
            Some("DIRECTORY") => true,
            _ => return,
        };
        for item in self.items(step)[1..].iter().take_while(|item| !item.is("DESTINATION")) {
            if let Some(path) = item.text() {
                let path = self.absolute(&path);
                if are_folders {
                    for (file, _) in self.tree.list(&path) {
                        self.note_package_config(step, &file);
                    }
                } else {
                    self.note_package_config(step, &path);
                }
            }
        }
    }

    fn note_package_config(&mut self, step: StepId, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_config = name.ends_with("Config.cmake") || name.ends_with("-config.cmake");
        if is_config && self.is_file(path) {
            let file = self.open(path, FileKind::Template);
            self.project.templates.push((file, step));
        }
    }
}
