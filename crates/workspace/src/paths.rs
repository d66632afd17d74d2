//! Paths as the user types them, and as the output spells them.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use itertools::Itertools;
use same_file::is_same_file;

pub const LISTS_FILE: &str = "CMakeLists.txt";

/// Follows links to folders, but not a link to a file: CMake runs a script where its link is.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let cannot_read = || format!("cannot read {}", path.display());
    let real = canonical(path).with_context(cannot_read)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !real.is_dir() && path.is_symlink() => {
            let folder = canonical(&Path::new(".").join(folder));
            Ok(folder.with_context(cannot_read)?.join(name))
        }
        _ => Ok(as_cmake_names_it(real)),
    }
}

/// Without links, in the disk's letter case, and in a form that can stand in a script.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    Ok(real.to_str().and_then(without_verbatim_prefix).map_or(real, PathBuf::from))
}

/// Windows answers with `\\?\` in front, after which `/` and `..` mean nothing. The standard
/// library opens network drives and long paths without it too.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => (rest.get(1..2) == Some(":")).then(|| rest.to_owned()),
    }
}

/// On a disk that ignores letter case, CMake takes `cmakelists.txt` for a `CMakeLists.txt`.
pub fn as_cmake_names_it(file: PathBuf) -> PathBuf {
    let bytes = file.as_os_str().as_encoded_bytes();
    let end = &bytes[bytes.len().saturating_sub(LISTS_FILE.len())..];
    if end == LISTS_FILE.as_bytes() || !end.eq_ignore_ascii_case(LISTS_FILE.as_bytes()) {
        return file;
    }
    let usual = file.with_file_name(LISTS_FILE);
    // Opening a pipe might never end.
    let is_same = file.is_file() && usual.is_file() && is_same_file(&file, &usual).unwrap_or(false);
    if is_same { usual } else { file }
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
    canonical(file).unwrap_or_else(|_| file.to_owned())
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_lose_the_verbatim_prefix() {
        let cases = [
            (r"\\?\C:\src\app", Some(r"C:\src\app")),
            (r"\\?\UNC\server\share\app", Some(r"\\server\share\app")),
            (r"\\?\Volume{1}\app", None),
            ("/src/app", None),
        ];
        for (path, plain) in cases {
            assert_eq!(without_verbatim_prefix(path).as_deref(), plain);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn another_letter_case_is_the_lists_file_only_where_both_names_are_one_file() {
        let folder = tempfile::tempdir().unwrap();
        let [usual, same, other] =
            [LISTS_FILE, "cmakelists.txt", "CMakeLists.TXT"].map(|name| folder.path().join(name));
        fs::write(&other, "").unwrap();
        assert_eq!(as_cmake_names_it(other.clone()), other);
        fs::write(&usual, "").unwrap();
        fs::hard_link(&usual, &same).unwrap();
        assert_eq!(as_cmake_names_it(same), usual);
        assert_eq!(as_cmake_names_it(other.clone()), other);
    }
}
