//! From paths to the projects that they point to.
//!
//! Only loading a project tells which files it reaches. So candidates are loaded from the top
//! down, and one that a higher project has reached is no project of its own.

mod clues;
mod sieve;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use cumigrate_model::{Tree, mentions_cuda};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::Analysis;
use crate::disk::{self, LISTS_FILE, Repository};
use crate::paths::real_path;
use crate::settings::Settings;
use crate::write::{self, Announce};
use sieve::{Script, Sieve};

#[derive(Default)]
pub struct Discovery {
    /// In the order of their paths. Some may reach nothing that the user asked about.
    pub projects: Vec<Analysis>,
    pub errors: Vec<anyhow::Error>,
    /// How many projects were not modelled. One inside another of them does not count.
    pub without_cuda: usize,
}

pub fn discover(settings: &Settings, announce: Announce) -> Discovery {
    let mut search = Search::new(settings, announce);
    search.load_named();
    search.finish()
}

/// A project that the user did not name may read a file that is about to change. So once there
/// is something to migrate, the rest of its repository is sifted for those that can.
pub fn discover_with_neighbours(settings: &Settings, announce: Announce) -> Discovery {
    let mut search = Search::new(settings, announce);
    search.load_named();
    let pending = search.found.projects.iter().filter(|project| {
        project.migration().is_some() && project.is_wanted(settings) && settings.root.is_none()
    });
    let tops = pending.map(|project| &project.repository.top);
    let unsearched = tops.filter(|top| !settings.paths.iter().any(|path| top.starts_with(path)));
    let sieves = unsearched.unique().map(|top| Sieve::scan(top)).collect_vec();
    // A neighbour's own edits may concern yet others.
    while search.add_readers_of_edits(&sieves) {
        search.load();
    }
    search.finish()
}

struct Search<'run> {
    settings: &'run Settings,
    candidates: BTreeSet<PathBuf>,
    skipped: Vec<PathBuf>,
    errors: Vec<anyhow::Error>,
    /// What the last `load` made of the candidates.
    found: Discovery,
    reached: FxHashSet<PathBuf>,
}

impl<'run> Search<'run> {
    fn new(settings: &'run Settings, announce: Announce) -> Self {
        let mut search = Self {
            settings,
            candidates: settings.root.iter().map(|root| root.join(LISTS_FILE)).collect(),
            skipped: Vec::new(),
            errors: Vec::new(),
            found: Discovery::default(),
            reached: FxHashSet::default(),
        };
        for path in settings.paths.iter().filter(|_| settings.root.is_none()) {
            search.add_path(path);
        }
        if !settings.is_for_editor {
            search.recover_interrupted_writes(announce);
        }
        search
    }

    /// A named file, or the scripts below a folder that matter; and what may reach them from above.
    fn add_path(&mut self, path: &Path) {
        let checkout = disk::checkout_around(path);
        let above = path.ancestors().skip(1);
        let above = above.take_while(|folder| checkout.is_none_or(|top| folder.starts_with(top)));
        self.candidates.extend(above.map(|it| it.join(LISTS_FILE)).filter(|file| file.is_file()));
        if !path.is_dir() {
            self.candidates.insert(path.to_owned());
            return;
        }

        let own = path.join(LISTS_FILE);
        // What lies beyond the folder has not been read, and may be about CUDA.
        let sees_less = checkout.is_some_and(|top| top != path);
        let is_sought = |script: &Script| {
            let is_own = script.path.as_os_str() == own.as_os_str();
            script.clues.mentions_cuda
                || script.looks_outward && (sees_less || is_own)
                || is_own && has_syntax_errors(&own)
        };
        let sieve = Sieve::scan(path);
        let (kept, skipped) = sieve.sift(is_sought);
        let may_count_alone = |script: &&Script| {
            disk::is_lists_file(&script.path)
                || script.clues.mentions_cuda
                || script.clues.is_opaque
        };
        self.candidates.extend(kept.into_iter().filter(may_count_alone).map(|it| it.path.clone()));
        self.skipped.extend(skipped.into_iter().map(Path::to_owned));
        self.errors.extend(sieve.errors.iter().map(|error| anyhow!("{error}")));
    }

    /// A journal lies at the top of a repository, which without git may be any folder above.
    fn recover_interrupted_writes(&mut self, announce: Announce) {
        let folders = self.candidates.iter().flat_map(|file| file.ancestors().skip(1));
        let folders = folders.unique_by(|folder| folder.as_os_str());
        self.errors.extend(folders.filter_map(|folder| write::recover(folder, announce).err()));
    }

    /// Says whether that found a script which no known project reaches.
    fn add_readers_of_edits(&mut self, sieves: &[Sieve]) -> bool {
        let changes = self.found.projects.iter().flat_map(Analysis::changes);
        let edited: FxHashSet<_> =
            changes.flat_map(|it| [it.path.clone(), real_path(&it.path)]).collect();
        let is_edited = |script: &Script| {
            edited.contains(&script.path)
                || script.is_link && edited.contains(&real_path(&script.path))
        };
        let mut is_new = false;
        for Script { path, .. } in sieves.iter().flat_map(|sieve| sieve.sift(is_edited).0) {
            is_new |= self.candidates.insert(path.clone()) && !self.reached.contains(path);
        }
        is_new
    }

