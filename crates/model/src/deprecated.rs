//! Entry points that only remain for their callers.

#![allow(deprecated)]

use std::path::Path;

use crate::{Project, SourceFile, Tree};

/// How much of a project a caller of [`Project::survey`] needs on account of one file.
#[deprecated(note = "`Project::load` walks every project whole")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Outline,
    Links,
    Model,
}

impl Project {
    /// The walked project, unless it loads FindCUDA, passes a limit, or has a file that needs
    /// [`Need::Model`].
    #[deprecated(note = "use `Project::load`")]
    pub fn survey(
        tree: &dyn Tree,
        entry: &Path,
        need_of: &dyn Fn(&SourceFile) -> Need,
    ) -> Option<Self> {
        let project = Self::load(tree, entry);
        let is_plain = project.limit_passed.is_none()
            && project.loads().next().is_none()
            && project.files().iter().all(|file| need_of(file) != Need::Model);
        is_plain.then_some(project)
    }
}
