//! What only shows once all passes have written: repeats among neighbours, and code that the higher
//! minimum has made dead. It edits the result, and only in files that change anyway.

mod dead;
mod repeats;

use cumigrate_edit::{EditedFile, Editor, Overlay};
use cumigrate_model::{FileId, FileKind, Project, Site};
use cumigrate_syntax::Statement;

use crate::facts::Facts;

/// One changed script of the result.
struct Script<'r> {
    project: &'r Project,
    tree: &'r Overlay<'r>,
    file: FileId,
}

impl Script<'_> {
    fn site(&self, command: usize) -> Site {
        Site { file: self.file, command }
    }

    /// Whether the migration wrote the command, or the end of its arguments.
    fn is_edited(&self, command: usize) -> bool {
        let (path, span) = (&self.project[self.file].path, self.project[self.site(command)].span);
        [span.start, span.end - 2].iter().any(|&at| self.tree.kept_offset(path, at).is_none())
    }
}

/// `result` is the walk of `tree`, which lies over the `old` scripts.
pub(crate) fn edits(old: &Facts, result: &Project, tree: &Overlay) -> Vec<EditedFile> {
    let mut editor = Editor::new(result);
    let changes = tree.changes();
    let rise = dead::Rise::of(old.project, result);
    for file in result.file_ids().filter(|&file| result[file].kind == FileKind::Script) {
        if changes.iter().any(|change| change.path == result[file].path) {
            let script = Script { project: result, tree, file };
            repeats::explain_once(&script, &mut editor);
            // A module may also be installed or run alone, where the project's minimum does not hold.
            let rise = rise.as_ref().filter(|_| result[file].path.ends_with("CMakeLists.txt"));
            tidy(&script, &result[file].script.statements, rise, &mut editor);
        }
    }
    editor.finish().unwrap_or_default()
}

fn tidy(script: &Script, statements: &[Statement], rise: Option<&dead::Rise>, editor: &mut Editor) {
    repeats::join_guarded_options(script, statements, editor);
    for statement in statements {
        if rise.is_some_and(|rise| rise.remove_dead(script, statement, editor)) {
            continue;
        }
        if let Statement::Block { clauses, .. } = statement {
            repeats::hoist_shared_lines(script, clauses, editor);
            for clause in clauses {
                tidy(script, &clause.body, rise, editor);
            }
        }
    }
}
