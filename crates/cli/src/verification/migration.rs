//! Verifies one migration, in a copy of only what its project needs, unless that was done before.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cumigrate_migrate::FileChange;
use cumigrate_report::terminal;
use cumigrate_report::verdict::{KEPT, Leeway, Outcome, PATCH_FILE, Purpose};
use cumigrate_verify::{self as verify, Extent, Progress, Sides, Tree, Verdict};
use cumigrate_workspace::fixes::Stage;
use cumigrate_workspace::footprint::Footprint;
use itertools::Itertools;

use super::kept::{Slot, Verdicts};
use super::{Subject, compare, log_folder, modern, revival};
use crate::args::BuildArgs;

const MISSING_PACKAGE: [&str; 2] = ["Could NOT find", "to find a package configuration file"];

/// New contents for files, which are named relative to the repository.
type Replaced = Vec<(PathBuf, Vec<u8>)>;

/// One migration to verify.
pub struct Task<'run> {
    pub name: String,
    pub top: &'run Path,
    pub folder: &'run Path,
    pub footprint: &'run Footprint,
    /// At least one.
    pub stages: Vec<Stage<'run>>,
    /// What the migration says that no build here can show.
    pub caveats: &'run [String],
    /// The configurations in which the model cannot tell whether the build is the same.
    pub doubted: &'run [Vec<String>],
    /// The changes of the other projects that are written with it.
    pub companions: Vec<FileChange>,
    /// Whether it has no change of its own.
    pub is_a_caller: bool,
    /// Left beside the logs if the migration does not pass.
    pub patch: Vec<u8>,
    pub level: verify::Level,
    pub build: BuildArgs,
    pub accepted: Vec<verify::Acceptance>,
}

pub struct Means<'run> {
    pub jobs: NonZeroUsize,
    pub verdicts: Option<&'run Verdicts>,
    pub progress: &'run dyn Progress,
}

