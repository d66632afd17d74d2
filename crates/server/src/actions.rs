//! What is offered at a place: the fixes of its findings, and the migration.

use std::path::PathBuf;

use cumigrate_rules::Group;
use cumigrate_syntax::Span;
use lsp_types::{CodeAction, CodeActionKind, Command};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::addresses::uri_of;
use crate::client::Abilities;
use crate::findings::{Project, Report, Reported};
use crate::snapshot::{FileEdit, Snapshot, workspace_edit};

pub const MIGRATE_COMMAND: &str = "cumigrate.migrate";
pub const MIGRATION_TITLE: &str = "Migrate to first-class CUDA (not verified)";

/// Names a migration that is worked out only once it is chosen, from the texts of that moment.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    entry: lsp_types::Uri,
}

impl Ticket {
    pub fn entry(&self) -> Option<PathBuf> {
        crate::addresses::path_of(&self.entry)
    }
}

/// `only` has the kinds that the editor asks for, with their subkinds.
pub fn offered(
    report: &Report,
    span: Span,
    only: Option<&[CodeActionKind]>,
    snapshot: &Snapshot,
    abilities: Abilities,
) -> Vec<CodeAction> {
    let is_wanted = |kind: &CodeActionKind| {
        let holds = |it: &CodeActionKind| {
            format!("{}.", kind.as_str()).starts_with(&format!("{}.", it.as_str()))
        };
        only.is_none_or(|kinds| kinds.iter().any(holds))
    };
    let touched = report.findings.iter();
    let touched =
        touched.filter(|it| it.finding.span.start <= span.end && span.start <= it.finding.span.end);
    let fixes = touched.clone().filter(|_| is_wanted(&CodeActionKind::QUICKFIX));
    let mut actions: Vec<_> = fixes.filter_map(|it| quick_fix(it, abilities)).collect();

    let mended = touched.filter(|it| it.finding.rule.group == Group::Findcuda);
    let mended: Vec<_> = mended.map(|it| it.diagnostic.clone()).collect();
    let as_fix = (!mended.is_empty()).then_some(CodeActionKind::QUICKFIX);
    if let Some(kind) = as_fix.into_iter().chain([CodeActionKind::REFACTOR_REWRITE]).find(is_wanted)
    {
        let projects = report.projects.iter().filter(|it| it.wants_migration);
        actions.extend(projects.map(|project| {
            let title = match report.projects.len() {
                1 => MIGRATION_TITLE.to_owned(),
                _ => format!("{MIGRATION_TITLE}: {}", snapshot.show(&project.entry)),
            };
            let (kind, diagnostics) = (Some(kind.clone()), Some(mended.clone()));
            CodeAction { kind, diagnostics, ..migration(title, project, abilities) }
        }));
    }
    actions
}

fn quick_fix(reported: &Reported, abilities: Abilities) -> Option<CodeAction> {
    let Reported { finding, diagnostic, edits } = reported;
    let edits = edits.as_ref().filter(|files| files.iter().all(FileEdit::still_fits))?;
    let is_safe = finding.fix.as_ref()?.is_safe;
    let what =
        finding.help.as_ref().and_then(|help| help.lines().next()).unwrap_or(&finding.message);
    let start = if is_safe { "Fix" } else { "Unsafe fix (changes the build) for" };
    Some(CodeAction {
        title: format!("{start} {}: {what}", finding.rule.name),
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(vec![diagnostic.clone()]),
        edit: Some(workspace_edit(edits, abilities.checks_versions)),
        // Editors apply a preferred fix without showing it.
        is_preferred: Some(is_safe),
        ..CodeAction::default()
    })
}

fn migration(title: String, project: &Project, abilities: Abilities) -> CodeAction {
    let ticket = json!(Ticket { entry: uri_of(&project.entry) });
    if abilities.resolves_edits {
        return CodeAction { title, data: Some(ticket), ..CodeAction::default() };
    }
    let command = Command::new(title.clone(), MIGRATE_COMMAND.to_owned(), Some(vec![ticket]));
    CodeAction { title, command: Some(command), ..CodeAction::default() }
}
