//! Fixes that know nothing of each other, made in one go.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cumigrate_syntax::Span;

use crate::overlay::EditedFile;
use crate::splices::{Overlap, Splice, Splices};

/// New text for some bytes of a file as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: PathBuf,
    pub span: Span,
    pub text: Vec<u8>,
}

pub struct Batch<'a> {
    sources: &'a BTreeMap<PathBuf, Vec<u8>>,
    edits: BTreeMap<&'a Path, Vec<&'a Edit>>,
}

impl<'a> Batch<'a> {
    pub fn new(sources: &'a BTreeMap<PathBuf, Vec<u8>>) -> Self {
        Self { sources, edits: BTreeMap::new() }
    }

    /// Takes all the edits of a fix, if they change something and keep clear of the earlier fixes.
    pub fn take(&mut self, fix: &'a [Edit]) -> bool {
        let old = |edit: &Edit| self.sources.get(&edit.path)?.get(edit.span.range());
        let is_clear = |edit: &Edit| {
            let mut taken = self.edits.get(edit.path.as_path()).into_iter().flatten();
            !taken.any(|other| collide(edit.span, other.span))
        };
        // A file that is edited while it is linted may have become shorter.
        let is_taken = fix.iter().all(|edit| old(edit).is_some() && is_clear(edit))
            && fix.iter().any(|edit| old(edit) != Some(&edit.text));
        if is_taken {
            for edit in fix {
                self.edits.entry(&edit.path).or_default().push(edit);
            }
        }
        is_taken
    }

    /// Fails if the edits of one fix overlap.
    pub fn apply(self) -> Result<Vec<EditedFile>, Overlap> {
        let of_file = |(path, edits): (&Path, Vec<&Edit>)| {
            let mut splices = Splices::new(&self.sources[path]);
            for edit in edits {
                splices.add(Splice::new(edit.span, edit.text.as_slice()));
            }
            EditedFile::new(path, &splices)
        };
        self.edits.into_iter().map(of_file).collect()
    }
}

/// An insertion also collides with what it touches, since their order would be a guess.
fn collide(one: Span, other: Span) -> bool {
    let (start, end) = (one.start.max(other.start), one.end.min(other.end));
    start < end || start == end && (one.start == one.end || other.start == other.end)
}
