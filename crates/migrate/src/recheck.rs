//! Walks the migrated project, so that a half-done result is refused and never written.

use std::io;
use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, Place, Project, Tree};
use cumigrate_rules::Severity;

use crate::FileChange;
use crate::edit::decode;
use crate::facts::Facts;
use crate::plan::Planned;

/// A tree as it would be after some changes.
pub struct Changed<'t> {
    pub original: &'t dyn Tree,
    pub changes: &'t [FileChange],
}

impl Tree for Changed<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let changed = self.changes.iter().find(|change| change.path == path);
        changed.map_or_else(|| self.original.read(path), |change| Ok(change.after.clone()))
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.original.kind(path)
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        self.original.list(folder)
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        self.original.files_below(folder)
    }
}

pub(crate) fn check(facts: &Facts, original: &dyn Tree, changes: &[FileChange]) -> Planned {
    let tree = Changed { original, changes };
    let migrated = Project::load(&tree, &facts.project.files()[0].path);
    let Some(left) = cumigrate_lint::check(&migrated)
        .into_iter()
        .find(|finding| finding.severity > Severity::Note)
    else {
        return Ok(());
    };
    let code = tree.read(&left.path).unwrap_or_default();
    let code = decode(code.get(left.span.range()).unwrap_or_default());
    let in_same_file = |place: &Place| facts.project[place.file].path == left.path;
    let places = facts.project.legacy_places();
    let says_the_same = |place: &&Place| {
        in_same_file(place) && decode(&facts.project[place.file].bytes[place.span.range()]) == code
    };
    let place = places.keys().find(says_the_same).or(places.keys().next());
    let refusal = place.map(|&place| {
        facts.refusal(
            place,
            format!("the result would still be wrong at `{code}`: {}", left.message),
            "migrate this part by hand",
        )
    });
    refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}
