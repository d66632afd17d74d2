//! `cumigrate --diff` and `cumigrate --fix`.
//!
//! First every batch of projects is reported, in the order of the paths. Those that need it are
//! then verified side by side, and each is written as soon as its verdicts are in.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cumigrate_migrate::{FileChange, Outcome};
use cumigrate_report::Reporter;
use cumigrate_report::formats::Format;
use cumigrate_report::patch::{self, FileDiff};
use cumigrate_report::record::{ChangeRecord, ComparisonRecord, ExplanationRecord, Status};
use cumigrate_report::terminal::{self, Stream, say};
use cumigrate_report::{exit, review, summary, verdict};
use cumigrate_rules::Severity;
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::discovery::discover_with_neighbours;
use cumigrate_workspace::disk::Repository;
use cumigrate_workspace::fixes::Stage;
use cumigrate_workspace::settings::{Mode, Settings};
use cumigrate_workspace::sharing::{self, Batch};
use cumigrate_workspace::text::{count, list};
use cumigrate_workspace::write::Writer;
use cumigrate_workspace::{bystanders, paths, shards};
use itertools::Itertools;

use crate::args::Args;
use crate::verification::{self, Task, Verdicts};

pub fn run(args: &Args, settings: &Settings, report: Reporter) -> Result<u8> {
    let mut writer = Writer::new(say);
    if let (Mode::Fix, Some(path)) = (settings.mode, settings.paths.first()) {
        // A hook's parallel batches take turns from reading to writing. If the lock cannot be
        // had, that only matters once there is something to write, and is reported then.
        let _ = writer.hold(&Repository::of(path, &settings.paths).top);
    }
    let mut found = discover_with_neighbours(settings, say);
    sharing::reconcile(&mut found.projects, settings);
    bystanders::set_aside(&mut found.projects, settings);
    shards::keep_own(&mut found, settings);
    if found.projects.iter().any(|project| project.wants_trace) {
        verification::trace_where_needed(&mut found, &args.build, settings)?;
        sharing::reconcile(&mut found.projects, settings);
        bystanders::set_aside(&mut found.projects, settings);
    }
    let mut batches = sharing::batches(&found.projects, settings);
    batches.retain(|batch| batch.projects.iter().any(|project| project.is_wanted(settings)));

    let patch_base = patch_base(&batches, settings);
    let mut run = Run { args, settings, report, writer, patch_base };
    run.report.discovered(&found);
    let mut to_verify = Vec::new();
    for batch in &batches {
        match run.begin(batch) {
            Ok(tasks) => to_verify.extend((!tasks.is_empty()).then_some((batch, tasks))),
            Err(error) => run.fail(batch, error),
        }
    }
    run.writer.release();
    run.verify(to_verify)?;

    if batches.iter().all(|batch| batch.changes().is_empty()) {
        if run.report.status() == exit::CLEAN && !settings.paths.is_empty() {
            if batches.is_empty() && found.without_cuda == 0 {
                say(&settings.why_no_project());
            } else if !args.only.is_empty() {
                say("No FindCUDA call is left in the folders and scripts that --only names.");
            } else {
                say("Nothing to migrate.");
            }
        }
    } else if let Some(folder) = &args.bulk.patches {
        say(&format!("Each project that passed has its patch in {}.", folder.display()));
    } else if settings.mode == Mode::Diff && run.patch_base != settings.working_folder {
        say(&format!("Apply the diff in {}.", run.patch_base.display()));
    }
    let record = run.report.finish()?;
    if batches.iter().flat_map(|batch| &batch.projects).count() > 1 {
        say(&record.totals());
    }
    Ok(record.exit_code)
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
    args: &'run Args,
    settings: &'run Settings,
    report: Reporter<'run>,
    writer: Writer,
    patch_base: PathBuf,
}

/// A batch whose verdicts are coming in, one for each of its projects.
struct Waiting<'run> {
    batch: &'run Batch<'run>,
    verdicts_left: usize,
    /// Set once a project has not passed.
    failure: Option<Status>,
}

type Tasks<'run> = Vec<(&'run Analysis, Task<'run>)>;

