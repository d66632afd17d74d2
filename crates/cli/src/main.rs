//! The `cumigrate` program: its arguments, and the order in which each command does its work.

mod args;
mod explain;
mod generate;
mod lint;
mod merge;
mod migrate;
mod verification;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use cumigrate_report::{Reporter, exit, terminal};
use cumigrate_workspace::analysis::ANALYSIS_STACK_BYTES;
use cumigrate_workspace::settings::{Mode, Settings};

use args::{Args, Command};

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
        Some(Command::Explain { name }) => explain::run(name.as_deref()),
        Some(Command::Verify(args)) => verification::run(&args),
        Some(Command::Merge { reports, format }) => merge::run(&reports, format),
        Some(Command::Server { .. }) => {
            start_analysis_threads()?;
            let was_shut_down = cumigrate_server::serve()?;
            // The protocol asks for 1 where the editor leaves without a word.
            Ok(u8::from(!was_shut_down))
        }
        None => {
            start_analysis_threads()?;
            let settings = Settings::new(args.request())?;
            let report = Reporter::new(&settings, args.format, args.statistics);
            let status = match settings.mode {
                Mode::Lint => lint::run(&args, &settings, report)?,
                Mode::Diff | Mode::Fix => migrate::run(&args, &settings, report)?,
            };
            let is_forgiven = args.exit_zero && status == exit::FINDINGS;
            Ok(if is_forgiven { exit::CLEAN } else { status })
        }
    }
}

fn start_analysis_threads() -> Result<()> {
    Ok(rayon::ThreadPoolBuilder::new().stack_size(ANALYSIS_STACK_BYTES).build_global()?)
}
