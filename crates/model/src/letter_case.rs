//! One spelling for each file on a disk that ignores letter case, as those of Windows and macOS do.
//!
//! A script may name `cmake/cuda.cmake` as `CMake/CUDA.cmake` there. Under both names it would
//! count as two files, with two sets of findings and edits.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::tree::Tree;

pub struct LetterCase<'tree> {
    tree: &'tree dyn Tree,
    entry: PathBuf,
    pub is_ignored: bool,
    names: RefCell<FxHashMap<PathBuf, Vec<OsString>>>,
}

impl<'tree> LetterCase<'tree> {
    /// Asks the disk, since any system can mount one of either kind.
    pub fn around(tree: &'tree dyn Tree, entry: &Path) -> Self {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let swap = |it: char| {
            if it.is_ascii_lowercase() { it.to_ascii_uppercase() } else { it.to_ascii_lowercase() }
        };
        let swapped = entry.with_file_name(name.chars().map(swap).collect::<String>());
        let is_ignored = tree.kind(&swapped).is_some();
        Self { tree, entry: entry.to_owned(), is_ignored, names: RefCell::default() }
    }

    /// The path as its folders list it. What they do not list stays as it is written.
    pub fn as_listed(&self, path: PathBuf) -> PathBuf {
        let shared = || self.entry.ancestors().find(|folder| path.starts_with(folder));
        let Some(start) = self.is_ignored.then(shared).flatten() else {
            return path;
        };
        let mut listed = start.to_owned();
        for written in path.strip_prefix(start).into_iter().flatten() {
            listed.push(self.other_spelling(&listed, written).as_deref().unwrap_or(written));
        }
        listed
    }

    fn other_spelling(&self, folder: &Path, written: &OsStr) -> Option<OsString> {
        let mut known = self.names.borrow_mut();
        let names = known.entry(folder.to_owned()).or_insert_with(|| {
            let entries = self.tree.list(folder).into_iter();
            entries.filter_map(|(path, _)| Some(path.file_name()?.to_owned())).collect()
        });
        // This one name is known everywhere by CMake's spelling.
        if written == "CMakeLists.txt" || names.iter().any(|name| name == written) {
            return None;
        }
        let folded = |name: &OsStr| name.to_string_lossy().to_lowercase();
        let wanted = folded(written);
        names.iter().find(|name| folded(name) == wanted).cloned()
    }
}