impl Task<'_> {
    /// Configuring costs about as much as compiling a few sources.
    pub fn weight(&self) -> usize {
        4 + if self.level > verify::Level::Configure { self.footprint.sources } else { 0 }
    }

    /// The outcome of each stage, up to the first that does not pass.
    pub fn check(&self, means: &Means) -> Result<Vec<Outcome>> {
        let outcomes = self.stages.iter().map(|&stage| self.check_stage(stage, means));
        outcomes.take_while_inclusive(|it| it.as_ref().is_ok_and(Outcome::passes)).collect()
    }

    fn check_stage(&self, stage: Stage, means: &Means) -> Result<Outcome> {
        let (mut outcome, was_whole) = self.check_within(stage, &self.needed(stage), means)?;
        if !was_whole && may_lack_a_file(&outcome.report) {
            outcome.logs.iter().try_for_each(fs::remove_dir_all)?;
            outcome = self.check_within(stage, &[self.top.to_owned()], means)?.0;
        }
        if let Some(revival) = stage.revival {
            outcome.purpose = Purpose::Revival;
            revival::expect(revival, &mut outcome.report);
        }
        if let Some(modernisation) = stage.modernisation {
            outcome.purpose = Purpose::Modernisation;
            outcome.leeway.may_differ = modern::is_as_listed(modernisation, &outcome.report);
        }
        if outcome.purpose == Purpose::Sameness {
            outcome.report.accept(&self.accepted);
        }
        let is_settled =
            outcome.purpose != Purpose::Sameness || !outcome.report.accepted.is_empty();
        if is_settled && outcome.passes() {
            outcome.logs.take().iter().try_for_each(fs::remove_dir_all)?;
        }
        outcome.report.caveats.extend_from_slice(self.caveats);
        if !outcome.passes() {
            let logs = outcome
                .logs
                .take()
                .map_or_else(|| log_folder().map(tempfile::TempDir::keep), Ok)?;
            let patch = outcome.logs.insert(logs).join(PATCH_FILE);
            fs::write(&patch, &self.patch)
                .with_context(|| format!("cannot write {}", patch.display()))?;
        }
        Ok(outcome)
    }

    /// What the scripts name, and what the options do.
    fn needed(&self, stage: Stage) -> Vec<PathBuf> {
        let settings = self.settings();
        let values = settings.iter().filter_map(|setting| Some(setting.split_once('=')?.1));
        let toolchain = self.build.toolchain.iter().filter_map(|it| dunce::canonicalize(it).ok());
        (self.footprint.outside.iter().cloned())
            .chain(stage.after.iter().map(|change| change.path.clone()))
            .chain(values.flat_map(|list| list.split(';')).map(PathBuf::from))
            .chain(toolchain)
            .collect()
    }

    fn settings(&self) -> Vec<String> {
        let further = self.build.configuration.iter().flat_map(|it| &it.0);
        self.build.define.iter().chain(further).cloned().collect()
    }

    /// Also says whether that took the whole repository.
    fn check_within(
        &self,
        stage: Stage,
        needed: &[PathBuf],
        means: &Means,
    ) -> Result<(Outcome, bool)> {
        let survey = || Extent::survey(self.top, self.folder, needed);
        let extent = survey()?;
        let inside = |path: &Path| {
            let relative = path.strip_prefix(self.top).map(Path::to_owned);
            relative
                .with_context(|| format!("{} lies outside {}", path.display(), self.top.display()))
        };
        let project = inside(self.folder)?;
        let replaced = |changes: &[FileChange]| -> Result<Replaced> {
            changes.iter().map(|it| Ok((inside(&it.path)?, it.after.clone()))).collect()
        };
        let mut edits = Sides { before: replaced(stage.before)?, after: replaced(stage.after)? };
        if stage.revival.is_none() {
            // A file that the copy does not hold is none that this project reads.
            let mut others = replaced(&self.companions)?;
            others.retain(|(file, _)| extent.parts.iter().any(|part| file.starts_with(part)));
            if stage.modernisation.is_some() || stage.may_differ && !stage.before.is_empty() {
                edits.before.extend(others.clone());
            }
            edits.after.extend(others);
        }
        let leeway = Leeway { may_differ: stage.may_differ, is_a_caller: self.is_a_caller };
        let level = if stage.revival.is_some() { verify::Level::Configure } else { self.level };

        let slot = means.verdicts.and_then(|it| self.slot(it, &extent, (&project, level), &edits));
        if let Some(mut report) = slot.as_ref().and_then(Slot::read) {
            report.caveats.push(KEPT.to_owned());
            return Ok((
                Outcome { report, logs: None, was_kept: true, leeway, purpose: Purpose::Sameness },
                extent.is_whole(),
            ));
        }
        let subject = Subject {
            trees: Sides {
                before: Tree::Parts {
                    root: self.top.to_owned(),
                    parts: extent.parts.clone(),
                    replaced: edits.before,
                },
                after: Tree::Edited(edits.after),
            },
            project,
            leeway,
            doubted: self.doubted.to_vec(),
        };
        let build = BuildArgs { jobs: Some(means.jobs), ..self.build.clone() };
        let outcome = compare(subject, level, &build, means.progress)?;
        // If a file has changed meanwhile, it is not known which version was built.
        if let Some(slot) = slot.filter(|_| survey().is_ok_and(|now| now == extent))
            && let Err(error) = slot.keep(&outcome.report)
        {
            terminal::warn(&error);
        }
        Ok((outcome, extent.is_whole()))
    }

    fn slot(
        &self,
        verdicts: &Verdicts,
        extent: &Extent,
        (project, level): (&Path, verify::Level),
        edits: &Sides<Replaced>,
    ) -> Option<Slot> {
        let BuildArgs {
            define,
            target,
            generator,
            configuration,
            preset,
            toolchain,
            stand_ins,
            most_configurations,
            ..
        } = &self.build;
        let toolchain = toolchain.as_ref().map(fs::read).transpose().ok()?.unwrap_or_default();
        let options = (project, level, define, target, generator, configuration, preset, stand_ins);
        let options = format!("{options:?} {most_configurations:?} {}", edits.before.len());
        let machine = verify::describe_machine(&self.settings());
        let edits = edits
            .before
            .iter()
            .chain(&edits.after)
            .flat_map(|(path, text)| [path.as_os_str().as_encoded_bytes(), text]);
        let inputs = [&extent.digest, options.as_bytes(), &toolchain, machine.as_bytes()];
        verdicts.slot(inputs.into_iter().chain(edits))
    }
}

/// A script can reach a file in ways that the model does not see. That shows as a failure. A
/// package that is not installed is the usual one, and not worth a copy of a whole monorepo.
fn may_lack_a_file(report: &verify::Report) -> bool {
    let failures = report.comparisons.iter().flat_map(|it| &it.failures);
    let mut failures = failures.filter(|it| it.side == verify::Side::Before && !it.timed_out);
    let is_package = |error: &String| MISSING_PACKAGE.iter().any(|words| error.contains(words));
    !matches!(report.verdict, Verdict::Identical | Verdict::Differs)
        && failures.any(|failure| !failure.errors.iter().any(is_package))
}
