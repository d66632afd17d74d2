//! The temporary folder that holds a copy of each side, and their builds.

mod copy;
mod extent;
mod git;
mod symlinks;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use tempfile::TempDir;

use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::Runner;
use crate::request::{Request, Sides, Tree};

pub use extent::Extent;

pub struct Scratch {
    pub path: PathBuf,
    pub sites: Sides<Site>,
    /// What the copies lack.
    pub caveats: Vec<String>,
    _removed_on_drop: TempDir,
}

/// One side's part of the scratch folder.
///
/// The two are laid out alike, under names of one length: a path that ends up in device data then
/// moves nothing that follows it.
#[derive(Clone, Debug)]
pub struct Site {
    pub root: PathBuf,
    /// The copy of the tree.
    pub tree: PathBuf,
    /// The folder of the top `CMakeLists.txt`.
    pub project: PathBuf,
    /// Where the user has the trees.
    originals: Sides<PathBuf>,
    /// What git ignores in a work tree that is compared with a revision, relative to the trees.
    ignored: Arc<BTreeSet<PathBuf>>,
}

impl Scratch {
    pub fn create(request: &Request, runner: &Runner) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("cumigrate-").tempdir();
        let folder = folder.at(std::env::temp_dir())?;
        let path = files::real(folder.path());

        let originals = request.trees.map(|tree| {
            let root = tree.root().or(request.trees.before.root());
            let root =
                root.ok_or_else(|| Error::Request("the earlier side has no files".into()))?;
            fs::canonicalize(root).at(root)
        });
        let originals = originals.transpose()?;
        let mut sites = Sides { before: "old", after: "new" }.map(|name| {
            let root = path.join(name);
            // Some projects take their name from their folder.
            let copy = root.join("source").join(files::name(&originals.after));
            Site {
                project: files::absolute(&copy, &request.project),
                tree: copy.clean(),
                originals: originals.clone(),
                ignored: Arc::default(),
                root,
            }
        });
        let Sides { before, after } = &request.trees;
        let mut caveats = sites.before.fill(before, &originals.before, &path, runner)?;
        // The original may change between two copies, and that would show as a difference.
        let source = match after {
            Tree::Edited(_) => &sites.before.tree,
            _ => &originals.after,
        };
        caveats.extend(sites.after.fill(after, source, &path, runner)?);
        let ignored = |root: &Path, folder: &Site, revision: &Site| {
            git::ignored(root, &folder.tree, &revision.tree, runner)
        };
        let ignored = Arc::new(match (before, after) {
            (Tree::Revision { .. }, Tree::Folder { root, .. }) => {
                ignored(root, &sites.after, &sites.before)
            }
            (Tree::Folder { root, .. }, Tree::Revision { .. }) => {
                ignored(root, &sites.before, &sites.after)
            }
            _ => BTreeSet::new(),
        });
        caveats.extend(note_on(&ignored));
        for site in [&mut sites.before, &mut sites.after] {
            site.ignored = ignored.clone();
            git::lend_history(&originals.after, &site.tree, runner)?;
        }
        Ok(Self { path, sites, caveats, _removed_on_drop: folder })
    }
}

fn note_on(ignored: &BTreeSet<PathBuf>) -> Option<String> {
    let first = ignored.first()?.display();
    let more =
        if ignored.len() > 1 { format!(" and {} more", ignored.len() - 1) } else { String::new() };
    Some(format!(
        "the revision lacks the files that git ignores in the work tree ({first}{more}); they \
         count only if the default build may read them, or a command names them"
    ))
}

impl Site {
    /// Whether only one side has this file, because git ignores it.
    pub fn git_ignores(&self, file: &Path) -> bool {
        file.strip_prefix(&self.tree).is_ok_and(|inside| self.ignored.contains(inside))
    }

    /// Returns what the copy lacks.
    fn fill(
        &self,
        tree: &Tree,
        original: &Path,
        scratch: &Path,
        runner: &Runner,
    ) -> Result<Vec<String>> {
        match tree {
            Tree::Folder { .. } | Tree::Edited(_) => {
                copy::tree(original, &self.tree, scratch, runner)?;
            }
            Tree::Parts { parts, .. } => {
                for part in parts {
                    copy::tree(&original.join(part), &self.tree.join(part), scratch, runner)?;
                }
            }
            Tree::Revision { revision, .. } => {
                git::export(original, revision, &self.tree, scratch, runner)?;
            }
        }
        let caveats = symlinks::confine(original, self, scratch, runner)?;
        if let Tree::Folder { replaced, .. }
        | Tree::Parts { replaced, .. }
        | Tree::Edited(replaced) = tree
        {
            for (path, contents) in replaced {
                copy::replace(&self.tree, path, contents)?;
            }
        }
        let described = match tree {
            Tree::Revision { revision, .. } => format!("revision {revision}"),
            _ => original.display().to_string(),
        };
        let script = self.project.join("CMakeLists.txt");
        match script.strip_prefix(&self.tree) {
            Ok(_) if script.is_file() => Ok(caveats),
            Ok(relative) => {
                Err(Error::Request(format!("{described} has no {}", relative.display())))
            }
            Err(_) => Err(Error::Request(format!("the project must lie inside {described}"))),
        }
    }

    /// Points the user's paths into either tree at the copy.
    pub fn redirect(&self, value: &str) -> String {
        let redirected = value.split(';').map(|item| {
            let copy = [&self.originals.before, &self.originals.after]
                .into_iter()
                .filter_map(|original| Path::new(item).strip_prefix(original).ok())
                .min_by_key(|inside| inside.components().count());
            let copy = copy.map(|inside| files::absolute(&self.tree, inside));
            // What was not copied, such as a dependency's build folder, stays where it is.
            copy.filter(|copy| copy.exists() || !Path::new(item).exists())
                .map_or_else(|| item.to_owned(), |copy| copy.display().to_string())
        });
        redirected.collect::<Vec<_>>().join(";")
    }
}

/// One build folder of one side.
#[derive(Clone, Debug)]
pub struct Folders {
    pub site: Site,
    pub build: PathBuf,
}

impl Folders {
    /// The path on the other side that answers to this one.
    pub fn counterpart(&self, path: &Path, other: &Self) -> PathBuf {
        let places = [(&self.build, &other.build), (&self.site.root, &other.site.root)];
        let moved = places.iter().find_map(|(own, to)| Some(to.join(path.strip_prefix(own).ok()?)));
        moved.map_or_else(|| path.to_owned(), |path| path.clean())
    }

    /// The text with this side's paths spelled as they are for the other side too.
    pub fn neutral(&self, text: &str) -> String {
        let folders = [
            (&self.build, "<build>"),
            (&self.site.tree, "<source>"),
            (&self.site.root, "<scratch>"),
        ];
        folders.iter().fold(text.to_owned(), |text, (path, name)| {
            text.replace(path.to_string_lossy().as_ref(), name)
        })
    }

    /// A file's name in reports, which is also its identity across the sides.
    pub fn label(&self, path: &Path) -> String {
        let path = if path.starts_with(&self.site.root) { path.clean() } else { files::real(path) };
        let label = self.neutral(&path.to_string_lossy());
        match label.strip_prefix("<source>/") {
            Some(relative) => relative.to_owned(),
            None => label,
        }
    }
}
