//! Commands that hold for a directory and those below it.

use cumigrate_model::{DirectoryId, Project, Step};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Steps by their directory. Searching all of them for each target would be quadratic.
pub(crate) struct Inherited<'p> {
    project: &'p Project,
    steps: FxHashMap<DirectoryId, Vec<&'p Step>>,
}

impl<'p> Inherited<'p> {
    pub fn new(project: &'p Project, steps: impl IntoIterator<Item = &'p Step>) -> Self {
        let mut index = Self { project, steps: FxHashMap::default() };
        for step in steps {
            index.steps.entry(step.directory).or_default().push(step);
        }
        index
    }

    /// The steps in a directory and in those that it was added from, in CMake's order.
    pub fn around(&self, directory: DirectoryId) -> impl Iterator<Item = &'p Step> {
        let lists = self.project.directories_around(directory).filter_map(|id| self.steps.get(&id));
        lists.kmerge_by(|one, other| one.id < other.id).copied()
    }

    /// Those that hold where a step runs.
    pub fn before(&self, step: &Step) -> impl Iterator<Item = &'p Step> {
        let id = step.id;
        self.around(step.directory).take_while(move |earlier| earlier.id < id)
    }
}

/// Whether a command changes the options of its directory.
pub(crate) fn is_for_directory(command: &str, step: &Step) -> bool {
    match command {
        "set_property" => step.position("DIRECTORY") == Some(0) && step.has("COMPILE_OPTIONS"),
        "set_directory_properties" => step.has("COMPILE_OPTIONS"),
        _ => matches!(command, "add_compile_options" | "add_definitions" | "remove_definitions"),
    }
}
