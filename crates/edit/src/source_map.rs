//! Where the bytes of an edited file come from.

use cumigrate_syntax::Span;

/// The stretches that were replaced, in their order. All else was kept.
#[derive(Clone, Debug, Default)]
pub struct SourceMap(pub(crate) Vec<Replaced>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Replaced {
    pub old: Span,
    pub new: Span,
    /// The old bytes that the new ones are about.
    pub origin: Span,
}

impl SourceMap {
    /// Where a byte of the new file stood in the old one, unless an edit wrote it.
    pub fn kept_offset(&self, offset: usize) -> Option<usize> {
        self.find(offset).ok()
    }

    /// The old bytes behind some new ones. Text that an edit wrote stands for all that the edit
    /// was about.
    pub fn original(&self, span: Span) -> Span {
        let behind = |offset| match self.find(offset) {
            Ok(kept) => Span::new(kept, kept + usize::from(span.start < span.end)),
            Err(origin) => origin,
        };
        let (first, last) =
            (behind(span.start), behind(span.end.saturating_sub(1).max(span.start)));
        Span::new(first.start.min(last.start), first.end.max(last.end))
    }

    /// The old offset of a kept byte, or else the origin of its edit.
    fn find(&self, offset: usize) -> Result<usize, Span> {
        let started = self.0.partition_point(|it| it.new.start <= offset);
        match self.0[..started].last() {
            None => Ok(offset),
            Some(last) if offset < last.new.end => Err(last.origin),
            Some(last) => Ok(last.old.end + offset - last.new.end),
        }
    }
}
