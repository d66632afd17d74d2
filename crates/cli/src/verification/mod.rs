//! Hands the verifier its work: `cumigrate verify`, and the migrations of a run.

mod budget;
mod interrupt;
mod kept;
mod many;
mod migration;
mod modern;
mod revival;
mod tracing;
mod trees;
mod variants;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cumigrate_report::progress;
use cumigrate_report::terminal::Stream;
use cumigrate_report::verdict::{Leeway, Outcome, Purpose, text};
use cumigrate_verify::{self as verify, Acceptance, Extras, Lines, Progress, Request, Sides, Tree};
use cumigrate_workspace::config::{Accepted, Configs, Level};
use cumigrate_workspace::stored::write_json;
use tempfile::TempDir;

use crate::args::{BuildArgs, ReportFormat, VerifyArgs};
pub use kept::Verdicts;
pub use many::check_all;
pub use migration::Task;
pub use tracing::trace_where_needed;

const DEFAULT_TIME_LIMIT_SECONDS: u64 = 3600;

/// What to compare.
struct Subject {
    trees: Sides<Tree>,
    project: PathBuf,
    leeway: Leeway,
    /// Configurations to try beside those that the scripts suggest.
    doubted: Vec<Vec<String>>,
}

/// Runs `cumigrate verify` and returns its exit code.
pub fn run(args: &VerifyArgs) -> Result<u8> {
    let Some(level) = level_of(args.verify) else {
        bail!("`verify` compares nothing with --verify=none; choose configure, build or test");
    };
    let (trees, project) = trees::resolve(args)?;
    let accepted = accepted_in(args)?;
    let subject = Subject { trees, project, leeway: Leeway::default(), doubted: Vec::new() };
    let mut outcome = compare(subject, level, &args.build, &progress::Display::default())?;
    outcome.report.accept(&accepted);
    if !outcome.report.accepted.is_empty() && outcome.passes() {
        outcome.logs.take().iter().try_for_each(std::fs::remove_dir_all)?;
    }
    let logs = outcome.logs.as_deref();
    Stream::Out.print(|out| match args.format {
        ReportFormat::Full => text::write(out, &outcome.report, logs),
        ReportFormat::Json => write_json(out, &outcome.json()),
    })?;
    Ok(outcome.exit_code())
}

pub fn acceptance(Accepted { difference, target, reason }: Accepted) -> Acceptance {
    Acceptance { difference, target, reason }
}

/// What the settings of the new side accept. For a revision, those of the work tree count.
fn accepted_in(args: &VerifyArgs) -> Result<Vec<Acceptance>> {
    let here = dunce::canonicalize(".").context("cannot find the current folder")?;
    let after = dunce::canonicalize(&args.after).ok().filter(|it| it.is_dir());
    let project = after.as_ref().unwrap_or(&here).join(&args.project);
    let configs = Configs::new(&here, None);
    let config = configs.of_folder(&cumigrate_model::normalize(&project));
    if let Some(error) = configs.errors().pop_first() {
        bail!(error);
    }
    Ok(config.verify.accept.iter().cloned().map(acceptance).collect())
}

fn compare(
    subject: Subject,
    level: verify::Level,
    args: &BuildArgs,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let interruptible = interrupt::Guard::new()?;
    let logs = log_folder()?;
    let request =
        request(subject.trees, &subject.project, level, args, (logs.path(), &interruptible));
    let variants = |trees: Sides<&Path>, edited: &[Lines]| {
        variants::with_doubted(
            variants::find(trees, &subject.project, edited, &args.define),
            &subject.doubted,
            &args.define,
        )
    };
    let extras = Extras {
        variants: Some(&variants),
        stand_ins: args.stand_ins,
        most_configurations: args.most_configurations,
    };
    let report = verify::verify_with(&request, &extras, progress)?;
    let has_failures = report.comparisons.iter().any(|it| !it.failures.is_empty());
    let mut outcome = Outcome {
        report,
        logs: None,
        was_kept: false,
        leeway: subject.leeway,
        purpose: Purpose::Sameness,
    };
    outcome.logs = (!outcome.passes() || has_failures).then(|| logs.keep());
    Ok(outcome)
}

fn request(
    trees: Sides<Tree>,
    project: &Path,
    level: verify::Level,
    args: &BuildArgs,
    (logs, interruptible): (&Path, &interrupt::Guard),
) -> Request {
    Request {
        trees,
        project: project.to_owned(),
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
        logs: logs.to_owned(),
        interrupt: interruptible.flag(),
    }
}

fn log_folder() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("cumigrate-logs-").tempdir();
    folder.context("cannot make a folder for the logs")
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

pub fn level_of(level: Level) -> Option<verify::Level> {
    match level {
        Level::None => None,
        Level::Configure => Some(verify::Level::Configure),
        Level::Build => Some(verify::Level::Build),
        Level::Test => Some(verify::Level::Test),
    }
}
