//! Paths as the user types them, and as the output spells them.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

/// Follows links to folders, but not a link to a file: CMake runs a script where its link is.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let cannot_read = || format!("cannot read {}", path.display());
    let real = dunce::canonicalize(path).with_context(cannot_read)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !real.is_dir() => {
            let folder = dunce::canonicalize(Path::new(".").join(folder));
            Ok(folder.with_context(cannot_read)?.join(name))
        }
        _ => Ok(real),
    }
}

/// For people: relative if it lies below `base`.
pub fn show(path: &Path, base: &Path) -> String {
    if path.starts_with(base) { relative(path, base) } else { path.display().to_string() }
}

/// For programs, and the same on every machine: from `base`, with `/` and, if need be, `..`.
pub fn relative(path: &Path, base: &Path) -> String {
    match pathdiff::diff_paths(path, base) {
        Some(way) if way.as_os_str().is_empty() => ".".to_owned(),
        Some(way) if !way.components().any(|part| part == Component::RootDir) => {
            way.iter().map(|part| part.to_string_lossy()).join("/")
        }
        // No way leads from one Windows drive to another.
        _ => path.display().to_string(),
    }
}

/// A file that has vanished keeps its path, and writing it will fail with the cause.
pub fn real_path(file: &Path) -> PathBuf {
    dunce::canonicalize(file).unwrap_or_else(|_| file.to_owned())
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
