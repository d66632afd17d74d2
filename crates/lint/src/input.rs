//! Files that cannot be read, parsed or followed.

use cumigrate_model::{FileKind, Place, Project};
use cumigrate_rules::Severity;
use cumigrate_syntax::Span;

use crate::{Finding, context};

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
    // A project that shows no sign of FindCUDA has no migration to lose by it.
    findings.extend(too_complex(project).filter(|_| !project.legacy_uses().is_empty()));
    findings
}

fn too_complex(project: &Project) -> Option<Finding> {
    let (place, limit) = project.limit_passed?;
    let message = format!("cannot follow the project past here: {limit}");
    let help = "check for a loop or recursion without end, or pass a subproject with --root";
    Some(Finding::new("too-complex", project, place, message).with_help(help))
}

/// Tells a project with the CUDA language that its lack of findings means nothing.
pub(crate) fn unchecked(project: &Project) -> Option<Finding> {
    let finding = too_complex(project)?.because("so the rules for first-class CUDA have not run");
    context::enablings(project).next().map(|_| finding.at_most(Severity::Note))
}