    /// A named module that no project above it reaches may serve projects beside it.
    fn load_named(&mut self) {
        self.load();
        let is_stray = |file: &&PathBuf| {
            disk::is_script(file)
                && !self.reached.contains(*file)
                && self.repository(file).read(file).is_ok_and(|bytes| mentions_cuda(&bytes))
        };
        let named = self.settings.paths.iter().filter(|_| self.settings.root.is_none());
        let strays = named.filter(is_stray).collect_vec();
        let known = self.candidates.len();
        for top in strays.iter().filter_map(|file| disk::checkout_around(file)).unique() {
            let sieve = Sieve::scan(top);
            let (readers, _) = sieve.sift(|script| strays.contains(&&script.path));
            self.candidates.extend(readers.into_iter().map(|script| script.path.clone()));
        }
        if self.candidates.len() > known {
            self.load();
        }
    }

    fn load(&mut self) {
        (self.found, self.reached) = Default::default();
        let is_root = self.settings.root.is_some();
        let candidates = self.candidates.iter().filter(|it| is_root || !self.settings.excludes(it));
        let (lists, scripts) = candidates.cloned().partition(|file| disk::is_lists_file(file));
        // Outside the pool, a project that has no peer would get the small stack of this thread.
        rayon::scope(|_| {
            self.load_projects(lists);
            self.drop_mere_subdirectories();
            self.load_loose_scripts(scripts);
        });
    }

    fn finish(mut self) -> Discovery {
        let mut found = self.found;
        found.projects.sort_by_cached_key(|project| project.entry.parent().map(Path::to_owned));
        found.errors.splice(..0, self.errors);
        self.skipped.retain(|lists| !self.reached.contains(lists));
        found.without_cuda = self.skipped.iter().unique_by(|lists| lists.as_os_str()).count();
        found
    }

    fn load_projects(&mut self, lists: Vec<PathBuf>) {
        let by_depth = lists.into_iter().into_group_map_by(|file| file.components().count());
        for (_, level) in by_depth.into_iter().sorted() {
            let entries = level.par_iter().filter(|entry| !self.reached.contains(*entry));
            let loaded: Vec<_> = entries.map(|entry| (entry, self.analyse(entry))).collect();
            for (entry, project) in loaded {
                match project {
                    Ok(project) => {
                        self.reached.extend(project.files.iter().cloned());
                        self.found.projects.push(project);
                    }
                    // What it reaches is not known, so nothing below it may pass for a project.
                    Err(error) => {
                        let folder = entry.parent().unwrap_or(entry);
                        let below = self.candidates.iter().filter(|it| it.starts_with(folder));
                        self.reached.extend(below.cloned());
                        self.found.errors.push(error);
                    }
                }
            }
        }
    }

    /// A folder without `project()` that is added from beside or below is only a subdirectory.
    fn drop_mere_subdirectories(&mut self) {
        let projects = &mut self.found.projects;
        if projects.iter().all(|project| project.stands_alone) {
            return;
        }
        let proper = projects.iter().filter(|project| project.stands_alone);
        let added: FxHashSet<PathBuf> =
            proper.flat_map(|project| project.files.iter().cloned()).collect();
        projects.retain(|project| project.stands_alone || !added.contains(&project.entry));
    }

    fn load_loose_scripts(&mut self, mut files: Vec<PathBuf>) {
        // A preset or build script is checked with the projects above it.
        files.retain(|file| {
            !self.reached.contains(file)
                && (disk::is_script(file)
                    || is_template(file)
                    || !cumigrate_lint::may_hold_settings(file))
        });
        let (scripts, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| disk::is_script(file) || is_template(file));
        for file in others {
            let error = anyhow!(
                "{} is no CMake script, and no project reads it",
                self.settings.show(&file)
            );
            self.found.errors.push(error);
        }
        let loaded = scripts.par_iter().filter_map(|script| self.loose_script(script).transpose());
        let (scripts, errors): (Vec<_>, Vec<_>) =
            loaded.collect::<Vec<_>>().into_iter().partition_result();
        self.found.projects.extend(scripts);
        self.found.errors.extend(errors);
    }

    /// Many `.cmake` files are templates, or not CMake at all. Unless the user names one, it
    /// counts only if it has something to say about CUDA.
    fn loose_script(&self, script: &Path) -> Result<Option<Analysis>> {
        let is_named = || self.settings.paths.iter().any(|path| path == script);
        if !is_template(script) && !self.settings.request.force_exclude && is_named() {
            return self.analyse(script).map(Some);
        }
        if self.repository(script).read(script).is_ok_and(|bytes| !mentions_cuda(&bytes)) {
            return Ok(None);
        }
        let analysis = self.analyse(script)?;
        let matters = analysis.findings.iter().any(|finding| finding.rule.name != "syntax-error");
        Ok(matters.then_some(analysis))
    }

    /// A fault of ours in one project must not cost the others their results.
    fn analyse(&self, entry: &Path) -> Result<Analysis> {
        let analyse = || Analysis::new(entry, self.repository(entry), self.settings);
        catch_unwind(AssertUnwindSafe(analyse))
            .map_err(|_| anyhow!("cumigrate itself failed on {}", self.settings.show(entry)))
    }

    fn repository(&self, entry: &Path) -> Repository {
        let saved = Repository::around(entry.parent().unwrap_or(entry), &self.settings.paths);
        Repository { unsaved: self.settings.unsaved.clone(), ..saved }
    }
}

fn has_syntax_errors(script: &Path) -> bool {
    let mut bytes = Vec::new();
    disk::read_script(script, &mut bytes).is_err()
        || !cumigrate_syntax::parse(&bytes).errors.is_empty()
}

pub fn is_template(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "in")
        && disk::is_script(&file.with_extension(""))
}
