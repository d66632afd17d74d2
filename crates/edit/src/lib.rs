//! Edits scripts without losing an edit or a byte.
//!
//! [`Splices`] is the one engine. A migration reaches it through the [`Editor`], which knows commands
//! and styles, and the fixes of rules through a [`Batch`]. Both give [`EditedFile`]s, which an
//! [`Overlay`] lays over a tree.

mod batch;
mod code;
mod editor;
mod overlay;
mod source_map;
mod splices;

pub use batch::{Batch, Edit};
pub use code::{Lines, decode, escape, guarded, quote};
pub use editor::{Editor, Rank};
pub use overlay::{EditedFile, FileChange, Overlay};
pub use source_map::SourceMap;
pub use splices::{Overlap, Revision, Splice, Splices};
