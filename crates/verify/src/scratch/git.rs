//! Reads revisions out of a repository without touching its index or work tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::copy;
use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::{Runner, output_of};

fn git() -> Result<PathBuf> {
    which::which("git").map_err(|_| {
        Error::MissingTool("git is not on PATH; install it, or compare two folders".to_owned())
    })
}

/// Writes a revision's files to `to`. Submodules come as the work tree has them.
pub fn export(
    repository: &Path,
    revision: &str,
    to: &Path,
    scratch: &Path,
    runner: &Runner,
) -> Result<()> {
    let git = git()?;
    fs::create_dir_all(to).at(to)?;
    let index = to.with_extension("cumigrate-index");
    let command = |arguments: &[&str]| {
        let mut command = runner.command(&git);
        command.current_dir(repository).env("GIT_INDEX_FILE", &index);
        command.args(["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]);
        output_of(command.args(arguments))
    };
    let spelling = format!("{revision}^{{tree}}");
    let tree =
        command(&["rev-parse", "--verify", "--end-of-options", &spelling]).map_err(|_| {
            Error::Request(format!("`{revision}` is neither a folder nor a git revision"))
        })?;
    command(&["read-tree", tree.trim()])?;
    command(&["checkout-index", "--all", &format!("--prefix={}/", to.display())])?;

    for entry in command(&["ls-files", "--stage", "-z"])?.split('\0') {
        let Some((details, path)) = entry.split_once('\t') else {
            continue;
        };
        let submodule = repository.join(path);
        if details.starts_with("160000") && submodule.is_dir() {
            copy::tree(&submodule, &to.join(path), scratch, runner)?;
        }
    }
    Ok(())
}

/// The files in the `copy` of a work tree that git ignores and a revision's `export` lacks,
/// relative to both. There are none if git cannot say.
pub fn ignored(work_tree: &Path, copy: &Path, export: &Path, runner: &Runner) -> BTreeSet<PathBuf> {
    let (true, Ok(git)) = (work_tree.join(".git").exists(), git()) else {
        return BTreeSet::new();
    };
    let mut command = runner.command(git);
    command.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let listing = output_of(command.current_dir(work_tree)).unwrap_or_default();
    let found = listing.split_terminator('\0').flat_map(|name| files::under(&copy.join(name)));
    let inside = found.filter_map(|file| Some(file.strip_prefix(copy).ok()?.to_owned()));
    inside.filter(|file| export.join(file).symlink_metadata().is_err()).collect()
}

/// Lets scripts in `copy` ask git for a version.
///
/// Both sides get the same commit and no index, so that both get the same answer.
pub fn lend_history(repository: &Path, copy: &Path, runner: &Runner) -> Result<()> {
    let (true, Ok(git)) = (repository.join(".git").exists(), git()) else {
        return Ok(());
    };
    let clone = copy.with_extension("cumigrate-clone");
    let mut command = runner.command(git);
    command.args(["clone", "--quiet", "--shared", "--no-checkout", "--template="]);
    // Where git refuses the repository it refuses the scripts too, so they lose nothing.
    if output_of(command.arg(repository).arg(&clone)).is_ok() {
        fs::rename(clone.join(".git"), copy.join(".git")).at(copy)?;
    }
    Ok(())
}
