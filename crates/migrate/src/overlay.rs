//! A tree with changes that are not written, so that one rewrite can build on another.

use std::io;
use std::path::{Path, PathBuf};

use cumigrate_lint::Finding;
use cumigrate_model::{EntryKind, Tree};
use cumigrate_syntax::Span;
use similar::{Algorithm, DiffTag};

use crate::FileChange;

#[derive(Clone)]
pub struct Overlay<'t> {
    original: &'t dyn Tree,
    /// Against the original files, in the order of their paths.
    pub(crate) changes: Vec<FileChange>,
}

impl<'t> Overlay<'t> {
    pub fn new(original: &'t dyn Tree) -> Self {
        Self { original, changes: Vec::new() }
    }

    /// Adds changes that were made against this tree.
    pub fn with(mut self, changes: Vec<FileChange>) -> Self {
        for change in changes {
            match self.changes.binary_search_by(|known| known.path.cmp(&change.path)) {
                Ok(known) => self.changes[known].after = change.after,
                Err(position) => self.changes.insert(position, change),
            }
        }
        self
    }

    fn change(&self, path: &Path) -> Option<&FileChange> {
        let position = self.changes.binary_search_by(|change| change.path.as_path().cmp(path));
        Some(&self.changes[position.ok()?])
    }

    /// Points a finding about this tree at the original file.
    pub(crate) fn locate(&self, finding: Finding) -> Finding {
        let Some(change) = self.change(&finding.path) else { return finding };
        Finding { span: original_span(change, finding.span), ..finding }
    }
}

/// The same bytes where their lines are unchanged, and otherwise the line that they came from.
fn original_span(change: &FileChange, span: Span) -> Span {
    let [old, new] = [&change.before, &change.after]
        .map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let offset = |lines: &[&[u8]], line: usize| lines[..line].iter().map(|it| it.len()).sum();
    let steps = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    let Some(step) = steps.iter().find(|step| span.start < offset(&new, step.new_range().end))
    else {
        return Span::default();
    };
    let start: usize = offset(&old, step.old_range().start);
    if step.tag() == DiffTag::Equal {
        let start = start + span.start - offset(&new, step.new_range().start);
        let end = offset(&old, step.old_range().end);
        return Span::new(start, end.min(start + span.range().len()));
    }
    let line = old.get(step.old_range().start).copied().unwrap_or_default();
    let start = start + line.len() - line.trim_ascii_start().len();
    Span::new(start, start + line.trim_ascii().len())
}

impl Tree for Overlay<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.change(path)
            .map_or_else(|| self.original.read(path), |change| Ok(change.after.clone()))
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
