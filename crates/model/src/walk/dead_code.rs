//! Finds the code that a walk never entered, for the next walk to open.

use cumigrate_syntax::{Command, Statement};

use crate::opened::Mark;
use crate::places::{FileId, Site};
use crate::project::Project;
use crate::trace::FileKind;

/// The blocks with a body that never ran and may matter: a maintainer can switch a branch back
/// on, and a function that nothing calls here may be called from outside.
pub(super) fn blocks_to_open(project: &Project) -> Vec<Mark> {
    let mut marks = Vec::new();
    for file in project.file_ids().filter(|&file| project[file].kind == FileKind::Script) {
        let source = &project[file];
        let ran = |command| project.visits.contains_key(&Site { file, command });
        let mut pending: Vec<&Statement> = source.script.statements.iter().collect();
        while let Some(statement) = pending.pop() {
            let Statement::Block { clauses, end } = statement else {
                continue;
            };
            if ends_early(project, file, clauses[0].head, *end) {
                marks.push((source.path.clone(), clauses[0].head));
            }
            let ends = clauses.iter().skip(1).map(|clause| clause.head).chain([*end]);
            for (clause, end) in clauses.iter().zip(ends) {
                let body = source.script.commands.get(clause.head + 1..end).unwrap_or_default();
                if ran(clause.head + 1) {
                    pending.extend(&clause.body);
                } else if ran(clauses[0].head) && body.iter().any(|it| matters(it, &source.bytes)) {
                    marks.push((source.path.clone(), clauses[0].head));
                }
            }
        }
    }
    marks
}

/// Whether an `if` always leaves its script, function or round, with code that matters below it.
fn ends_early(project: &Project, file: FileId, head: usize, end: usize) -> bool {
    let source = &project[file];
    let ran = |command| project.visits.contains_key(&Site { file, command });
    let leaves = |at: usize| {
        matches!(&*source.script.commands[at].name, "return" | "continue" | "break") && ran(at)
    };
    let mut skipped = (end + 1..source.script.commands.len()).take_while(|&at| !ran(at));
    source.script.commands[head].name == "if"
        && (head..end.min(source.script.commands.len())).any(leaves)
        && skipped.any(|at| matters(&source.script.commands[at], &source.bytes))
}

fn matters(command: &Command, bytes: &[u8]) -> bool {
    matches!(command.name.as_str(), "add_subdirectory" | "subdirs" | "include")
        || crate::mentions_cuda(&bytes[command.span.range()])
}
