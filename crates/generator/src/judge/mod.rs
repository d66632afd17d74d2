//! Has the program migrate a project, and compare both sides with real CMake.

mod record;
mod shortcut;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use wait4::Wait4;

use crate::project::Project;
use crate::shrink::shrink;
use record::{ProjectRecord, RunRecord};
use shortcut::Shortcut;

pub struct Judge {
    /// The path of `cumigrate`. CMake and nvcc have to be on `PATH`.
    pub program: PathBuf,
    /// A value for its `--style`.
    pub style: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Migrated,
    Refused,
    /// The new side has other commands, or does not configure.
    ChangedBuild,
    /// A fault of the generator.
    OldSideInvalid,
    /// The program failed, or could not verify.
    NoVerdict,
}

impl Outcome {
    pub const ALL: [Self; 5] =
        [Self::Migrated, Self::Refused, Self::ChangedBuild, Self::OldSideInvalid, Self::NoVerdict];

    pub fn name(self) -> &'static str {
        match self {
            Self::Migrated => "migrated",
            Self::Refused => "refused",
            Self::ChangedBuild => "changed build",
            Self::OldSideInvalid => "old side invalid",
            Self::NoVerdict => "no verdict",
        }
    }
}

#[derive(Debug)]
pub struct Judgement {
    pub outcome: Outcome,
    /// Why it is not `Migrated`.
    pub symptoms: Vec<Symptom>,
    pub diff: String,
    /// Of the program and all that it started.
    pub cpu_time: Duration,
}

#[derive(Clone, Debug)]
pub struct Symptom {
    /// The same for the same fault in another project.
    pub kind: String,
    /// What the program said.
    pub words: String,
    /// The settings of a configuration that shows it.
    pub settings: Vec<String>,
}

impl Symptom {
    fn new(what: &str, place: &str, settings: &[String]) -> Self {
        // The generator's names differ only by their numbers.
        let first_line = what.lines().next().unwrap_or_default();
        Self {
            kind: first_line.replace(|character: char| character.is_ascii_digit(), ""),
            words: format!("{what}\n  {place}").trim_end().to_owned(),
            settings: settings.to_vec(),
        }
    }
}

impl Judge {
    /// In all the configurations that the verifier chooses.
    pub fn judge(&self, project: &Project) -> Result<Judgement> {
        self.run(project, &["--verify=configure".to_owned()])
    }

    /// The smallest project within this one that still has the first of its symptoms.
    pub fn shrink(&self, project: &Project, judgement: &Judgement) -> Result<Project> {
        let Some(symptom) = judgement.symptoms.first() else { return Ok(project.clone()) };
        let shows =
            |judgement: Judgement| judgement.symptoms.iter().any(|it| it.kind == symptom.kind);
        let shown_with = |it: &Project, options: &[String]| self.run(it, options).map(shows);
        if judgement.outcome == Outcome::Refused {
            return shrink(project.clone(), |it| shown_with(it, &["--verify=none".to_owned()]));
        }
        let shortcut = Shortcut::prepare()?;
        let options = shortcut.options(&symptom.settings);
        if shown_with(project, &options)? {
            let small = shrink(project.clone(), |it| shown_with(it, &options))?;
            if shows(self.judge(&small)?) {
                return Ok(small);
            }
        }
        shrink(project.clone(), |it| self.judge(it).map(shows))
    }

    fn run(&self, project: &Project, options: &[String]) -> Result<Judgement> {
        let scratch = tempfile::tempdir()?;
        let [folder, temporary, stdout, stderr] =
            ["project", "tmp", "stdout", "stderr"].map(|name| scratch.path().join(name));
        write(project, &folder)?;
        fs::create_dir(&temporary)?;
        let mut command = Command::new(std::path::absolute(&self.program)?);
        command
            .args(["--diff", "--format=json", "--jobs=1", "--no-cache"])
            .args(["--style", &self.style])
            .args(options)
            .current_dir(&folder);
        command.env("TMPDIR", &temporary);
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let context = || format!("cannot run {}", self.program.display());
        let usage = command.spawn().with_context(context)?.wait4()?.rusage;

        let record = serde_json::from_slice::<RunRecord>(&fs::read(stdout)?);
        let record = record.ok().and_then(|run| run.projects.into_iter().exactly_one().ok());
        let judged = record.as_ref().and_then(ProjectRecord::outcome);
        let said = String::from_utf8_lossy(&fs::read(stderr)?).into_owned();
        let (outcome, symptoms) = judged.unwrap_or_else(|| {
            (Outcome::NoVerdict, vec![Symptom::new("the program gave no verdict", &said, &[])])
        });
        let diff = record.and_then(|record| record.diff).unwrap_or_default();
        Ok(Judgement { outcome, symptoms, diff, cpu_time: usage.utime + usage.stime })
    }
}

fn write(project: &Project, folder: &Path) -> Result<()> {
    for (name, text) in project.files() {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}
