//! Commands that list files and take paths apart.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::Walker;
use crate::places::StepId;
use crate::trace::Destination;
use crate::tree::{EntryKind, cmake_path};
use crate::values::condition::Condition;
use crate::values::value::{Item, Value};

/// The extensions that `aux_source_directory` collects.
const SOURCE_PATTERN: &str = "*.{c,C,c++,cc,cpp,cxx,cu,m,M,mm}";

impl Walker<'_> {
    pub(super) fn file(&mut self, step: StepId, command: &str) {
        let items = self.items(step);
        let operation = self.project[step].word(0).unwrap_or_default();
        match (operation.as_str(), items.as_slice()) {
            (_, [folder, target]) if command == "aux_source_directory" => {
                let name = target.value.outline();
                let mut pattern = folder.clone();
                pattern.value.push_text(&format!("/{SOURCE_PATTERN}"), None);
                let mut found =
                    self.read_bare(step, target.argument, &name).items(self.when, self.logic());
                found.extend(self.glob(step, &pattern, false, None));
                self.assign_list(step, target, &found);
            }
            ("GLOB" | "GLOB_RECURSE", [_, target, rest @ ..]) => {
                let found = self.glob_all(step, rest, operation != "GLOB");
                self.assign_list(step, target, &found);
            }
            ("TO_CMAKE_PATH" | "TO_NATIVE_PATH", [_, path, target]) => {
                self.assign(step, target, Destination::Scope, Some(&path.value));
            }
            ("RELATIVE_PATH", [_, target, base, path]) => {
                self.compute(step, target, &[&base.value, &path.value], |texts| {
                    let relative = Path::new(&texts[1]).strip_prefix(&texts[0]).ok()?;
                    Some(cmake_path(relative))
                });
            }
            (
                "READ" | "STRINGS" | "MD5" | "SHA256" | "SIZE" | "TIMESTAMP" | "REAL_PATH",
                [_, _, target, ..],
            ) => {
                self.assign_unknown(step, target, Destination::Scope);
            }
            ("WRITE" | "APPEND" | "GENERATE" | "CONFIGURE" | "COPY" | "MAKE_DIRECTORY", _) => {}
            _ => self.doubt_named(step),
        }
    }

    /// What the patterns among the arguments of `file(GLOB)` match.
    fn glob_all(&self, step: StepId, arguments: &[Item], recursive: bool) -> Vec<Item> {
        let (mut found, mut base, mut rest) = (Vec::new(), None, arguments.iter());
        while let Some(item) = rest.next() {
            match item.text().as_deref() {
                Some("RELATIVE") => {
                    base = rest.next().and_then(Item::text).map(|base| self.absolute(&base));
                }
                Some("LIST_DIRECTORIES") => drop(rest.next()),
                Some("CONFIGURE_DEPENDS" | "FOLLOW_SYMLINKS") => {}
                _ => found.extend(self.glob(step, item, recursive, base.as_deref())),
            }
        }
        found
    }

    fn glob(
        &self,
        step: StepId,
        pattern: &Item,
        recursive: bool,
        base: Option<&Path>,
    ) -> Vec<Item> {
        let logic = self.logic();
        let Some(patterns) = pattern.value.with_defaults(logic).texts(self.when, logic) else {
            // Whatever matches ends as the pattern does.
            let mut value = Value::computed(step, "GLOB");
            let outline = pattern.value.outline();
            value.push_text(outline.rsplit(['*', '?', '}']).next().unwrap_or_default(), None);
            return vec![Item { value, ..pattern.clone() }];
        };
        let mut found = Vec::new();
        for (when, text) in patterns {
            let when = logic.given(logic.and(when, pattern.when), self.when);
            let matches = self.matches(&self.absolute(&text), recursive);
            // Kernels in a submodule that is not checked out, or in the build folder.
            let is_elsewhere = || {
                self.absolute(&text)
                    .parent()
                    .is_some_and(|folder| self.tree.list(folder).is_empty())
            };
            if matches.is_empty()
                && Path::new(&text).extension().is_some_and(|end| end == "cu")
                && is_elsewhere()
            {
                let mut value = Value::computed(step, "GLOB");
                value.push_text(".cu", None);
                found.push(Item {
                    value,
                    when: logic.and(when, logic.undecided(step)),
                    argument: pattern.argument,
                });
            }
            for path in matches {
                let path = base.and_then(|base| path.strip_prefix(base).ok()).unwrap_or(&path);
                let value = cmake_path(path).as_str().into();
                found.push(Item { value, when, argument: pattern.argument });
            }
        }
        found.retain(|item| item.when != Condition::NEVER);
        found
    }

    fn matches(&self, pattern: &Path, recursive: bool) -> Vec<PathBuf> {
        // The project's own folder is a path, whatever characters it holds.
        let top = &self.project[self.project.top()].source;
        let start =
            top.ancestors().find(|folder| pattern.starts_with(folder)).unwrap_or(Path::new(""));
        let parts: Vec<_> = pattern.strip_prefix(start).unwrap_or(pattern).iter().collect();
        let mut paths = vec![start.to_owned()];
        for (index, part) in parts.iter().enumerate() {
            let is_last = index + 1 == parts.len();
            if !(recursive && is_last
                || part.to_string_lossy().contains(['*', '?', '[', '{', '\\']))
            {
                paths = paths
                    .iter()
                    .map(|it| it.join(part))
                    .filter(|it| self.tree.kind(it).is_some())
                    .collect();
                continue;
            }
            let Some(matcher) = self.matcher(part) else { return Vec::new() };
            let folders =
                paths.into_iter().filter(|path| self.tree.kind(path) == Some(EntryKind::Directory));
            let below = folders.flat_map(|folder| {
                if recursive && is_last {
                    self.tree.files_below(&folder)
                } else {
                    self.tree.list(&folder).into_iter().map(|(path, _)| path).collect()
                }
            });
            paths = below
                .take_while(|_| recursive && is_last || self.may_take(1))
                .filter(|path| path.file_name().is_some_and(|name| matcher.is_match(name)))
                .collect();
        }
        paths
    }

    fn matcher(&self, pattern: &OsStr) -> Option<GlobMatcher> {
        let compile = || {
            let glob = GlobBuilder::new(&pattern.to_string_lossy())
                .case_insensitive(self.letter_case.is_ignored)
                .build();
            Some(glob.ok()?.compile_matcher())
        };
        self.matchers.borrow_mut().entry(pattern.to_owned()).or_insert_with(compile).clone()
    }

    pub(super) fn filename_component(&mut self, step: StepId) {
        let items = self.items(step);
        let [target, path, mode, rest @ ..] = items.as_slice() else {
            return self.opaque_results(step, "get_filename_component");
        };
        let folder = self.project[self.at.directory].source.clone();
        let has_no_base = rest.is_empty();
        self.compute(step, target, &[&path.value, &mode.value], move |texts| {
            let (parent, name) = texts[0].rsplit_once('/').unwrap_or(("", &texts[0]));
            let (stem, extension) = name.split_at(name.find('.').unwrap_or(name.len()));
            let part = match texts[1].as_str() {
                "DIRECTORY" | "PATH" => parent,
                "NAME" => name,
                "NAME_WE" => stem,
                "EXT" => extension,
                "NAME_WLE" => name.rsplit_once('.').map_or(name, |(stem, _)| stem),
                "ABSOLUTE" | "REALPATH" if has_no_base => {
                    return Some(cmake_path(&crate::normalize(&folder.join(&texts[0]))));
                }
                _ => return None,
            };
            Some(part.to_owned())
        });
    }
}
