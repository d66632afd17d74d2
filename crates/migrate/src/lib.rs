//! Plans a whole project's migration as edits against its original files.

use std::path::PathBuf;

use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The CMake that the result may ask for, as major and minor version.
    pub cmake_minimum: Option<(u32, u32)>,
}

#[derive(Debug)]
pub enum Outcome {
    NothingToDo,
    Migrated(Migration),
    /// Each finding names a line that stands in the way, and what to do by hand.
    Refused(Vec<Finding>),
}

#[derive(Debug)]
pub struct Migration {
    pub changes: Vec<FileChange>,
    /// Intended differences that matter to this project, located in the original files.
    pub notes: Vec<Finding>,
    /// The project's options that guard CUDA code, each with the value that switches it over.
    pub switches: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

pub fn plan(_project: &Project, _tree: &dyn Tree, _options: &Options) -> Outcome {
    Outcome::NothingToDo
}
