//! Copies a tree so that nothing done to the copy reaches the original.

use std::fs::{self, File};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::Runner;

/// All at and below `from` but git's own files, build folders and caches, in a stable order.
pub fn entries(from: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    walk(from).filter_entry(is_wanted)
}

pub fn walk(from: &Path) -> walkdir::IntoIter {
    WalkDir::new(from).follow_root_links(false).sort_by_file_name().into_iter()
}

/// Copies the [`entries`] of a file or folder. Links stay as they are.
pub fn tree(from: &Path, to: &Path, scratch: &Path, runner: &Runner) -> Result<()> {
    let mut wanted = walk(from).filter_entry(|entry| is_wanted(entry) && entry.path() != scratch);
    wanted.try_for_each(|found| entry(&found.at(from)?, from, to, runner))
}

/// Copies one entry of the tree at `from` to its place below `to`.
pub fn entry(entry: &DirEntry, from: &Path, to: &Path, runner: &Runner) -> Result<()> {
    runner.check_interrupt()?;
    let path = entry.path();
    let copy = files::absolute(to, path.strip_prefix(from).unwrap_or(path));
    if let (0, Some(folder)) = (entry.depth(), copy.parent()) {
        fs::create_dir_all(folder).at(folder)?;
    }
    match entry.file_type() {
        kind if kind.is_dir() => fs::create_dir_all(&copy).at(&copy),
        kind if kind.is_symlink() => files::symlink(&fs::read_link(path).at(path)?, &copy),
        kind if kind.is_file() => file(path, &copy),
        _ => Ok(()),
    }
}

fn is_wanted(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !is_leftover(entry.path(), entry.file_type().is_dir())
}

/// Whether this is git's, a build's or a cache's, or there only while another project is written.
pub fn is_leftover(path: &Path, is_folder: bool) -> bool {
    let (name, has) = (files::name(path), |name| path.join(name).exists());
    [".git", "CMakeCache.txt", "CMakeFiles"].contains(&name)
        || name.starts_with(".cumigrate-")
        || is_folder && (has("CMakeCache.txt") || has("CACHEDIR.TAG")) && !has("CMakeLists.txt")
}

/// Keeps the time of the last change, by which a build decides whether to generate a file anew.
pub fn file(from: &Path, to: &Path) -> Result<()> {
    let mut original = File::open(from).at(from)?;
    let metadata = original.metadata().at(from)?;
    let mut copy = File::create(to).at(to)?;
    std::io::copy(&mut original, &mut copy).at(to)?;
    copy.set_modified(metadata.modified().at(from)?).at(to)?;
    copy.set_permissions(metadata.permissions()).at(to)
}

/// Gives a file of the copy new contents.
pub fn replace(copy: &Path, relative: &Path, contents: &[u8]) -> Result<()> {
    let path = files::absolute(copy, relative);
    let existing = path.ancestors().find(|ancestor| ancestor.exists());
    if !existing.is_some_and(|existing| files::real(existing).starts_with(copy)) {
        return Err(Error::Request(format!(
            "{} lies outside the folder that is verified",
            relative.display()
        )));
    }
    let path = files::real(&path);
    if path.exists() {
        // It may be read-only.
        fs::remove_file(&path).at(&path)?;
    }
    files::write(&path, contents)
}
