//! Copies a tree so that nothing done to the copy reaches the original.

use std::fs::{self, File};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::Runner;

/// Copies all but git's own files, build folders and caches. Links stay as they are.
pub fn tree(from: &Path, to: &Path, scratch: &Path, runner: &Runner) -> Result<()> {
    let wanted = |entry: &DirEntry| {
        let leftover =
            [".git", "CMakeCache.txt", "CMakeFiles"].contains(&files::name(entry.path()));
        entry.depth() == 0 || !(leftover || entry.path() == scratch || holds_only_output(entry))
    };
    for entry in WalkDir::new(from).into_iter().filter_entry(wanted) {
        runner.check_interrupt()?;
        let entry = entry.at(from)?;
        let path = entry.path();
        let copy = to.join(path.strip_prefix(from).unwrap_or(path));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).at(&copy)?;
        } else if entry.file_type().is_symlink() {
            files::symlink(&fs::read_link(path).at(path)?, &copy)?;
        } else if entry.file_type().is_file() {
            file(path, &copy)?;
        }
    }
    Ok(())
}

fn holds_only_output(entry: &DirEntry) -> bool {
    let has = |name| entry.path().join(name).exists();
    entry.file_type().is_dir()
        && (has("CMakeCache.txt") || has("CACHEDIR.TAG"))
        && !has("CMakeLists.txt")
}

/// Keeps the time of the last change, by which a build decides whether to generate a file anew.
fn file(from: &Path, to: &Path) -> Result<()> {
    let mut original = File::open(from).at(from)?;
    let metadata = original.metadata().at(from)?;
    let mut copy = File::create(to).at(to)?;
    std::io::copy(&mut original, &mut copy).at(to)?;
    copy.set_modified(metadata.modified().at(from)?).at(to)?;
    copy.set_permissions(metadata.permissions()).at(to)
}

/// Points links into the original at the copy, and replaces links to outside files by the files.
///
/// An outside folder may be a whole toolkit or data set, so it stays linked.
pub fn confine_links(original: &Path, copy: &Path) -> Result<()> {
    let entries: Vec<_> = WalkDir::new(copy).into_iter().collect();
    for entry in entries {
        let entry = entry.at(copy)?;
        if !entry.path_is_symlink() {
            continue;
        }
        let link = entry.path();
        let place = original.join(link.strip_prefix(copy).unwrap_or(link));
        let spelled = place.with_file_name(fs::read_link(link).at(link)?);
        let lexical = files::absolute(&spelled, "");
        let target = if lexical.starts_with(original) { lexical } else { files::real(&spelled) };
        fs::remove_file(link).at(link)?;
        match target.strip_prefix(original) {
            Ok(inside) => files::symlink(&copy.join(inside), link)?,
            Err(_) if target.is_file() => file(&target, link)?,
            Err(_) if target.is_dir() => files::symlink(&target, link)?,
            // Writing to a dangling link would make a file outside.
            Err(_) => {}
        }
    }
    Ok(())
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
