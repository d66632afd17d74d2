//! What earlier steps have moved, and the project as it was before them.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cumigrate_build::Answer;
use cumigrate_edit::{EditedFile, Overlay, Splices};
use cumigrate_lint::Finding;
use cumigrate_model::{Project, SourceFile, Tree};
use cumigrate_syntax::Span;

use super::bridge;
use super::shared_calls::{SWITCH, switching_on};
use crate::checks::comparison;
use crate::facts::Facts;

pub(super) struct Earlier<'t> {
    /// The scripts without a bridge.
    pub tree: Overlay<'t>,
    /// The walk of that tree, if it differs from the one on disk.
    pub project: Option<Project>,
    /// Where on disk the calls stand that have moved for all their targets.
    pub calls: Vec<(PathBuf, Span)>,
    /// The folders whose targets have moved, where a call also serves others.
    pub folders: Vec<PathBuf>,
    pub notes: Vec<Finding>,
}

impl<'t> Earlier<'t> {
    pub fn read(project: &Project, tree: &'t dyn Tree) -> Self {
        let marked: Vec<_> =
            project.files().iter().filter(|it| bridge::is_marked(&it.bytes)).collect();
        let none = Self {
            tree: Overlay::new(tree),
            project: None,
            calls: Vec::new(),
            folders: Vec::new(),
            notes: Vec::new(),
        };
        if marked.is_empty() {
            return none;
        }
        let entry = &project.files()[0].path;
        Self::take_back(&marked, entry, tree).unwrap_or_else(|(path, span)| {
            let edits = marked.iter().filter_map(|it| edited(it, &bridge::unmarking(&it.bytes)));
            let tree = Overlay::new(tree).with_edits(edits.collect());
            let message = "the code of an earlier step has been edited or built upon, so it now \
                           counts as the project's own, and only its marks are removed";
            let notes = vec![Finding::in_file("intended-difference", &path, span, message)];
            Self { project: Some(Project::load(&tree, entry)), tree, notes, ..none }
        })
    }

    /// Fails where that would lose what someone has written since.
    fn take_back(
        marked: &[&SourceFile],
        entry: &Path,
        disk: &'t dyn Tree,
    ) -> Result<Self, (PathBuf, Span)> {
        let (mut edits, mut calls, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for file in marked {
            let blocks = bridge::blocks(&file.bytes).map_err(|mark| (file.path.clone(), mark))?;
            for block in &blocks {
                if block.code.to_ascii_lowercase().contains_str(switching_on().to_ascii_lowercase())
                {
                    folders.extend(file.path.parent().map(Path::to_owned));
                }
                if !block.code.contains_str(format!("({SWITCH})")) {
                    calls.push((file.path.clone(), block.span));
                }
            }
            edits.extend(edited(file, &bridge::taking_back(&file.bytes, &blocks)));
        }
        let tree = Overlay::new(disk).with_edits(edits);
        let project = Project::load(&tree, entry);
        let facts = Facts::of(&project, &tree);
        let answer = comparison::examine(&facts, disk, facts.base_cmake()).answer;
        drop(facts);
        if matches!(answer, Answer::Differs(_)) {
            return Err(calls
                .into_iter()
                .next()
                .unwrap_or_else(|| (entry.to_owned(), Span::default())));
        }
        Ok(Self { tree, project: Some(project), calls, folders, notes: Vec::new() })
    }
}

fn edited(file: &SourceFile, splices: &Splices) -> Option<EditedFile> {
    EditedFile::new(&file.path, splices).ok()
}
