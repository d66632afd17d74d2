//! Gathers what a run finds and does, and prints it in the format that the user chose.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use codespan_reporting::term::termcolor::Color;
use cumigrate_lint::Finding;
use cumigrate_rules::Severity;
use cumigrate_syntax::Span;
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::checks::Sources;
use cumigrate_workspace::discovery::Discovery;
use cumigrate_workspace::fixes::AppliedFix;
use cumigrate_workspace::paths;
use cumigrate_workspace::settings::{Mode, Settings};
use cumigrate_workspace::sharing::{Batch, Obstacle};
use cumigrate_workspace::text::count;

use crate::exit;
use crate::formats::{self, Format};
use crate::listings::Listings;
use crate::record::{FORMAT_VERSION, FindingRecord, Position, ProjectRecord, RunRecord, Status};
use crate::terminal::{self, Stream, labelled, printable};

pub struct Reporter<'run> {
    settings: &'run Settings,
    format: Format,
    /// Whether counts by rule take the place of the findings.
    statistics: bool,
    /// Projects that share a file find the same things in it, and people need each only once.
    shown: HashSet<(PathBuf, Span, &'static str, String)>,
    projects: BTreeMap<String, ProjectRecord>,
    errors: Vec<String>,
    without_cuda: usize,
    status: u8,
}

impl<'run> Reporter<'run> {
    pub fn new(settings: &'run Settings, format: Format, statistics: bool) -> Self {
        let mut report = Self {
            settings,
            format,
            statistics,
            shown: HashSet::new(),
            projects: BTreeMap::new(),
            errors: Vec::new(),
            without_cuda: 0,
            status: exit::CLEAN,
        };
        settings.missing_paths.iter().for_each(|error| report.error(error));
        report
    }

    /// Records what the search for projects has to say of itself.
    pub fn discovered(&mut self, found: &Discovery) {
        found.errors.iter().for_each(|error| self.error(error));
        self.without_cuda = found.without_cuda;
    }

    /// The project's entry, which is `clean` until something else is said of it.
    pub fn project(&mut self, project: &Analysis) -> &mut ProjectRecord {
        self.projects.entry(project.path(self.settings)).or_insert_with_key(|path| ProjectRecord {
            path: path.clone(),
            baselined: project.baselined,
            ..Default::default()
        })
    }

    /// Adds findings to the project's entry. The formats for people show them at once.
    pub fn print<'a>(
        &mut self,
        project: &Analysis,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> Result<()> {
        self.print_from(&project.sources, project, findings)
    }

    /// Lists the findings that the project's changes mend. Once those are written, it also
    /// reports the findings that remain.
    pub fn print_fixes(&mut self, project: &Analysis) -> Result<()> {
        let fixes = &project.fixes;
        self.project(project).fixed = fixes.applied.iter().map(Into::into).collect();
        for (safe, manner) in
            [(true, "keep the build the same"), (false, "change the build on purpose")]
        {
            let applied: Vec<_> = fixes.applied.iter().filter(|fix| fix.safe == safe).collect();
            if !applied.is_empty() {
                terminal::say(&format!("Fixes that {manner}:"));
            }
            for AppliedFix { path, rule, message, .. } in applied {
                terminal::say(&format!("  {path}: {rule}: {message}"));
            }
        }
        if self.settings.mode == Mode::Fix {
            self.print_from(&fixes.sources, project, &fixes.remaining)?;
        }
        Ok(())
    }

    fn print_from<'a>(
        &mut self,
        sources: &Sources,
        project: &Analysis,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> Result<()> {
        let settings = self.settings;
        let mut listings = Listings::new(sources, &settings.working_folder);
        let mut records = Vec::new();
        let mut unseen = Vec::new();
        for finding in findings {
            records.push(listings.describe(finding));
            self.raise(exit::for_finding(finding));
            unseen.extend(self.is_unseen(finding).then_some(finding));
        }
        let entry = self.project(project);
        if records.iter().any(|record| record.severity > Severity::Note) {
            entry.status = entry.status.max(Status::Findings);
        }
        entry.findings.extend(records);
        if unseen.is_empty() || !self.format.is_for_people() || self.statistics {
            return Ok(());
        }

        // With --diff, stdout is the patch.
        let stream = if settings.mode == Mode::Diff { Stream::Error } else { Stream::Out };
        stream.print(|out| {
            for finding in unseen {
                let listing = listings.of(&finding.path);
                if self.format == Format::Full {
                    listing.write_in_full(out, finding)?;
                    continue;
                }
                let at = listing.position(finding.span.start);
                let (file, rule) = (settings.show(&finding.path), &finding.rule.name);
                let line = format!("{file}:{}:{}: {rule}: {}", at.line, at.column, finding.message);
                writeln!(out, "{}", printable(&line).replace('\n', " "))?;
            }
            Ok(())
        })
    }

    /// Says why a batch may not be written, in the entry of each of its projects.
    pub fn print_obstacle(&mut self, batch: &Batch, obstacle: &Obstacle) -> Result<()> {
        let Obstacle { file, reason, help } = obstacle;
        let start = Position { line: 1, column: 1, offset: 0 };
        let record = FindingRecord {
            path: paths::relative(file, &self.settings.working_folder),
            start,
            end: start,
            rule: "cannot-migrate".to_owned(),
            message: format!("cannot edit this file: {reason}"),
            severity: Severity::Error,
            reason: None,
            help: Some((*help).to_owned()),
            code: String::new(),
            fix: None,
            blocker: None,
        };
        for project in &batch.projects {
            self.project(project).findings.push(record.clone());
        }
        let text =
            format!("cannot edit {}: {reason}\n  = help: {help}\n", self.settings.show(file));
        Stream::Error.print(|out| Ok(labelled(out, "error[cannot-migrate]", Color::Red, &text)?))
    }

    /// Reports an error that belongs to no line.
    pub fn error(&mut self, error: &anyhow::Error) {
        self.errors.push(format!("{error:#}"));
        self.raise(terminal::error(error));
    }

    pub fn raise(&mut self, status: u8) {
        self.status = self.status.max(status);
    }

    pub fn status(&self) -> u8 {
        if self.settings.errors().is_empty() { self.status } else { self.status.max(exit::ERROR) }
    }

    /// Ends the run: prints the formats for programs, and returns all that was gathered.
    pub fn finish(mut self) -> Result<RunRecord> {
        for error in self.settings.errors() {
            self.error(&anyhow!(error));
        }
        let mut run = RunRecord {
            version: FORMAT_VERSION,
            mode: self.settings.mode,
            exit_code: self.status,
            shard: self.settings.request.shard,
            without_cuda: self.without_cuda,
            errors: self.errors,
            projects: self.projects.into_values().collect(),
        };
        run.sort();
        let baselined = run.projects.iter().map(|project| project.baselined).sum();
        if baselined > 0 && self.settings.errors().is_empty() {
            let known = count(baselined, "known finding");
            terminal::say(&format!(
                "The baseline sets {known} aside; --no-baseline takes them in."
            ));
        }
        if self.statistics {
            formats::print_statistics(&run, self.format)?;
        } else {
            formats::print(&run, self.format)?;
        }
        Ok(run)
    }

    fn is_unseen(&mut self, finding: &Finding) -> bool {
        let Finding { path, span, rule, message, .. } = finding;
        self.shown.insert((path.clone(), *span, &rule.name, message.clone()))
    }
}
