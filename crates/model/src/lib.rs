//! What a CMake project does, in every configuration at once.

mod tree;

use std::path::{Path, PathBuf};

pub use tree::{EntryKind, MemoryTree, Tree};

pub struct SourceFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub script: cumigrate_syntax::Script,
}

pub struct Project {
    files: Vec<SourceFile>,
}

impl Project {
    /// Walks the project from `entry`: a `CMakeLists.txt`, or a script that no project reaches.
    pub fn load(_tree: &dyn Tree, _entry: &Path) -> Self {
        Self { files: Vec::new() }
    }

    /// Every script and template that the walk reached, the entry first.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }
}
