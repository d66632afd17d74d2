//! The `cumigrate` program. Files and the terminal are touched here and in the verifier alone.

mod analysis;
mod args;
mod checks;
mod config;
mod discovery;
mod disk;
mod exit;
mod explain;
mod fixes;
mod footprint;
mod foreign;
mod generate;
mod lint;
mod memo;
mod migrate;
mod output;
mod patch;
mod paths;
mod report;
mod review;
mod selection;
mod settings;
mod shards;
mod sharing;
mod stored;
mod summary;
mod terminal;
mod verification;
mod write;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use args::{Args, Command};
use settings::{Mode, Settings};

/// The model recurses as deep as a project's calls and blocks nest.
const ANALYSIS_STACK_BYTES: usize = 256 << 20;

/// The model makes many small values, and the system's allocator took a fifth of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(run(Args::parse()).unwrap_or_else(|error| terminal::error(&error)))
}

fn run(args: Args) -> Result<u8> {
    terminal::choose_color(args.color);
    if let Some(kind) = args.generate {
        return generate::run(kind);
    }
    match args.command {
        Some(Command::Explain { rule }) => explain::run(rule),
        Some(Command::Verify(args)) => verification::run(&args),
        Some(Command::Merge { reports, format }) => shards::merge(&reports, format),
        None => {
            rayon::ThreadPoolBuilder::new().stack_size(ANALYSIS_STACK_BYTES).build_global()?;
            let settings = Settings::new(args)?;
            let status = match settings.mode {
                Mode::Lint => lint::run(&settings)?,
                Mode::Diff | Mode::Fix => migrate::run(&settings)?,
            };
            let is_forgiven = settings.args.exit_zero && status == exit::FINDINGS;
            Ok(if is_forgiven { exit::CLEAN } else { status })
        }
    }
}
