//! Reads every script below a folder once, and picks those that can lead to certain others.
//!
//! A project can only reach a script that lies below it, or one outside that it can spell a way
//! to and name. Most projects can do neither, and are never modelled.

use std::fs::{self, FileType};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock, mpsc};

use ignore::{DirEntry, WalkState};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clues::{Clues, Name, Patterns};
use crate::disk;
use crate::paths::as_cmake_names_it;

pub struct Script {
    pub path: PathBuf,
    pub clues: Clues,
    pub is_link: bool,
    /// The nearest `CMakeLists.txt` beside or above it, by its index.
    owner: Option<usize>,
    /// Whether it looks outward or, if it is a `CMakeLists.txt`, a script below it does.
    pub looks_outward: bool,
}

pub struct Sieve {
    /// Links to folders are among them, as scripts that could hold anything.
    scripts: Vec<Script>,
    pub errors: Vec<ignore::Error>,
}

impl Sieve {
    pub fn scan(folder: &Path) -> Self {
        let patterns = Patterns::new();
        let (sender, found) = mpsc::channel();
        let builds = BuildFolders::default();
        let (mut walker, noticed) = (disk::walker(folder), builds.clone());
        let (checkout_sender, checkouts) = mpsc::channel();
        // Hidden files are left out here, so that the `.git` of a checkout further down is seen.
        walker.hidden(false).filter_entry(move |entry| {
            if disk::is_named(entry.path(), ".git") {
                let _ = checkout_sender.send(entry.path().parent().map(Path::to_owned));
            }
            !disk::is_hidden(entry.path()) && noticed.admit(entry)
        });
        walker.threads(rayon::current_num_threads()).build_parallel().run(|| {
            let (sender, patterns, mut buffer) = (sender.clone(), patterns.clone(), Vec::new());
            let builds = &builds;
            Box::new(move |entry| {
                if entry.as_ref().is_ok_and(|entry| is_folder(entry) && builds.hold(entry.path())) {
                    return WalkState::Skip;
                }
                let script = entry.map(|entry| {
                    look_at(entry.file_type()?, entry.into_path(), &patterns, &mut buffer)
                });
                let script = script.transpose();
                let _ = script.map(|script| sender.send(script));
                WalkState::Continue
            })
        });
        drop(sender);
        let (mut scripts, errors): (Vec<Script>, _) = found.into_iter().partition_result();
        let tops = checkouts.try_iter().flatten().chain([folder.to_owned()]).unique().collect_vec();
        scripts.extend(ignored_but_tracked(&tops, &scripts, &patterns));
        // Another thread may have entered a folder before its cache was seen.
        scripts.retain(|script| !builds.hold(&script.path));
        let mut sieve = Self { scripts, errors };
        sieve.find_owners();
        sieve
    }

    fn find_owners(&mut self) {
        let lists = self.scripts.iter().enumerate().filter(|(_, it)| disk::is_lists_file(&it.path));
        let by_folder: FxHashMap<&[u8], usize> = lists
            .filter_map(|(index, it)| Some((folders_above(&it.path).next()?, index)))
            .collect();
        let owner = |(index, script): (usize, &Script)| {
            let above = folders_above(&script.path);
            above.filter_map(|folder| by_folder.get(folder).copied()).find(|&it| it != index)
        };
        let owners = self.scripts.iter().enumerate().map(owner).collect_vec();
        for (index, script) in self.scripts.iter_mut().enumerate() {
            script.owner = owners[index];
        }
        let outward = self.spread(|script| script.clues.looks_outward, &mut FxHashMap::default());
        for (script, outward) in self.scripts.iter_mut().zip(outward) {
            script.looks_outward = outward;
        }
    }

