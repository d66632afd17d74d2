//! Drops the findings that comments suppress, and reports comments that suppress nothing.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use cumigrate_lint::{Edit, Finding, Fix};
use cumigrate_model::{FileId, FileKind, Place, Project};
use itertools::Itertools;

use super::Sources;
use super::comments::{self, Directive};
use crate::config::RuleName;
use crate::disk::LISTS_FILE;

pub const RULE: &str = "unused-suppression";

/// The findings that remain, and those that are suppressed.
pub fn apply(
    project: &Project,
    sources: &Sources,
    findings: Vec<Finding>,
) -> (Vec<Finding>, Vec<Finding>) {
    let mut directives: BTreeMap<&Path, Vec<Directive>> = BTreeMap::new();
    for file in project.files().iter().filter(|file| file.kind != FileKind::Template) {
        directives.insert(&file.path, comments::in_script(&file.bytes, &file.script));
    }
    for (path, bytes) in sources {
        directives.entry(path).or_insert_with(|| comments::in_other_file(bytes));
    }
    let in_file = |path: &Path| directives.get(path).into_iter().flatten();

    let (suppressed, mut remaining): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|finding| in_file(&finding.path).any(|it| silences(it, finding)));
    for file in project.file_ids().filter(|&file| project[file].kind == FileKind::Script) {
        let path = &project[file].path;
        for directive in in_file(path) {
            let hits = suppressed.iter().filter(|it| it.path == *path && silences(directive, it));
            let used = hits.map(|finding| finding.rule.name.as_str()).collect();
            remaining.extend(complaint(project, file, directive, &used));
        }
    }
    (remaining, suppressed)
}

fn silences(directive: &Directive, finding: &Finding) -> bool {
    let names = |rules: &Vec<String>| rules.is_empty() || rules.contains(&finding.rule.name);
    directive.reach.range().contains(&finding.span.start)
        && directive.rules.as_ref().is_some_and(names)
}

fn complaint(
    project: &Project,
    file: FileId,
    directive: &Directive,
    used: &HashSet<&str>,
) -> Option<Finding> {
    let place = Place { file, span: directive.span };
    let finding = |message: String| Finding::new(RULE, project, place, message);
    let Some(rules) = &directive.rules else {
        let help =
            "write `# cumigrate: ignore[rule, ...]` or `# cumigrate: ignore-file[rule, ...]`";
        return Some(
            finding("this comment is malformed, and suppresses nothing".into()).with_help(help),
        );
    };
    if let Some(unknown) = rules.iter().find_map(|name| RuleName::try_from(name.clone()).err()) {
        return Some(finding(unknown));
    }
    let (needed, unused): (Vec<_>, Vec<_>) =
        rules.iter().partition(|name| used.contains(name.as_str()) || *name == RULE);
    let is_kept = needed.iter().any(|name| *name == RULE);
    if is_kept || (unused.is_empty() && !used.is_empty()) || !sees_all_of(project, file) {
        return None;
    }

    let source = &project[file];
    let (message, span, text) = if needed.is_empty() {
        let span = directive.with_surroundings(&source.bytes);
        ("this comment suppresses nothing".to_owned(), span, String::new())
    } else {
        let names = unused.iter().map(|name| format!("`{name}`")).join(" or ");
        (format!("there is no {names} to suppress here"), directive.list, needed.iter().join(", "))
    };
    let edit = Edit { path: source.path.clone(), span, text: text.into_bytes() };
    let fix = Some(Fix { is_safe: true, edits: vec![edit] });
    Some(Finding { fix, ..finding(message).with_help("remove it") })
}

/// A script on its own, or one that is borrowed from another folder, may need the comment in a
/// project that is not in sight. So may one that was not followed to its end.
fn sees_all_of(project: &Project, file: FileId) -> bool {
    let is_own = project.files().first().is_some_and(|entry| {
        let folder = entry.path.parent().filter(|_| entry.path.ends_with(LISTS_FILE));
        folder.is_some_and(|folder| project[file].path.starts_with(folder))
    });
    is_own && cumigrate_lint::bad_input(project).is_empty()
}
