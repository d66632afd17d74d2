//! Folders whose files belong to someone else, or are made by a build.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::{LISTS_FILE, checkout_around, is_build_folder, is_checkout};
use crate::memo::Memo;

/// Where `FetchContent` and package managers put what they download.
const DEPENDENCY_FOLDERS: [&str; 4] = ["_deps", "vcpkg_installed", "node_modules", "site-packages"];

#[derive(Default)]
pub struct ForeignFolders {
    kinds: Memo<Option<&'static str>>,
    submodules: Memo<Arc<[PathBuf]>>,
}

impl ForeignFolders {
    /// What the folder is, if it is the top of a foreign one.
    pub fn kind(&self, folder: &Path) -> Option<&'static str> {
        self.kinds.get(folder, || {
            if DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name)) {
                Some("a folder of fetched dependencies")
            } else if folder.ends_with(".git") {
                Some("git's own folder")
            } else if is_build_folder(folder) {
                Some("a build folder")
            } else if self.is_submodule(folder) {
                Some("a git submodule")
            } else {
                (is_checkout(folder) && lies_in_checked_out_project(folder))
                    .then_some("another repository")
            }
        })
    }

    pub fn is_submodule(&self, folder: &Path) -> bool {
        folder.ancestors().skip(1).any(|above| {
            self.submodules.get(above, || listed_submodules(above)).iter().any(|it| it == folder)
        })
    }
}

fn listed_submodules(folder: &Path) -> Arc<[PathBuf]> {
    let bytes = fs::read(folder.join(".gitmodules")).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim().eq_ignore_ascii_case("path"));
    paths.map(|(_, path)| folder.join(path.trim().trim_matches('"'))).collect()
}

/// Checkouts that merely stand side by side, even inside another, are all the user's own.
fn lies_in_checked_out_project(folder: &Path) -> bool {
    folder.parent().and_then(checkout_around).is_some_and(|top| {
        let mut between = folder.ancestors().skip(1).take_while(|above| above.starts_with(top));
        between.any(|above| above.join(LISTS_FILE).exists())
    })
}