    /// Splits the scripts into those that are sought or may lead to one that is, and the
    /// outermost `CMakeLists.txt` files among the rest.
    pub fn sift(&self, is_sought: impl Fn(&Script) -> bool) -> (Vec<&Script>, Vec<&Path>) {
        let is_sought = |script: &Script| script.clues.is_opaque || is_sought(script);
        let holds = self.spread(is_sought, &mut FxHashMap::default());
        let mut runners = FxHashMap::<Name, Vec<usize>>::default();
        for (index, script) in self.scripts.iter().enumerate() {
            script.clues.runs.iter().for_each(|name| runners.entry(*name).or_default().push(index));
        }
        let any_is_sought = holds.contains(&true);
        let leads =
            self.spread(|it| is_sought(it) || it.clues.runs_any && any_is_sought, &mut runners);

        let is_kept =
            |index: usize| holds[index] || leads[index] && self.scripts[index].looks_outward;
        let (mut kept, mut skipped) = (Vec::new(), Vec::new());
        for (index, script) in self.scripts.iter().enumerate() {
            if is_kept(index) {
                kept.extend(disk::is_script(&script.path).then_some(script));
            } else if script.owner.is_none_or(is_kept) && disk::is_lists_file(&script.path) {
                skipped.push(&*script.path);
            }
        }
        (kept, skipped)
    }

    /// Marks the scripts that `starts` picks, then their owners and runners, and so on.
    fn spread(
        &self,
        starts: impl Fn(&Script) -> bool,
        runners: &mut FxHashMap<Name, Vec<usize>>,
    ) -> Vec<bool> {
        let mut marked = vec![false; self.scripts.len()];
        let mut pending = self.scripts.iter().positions(starts).collect_vec();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut marked[index], true) {
                let script = &self.scripts[index];
                pending.extend(script.owner);
                if !runners.is_empty() {
                    pending
                        .extend(runners.remove(&Name::of_file(&script.path)).unwrap_or_default());
                }
            }
        }
        marked
    }
}

/// The scripts below the folders that the walk has passed over, though git tracks them.
fn ignored_but_tracked(folders: &[PathBuf], walked: &[Script], patterns: &Patterns) -> Vec<Script> {
    let walked: FxHashSet<_> = walked.iter().map(|script| script.path.as_os_str()).collect();
    let is_missed = |file: &Path| disk::is_script(file) && !walked.contains(file.as_os_str());
    let missed = folders.iter().flat_map(|folder| disk::tracked_below(folder, is_missed)).unique();
    let read = |path: PathBuf| {
        look_at(fs::symlink_metadata(&path).ok()?.file_type(), path, patterns, &mut Vec::new())
    };
    missed.filter_map(read).collect()
}

/// Known by their caches as those are listed. Asking each folder for one would add a fifth to the
/// system calls of a search.
#[derive(Clone, Default)]
struct BuildFolders(Arc<RwLock<FxHashSet<Vec<u8>>>>);

impl BuildFolders {
    fn admit(&self, entry: &DirEntry) -> bool {
        if disk::is_named(entry.path(), disk::CACHE_FILE) && entry.depth() > 1 {
            let is_build = entry.path().parent().is_some_and(disk::is_build_folder);
            let folder = folders_above(entry.path()).next().filter(|_| is_build);
            self.0.write().unwrap_or_else(PoisonError::into_inner).extend(folder.map(Into::into));
        }
        !disk::is_named(entry.path(), disk::CMAKES_FOLDER)
    }

    fn hold(&self, path: &Path) -> bool {
        let folders = self.0.read().unwrap_or_else(PoisonError::into_inner);
        !folders.is_empty() && folders_above(path).any(|above| folders.contains(above))
    }
}

/// Innermost first. The walker's paths are normal, so they need not be taken apart.
fn folders_above(path: &Path) -> impl Iterator<Item = &[u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    memchr::memrchr2_iter(b'/', MAIN_SEPARATOR as u8, bytes).map(|end| &bytes[..end])
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn look_at(
    kind: FileType,
    path: PathBuf,
    patterns: &Patterns,
    buffer: &mut Vec<u8>,
) -> Option<Script> {
    let path = as_cmake_names_it(path);
    let opaque = || Clues { is_opaque: true, ..Clues::default() };
    let clues = if kind.is_symlink() && path.is_dir() {
        opaque()
    } else if kind.is_dir() || !disk::is_script(&path) {
        return None;
    } else {
        buffer.clear();
        // Reading a pipe or a device might never end.
        let is_read =
            (kind.is_file() || path.is_file()) && disk::read_script(&path, buffer).is_ok();
        if is_read { patterns.read(buffer) } else { opaque() }
    };
    Some(Script { path, clues, is_link: kind.is_symlink(), owner: None, looks_outward: false })
}
