//! Asks git which files it tracks, once for each checkout.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, OnceLock};

use bstr::{BString, ByteSlice, ByteVec};
use itertools::Itertools;

use crate::memo::Memo;

/// A hook that git runs has these set for its own repository.
const REPOSITORY_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

static KNOWN: LazyLock<Memo<Arc<OnceLock<Vec<BString>>>>> = LazyLock::new(Memo::default);

pub fn forget() {
    KNOWN.clear();
}

/// The wanted files in a folder of a checkout, with those of its submodules.
pub fn files_below(
    checkout: &Path,
    folder: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let known = KNOWN.get(checkout, Arc::default);
    let names = known.get_or_init(|| ask_git(checkout));

    let mut prefix = BString::default();
    for part in folder.strip_prefix(checkout).into_iter().flatten() {
        prefix.push_str(part.as_encoded_bytes());
        prefix.push_byte(b'/');
    }
    let rest = &names[names.partition_point(|name| *name < prefix)..];
    let below = rest.iter().map_while(|name| name.strip_prefix(prefix.as_slice()));
    let paths = below.map(|name| {
        let mut path = folder.to_owned();
        path.extend(name.split_str("/").map(ByteSlice::to_path_lossy));
        path
    });
    paths.filter(|path| is_wanted(path)).collect()
}

/// Sorted, and empty if git is missing or will not read the repository.
fn ask_git(checkout: &Path) -> Vec<BString> {
    let mut git = Command::new("git");
    // The monitor is a program that the repository names, and linting runs none of those.
    git.args(["-c", "core.fsmonitor=", "ls-files", "-z", "--recurse-submodules"]);
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    let output = git.current_dir(checkout).stderr(Stdio::null()).output();
    let listing = output.map(|output| output.stdout).unwrap_or_default();
    let names = listing.split_str("\0").filter(|name| !name.is_empty());
    names.sorted().dedup().map(BString::from).collect()
}
