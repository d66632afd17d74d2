//! Lints open documents as the command line lints the files that it is given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cumigrate_lint::Finding;
use cumigrate_rules::{Group, Severity};
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::discovery::discover;
use cumigrate_workspace::paths::real_path;
use cumigrate_workspace::settings::{Mode, Settings};
use itertools::Itertools;
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString};

use crate::positions::Lines;
use crate::snapshot::{FileEdit, Snapshot};

/// What one lint has found.
#[derive(Default)]
pub struct Outcome {
    /// One for each document that was asked about.
    pub reports: BTreeMap<PathBuf, Report>,
    /// Faults in `cumigrate.toml` and baselines, which hide findings.
    pub bad_settings: BTreeSet<String>,
    pub errors: Vec<String>,
}

#[derive(Default)]
pub struct Report {
    /// The document as it was linted.
    pub text: Arc<str>,
    /// Those of the lint that made it.
    pub bad_settings: BTreeSet<String>,
    pub findings: Vec<Reported>,
    /// The projects that run the document.
    pub projects: Vec<Project>,
    /// The open documents that its projects read.
    pub related: BTreeSet<PathBuf>,
}

pub struct Reported {
    pub finding: Finding,
    pub diagnostic: Diagnostic,
    /// Its fix, if the command line would apply that.
    pub edits: Option<Vec<FileEdit>>,
}

#[derive(Clone)]
pub struct Project {
    pub entry: PathBuf,
    /// That of its repository.
    pub top: PathBuf,
    /// The path by which it reads the document.
    pub script: PathBuf,
    /// All that it reads.
    pub files: Arc<[PathBuf]>,
    pub wants_migration: bool,
}

pub fn lint(snapshot: &Snapshot, paths: Vec<PathBuf>) -> Outcome {
    let settings = snapshot.settings(Mode::Lint, paths);
    let found = discover(&settings, |_| {});
    let empty = |path| Report { text: snapshot.documents[path].text.clone(), ..Report::default() };
    let mut reports: BTreeMap<_, _> =
        settings.paths.iter().map(|path| (path.clone(), empty(path))).collect();
    for project in &found.projects {
        let open = open_files(project, snapshot);
        let wants_migration = wants_migration(project, &settings);
        let files: Arc<[PathBuf]> = project.files.as_slice().into();
        for (path, report) in &mut reports {
            // A project above a file may come to read it with the next keystroke.
            if open.contains_key(path.as_path()) || path.starts_with(project.folder()) {
                report.related.extend(open.keys().map(|&it| it.to_owned()));
            }
            report.projects.extend(open.get(path.as_path()).map(|&script| Project {
                entry: project.entry.clone(),
                top: project.repository.top.clone(),
                script: script.to_owned(),
                files: files.clone(),
                wants_migration,
            }));
        }
        for finding in project.findings.iter().filter(|it| settings.reports(it)) {
            let Some(path) = snapshot.opened_as(&finding.path) else { continue };
            let Some(report) = reports.get_mut(path) else { continue };
            if !report.findings.iter().any(|it| is_same(&it.finding, finding)) {
                let may_fix = may_fix(finding, project, &found.projects, &settings);
                report.findings.push(Reported {
                    diagnostic: diagnostic(finding, &snapshot.documents[path].lines()),
                    edits: may_fix.then(|| edits(finding, project, snapshot)).flatten(),
                    finding: finding.clone(),
                });
            }
        }
    }
    let errors = found.errors.iter().map(|error| format!("{error:#}")).collect();
    let bad_settings = settings.errors();
    for report in reports.values_mut() {
        report.bad_settings.clone_from(&bad_settings);
    }
    Outcome { reports, bad_settings, errors }
}

/// The open documents that the project reads, each with the path by which it does.
fn open_files<'a>(project: &'a Analysis, snapshot: &'a Snapshot) -> BTreeMap<&'a Path, &'a Path> {
    // Of a link and the file behind it the link comes first, and is the one that is run.
    let files = project.files.iter().rev();
    files.filter_map(|file| Some((snapshot.opened_as(file)?, file.as_path()))).collect()
}

fn is_same(one: &Finding, other: &Finding) -> bool {
    (one.span, &one.rule.name, &one.message) == (other.span, &other.rule.name, &other.message)
}

fn wants_migration(project: &Analysis, settings: &Settings) -> bool {
    let is_left = |it: &Finding| it.rule.group == Group::Findcuda && settings.selects(it);
    project.uses_findcuda
        && settings.for_project(&project.entry).migrate
        && project.findings.iter().any(is_left)
}

/// A fix is right only where its rule applies, so each project that reads the files must want it.
fn may_fix(finding: &Finding, own: &Analysis, all: &[Analysis], settings: &Settings) -> bool {
    finding.fix.iter().flat_map(|fix| &fix.edits).all(|edit| {
        let mut readers = all.iter().filter(|it| it.files.contains(&edit.path));
        real_path(&edit.path).starts_with(&own.repository.top)
            && !settings.excludes(&edit.path)
            && readers.all(|it| it.findings.iter().any(|other| other.fix == finding.fix))
    })
}

fn edits(finding: &Finding, project: &Analysis, snapshot: &Snapshot) -> Option<Vec<FileEdit>> {
    let by_file = finding.fix.as_ref()?.edits.iter().into_group_map_by(|edit| &edit.path);
    let files = by_file.into_iter().sorted_by_key(|it| it.0).map(|(path, edits)| {
        let replacements = edits.iter().map(|edit| (edit.span, edit.text.as_slice()));
        snapshot.edit(path, project.sources.get(path)?, replacements)
    });
    files.collect()
}

fn diagnostic(finding: &Finding, lines: &Lines) -> Diagnostic {
    let severity = match finding.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Note => DiagnosticSeverity::INFORMATION,
    };
    Diagnostic {
        range: lines.range(finding.span),
        severity: Some(severity),
        code: Some(NumberOrString::String(finding.rule.name.clone())),
        source: Some("cumigrate".to_owned()),
        message: full_text(finding),
        ..Diagnostic::default()
    }
}

/// The message, the reason and the help, each on a line.
pub fn full_text(finding: &Finding) -> String {
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    std::iter::once(&finding.message).chain(&finding.reason).chain(&help).join("\n")
}
