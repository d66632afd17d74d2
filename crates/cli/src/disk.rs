//! The disk as the model sees it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use cumigrate_model::{EntryKind, Tree};
use ignore::{DirEntry, WalkBuilder};

pub const LISTS_FILE: &str = "CMakeLists.txt";

/// The files that belong with a project.
#[derive(Clone, Debug)]
pub struct Repository {
    /// Nothing outside this folder is written.
    pub top: PathBuf,
    is_checkout: bool,
}

impl Repository {
    /// The git checkout that holds `folder`. Without one, the highest of `folder` and `named`
    /// that holds it stands in.
    pub fn around(folder: &Path, named: &[PathBuf]) -> Self {
        let checkout = checkout_around(folder);
        let highest_named =
            || folder.ancestors().filter(|above| named.iter().any(|path| path == above)).last();
        Self {
            top: checkout.or_else(highest_named).unwrap_or(folder).to_owned(),
            is_checkout: checkout.is_some(),
        }
    }

    /// A stand-in's top is a guess. Scripts beyond it stay visible, so that a project which
    /// includes one is refused, not half migrated.
    fn shows(&self, path: &Path) -> bool {
        path.starts_with(&self.top) || (!self.is_checkout && is_script(path))
    }
}

impl Tree for Repository {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // Reading a pipe or a device might never end.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        fs::read(path)
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        if !self.shows(path) {
            return None;
        }
        if path.is_dir() {
            return Some(EntryKind::Directory);
        }
        // A broken link, or a name in a locked folder, counts as a file. Reading it says why not.
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => None,
            _ => Some(EntryKind::File),
        }
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths.into_iter().filter_map(|path| self.kind(&path).map(|kind| (path, kind))).collect()
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        if !folder.starts_with(&self.top) {
            return Vec::new();
        }
        walk(folder).flatten().collect()
    }
}

pub fn checkout_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

pub fn is_script(path: &Path) -> bool {
    path.ends_with(LISTS_FILE) || path.extension().is_some_and(|extension| extension == "cmake")
}

/// The files below a folder, sorted, without hidden ones, build folders and what git ignores.
pub fn walk(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> + use<> {
    WalkBuilder::new(folder)
        .ignore(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| !is_build_folder(entry))
        .build()
        .filter(|entry| !entry.as_ref().is_ok_and(leads_to_folder))
        .map(|entry| entry.map(DirEntry::into_path))
}

fn leads_to_folder(entry: &DirEntry) -> bool {
    entry
        .file_type()
        .is_some_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()))
}

/// A source folder that was also built in is no build folder, though its `CMakeFiles` is.
fn is_build_folder(entry: &DirEntry) -> bool {
    let holds = |name| entry.path().join(name).exists();
    leads_to_folder(entry)
        && (entry.file_name() == "CMakeFiles" || (holds("CMakeCache.txt") && !holds(LISTS_FILE)))
}
