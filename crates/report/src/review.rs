//! `--patches`: one patch and one summary for each project, to be reviewed on its own.

use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::record::ProjectRecord;

const LONGEST_NAME: usize = 120;

/// Projects that share an edited file get one patch, under the name of the first.
pub fn write(folder: &Path, projects: &[ProjectRecord], patch: &[u8]) -> Result<()> {
    let path = projects.first().map_or(".", |project| &project.path);
    let summary = projects.iter().filter_map(|project| project.summary.as_ref()).join("\n");
    for (file, contents) in iter::zip(files(folder, path), [patch, summary.as_bytes()]) {
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&file, contents))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

/// An earlier run's patch must not pass for that of a project which fails in this one.
pub fn remove(folder: &Path, path: &str) -> Result<()> {
    files(folder, path).iter().filter(|file| file.is_symlink() || file.exists()).try_for_each(
        |file| fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display())),
    )
}

fn files(folder: &Path, path: &str) -> [PathBuf; 2] {
    ["patch", "md"].map(|ending| folder.join(format!("{}.{ending}", file_name(path))))
}

/// `apps--solver` for `apps/solver`. A name that another path could get too ends in a hash.
fn file_name(path: &str) -> String {
    if path == "." {
        return "_".to_owned();
    }
    let is_plain = |it: char| it.is_alphanumeric() || "._-/".contains(it);
    let name = path.replace(|it| !is_plain(it), "_").replace('/', "--");
    let name = name.trim_start_matches(['.', '-', '_']);
    if name.replace("--", "/") == path && name.len() <= LONGEST_NAME {
        return name.to_owned();
    }
    let start = name.char_indices().take_while(|&(offset, _)| offset < LONGEST_NAME);
    format!(
        "{}+{:.8}",
        start.map(|(_, it)| it).collect::<String>(),
        hex::encode(Sha256::digest(path))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_paths_get_one_name() {
        let long = "é".repeat(200);
        let paths = [".", "_", "a/b", "a--b", "a-/b", "a/-b", "../a/b", "a b", "a_b", &long];
        let names = paths.map(file_name);
        assert!(names.iter().all_unique(), "{names:?}");
        assert!(names.iter().all(|name| name.len() < 200 && !name.starts_with(['.', '-'])));
        assert_eq!(names[2], "a--b");
    }
}
