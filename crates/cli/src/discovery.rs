//! From paths to the projects that they point to.
//!
//! Only loading a project tells which files it reaches. So candidates are loaded from the top
//! down, and one that a higher project has reached is no project of its own.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use cumigrate_model::Tree;
use itertools::Itertools;
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::disk::{self, LISTS_FILE, Repository};
use crate::settings::Settings;

#[derive(Default)]
pub struct Discovery {
    /// In the order of their paths. Some may reach nothing that the user asked about.
    pub projects: Vec<Analysis>,
    pub errors: Vec<anyhow::Error>,
}

pub fn discover(paths: &[PathBuf], settings: &Settings) -> Discovery {
    let mut search =
        Search { paths, settings, reached: HashSet::new(), found: Discovery::default() };
    if let Some(root) = &settings.root {
        search.load_projects(vec![root.join(LISTS_FILE)]);
        return search.found;
    }
    let (lists, scripts) =
        search.candidates().into_iter().partition(|file| file.ends_with(LISTS_FILE));
    search.load_projects(lists);
    search.drop_mere_subdirectories();
    search.load_loose_scripts(scripts);
    search.found.projects.sort_by_cached_key(|project| project.entry.parent().map(Path::to_owned));
    search.found
}

struct Search<'run> {
    paths: &'run [PathBuf],
    settings: &'run Settings,
    reached: HashSet<PathBuf>,
    found: Discovery,
}

impl Search<'_> {
    /// The scripts at and below each path, and the `CMakeLists.txt` files above it.
    fn candidates(&mut self) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        for path in self.paths {
            let checkout = disk::checkout_around(path);
            let above = path
                .ancestors()
                .take_while(|folder| checkout.is_none_or(|top| folder.starts_with(top)));
            files.extend(above.map(|folder| folder.join(LISTS_FILE)).filter(|file| file.is_file()));
            if !path.is_dir() {
                files.insert(path.clone());
                continue;
            }
            for file in disk::walk(path) {
                match file {
                    Ok(file) => files.extend(disk::is_script(&file).then_some(file)),
                    Err(error) => self.found.errors.push(anyhow!("{error}")),
                }
            }
        }
        files.retain(|file| !self.settings.excludes(file));
        files
    }

    fn load_projects(&mut self, lists: Vec<PathBuf>) {
        let by_depth = lists.into_iter().into_group_map_by(|file| file.components().count());
        for (_, level) in by_depth.into_iter().sorted() {
            let entries = level.par_iter().filter(|entry| !self.reached.contains(*entry));
            let projects: Vec<_> = entries.map(|entry| self.analyse(entry)).collect();
            self.reached.extend(projects.iter().flat_map(|project| project.files.iter().cloned()));
            self.found.projects.extend(projects);
        }
    }

    /// A folder without `project()` that is added from beside or below is only a subdirectory.
    fn drop_mere_subdirectories(&mut self) {
        let projects = &mut self.found.projects;
        let proper = projects.iter().filter(|project| project.stands_alone);
        let added: HashSet<PathBuf> =
            proper.flat_map(|project| project.files.iter().cloned()).collect();
        projects.retain(|project| project.stands_alone || !added.contains(&project.entry));
    }

    fn load_loose_scripts(&mut self, mut files: Vec<PathBuf>) {
        files.retain(|file| !self.reached.contains(file));
        let (scripts, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| disk::is_script(file) || is_template(file));
        for file in others {
            let error = anyhow!(
                "{} is no CMake script, and no project reads it",
                self.settings.show(&file)
            );
            self.found.errors.push(error);
        }
        let loaded: Vec<_> =
            scripts.par_iter().filter_map(|script| self.loose_script(script)).collect();
        self.found.projects.extend(loaded);
    }

    /// Many `.cmake` files are templates, or not CMake at all. Unless the user names one, it
    /// counts only if it has something to say about CUDA.
    fn loose_script(&self, script: &Path) -> Option<Analysis> {
        if !is_template(script) && self.settings.paths.iter().any(|path| path == script) {
            return Some(self.analyse(script));
        }
        if self.repository(script).read(script).is_ok_and(|bytes| !mentions_cuda(&bytes)) {
            return None;
        }
        let analysis = self.analyse(script);
        let matters = analysis.findings.iter().any(|finding| finding.rule.name != "syntax-error");
        matters.then_some(analysis)
    }

    fn analyse(&self, entry: &Path) -> Analysis {
        Analysis::new(entry, self.repository(entry), self.settings)
    }

    fn repository(&self, entry: &Path) -> Repository {
        Repository::around(entry.parent().unwrap_or(entry), self.paths)
    }
}

fn is_template(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "in")
        && disk::is_script(&file.with_extension(""))
}

fn mentions_cuda(bytes: &[u8]) -> bool {
    bytes.windows(4).any(|word| word.eq_ignore_ascii_case(b"cuda"))
}
