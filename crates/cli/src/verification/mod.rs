//! The command line's side of verification: its options, progress display and reports.

mod args;

use std::path::Path;

use anyhow::{Result, bail};
use cumigrate_migrate::Migration;

pub use args::{BuildArgs, Level, VerifyArgs};

/// What the verdict on a migration allows.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub may_write: bool,
    pub exit_code: u8,
}

/// Verifies a migration in a copy of `tree_root`, and reports on stderr.
pub fn check_migration(
    _tree_root: &Path,
    _project_dir: &Path,
    _migration: &Migration,
    _patch: &[u8],
    level: Level,
    _args: &BuildArgs,
) -> Result<Checked> {
    if level != Level::None {
        bail!("this build of cumigrate cannot verify yet; pass --verify=none");
    }
    Ok(Checked {
        may_write: true,
        exit_code: 0,
    })
}

/// Runs `cumigrate verify` and returns its exit code.
pub fn run(_args: &VerifyArgs) -> Result<u8> {
    bail!("this build of cumigrate cannot verify yet")
}
