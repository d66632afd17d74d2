//! Compares source files, which can change a build while every command stays the same.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::{EitherOrBoth, Itertools};

use crate::files;
use crate::findings::Findings;
use crate::report::{Aspect, Place};
use crate::request::Sides;
use crate::scratch::Folders;

/// Compares the sources and headers of the trees and build folders that are newer than `since`.
pub fn compare(folders: Sides<&Folders>, since: SystemTime, findings: &mut Findings) {
    let (old, new) = (folders.before, folders.after);
    let is_fresh = |path: &PathBuf| {
        let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
        files::is_code(path) && modified.is_ok_and(|time| time >= since)
    };
    let mut paths = BTreeSet::new();
    for side in [old, new] {
        let fresh = files::under(&side.site.tree).chain(files::under(&side.build)).filter(is_fresh);
        paths.extend(fresh.map(|path| side.site.counterpart(&path, &old.site)));
    }
    let text = |side: &Folders, path: &Path| Some(side.neutral(&files::read_text(path).ok()?));
    for path in paths {
        let before = text(old, &path);
        let after = text(new, &old.site.counterpart(&path, &new.site));
        let place = Place { source: Some(old.label(&path)), ..Place::default() };
        // A file that one side lacks shows where it is compiled or included.
        if let (Some(before), Some(after)) = (before, after) {
            let (before, after) = first_change(&before, &after);
            findings.changed(Aspect::SourceText, &place, before, after);
        }
    }
}

fn first_change(before: &str, after: &str) -> (Option<String>, Option<String>) {
    let mut pairs = before.lines().zip_longest(after.lines());
    let change = pairs.find(|pair| !matches!(pair, EitherOrBoth::Both(old, new) if old == new));
    let quoted = |line: &str| format!("`{line}`");
    change.map(|pair| pair.map_any(quoted, quoted).left_and_right()).unwrap_or_default()
}
