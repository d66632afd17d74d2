//! The model's only window on the outside: a read-only tree of files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::observed::Observed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Directory,
}

/// Files by absolute, lexically normal path.
pub trait Tree: Sync {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// `None` for a path that does not exist or lies outside the repository.
    fn kind(&self, path: &Path) -> Option<EntryKind>;
    /// The entries of one folder, sorted.
    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)>;
    /// Every file below a folder, sorted, without what version control ignores and build folders.
    fn files_below(&self, folder: &Path) -> Vec<PathBuf>;
    /// What a trace has shown of a command, which is given as it is written in the script.
    fn observed(&self, _script: &Path, _command: &[u8]) -> Vec<Observed> {
        Vec::new()
    }
}

/// A path as CMake spells it on every system.
pub(crate) fn cmake_path(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

/// A tree held in memory.
#[derive(Debug, Default)]
pub struct MemoryTree(pub BTreeMap<PathBuf, Vec<u8>>);

impl MemoryTree {
    /// The text of `/CMakeLists.txt`, then more files, each after a line `-- path --`.
    pub fn from_fixture(fixture: &str) -> Self {
        let mut files = BTreeMap::<PathBuf, Vec<u8>>::new();
        let mut path = PathBuf::from("/CMakeLists.txt");
        for line in fixture.split_inclusive('\n') {
            let header =
                line.trim_end().strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --"));
            path = header.map_or(path, |name| Path::new("/").join(name));
            files
                .entry(path.clone())
                .or_default()
                .extend(line.bytes().filter(|_| header.is_none()));
        }
        Self(files)
    }
}

impl Tree for MemoryTree {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        if self.0.contains_key(path) {
            return Some(EntryKind::File);
        }
        self.0.keys().any(|file| file.starts_with(path)).then_some(EntryKind::Directory)
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        let mut entries: Vec<_> = self
            .0
            .keys()
            .filter_map(|file| file.strip_prefix(folder).ok()?.components().next())
            .map(|name| folder.join(name))
            .filter_map(|path| self.kind(&path).map(|kind| (path, kind)))
            .collect();
        entries.dedup();
        entries
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        self.0.keys().filter(|file| file.starts_with(folder)).cloned().collect()
    }
}