impl<'run> Run<'run> {
    /// Takes the batch as far as it goes without a build, and returns what is left to verify.
    fn begin(&mut self, batch: &Batch<'run>) -> Result<Tasks<'run>> {
        let settings = self.settings;
        if let Some(folder) = &self.args.bulk.patches {
            let at_issue =
                batch.projects.iter().filter(|it| !matches!(it.outcome, Outcome::NothingToDo));
            at_issue
                .map(|it| it.path(settings))
                .try_for_each(|path| review::remove(folder, &path))?;
        }
        let mut is_refused = !batch.obstacles.is_empty();
        for project in &batch.projects {
            match &project.outcome {
                Outcome::Migrated(_) => {}
                Outcome::NothingToDo => {
                    let findings = project.findings.iter();
                    self.report.print(project, findings.filter(|it| settings.reports(it)))?;
                }
                // The reason for a refusal is shown wherever it lies, and whichever rules are selected.
                Outcome::Refused(reasons) => {
                    is_refused = true;
                    self.report.print(project, reasons)?;
                }
            }
        }
        if is_refused {
            batch
                .obstacles
                .iter()
                .try_for_each(|obstacle| self.report.print_obstacle(batch, obstacle))?;
            self.report.raise(exit::FINDINGS);
            self.leave(batch, Status::Refused);
            return Ok(Vec::new());
        }

        let changes = batch.changes();
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        self.record_changes(batch)?;
        if settings.mode == Mode::Diff {
            self.report.raise(exit::FINDINGS);
            if self.args.format.is_for_people() && self.args.bulk.patches.is_none() {
                Stream::Out.print(|out| Ok(patch::write(out, changes, &self.patch_base)?))?;
            }
            self.print_notes(batch)?;
        }
        let tasks: Tasks = batch
            .projects
            .iter()
            .filter_map(|it| self.task(batch, it).transpose())
            .try_collect()?;
        if tasks.is_empty() {
            self.conclude(batch, " without verifying")?;
        }
        Ok(tasks)
    }

    fn task(
        &self,
        batch: &Batch,
        project: &'run Analysis,
    ) -> Result<Option<(&'run Analysis, Task<'run>)>> {
        let options = self.settings.for_project(&project.entry);
        let Some(level) = verification::level_of(options.level) else { return Ok(None) };
        let (own, top) = (project.changes(), &project.repository.top);
        let is_others = |change: &&FileChange| {
            change.path.starts_with(top) && !own.iter().any(|it| it.path == change.path)
        };
        let companions = batch.changes().into_iter().filter(is_others).cloned().collect_vec();
        let is_a_caller = own.is_empty() && !project.subprojects.is_empty();
        let unchanged = Stage::default();
        let task = Task {
            name: project.name(self.settings),
            top,
            folder: project.folder(),
            footprint: &project.footprint,
            stages: match project.migration() {
                Some(migration) => project.fixes.stages(migration),
                None => is_a_caller.then_some(unchanged).into_iter().collect(),
            },
            caveats: project.migration().map_or(&[], |migration| &migration.overview.caveats),
            doubted: project
                .migration()
                .and_then(|it| it.comparison.as_ref())
                .map_or(&[], |it| &it.configurations),
            patch: patch::plain(own.iter().chain(&companions), top)?,
            companions,
            is_a_caller,
            level,
            accepted: options.verify.accept.iter().cloned().map(verification::acceptance).collect(),
            build: self.args.build.clone().over(options.verify),
        };
        Ok((!task.stages.is_empty()).then_some((project, task)))
    }

    fn verify(&mut self, batches: Vec<(&'run Batch, Tasks<'run>)>) -> Result<()> {
        if batches.is_empty() {
            return Ok(());
        }
        let (mut waiting, mut owners, mut all_tasks) = (Vec::new(), Vec::new(), Vec::new());
        for (number, (batch, tasks)) in batches.into_iter().enumerate() {
            waiting.push(Waiting { batch, verdicts_left: tasks.len(), failure: None });
            for (project, task) in tasks {
                owners.push((number, project));
                all_tasks.push(task);
            }
        }
        let args = self.args;
        let verdicts = (!args.bulk.no_cache).then(|| Verdicts::open(args.bulk.cache_dir.clone()));
        let verdicts = verdicts.and_then(|opened| opened.inspect_err(terminal::warn).ok());
        verification::check_all(&all_tasks, args.build.jobs, verdicts.as_ref(), |index, outcome| {
            let (number, project) = owners[index];
            let Waiting { batch, verdicts_left, failure } = &mut waiting[number];
            *verdicts_left -= 1;
            match outcome {
                Ok(outcomes) => *failure = self.record_verdict(project, &outcomes).max(*failure),
                Err(error) => {
                    self.fail(batch, error);
                    *failure = Some(Status::Error);
                }
            }
            match *failure {
                _ if *verdicts_left > 0 => {}
                Some(status) => self.leave(batch, status),
                None => self.conclude(batch, "").unwrap_or_else(|error| self.fail(batch, error)),
            }
            self.writer.release();
        })
    }

    /// Returns the status of a project that has not passed.
    fn record_verdict(
        &mut self,
        project: &Analysis,
        outcomes: &[verdict::Outcome],
    ) -> Option<Status> {
        let outcome = outcomes.last()?;
        if !project.is_bystander {
            self.report.raise(outcome.exit_code());
        }
        let record = self.report.project(project);
        record.verdict = Some(outcome.report.verdict.name().to_owned());
        record.verification = Some(outcome.json());
        record.summary = project.migration().map(|it| summary::markdown(project, it, outcomes));
        match outcome.report.verdict {
            _ if outcome.passes() => None,
            cumigrate_verify::Verdict::Unverified => Some(Status::Unverified),
            _ => Some(Status::Rejected),
        }
    }

    fn record_changes(&mut self, batch: &Batch) -> Result<()> {
        let settings = self.settings;
        let base = patch_base(std::slice::from_ref(batch), settings);
        for project in batch.projects.iter().filter(|_| !self.args.format.is_for_people()) {
            let Some(migration) = project.migration() else {
                continue;
            };
            let describe = |change: &FileChange| {
                let (added, removed) = FileDiff::new(change).size();
                let path = paths::relative(&change.path, &settings.working_folder);
                ChangeRecord { path, added, removed }
            };
            let record = self.report.project(project);
            record.comparison = migration.comparison.as_ref().map(ComparisonRecord::from);
            let explain = |it| ExplanationRecord::new(it, &settings.working_folder);
            record.explanations = migration.explanations.iter().map(explain).collect();
            record.changes = migration.changes.iter().map(describe).collect();
            record.diff =
                Some(String::from_utf8_lossy(&patch::plain(&migration.changes, &base)?).into());
        }
        Ok(())
    }

    /// Hands out a batch that may be written.
    fn conclude(&mut self, batch: &Batch, manner: &str) -> Result<()> {
        let changes = batch.changes();
        for project in &batch.projects {
            let unverified = || project.migration().map(|it| summary::markdown(project, it, &[]));
            let record = self.report.project(project);
            record.summary = record.summary.take().or_else(unverified);
        }
        if let Some(folder) = &self.args.bulk.patches {
            let records = batch.projects.iter().map(|it| self.report.project(it).clone());
            review::write(
                folder,
                &records.collect_vec(),
                &patch::plain(changes.clone(), batch.top())?,
            )?;
        }
        if self.settings.mode == Mode::Diff {
            self.set_status(batch, Status::Pending);
            return Ok(());
        }

        let sources = batch.projects.iter().flat_map(|project| &project.sources);
        let premises = sources.map(|(path, bytes)| (path.as_path(), bytes.as_slice()));
        self.writer.all_or_none(batch.top(), &changes, &premises.collect_vec())?;
        self.set_status(batch, Status::Fixed);
        self.print_notes(batch).context("it is written, but its notes were lost")?;
        let files = count(changes.len(), "file");
        let migrates = batch.projects.iter().any(|project| project.fixes.migrates);
        let is_a_step =
            batch.projects.iter().filter_map(|it| it.migration()).any(|it| it.step.is_some());
        let done = match (migrates, is_a_step) {
            (_, true) => "Migrated a part of",
            (true, _) => "Migrated",
            _ => "Fixed",
        };
        say(&format!("{done} {}{manner}; wrote {files}:", self.names(batch)));
        for change in changes {
            let (added, removed) = FileDiff::new(change).size();
            say(&format!("  {} (+{added} -{removed})", self.settings.show(&change.path)));
        }
        self.print_summaries(batch)
    }

    fn print_summaries(&mut self, batch: &Batch) -> Result<()> {
        let is_wanted = self.args.format == Format::Full && self.args.bulk.patches.is_none();
        for project in batch.projects.iter().filter(|it| is_wanted && it.fixes.migrates) {
            let summary = self.report.project(project).summary.as_deref().unwrap_or_default();
            Stream::Out.print(|out| Ok(write!(out, "\n{summary}")?))?;
        }
        Ok(())
    }

    fn leave(&mut self, batch: &Batch, status: Status) {
        self.set_status(batch, status);
        if self.settings.mode == Mode::Fix || status == Status::Refused {
            say(&format!("Left {} unchanged.", self.names(batch)));
        }
    }

    fn fail(&mut self, batch: &Batch, error: anyhow::Error) {
        self.set_status(batch, Status::Error);
        for project in &batch.projects {
            self.report.project(project).error = Some(format!("{error:#}"));
        }
        self.report.error(&error.context(format!("cannot migrate {}", self.names(batch))));
    }

    fn set_status(&mut self, batch: &Batch, status: Status) {
        batch.projects.iter().for_each(|project| self.report.project(project).status = status);
    }

    fn print_notes(&mut self, batch: &Batch) -> Result<()> {
        let settings = self.settings;
        for project in &batch.projects {
            let advice =
                project.findings.iter().filter(|finding| finding.severity == Severity::Note);
            let differences = project.migration().into_iter().flat_map(|migration| {
                let doubts = migration.comparison.iter().flat_map(|it| &it.doubts);
                migration.notes.iter().chain(&migration.traced).chain(doubts)
            });
            let notes = differences.chain(advice).filter(|note| settings.selects(note));
            self.report.print(project, notes.sorted_by_key(|note| (&note.path, note.span)))?;
            self.report.print_fixes(project)?;
        }
        Ok(())
    }

    fn names(&self, batch: &Batch) -> String {
        list(batch.projects.iter().map(|project| project.name(self.settings)).collect())
    }
}
