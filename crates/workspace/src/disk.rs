//! The disk as the model sees it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cumigrate_model::{EntryKind, Tree};
use cumigrate_syntax::MAX_FILE_BYTES;
use ignore::{DirEntry, WalkBuilder};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::memo::Memo;
pub use crate::paths::LISTS_FILE;
use crate::paths::canonical;
use crate::tracked;
use crate::unsaved::Unsaved;

pub const CACHE_FILE: &str = "CMakeCache.txt";
pub const CMAKES_FOLDER: &str = "CMakeFiles";

static IS_CHECKOUT: LazyLock<Memo<bool>> = LazyLock::new(Memo::default);
static HAS_LINK: LazyLock<Memo<bool>> = LazyLock::new(Memo::default);

/// For a process that outlives changes to the disk.
pub fn forget() {
    IS_CHECKOUT.clear();
    HAS_LINK.clear();
    tracked::forget();
}

/// The files that belong with a project.
#[derive(Clone, Debug)]
pub struct Repository {
    /// Nothing outside this folder is written.
    pub top: PathBuf,
    /// What an editor holds in place of some of them.
    pub unsaved: Unsaved,
}

impl Repository {
    pub fn at(top: &Path) -> Self {
        Self { top: top.to_owned(), unsaved: Unsaved::default() }
    }

    /// The git checkout that holds `folder`. Without one, the highest of `folder` and `named`
    /// that holds it stands in.
    pub fn around(folder: &Path, named: &[PathBuf]) -> Self {
        let highest_named =
            || folder.ancestors().filter(|above| named.iter().any(|path| path == above)).last();
        Self::at(checkout_around(folder).or_else(highest_named).unwrap_or(folder))
    }

    /// The same for a path that may be a file.
    pub fn of(path: &Path, named: &[PathBuf]) -> Self {
        Self::around(path.parent().filter(|_| !path.is_dir()).unwrap_or(path), named)
    }

    /// Scripts beyond the top stay visible, so that a project which needs one edited is refused,
    /// not half migrated.
    fn shows(&self, path: &Path) -> bool {
        path.starts_with(&self.top) || is_script(path)
    }
}

impl Tree for Repository {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Some(text) = self.unsaved.text_of(path) {
            return Ok(text.into());
        }
        // Reading a pipe or a device might never end.
        let found = fs::metadata(path)?;
        if !found.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        if !is_script(path) {
            return fs::read(path);
        }
        let size = usize::try_from(found.len()).unwrap_or(usize::MAX).min(MAX_FILE_BYTES);
        let mut bytes = Vec::with_capacity(size + 1);
        read_script(path, &mut bytes).map(|()| bytes)
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        if !self.shows(path) {
            return None;
        }
        if let Some(kind) = self.unsaved.kind(path) {
            return Some(kind);
        }
        // A broken link, or a name in a locked folder, counts as a file. Reading it says why not.
        match fs::symlink_metadata(path) {
            Ok(found) if !found.is_symlink() => Some(entry_kind(found.file_type())),
            Ok(_) if path.is_dir() => Some(EntryKind::Directory),
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => None,
            _ => Some(EntryKind::File),
        }
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let entries = entries.sorted_by_cached_key(fs::DirEntry::file_name).filter_map(|entry| {
            let path = entry.path();
            let kind = match entry.file_type() {
                Ok(kind) if !kind.is_symlink() => self.shows(&path).then(|| entry_kind(kind)),
                _ => self.kind(&path),
            };
            Some((path, kind?))
        });
        self.unsaved.add_entries(folder, entries.collect())
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        if !folder.starts_with(&self.top) {
            return Vec::new();
        }
        let mut walker = walker(folder);
        walker.filter_entry(|entry| !(leads_to_folder(entry) && is_build_folder(entry.path())));
        let entries = walker.sort_by_file_name(Ord::cmp).build().flatten();
        let files = entries.filter(|entry| !leads_to_folder(entry));
        let mut files = files.map(DirEntry::into_path).collect_vec();
        let walked: FxHashSet<_> = files.iter().map(|file| file.as_os_str()).collect();
        let ignored = tracked_below(folder, |file| !walked.contains(file.as_os_str()));
        if !ignored.is_empty() {
            files.extend(ignored);
            files.sort();
        }
        self.unsaved.add_files(folder, files)
    }
}

/// The wanted files below a folder that git tracks, which it does whatever `.gitignore` says. As
/// in a walk, hidden files and those in build folders are left out.
pub fn tracked_below(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let Some(checkout) = checkout_around(folder) else { return Vec::new() };
    let is_searched = |file: &Path| {
        let mut below = file.ancestors().take_while(|above| *above != folder);
        !below.any(|path| is_hidden(path) || is_build_folder(path)) && file.is_file()
    };
    tracked::files_below(checkout, folder, |file| is_wanted(file) && is_searched(file))
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn entry_kind(kind: fs::FileType) -> EntryKind {
    if kind.is_dir() { EntryKind::Directory } else { EntryKind::File }
}

/// Reads no more than the parser needs to see that a script is too large.
pub fn read_script(path: &Path, bytes: &mut Vec<u8>) -> io::Result<()> {
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(bytes).map(drop)
}

pub fn checkout_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_checkout(folder))
}

pub fn is_checkout(folder: &Path) -> bool {
    IS_CHECKOUT.get(folder, || folder.join(".git").exists())
}

/// Where a file really lies, if a link leads to it or to a folder above it.
pub fn behind_links(file: &Path) -> Option<PathBuf> {
    let mut above = file.ancestors().skip(1);
    let has_link = file.is_symlink() || above.any(|it| HAS_LINK.get(it, || it.is_symlink()));
    // Windows also knows a file by a short name, and in any letter case.
    canonical((has_link || cfg!(windows)).then_some(file)?).ok().filter(|real| real != file)
}

pub fn is_script(path: &Path) -> bool {
    is_lists_file(path) || path.as_os_str().as_encoded_bytes().ends_with(b".cmake")
}

pub fn is_lists_file(path: &Path) -> bool {
    is_named(path, LISTS_FILE)
}

pub fn is_named(path: &Path, name: &str) -> bool {
    // Taking each path of a search apart costs more than looking at its end first.
    path.as_os_str().as_encoded_bytes().ends_with(name.as_bytes()) && path.ends_with(name)
}

/// Walks below a folder, without hidden files and what git ignores.
pub fn walker(folder: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(folder);
    walker.ignore(false);
    walker
}

fn leads_to_folder(entry: &DirEntry) -> bool {
    entry
        .file_type()
        .is_some_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()))
}

/// A source folder that was also built in is no build folder, though its `CMakeFiles` is.
pub fn is_build_folder(folder: &Path) -> bool {
    let holds = |name| folder.join(name).exists();
    folder.ends_with(CMAKES_FOLDER) || (holds(CACHE_FILE) && !holds(LISTS_FILE))
}
