//! Small helpers for files and paths.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use digest_io::IoWrapper;
use path_clean::PathClean;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::error::{AtPath, Result};

pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).at(path)?).into_owned())
}

/// Writes a file, and the folders that lead to it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).at(folder)?;
    }
    fs::write(path, contents).at(path)
}

/// The file that a command running in `folder` means by `word`.
pub fn absolute(folder: &Path, word: impl AsRef<Path>) -> PathBuf {
    folder.join(word).clean()
}

/// The path without symbolic links, or as it is if it does not exist.
pub fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.clean())
}

pub fn name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| extensions.contains(&extension))
}

/// Whether this is a C, C++ or CUDA source or header.
pub fn is_code(path: &Path) -> bool {
    const EXTENSIONS: &[&str] = &[
        "C", "c", "c++", "cc", "cpp", "cu", "cuh", "cxx", "h", "h++", "hh", "hpp", "hxx", "inc",
        "inl", "ipp", "tcc",
    ];
    has_extension(path, EXTENSIONS)
}

/// The plain files under `root` in a stable order, but for those of git and CMake itself.
pub fn under(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "CMakeFiles")
        .filter_map(std::result::Result::ok)
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
}

/// Makes `link` lead to `target`.
pub fn symlink(target: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    let made = if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    };
    made.at(link)
}

pub fn is_script(path: &Path) -> bool {
    name(path) == "CMakeLists.txt" || has_extension(path, &["cmake"])
}

/// Whether both are files with the same bytes.
pub fn are_equal(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| fs::metadata(path).ok().map(|it| it.len());
    size(one).is_some() && size(one) == size(other) && digest(one).ok() == digest(other).ok()
}

/// Data files can be larger than memory.
pub fn digest(file: &Path) -> io::Result<[u8; 32]> {
    let mut digest = IoWrapper(Sha256::new());
    io::copy(&mut File::open(file)?, &mut digest)?;
    Ok(digest.0.finalize().into())
}

/// Whether a path below `root` leads through a folder of CMake's own.
pub fn is_cmakes_own(path: &Path, root: &Path) -> bool {
    path.strip_prefix(root).is_ok_and(|inside| inside.iter().any(|part| part == "CMakeFiles"))
}
