//! A tree with changes that are not written, so that one rewrite can build on another.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, Observed, Tree};
use cumigrate_syntax::Span;

use crate::source_map::{Replaced, SourceMap};
use crate::splices::{Overlap, Splices};

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

/// A change that knows where its bytes come from.
#[derive(Clone, Debug)]
pub struct EditedFile {
    pub change: FileChange,
    /// One for each round of edits, the first one first.
    maps: Vec<SourceMap>,
}

impl EditedFile {
    pub fn new(path: &Path, splices: &Splices) -> Result<Self, Overlap> {
        let (after, map) = splices.apply()?;
        let change = FileChange { path: path.to_owned(), before: splices.original.to_vec(), after };
        Ok(Self { change, maps: vec![map] })
    }
}

/// Without its edits, a change counts as one edit of the whole file.
impl From<FileChange> for EditedFile {
    fn from(change: FileChange) -> Self {
        let [old, new] = [&change.before, &change.after].map(|bytes| Span::new(0, bytes.len()));
        Self { change, maps: vec![SourceMap(vec![Replaced { old, new, origin: old }])] }
    }
}

#[derive(Clone)]
pub struct Overlay<'t> {
    original: &'t dyn Tree,
    /// Against the original files.
    files: BTreeMap<PathBuf, EditedFile>,
}

impl<'t> Overlay<'t> {
    pub fn new(original: &'t dyn Tree) -> Self {
        Self { original, files: BTreeMap::new() }
    }

    /// Adds changes that were made against this tree.
    pub fn with(self, changes: Vec<FileChange>) -> Self {
        self.with_edits(changes.into_iter().map(EditedFile::from).collect())
    }

    /// The same for changes whose bytes can be traced.
    pub fn with_edits(mut self, files: Vec<EditedFile>) -> Self {
        for file in files {
            if let Some(known) = self.files.get_mut(&file.change.path) {
                known.change.after = file.change.after;
                known.maps.extend(file.maps);
            } else {
                self.files.insert(file.change.path.clone(), file);
            }
        }
        self
    }

    /// The files that differ from the original ones, in the order of their paths.
    pub fn changes(&self) -> Vec<FileChange> {
        let changes = self.files.values().map(|file| &file.change);
        changes.filter(|change| change.before != change.after).cloned().collect()
    }

    /// See [`SourceMap::original`].
    pub fn original_span(&self, path: &Path, span: Span) -> Span {
        self.maps_backwards(path).fold(span, |span, map| map.original(span))
    }

    /// See [`SourceMap::kept_offset`].
    pub fn kept_offset(&self, path: &Path, offset: usize) -> Option<usize> {
        self.maps_backwards(path).try_fold(offset, |offset, map| map.kept_offset(offset))
    }

    fn maps_backwards(&self, path: &Path) -> impl Iterator<Item = &SourceMap> {
        self.files.get(path).into_iter().flat_map(|file| file.maps.iter().rev())
    }
}

impl Tree for Overlay<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files
            .get(path)
            .map_or_else(|| self.original.read(path), |file| Ok(file.change.after.clone()))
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

    fn observed(&self, script: &Path, command: &[u8]) -> Vec<Observed> {
        self.original.observed(script, command)
    }
}
