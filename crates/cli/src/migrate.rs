//! `cumigrate --diff` and `cumigrate --fix`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use codespan_reporting::term::termcolor::{Color, ColorSpec, NoColor};
use cumigrate_migrate::{FileChange, Outcome};
use cumigrate_rules::Severity;
use itertools::Itertools;

use crate::discovery::{Discovery, discover};
use crate::patch::FileDiff;
use crate::report::Report;
use crate::settings::{Mode, Settings};
use crate::sharing::{self, Batch, Obstacle};
use crate::terminal::{Stream, count, paint, printable, say};
use crate::{exit, verification, write};

pub fn run(settings: &Settings) -> Result<u8> {
    let mut found = discover_with_neighbours(settings);
    sharing::follow_links(&mut found.projects);
    let mut batches = sharing::batches(&found.projects, settings);
    batches.retain(|batch| batch.projects.iter().any(|project| project.is_wanted(settings)));

    let mut run =
        Run { settings, report: Report::new(settings), patch_base: patch_base(&batches, settings) };
    for error in &found.errors {
        run.report.error(error);
    }
    for batch in &batches {
        if let Err(error) = run.migrate(batch) {
            run.report.error(&error.context(format!("cannot migrate {}", run.names(batch))));
        }
    }

    if batches.iter().all(|batch| batch.changes().is_empty()) {
        if run.report.status() == exit::CLEAN && !settings.paths.is_empty() {
            say(if batches.is_empty() { "Found no CMake project." } else { "Nothing to migrate." });
        }
    } else if settings.mode == Mode::Diff && run.patch_base != settings.working_folder {
        say(&format!("Apply the diff in {}.", run.patch_base.display()));
    }
    Ok(run.report.finish()?.exit_code)
}

/// A project that the user did not name may read a file that is about to change. So once there
/// is something to migrate, its whole repository is searched.
fn discover_with_neighbours(settings: &Settings) -> Discovery {
    let named = discover(&settings.paths, settings);
    let pending = named
        .projects
        .iter()
        .filter(|project| project.migration().is_some() && project.is_wanted(settings));
    let tops = pending.map(|project| &project.repository.top);
    let unsearched: Vec<_> = tops
        .filter(|top| !settings.paths.iter().any(|path| top.starts_with(path)))
        .unique()
        .collect();
    if unsearched.is_empty() || settings.root.is_some() {
        return named;
    }
    let paths: Vec<_> = settings.paths.iter().chain(unsearched).cloned().collect();
    Discovery { projects: discover(&paths, settings).projects, errors: named.errors }
}

/// The folder that the diff's paths start from: the current one, unless a file lies outside it.
fn patch_base(batches: &[Batch], settings: &Settings) -> PathBuf {
    let clear = || batches.iter().filter(|batch| batch.obstacles.is_empty());
    if clear()
        .flat_map(Batch::changes)
        .all(|change| change.path.starts_with(&settings.working_folder))
    {
        return settings.working_folder.clone();
    }
    let migrated =
        clear().flat_map(|batch| &batch.projects).filter(|project| project.migration().is_some());
    let tops = migrated.map(|project| project.repository.top.as_path());
    let common = tops.reduce(|common, top| {
        common.ancestors().find(|above| top.starts_with(above)).unwrap_or(common)
    });
    common.unwrap_or(&settings.working_folder).to_owned()
}

struct Run<'run> {
    settings: &'run Settings,
    report: Report<'run>,
    patch_base: PathBuf,
}

