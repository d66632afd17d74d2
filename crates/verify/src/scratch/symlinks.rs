//! Keeps the links of a copy from leading a script's writes out of the scratch folder.

use std::fs;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use walkdir::DirEntry;

use super::{Site, copy};
use crate::error::{AtPath, Result};
use crate::files;
use crate::process::Runner;

/// An outside folder may be a whole toolkit or data set. Past these it is left out.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ENTRIES: usize = 50_000;

/// Where a link at `place` with this text leads: by its spelling if that stays in `tree`.
pub fn target(place: &Path, text: &Path, tree: &Path) -> PathBuf {
    let spelled = place.with_file_name(text);
    let lexical = spelled.clean();
    if lexical.starts_with(tree) { lexical } else { files::real(&spelled) }
}

/// Points every link at a copy of what it led to, and says which folders were too large for that.
pub fn confine(
    original: &Path,
    site: &Site,
    scratch: &Path,
    runner: &Runner,
) -> Result<Vec<String>> {
    let mut caveats = Vec::new();
    // Each folder with its copy. The links of an outside folder need confining in their turn.
    let mut copies = vec![(original.to_owned(), site.tree.clone())];
    let mut confined = 0;
    while let Some((from, to)) = copies.get(confined).cloned() {
        confined += 1;
        let entries = copy::walk(&to).collect::<walkdir::Result<Vec<_>>>().at(&to)?;
        for link in entries.iter().filter(|entry| entry.path_is_symlink()).map(DirEntry::path) {
            let place = from.join(link.strip_prefix(&to).unwrap_or(link));
            let target = target(&place, &fs::read_link(link).at(link)?, &from);
            fs::remove_file(link).at(link)?;
            let copied = copies
                .iter()
                .find_map(|(from, to)| Some(files::absolute(to, target.strip_prefix(from).ok()?)));
            if let Some(copied) = copied {
                files::symlink(&copied, link)?;
            } else if target.is_file() {
                copy::file(&target, link)?;
            } else if target.is_dir() {
                let Some(entries) = unless_too_large(&target, scratch) else {
                    caveats.push(format!(
                        "the link to {} was left out: a script could write through it, and it is \
                         unreadable or too large to copy; pass that folder with -D if the build \
                         needs it",
                        target.display()
                    ));
                    continue;
                };
                let copied = site.root.join(format!("outside-{}", copies.len()));
                entries
                    .iter()
                    .try_for_each(|entry| copy::entry(entry, &target, &copied, runner))?;
                files::symlink(&copied, link)?;
                copies.push((target, copied));
            }
            // A dangling link goes too, since writing to it would make a file outside.
        }
    }
    Ok(caveats)
}

/// The entries to copy; `None` past a limit, or if one cannot be read.
///
/// Build folders count here, since a link often leads to a dependency that was built.
fn unless_too_large(folder: &Path, scratch: &Path) -> Option<Vec<DirEntry>> {
    let wanted = |entry: &DirEntry| entry.file_name() != ".git" && entry.path() != scratch;
    let mut bytes = 0;
    let entries = copy::walk(folder).filter_entry(wanted).enumerate().map(|(count, entry)| {
        let entry = entry.ok()?;
        bytes += entry.metadata().ok()?.len();
        (count < MOST_ENTRIES && bytes <= MOST_BYTES).then_some(entry)
    });
    entries.collect()
}
