//! The edits of one file. Two that overlap are an error, unless one was built from the other.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::BString;
use cumigrate_syntax::Span;
use itertools::Itertools;

use crate::source_map::{Replaced, SourceMap};

/// A file with the edits that had been added at some time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(usize);

/// New text for some of the original bytes.
#[derive(Clone, Debug)]
pub struct Splice {
    span: Span,
    text: BString,
    basis: Revision,
    origin: Span,
}

impl Splice {
    /// One that knows of no other edit.
    pub fn new(span: Span, text: impl Into<BString>) -> Self {
        Self { span, text: text.into(), basis: Revision::default(), origin: span }
    }

    /// It takes the place of that revision's edits within it. An insertion goes behind those at
    /// its offset.
    pub fn built_from(self, basis: Revision) -> Self {
        Self { basis, ..self }
    }

    /// The original bytes that the text is about, if not those that it replaces.
    pub fn about(self, origin: Span) -> Self {
        Self { origin, ..self }
    }

    fn is_insertion(&self) -> bool {
        self.span.start == self.span.end
    }
}

/// The bytes of an edit that another one would undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap(pub Span);

pub struct Splices<'a> {
    pub(crate) original: &'a [u8],
    /// Each with the first revision that has it.
    added: BTreeMap<Span, Vec<(Revision, Splice)>>,
    revision: Revision,
}

impl<'a> Splices<'a> {
    pub fn new(original: &'a [u8]) -> Self {
        Self { original, added: BTreeMap::new(), revision: Revision::default() }
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty()
    }

    /// Asking for an edit again, as each visit to a macro's body does, changes nothing.
    pub fn add(&mut self, splice: Splice) {
        let same_bytes = self.added.entry(splice.span).or_default();
        let is_repeat = |(_, known): &(Revision, Splice)| known.text == splice.text;
        let is_known = if splice.basis == Revision::default() {
            same_bytes.iter().any(is_repeat)
        } else {
            same_bytes.last().is_some_and(is_repeat)
        };
        if !is_known {
            self.revision.0 += 1;
            same_bytes.push((self.revision, splice));
        }
    }

    /// All that has been inserted at an offset.
    pub fn inserted_at(&self, offset: usize) -> BString {
        let insertions = self.added.get(&Span::new(offset, offset)).into_iter().flatten();
        insertions.map(|(_, splice)| splice.text.as_slice()).collect()
    }

    /// Some original bytes with the edits within them, but without the insertions at their ends.
    /// An overlap is left for [`Self::apply`] to report.
    pub fn text(&self, span: Span) -> BString {
        let starting = self.added.range(Span::new(span.start, span.start + 1)..);
        let starting = starting.take_while(|(edit, _)| edit.start < span.end);
        let within = starting.filter(|(edit, _)| span.contains(**edit)).flat_map(|(_, all)| all);
        self.join(span, &outermost(within).0).0
    }

    /// The new file, and where its bytes come from.
    pub fn apply(&self) -> Result<(Vec<u8>, SourceMap), Overlap> {
        let (splices, overlap) = outermost(self.added.values().flatten());
        let (bytes, map) = self.join(Span::new(0, self.original.len()), &splices);
        overlap.map_or(Ok((bytes.into(), map)), Err)
    }

    fn join(&self, span: Span, splices: &[&Splice]) -> (BString, SourceMap) {
        let (mut text, mut replaced, mut done) = (BString::default(), Vec::new(), span.start);
        for splice in splices {
            let old = Span::new(splice.span.start.max(done), splice.span.end);
            text.extend_from_slice(&self.original[done..old.start]);
            let new = Span::new(text.len(), text.len() + splice.text.len());
            text.extend_from_slice(&splice.text);
            replaced.push(Replaced { old, new, origin: splice.origin });
            done = old.end;
        }
        text.extend_from_slice(&self.original[done..span.end]);
        (text, SourceMap(replaced))
    }
}

/// The splices that take effect, in their order, and the first that is lost against its will.
fn outermost<'s>(
    all: impl Iterator<Item = &'s (Revision, Splice)>,
) -> (Vec<&'s Splice>, Option<Overlap>) {
    let sorted = all.sorted_by_key(|(made, splice)| {
        let Span { start, end } = splice.span;
        let among_equals = (!splice.is_insertion()).then_some((
            Reverse(end),
            !splice.text.is_empty(),
            Reverse(*made),
        ));
        (start, among_equals, *made)
    });
    let (mut kept, mut overlap) = (Vec::<&(Revision, Splice)>::new(), None);
    for next in sorted {
        match kept.last().map_or(Relation::Follows, |last| relation(last, next)) {
            Relation::Follows => kept.push(next),
            Relation::IsCovered => {}
            Relation::Overlaps => overlap = overlap.or(Some(Overlap(next.1.span))),
        }
    }
    (kept.into_iter().map(|(_, splice)| splice).collect(), overlap)
}

enum Relation {
    Follows,
    IsCovered,
    Overlaps,
}

fn relation(
    (last_made, last): &(Revision, Splice),
    (next_made, next): &(Revision, Splice),
) -> Relation {
    let is_unordered = next.is_insertion() && next.span == last.span && next.basis < *last_made;
    if next.span.start >= last.span.end && !is_unordered {
        Relation::Follows
    } else if last.span.contains(next.span) {
        // Whatever the bytes would have become, a removal is right about them.
        let is_removal = last.text.is_empty() && !last.is_insertion();
        if is_removal || last.basis >= *next_made {
            Relation::IsCovered
        } else {
            Relation::Overlaps
        }
    } else if last.text.is_empty() && next.text.is_empty() {
        Relation::Follows
    } else {
        Relation::Overlaps
    }
}
