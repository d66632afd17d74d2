//! Keeps the answer from depending on where a project lies. Its folder may have a space, a quote or
//! a `>` in its name, at which flags and lists would be cut.

use std::io;
use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, Observed, Tree};

use crate::compare::{Rival, Sources};

/// Gives the folders above a project plain names.
pub struct Relocation {
    /// Each as it is and as it is shown, the innermost first.
    folders: Vec<[PathBuf; 2]>,
}

/// A tree, or what answers questions about it, under those names.
pub struct Relocated<'a, T: ?Sized>(pub &'a T, pub &'a Relocation);

impl Relocation {
    pub fn of(top: &Path) -> Self {
        let plain = |it: &Path| {
            regex::regex!(r"[^\w/\\:.+-]")
                .replace_all(&it.to_string_lossy(), "_")
                .into_owned()
                .into()
        };
        let folders = top.ancestors().map(|it| [it.to_owned(), plain(it)]);
        Self { folders: folders.filter(|[real, shown]| real != shown).collect() }
    }

    pub fn shown(&self, path: &Path) -> PathBuf {
        self.translate(path, 0)
    }

    pub fn real(&self, path: &Path) -> PathBuf {
        self.translate(path, 1)
    }

    fn translate(&self, path: &Path, from: usize) -> PathBuf {
        let moved = |names: &[PathBuf; 2]| {
            Some(names[1 - from].iter().chain(path.strip_prefix(&names[from]).ok()?).collect())
        };
        self.folders.iter().find_map(moved).unwrap_or_else(|| path.to_owned())
    }
}

impl Tree for Relocated<'_, dyn Tree + '_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.read(&self.1.real(path))
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.0.kind(&self.1.real(path))
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        self.0
            .list(&self.1.real(folder))
            .iter()
            .map(|(path, kind)| (self.1.shown(path), *kind))
            .collect()
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        self.0.files_below(&self.1.real(folder)).iter().map(|it| self.1.shown(it)).collect()
    }

    fn observed(&self, script: &Path, command: &[u8]) -> Vec<Observed> {
        let shown = |observed| match observed {
            Observed::Runs { folder, script } => {
                Observed::Runs { folder: self.1.shown(&folder), script: self.1.shown(&script) }
            }
            other => other,
        };
        self.0.observed(&self.1.real(script), command).into_iter().map(shown).collect()
    }
}

impl Sources for Relocated<'_, dyn Sources + '_> {
    fn wants_every_difference(&self) -> bool {
        self.0.wants_every_difference()
    }

    fn tests_macro(&self, name: Option<&str>) -> bool {
        self.0.tests_macro(name)
    }

    fn may_include_toolkit(&self, source: &Path) -> bool {
        self.0.may_include_toolkit(&self.1.real(source))
    }

    fn adds_no_header(&self, folder: &Path) -> bool {
        self.0.adds_no_header(&self.1.real(folder))
    }

    fn includes_a_namesake(&self, source: &Path, folders: [&Path; 2]) -> bool {
        let [one, other] = folders.map(|it| self.1.real(it));
        self.0.includes_a_namesake(&self.1.real(source), [&one, &other])
    }

    fn share_a_header(&self, folder: &Path, other: Rival) -> bool {
        let folder = self.1.real(folder);
        match other {
            Rival::Folder(other) => {
                self.0.share_a_header(&folder, Rival::Folder(&self.1.real(other)))
            }
            other => self.0.share_a_header(&folder, other),
        }
    }
}
