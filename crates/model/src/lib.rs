//! What a CMake project does, in every configuration at once.
//!
//! [`Project::load`] walks the scripts without running anything, and records each visit to a
//! command as a [`Step`]: its condition, its arguments, and what it read and wrote.

mod configurations;
mod deprecated;
mod legacy;
mod letter_case;
mod observed;
mod opened;
mod places;
mod project;
mod targets;
mod trace;
mod tree;
mod unseen;
mod values;
mod variables;
mod walk;

use std::path::{Path, PathBuf};

pub use configurations::{Configurations, ProjectVersion, is_for_builders, on_this_platform};
#[allow(deprecated)]
pub use deprecated::Need;
pub use legacy::Use;
pub use observed::Observed;
pub use places::{DirectoryId, FileId, Place, Site, StepId};
pub use project::Project;
pub use targets::{Entry, Property, Target, Targets, entries, target_key};
#[doc(hidden)]
pub use trace::Recipe;
pub use trace::{
    Destination, Directory, FileKind, Load, Meaning, Read, ReadForm, SourceFile, Step, Subproject,
    Version, Write,
};
pub use tree::{EntryKind, MemoryTree, Tree};
pub use unseen::{Cause, Unseen};
pub use values::condition::{Atom, Condition, Logic, Reason};
pub use values::shared::Shared;
pub use values::value::{Content, Form, Item, Piece, Symbol, Value, fits, is_true};
pub use variables::{Binding, Moment};
#[doc(hidden)]
pub use walk::{Provided, Surroundings, cmake_regex, decide};

/// The major and minor number of a version such as `3.18.4`.
pub fn parse_version(text: &str) -> Option<Version> {
    let mut numbers = text.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(0)).ok()?))
}

/// Whether the text has the word in any case, also as part of another.
pub fn mentions_cuda(text: &[u8]) -> bool {
    regex::bytes::regex!("(?i-u)cuda").is_match(text)
}

/// Whether the text has the name of a CUDA source, or a pattern for such names.
pub fn names_cu_file(text: &[u8]) -> bool {
    regex::bytes::regex!(r"(?-u)\.cu\b").is_match(text)
}

/// Resolves `.` and `..` as CMake does, without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let clean = path_clean::clean(path);
    // Cleaning leaves the slashes of a network share, which CMake spells `//server/share`.
    match clean.to_str() {
        Some(text) if cfg!(windows) && text.starts_with('/') => text.replace('/', "\\").into(),
        _ => clean,
    }
}
