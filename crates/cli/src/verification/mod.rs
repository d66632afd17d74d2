//! The command line's side of verification: its options, progress display and reports.

mod args;
mod interrupt;
mod json;
mod progress;
mod switches;
mod text;
mod trees;

use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cumigrate_migrate::{FileChange, Migration};
use cumigrate_verify::{self as verify, FindSwitches, Report, Request, Sides, Tree, Verdict};
use itertools::Itertools;

use crate::exit;
use crate::fixes::Stage;
use crate::terminal::{Stream, say};
use args::ReportFormat;
pub use args::{BuildArgs, Configuration, Level, VerifyArgs};

const DEFAULT_TIME_LIMIT_SECONDS: u64 = 3600;
const REJECTED: u8 = 3;
const UNVERIFIED: u8 = 4;

/// What the verdict on a migration allows.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub may_write: bool,
    pub exit_code: u8,
}

/// What to compare.
struct Subject {
    trees: Sides<Tree>,
    project: PathBuf,
    switches: FindSwitches,
    may_differ: bool,
}

struct Outcome {
    report: Report,
    exit_code: u8,
    /// The logs are kept if anything went wrong.
    logs: Option<PathBuf>,
}

/// Verifies a migration in a copy of `tree_root`, and reports on stderr.
pub fn check_migration(
    tree_root: &Path,
    project_dir: &Path,
    migration: &Migration,
    stage: Stage,
    patch: &[u8],
    level: Level,
    args: &BuildArgs,
) -> Result<Checked> {
    let Some(level) = level.of_the_verifier() else {
        return Ok(Checked { may_write: true, exit_code: exit::CLEAN });
    };
    let inside = |path: &Path| {
        let relative = path.strip_prefix(tree_root).map(Path::to_owned);
        relative.with_context(|| format!("{} lies outside {}", path.display(), tree_root.display()))
    };
    let folder = |changes: &[FileChange]| {
        let replaced = changes.iter().map(|it| anyhow::Ok((inside(&it.path)?, it.after.clone())));
        anyhow::Ok(Tree::Folder { root: tree_root.to_owned(), replaced: replaced.try_collect()? })
    };
    let switches = switches::as_settings(&migration.switches);
    let subject = Subject {
        trees: Sides { before: folder(stage.before)?, after: folder(stage.after)? },
        project: inside(project_dir)?,
        switches: Box::new(move |_, _| switches.clone()),
        may_differ: stage.may_differ,
    };

    if stage.may_differ {
        say("Checking the unsafe fixes, which may change the build but not break it.");
    }
    let outcome = compare(subject, level, args)?;
    let may_write = outcome.exit_code == exit::CLEAN;
    Stream::Error.print(|out| text::write(out, &outcome.report, outcome.logs.as_deref()))?;
    if let (false, Some(logs)) = (may_write, &outcome.logs) {
        let kept = logs.join("migration.patch");
        fs::write(&kept, patch).with_context(|| format!("cannot write {}", kept.display()))?;
        say(&format!("The patch is {}; --verify=none writes it unchecked.", kept.display()));
    }
    Ok(Checked { may_write, exit_code: outcome.exit_code })
}

/// Runs `cumigrate verify` and returns its exit code.
pub fn run(args: &VerifyArgs) -> Result<u8> {
    let Some(level) = args.verify.of_the_verifier() else {
        bail!("`verify` compares nothing with --verify=none; choose configure, build or test");
    };
    let (trees, project) = trees::resolve(args)?;
    let subject = Subject { trees, project, switches: switches::finder()?, may_differ: false };
    let outcome = compare(subject, level, &args.build)?;
    let logs = outcome.logs.as_deref();
    Stream::Out.print(|out| match args.format {
        ReportFormat::Full => text::write(out, &outcome.report, logs),
        ReportFormat::Json => Ok(writeln!(out, "{:#}", json::report(&outcome.report, logs))?),
    })?;
    Ok(outcome.exit_code)
}

fn compare(subject: Subject, level: verify::Level, args: &BuildArgs) -> Result<Outcome> {
    let interruptible = interrupt::Guard::new()?;
    let logs = tempfile::Builder::new().prefix("cumigrate-logs-").tempdir();
    let logs = logs.context("cannot make a folder for the logs")?;
    let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let request = Request {
        trees: subject.trees,
        project: subject.project,
        level,
        settings: args.define.clone(),
        configurations: args.configuration.iter().map(|it| it.0.clone()).collect(),
        switches: subject.switches,
        targets: args.target.clone(),
        generator: args.generator.clone(),
        preset: args.preset.clone(),
        toolchain_file: args.toolchain.clone(),
        jobs: args.jobs.unwrap_or(cores),
        time_limit: Duration::from_secs(args.time_limit.unwrap_or(DEFAULT_TIME_LIMIT_SECONDS)),
        logs: logs.path().to_owned(),
        interrupt: interruptible.flag(),
    };
    let report = match verify::verify(&request, &progress::Display::new()) {
        Err(verify::Error::Interrupted) => {
            drop(logs);
            interrupt::exit();
        }
        result => result?,
    };
    let exit_code = match report.verdict {
        Verdict::Identical | Verdict::SameCommands | Verdict::Builds => exit::CLEAN,
        Verdict::Differs if subject.may_differ => exit::CLEAN,
        Verdict::Differs | Verdict::Broken => REJECTED,
        Verdict::Unverified => UNVERIFIED,
    };
    let has_failures = report.comparisons.iter().any(|it| !it.failures.is_empty());
    Ok(Outcome {
        logs: (exit_code != exit::CLEAN || has_failures).then(|| logs.keep()),
        report,
        exit_code,
    })
}

impl Level {
    fn of_the_verifier(self) -> Option<verify::Level> {
        match self {
            Self::None => None,
            Self::Configure => Some(verify::Level::Configure),
            Self::Build => Some(verify::Level::Build),
            Self::Test => Some(verify::Level::Test),
        }
    }
}

fn level_name(level: verify::Level) -> &'static str {
    match level {
        verify::Level::Configure => "configure",
        verify::Level::Build => "build",
        verify::Level::Test => "test",
    }
}
