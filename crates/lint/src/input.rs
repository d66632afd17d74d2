//! Files that cannot be read, parsed or followed.

use cumigrate_model::{FileKind, Place, Project};
use cumigrate_syntax::Span;

use crate::Finding;

/// What keeps the model from being the whole truth about a project.
pub fn bad_input(project: &Project) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in project.file_ids() {
        let source = &project[file];
        if let Some(cause) = &source.read_error {
            let place = Place { file, span: Span::default() };
            findings.push(Finding::new(
                "unreadable-file",
                project,
                place,
                format!("cannot read this file: {cause}"),
            ));
        }
        let errors = source.script.errors.iter().filter(|_| source.kind == FileKind::Script);
        findings.extend(errors.map(|error| {
            Finding::new("syntax-error", project, Place { file, span: error.span }, &error.message)
        }));
    }
    // A project that shows no sign of FindCUDA has nothing to lose by it.
    findings.extend(project.limit_passed.filter(|_| !project.legacy_uses().is_empty()).map(
        |(place, limit)| {
            Finding::new(
                "too-complex",
                project,
                place,
                format!("cannot follow the project past here: {limit}"),
            )
            .with_help(
                "check for a loop or recursion without end, or pass a subproject with --root",
            )
        },
    ));
    findings
}
