//! How much of a large tree one project's build needs, and what those files hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use regex::bytes::regex;
use sha2::{Digest, Sha256};
use walkdir::DirEntry;

use super::{copy, symlinks};
use crate::error::{AtPath, Result};
use crate::files;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Files and folders relative to the tree, none inside another. An empty path is all of it.
    pub parts: Vec<PathBuf>,
    /// Of the names, contents and links in the parts, wherever the tree lies.
    pub digest: [u8; 32],
}

impl Extent {
    /// The project's folder and the `needed` paths within `root`, and what their links and
    /// `#include "../…"` lines lead to.
    pub fn survey(root: &Path, project: &Path, needed: &[PathBuf]) -> Result<Self> {
        let mut parts = BTreeSet::<PathBuf>::new();
        let mut digests = BTreeMap::new();
        let mut pending = [needed, &[project.to_owned()]].concat();
        while let Some(path) = pending.pop() {
            let Some(part) = part_for(&path, root, project) else {
                continue;
            };
            if part.ancestors().any(|above| parts.contains(above)) {
                continue;
            }
            for entry in copy::entries(&part) {
                let entry = entry.at(&part)?;
                let digest = read(&entry, root, &mut pending).at(entry.path())?;
                digests.insert(entry.into_path(), digest);
            }
            parts.retain(|inner| !inner.starts_with(&part));
            parts.insert(part);
        }

        let inside = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let mut all = Sha256::new();
        for (path, digest) in digests {
            all.update([inside(&path).as_os_str().as_encoded_bytes(), b"\0", &digest].concat());
        }
        let parts = parts.iter().map(|part| inside(part)).collect();
        Ok(Self { parts, digest: all.finalize().into() })
    }

    pub fn is_whole(&self) -> bool {
        self.parts.iter().any(|part| part.as_os_str().is_empty())
    }
}

/// What to copy so that `path` is there. A file brings its neighbours, which it may include,
/// unless they are the folders of other projects.
fn part_for(path: &Path, root: &Path, project: &Path) -> Option<PathBuf> {
    let within = path.ancestors().take_while(|step| step.starts_with(root) && *step != root);
    if path != project && within.clone().any(|step| copy::is_leftover(step, true)) {
        return None;
    }
    if let Some(link) = within.filter(|step| step.is_symlink()).last() {
        return Some(link.to_owned());
    }
    let folder = path.parent().filter(|folder| path.is_file() && !project.starts_with(folder));
    (path.starts_with(root) && path.exists()).then(|| folder.unwrap_or(path).to_owned())
}

/// Hashes one entry, and adds the paths that it points to.
fn read(entry: &DirEntry, root: &Path, pointed_to: &mut Vec<PathBuf>) -> io::Result<[u8; 32]> {
    let upward_include = regex!(r#"(?-u)include[ \t]*["<]((?:\./)?\.\./[^">\n]*)"#);
    let (path, kind) = (entry.path(), entry.file_type());
    let mut digest = Sha256::new();
    digest.update([u8::from(kind.is_dir()), u8::from(kind.is_symlink())]);
    if kind.is_symlink() {
        let text = fs::read_link(path)?;
        digest.update(text.as_os_str().as_encoded_bytes());
        let target = symlinks::target(path, &text, root);
        if !target.starts_with(root) && target.is_file() {
            digest.update(files::digest(&target)?);
        }
        pointed_to.push(target);
    } else if kind.is_file() && files::is_code(path) {
        let code = fs::read(path)?;
        for found in upward_include.captures_iter(&code) {
            let header = path.with_file_name(&*String::from_utf8_lossy(&found[1]));
            pointed_to.push(header.clean());
        }
        digest.update(code);
    } else if kind.is_file() {
        digest.update(files::digest(path)?);
    }
    Ok(digest.finalize().into())
}
