//! Following the project from file to file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cumigrate_rules::modern::MODERN;
use cumigrate_syntax::{Script, parse};

use super::Walker;
use crate::places::{DirectoryId, FileId, StepId};
use crate::trace::{Destination, Directory, FileKind, SourceFile};
use crate::tree::{EntryKind, cmake_path};
use crate::unseen::Cause;
use crate::values::condition::Condition;
use crate::values::value::Item;

/// Stands for the build folder, which no file of the project lies in.
const BUILD_FOLDER: &str = "/<build>";

impl Walker<'_> {
    pub(super) fn enter(&mut self, entry: &Path) {
        let folder = entry.parent().unwrap_or(entry);
        self.set_path("CMAKE_SOURCE_DIR", folder);
        self.set_path("CMAKE_BINARY_DIR", Path::new(BUILD_FOLDER));
        self.directory(folder, entry, None);
    }

    fn set_path(&mut self, name: &str, path: &Path) {
        self.assign_everywhere(name, &cmake_path(path).as_str().into(), None);
    }

    pub(super) fn open(&mut self, path: &Path, kind: FileKind) -> FileId {
        if let Some(&known) = self.file_ids.get(path.as_os_str()) {
            if (self.project[known].kind, kind) == (FileKind::Template, FileKind::Script) {
                self.project.files[known.0].kind = kind;
            }
            return known;
        }
        let (bytes, read_error) = match self.tree.read(path) {
            Ok(bytes) => (bytes, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let is_code = kind != FileKind::Template || path.to_string_lossy().contains(".cmake");
        let script = if is_code { parse(&bytes) } else { Script::default() };
        let kind = if super::findcuda::is_vendored(path, &script, &bytes) {
            FileKind::Vendored
        } else {
            kind
        };
        let id = FileId(self.project.files.len());
        self.project.files.push(SourceFile {
            path: path.to_owned(),
            kind,
            bytes,
            script: Arc::new(script),
            read_error,
        });
        self.file_ids.insert(path.into(), id);
        id
    }

    /// Runs a file in the current scope.
    pub(super) fn run_file(&mut self, file: FileId) {
        let names = ["CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE"];
        let outer = names.map(|name| self.binding(name).value);
        let (path, script) =
            (self.project[file].path.clone(), Arc::clone(&self.project[file].script));
        self.set_path(names[0], path.parent().unwrap_or(&path));
        self.set_path(names[1], &path);
        (self.at.file, self.at.script, self.at.parameters) = (file, Arc::clone(&script), None);
        let entered = self.when;
        self.run(&script.statements);
        self.when = entered;
        for (name, value) in names.iter().zip(&outer) {
            self.assign_everywhere(name, value, None);
        }
    }

    fn directory(&mut self, source: &Path, entry: &Path, added_by: Option<StepId>) {
        let id = DirectoryId(self.project.directories.len());
        let parent = added_by.map(|_| self.at.directory);
        let end = self.project.variables.now(self.at.scope);
        self.project.directories.push(Directory {
            source: source.to_owned(),
            parent,
            added_by,
            end,
        });
        self.at.directory = id;
        let relative =
            source.strip_prefix(&self.project.directories[0].source).unwrap_or(Path::new(""));
        self.set_path(
            "CMAKE_CURRENT_BINARY_DIR",
            &crate::normalize(&Path::new(BUILD_FOLDER).join(relative)),
        );
        self.set_path("CMAKE_CURRENT_SOURCE_DIR", source);
        let (postponed, uncalled) = (std::mem::take(&mut self.postponed), self.uncalled.len());
        let file = self.open(entry, FileKind::Script);
        if self.project[file].kind == FileKind::Script {
            self.run_file(file);
        }
        for (step, folder, when) in std::mem::replace(&mut self.postponed, postponed) {
            self.subdirectory(step, &folder, when);
        }
        self.project.directories[id.0].end = self.project.variables.now(self.at.scope);
        self.try_uncalled(uncalled);
    }

    fn subdirectory(&mut self, step: StepId, folder: &Path, when: Condition) {
        let entry = folder.join("CMakeLists.txt");
        if !self.is_file(&entry) {
            self.note_unseen_under(step, when, Cause::Absent(folder.to_owned()));
        } else if self.is_running(step, &entry) || self.passes_over_folder(&entry) {
            self.note_unseen_under(step, when, Cause::SkippedCall);
        } else {
            self.nested(step, when, |walker| {
                walker.enter_scope();
                walker.directory(folder, &entry, Some(step));
            });
        }
    }

    fn is_running(&self, step: StepId, path: &Path) -> bool {
        let mut callers = self.project.ancestry(&self.project[step]);
        callers.any(|caller| self.project[caller.site.file].path == path)
    }

    /// Each path that an argument can name. Unknown ones are recorded as unresolved.
    fn paths(&mut self, step: StepId, item: &Item) -> Vec<(Condition, String)> {
        let context = self.logic().and(self.when, item.when);
        let chosen = self.chosen_paths(step, &item.value, context);
        let logic = self.logic();
        let rest = logic.unless(context, logic.any(chosen.iter().map(|(when, _)| *when)));
        let forms = item.value.with_defaults(logic).forms(rest, logic).unwrap_or_default();
        // What `find_path` did not find is the builder's to name.
        let known = forms.iter().filter_map(|form| Some((form.when, form.text()?)));
        let known = known.filter(|(_, path)| !path.contains("-NOTFOUND"));
        let mut known: Vec<_> = known.collect();
        let unknown = logic.unless(rest, logic.any(known.iter().map(|(when, _)| *when)));
        if unknown != Condition::NEVER {
            self.project.unresolved.push(step);
            self.note_unseen_under(step, unknown, Cause::ComputedPath);
            let forms: Vec<_> = forms.iter().filter(|form| form.text().is_none()).collect();
            known.extend(self.settled_paths(step, &forms, unknown));
        }
        // A setting that is empty by default names nothing that is known.
        for (when, _) in known.extract_if(.., |(_, path)| path.is_empty()) {
            self.note_unseen_under(step, when, Cause::ComputedPath);
        }
        known.extend(chosen);
        known
    }

    pub(super) fn first_item(&self, step: StepId) -> Option<Item> {
        self.project[step].items.first().cloned()
    }

    pub(super) fn absolute(&self, path: &str) -> PathBuf {
        let path = crate::normalize(&self.project[self.at.directory].source.join(path));
        self.letter_case.as_listed(path)
    }

    pub(super) fn add_subdirectory(&mut self, step: StepId) {
        let Some(folder) = self.first_item(step) else {
            return;
        };
        for (when, folder) in self.paths(step, &folder) {
            self.subdirectory(step, &self.absolute(&folder), when);
        }
    }

    pub(super) fn subdirs(&mut self, step: StepId) {
        for folder in self.items(step) {
            for (when, folder) in self.paths(step, &folder) {
                self.postponed.push((step, self.absolute(&folder), when));
            }
        }
    }

    /// The known folders on the module path.
    pub(super) fn module_folders(&self) -> Vec<PathBuf> {
        let folders = self.binding("CMAKE_MODULE_PATH").value.with_defaults(self.logic());
        let folders = folders.items(self.when, self.logic());
        let forms =
            folders.iter().filter_map(|it| it.value.forms(self.when, self.logic())).flatten();
        let known = forms.filter_map(|form| form.text().filter(|text| !text.is_empty()));
        known.map(|folder| self.absolute(&folder)).collect()
    }

    /// The first file of that name on the module path.
    pub(super) fn find_module(&self, name: &str) -> Option<PathBuf> {
        let folders = self.module_folders().into_iter();
        let mut paths = folders.map(|it| crate::normalize(&it.join(format!("{name}.cmake"))));
        paths.find(|path| self.is_file(path)).map(|path| self.letter_case.as_listed(path))
    }

    /// The file that `include` runs for a name.
    pub(super) fn find_script(&self, name: &str) -> Option<PathBuf> {
        let module = (!Path::new(name).has_root()).then(|| self.find_module(name));
        module.flatten().or_else(|| Some(self.absolute(name)).filter(|path| self.is_file(path)))
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        let mut known = self.file_tests.borrow_mut();
        let test = || self.tree.kind(path) == Some(EntryKind::File);
        *known.entry(path.into()).or_insert_with(test)
    }

    pub(super) fn include(&mut self, step: StepId) {
        let Some(named) = self.first_item(step) else {
            return;
        };
        let outline = named.value.outline();
        if outline.starts_with('?') && outline.ends_with("/Modules/FindCUDA.cmake") {
            return self.load_findcuda(step, None);
        }
        for (when, name) in self.paths(step, &named) {
            match self.find_script(&name) {
                Some(path) => self.include_file(step, &path, when),
                None if name == "FindCUDA" => self.load_findcuda(step, None),
                None if name.starts_with("FindCUDA/select_compute_arch") => {
                    self.load_architecture_helpers(step);
                }
                None => self.include_unseen(step, &name, when),
            }
        }
        if let Some(result) = self.project[step].after("RESULT_VARIABLE").cloned() {
            self.assign_unknown(step, &result, Destination::Scope);
        }
    }

    fn include_unseen(&mut self, step: StepId, name: &str, when: Condition) {
        let package = name.strip_prefix("Find");
        self.find_unseen(step, package.unwrap_or(name));
        let cause = if Path::new(name).has_root() || name.contains('.') {
            Cause::Absent(self.absolute(name))
        } else if package.is_some() || MODERN.cmake_module.is_match(name) {
            return;
        } else {
            // Code that was not seen may have brought the module with it.
            let is_all_seen = !self.project.unseen.iter().any(|it| it.cause.hides_commands());
            let mut folders = self.module_folders().into_iter().filter(|_| is_all_seen);
            let missing = folders.find(|it| self.tree.kind(it).is_none());
            missing.map_or(Cause::Module, |it| Cause::Absent(it.join(format!("{name}.cmake"))))
        };
        self.note_unseen_under(step, when, cause);
    }

    pub(super) fn include_file(&mut self, step: StepId, path: &Path, when: Condition) {
        let file = self.open(path, FileKind::Script);
        if path.ends_with("FindCUDA.cmake") || self.project[file].kind == FileKind::Vendored {
            self.load_findcuda(step, Some(file));
        } else if self.is_running(step, path) {
            self.note_unseen_under(step, when, Cause::SkippedCall);
        } else {
            self.nested(step, when, |walker| walker.run_file(file));
        }
    }

    pub(super) fn include_guard(&mut self) {
        let logic = &self.project.logic;
        let included = self.include_guards.entry(self.at.file).or_insert(Condition::NEVER);
        (self.when, *included) =
            (logic.unless(self.when, *included), logic.or(self.when, *included));
    }
}
