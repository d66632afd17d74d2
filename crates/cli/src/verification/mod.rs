//! The command line's side of verification: its options, progress display and reports.

mod args;
mod budget;
mod interrupt;
mod json;
mod kept;
mod many;
mod migration;
mod overview;
mod progress;
mod revival;
mod text;
mod trees;
mod variants;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cumigrate_verify::{
    self as verify, Extras, Lines, Progress, Report, Request, Sides, Tree, Verdict,
};
use tempfile::TempDir;

use crate::exit;
use crate::output::write_json;
use crate::terminal::Stream;
use args::ReportFormat;
pub use args::{BuildArgs, Configuration, Level, VerifyArgs};
pub use kept::Verdicts;
pub use many::check_all;
pub use migration::Task;

const DEFAULT_TIME_LIMIT_SECONDS: u64 = 3600;
const PATCH_FILE: &str = "migration.patch";

/// What to compare.
struct Subject {
    trees: Sides<Tree>,
    project: PathBuf,
    leeway: Leeway,
}

/// Reasons to accept less than an equal build.
#[derive(Clone, Copy, Default)]
struct Leeway {
    /// Unsafe fixes must only not break the build.
    may_differ: bool,
    /// Whether the project only configures another that changes, and may have no CUDA code itself.
    is_a_caller: bool,
}

pub struct Outcome {
    pub report: Report,
    /// The logs are kept if anything went wrong.
    logs: Option<PathBuf>,
    /// Whether an earlier run did the work.
    was_kept: bool,
    leeway: Leeway,
    /// Whether this only checks a revival against its list. The next stage builds.
    revives: bool,
}

impl Outcome {
    pub fn exit_code(&self) -> u8 {
        match self.report.verdict {
            Verdict::Identical | Verdict::SameCommands | Verdict::Builds => exit::CLEAN,
            Verdict::Differs if self.leeway.may_differ => exit::CLEAN,
            Verdict::Unverified if self.revives => exit::CLEAN,
            Verdict::Unverified if self.leeway.is_a_caller && self.configured_alike() => {
                exit::CLEAN
            }
            Verdict::Differs | Verdict::Broken => exit::REJECTED,
            Verdict::Unverified => exit::UNVERIFIED,
        }
    }

    fn configured_alike(&self) -> bool {
        let comparisons = &self.report.comparisons;
        !comparisons.is_empty() && comparisons.iter().all(|it| it.verdict == Verdict::SameCommands)
    }

    pub fn passes(&self) -> bool {
        self.exit_code() == exit::CLEAN
    }

    /// What the verdict rests on and leaves open, the same in every run.
    pub fn evidence(&self) -> Vec<String> {
        if self.revives {
            return vec![self.revival_result().to_owned()];
        }
        let report = &self.report;
        let intended = report.intended.iter().map(|it| format!("Intended: {}", it.description()));
        let caveats = report.caveats.iter().filter(|it| *it != migration::KEPT);
        let caveats =
            caveats.cloned().chain(text::unreached(report)).map(|it| format!("Note: {it}"));
        let tools = text::tools(report).map(|it| format!("Compared {it}"));
        text::reasons(report)
            .into_iter()
            .chain(report.comparisons.iter().map(text::summary))
            .chain(text::coverage(report))
            .chain(tools)
            .chain(report.stand_ins.iter().map(|it| format!("Stand-in for {it}")))
            .chain(intended)
            .chain(caveats)
            .collect()
    }

    fn revival_result(&self) -> &'static str {
        match self.report.verdict {
            Verdict::Unverified => {
                "The changes for the new toolkit were not compared, as the old scripts do not configure"
            }
            _ if self.passes() => {
                "The changes for the new toolkit are exactly those listed; the verdict compares with the old scripts so changed"
            }
            _ => "The changes for the new toolkit go beyond those listed",
        }
    }

    pub fn json(&self) -> serde_json::Value {
        json::report(&self.report, self.logs.as_deref())
    }
}

/// Runs `cumigrate verify` and returns its exit code.
pub fn run(args: &VerifyArgs) -> Result<u8> {
    let Some(level) = args.verify.of_the_verifier() else {
        bail!("`verify` compares nothing with --verify=none; choose configure, build or test");
    };
    let (trees, project) = trees::resolve(args)?;
    let subject = Subject { trees, project, leeway: Leeway::default() };
    let outcome = compare(subject, level, &args.build, &progress::Display::new())?;
    let logs = outcome.logs.as_deref();
    Stream::Out.print(|out| match args.format {
        ReportFormat::Full => text::write(out, &outcome.report, logs),
        ReportFormat::Json => write_json(out, &outcome.json()),
    })?;
    Ok(outcome.exit_code())
}

fn compare(
    subject: Subject,
    level: verify::Level,
    args: &BuildArgs,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let interruptible = interrupt::Guard::new()?;
    let logs = log_folder()?;
    let request = Request {
        trees: subject.trees,
        project: subject.project.clone(),
        level,
        settings: args.define.clone(),
        configurations: args.configuration.iter().map(|it| it.0.clone()).collect(),
        switches: Box::new(|_, _| Vec::new()),
        targets: args.target.clone(),
        generator: args.generator.clone(),
        preset: args.preset.clone(),
        toolchain_file: args.toolchain.clone(),
        jobs: args.jobs.unwrap_or_else(cores),
        time_limit: Duration::from_secs(args.time_limit.unwrap_or(DEFAULT_TIME_LIMIT_SECONDS)),
        logs: logs.path().to_owned(),
        interrupt: interruptible.flag(),
    };
    let variants = |trees: Sides<&Path>, edited: &[Lines]| {
        variants::find(trees, &subject.project, edited, &args.define)
    };
    let extras = Extras { variants: Some(&variants), stand_ins: args.stand_ins };
    let report = verify::verify_with(&request, &extras, progress)?;
    let has_failures = report.comparisons.iter().any(|it| !it.failures.is_empty());
    let mut outcome =
        Outcome { report, logs: None, was_kept: false, leeway: subject.leeway, revives: false };
    outcome.logs = (!outcome.passes() || has_failures).then(|| logs.keep());
    Ok(outcome)
}

fn log_folder() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("cumigrate-logs-").tempdir();
    folder.context("cannot make a folder for the logs")
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

impl Level {
    pub fn of_the_verifier(self) -> Option<verify::Level> {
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
