//! What a real configure has shown about commands that the walk cannot follow.

use std::path::PathBuf;

/// One thing that a command of the project did in a traced configuration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Observed {
    /// An `include` or `add_subdirectory` in that source folder ran the script.
    Runs { folder: PathBuf, script: PathBuf },
    /// A `cmake_language` called the command, named in lower case.
    Calls(String),
    /// A package's code added compile options to the directory.
    AddsOptions(Vec<String>),
    /// A package's code gave a target compile options, under that property.
    GivesOptions { target: String, property: String, options: Vec<String> },
}