impl Run<'_> {
    fn migrate(&mut self, batch: &Batch) -> Result<()> {
        let mut is_refused = !batch.obstacles.is_empty();
        for project in &batch.projects {
            match &project.outcome {
                Outcome::Migrated(_) => {}
                Outcome::NothingToDo => {
                    let settings = self.settings;
                    self.report.print(
                        project,
                        project.findings.iter().filter(|finding| settings.reports(finding)),
                    )?;
                }
                // The reason for a refusal is shown wherever it lies, and whichever rules are selected.
                Outcome::Refused(reasons) => {
                    is_refused = true;
                    self.report.print(project, reasons)?;
                }
            }
        }
        if is_refused {
            batch.obstacles.iter().try_for_each(|obstacle| self.print_obstacle(obstacle))?;
            self.report.raise(exit::FINDINGS);
            say(&format!("Left {} unchanged.", self.names(batch)));
            return Ok(());
        }

        let changes = batch.changes();
        if changes.is_empty() {
            return Ok(());
        }
        if self.settings.mode == Mode::Diff {
            self.report.raise(exit::FINDINGS);
            Stream::Out.print(|out| {
                Ok(changes
                    .iter()
                    .filter(|_| self.settings.format.is_for_people())
                    .try_for_each(|change| FileDiff::new(change).write(out, &self.patch_base))?)
            })?;
            self.print_notes(batch)?;
            self.verify(batch)?;
        } else if self.verify(batch)? {
            write::all_or_none(&changes)?;
            self.print_notes(batch)?;
            self.print_summary(batch, &changes);
        } else {
            say(&format!("Left {} unchanged.", self.names(batch)));
        }
        Ok(())
    }

    /// Whether every project of the batch may be written.
    fn verify(&mut self, batch: &Batch) -> Result<bool> {
        let mut may_write = true;
        for project in &batch.projects {
            let Some(migration) = project.migration() else {
                continue;
            };
            let top = &project.repository.top;
            let patch = plain_patch(&migration.changes, top)?;
            let options = self.settings.for_project(&project.entry);
            for stage in project.fixes.stages(migration) {
                let checked = verification::check_migration(
                    top,
                    project.folder(),
                    migration,
                    stage,
                    &patch,
                    options.level,
                    &options.build,
                )?;
                self.report.raise(checked.exit_code);
                may_write &= checked.may_write;
                if !checked.may_write {
                    break;
                }
            }
        }
        Ok(may_write)
    }

    fn print_notes(&mut self, batch: &Batch) -> Result<()> {
        let settings = self.settings;
        for project in &batch.projects {
            let advice =
                project.findings.iter().filter(|finding| finding.severity == Severity::Note);
            let differences =
                project.migration().into_iter().flat_map(|migration| &migration.notes);
            let notes = differences.chain(advice).filter(|note| settings.selects(note));
            self.report.print(project, notes.sorted_by_key(|note| (&note.path, note.span)))?;
            self.report.print_fixes(project)?;
        }
        Ok(())
    }

    fn print_obstacle(&self, Obstacle { file, reason, help }: &Obstacle) -> Result<()> {
        Stream::Error.print(|out| {
            paint(
                out,
                ColorSpec::new().set_fg(Some(Color::Red)).set_bold(true),
                b"error[cannot-migrate]",
            )?;
            let text =
                format!(": cannot edit {}: {reason}\n  = help: {help}\n", self.settings.show(file));
            Ok(writeln!(out, "{}", printable(&text))?)
        })
    }

    fn print_summary(&self, batch: &Batch, changes: &[&FileChange]) {
        let unverified = if batch.projects.iter().all(|project| {
            self.settings.for_project(&project.entry).level == verification::Level::None
        }) {
            " without verifying"
        } else {
            ""
        };
        let migrates = batch.projects.iter().any(|project| project.fixes.migrates);
        say(&format!(
            "{} {}{unverified}; wrote {}:",
            if migrates { "Migrated" } else { "Fixed" },
            self.names(batch),
            count(changes.len(), "file")
        ));
        for change in changes {
            let (added, removed) = FileDiff::new(change).size();
            say(&format!("  {} (+{added} -{removed})", self.settings.show(&change.path)));
        }
    }

    fn names(&self, batch: &Batch) -> String {
        batch.projects.iter().map(|project| project.name(self.settings)).join(" and ")
    }
}

fn plain_patch(changes: &[FileChange], base: &Path) -> Result<Vec<u8>> {
    let mut patch = NoColor::new(Vec::new());
    for change in changes {
        FileDiff::new(change).write(&mut patch, base)?;
    }
    Ok(patch.into_inner())
}
