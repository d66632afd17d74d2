//! Which files and rules a run is about.

use std::path::{Path, PathBuf};

use cumigrate_lint::Finding;
use cumigrate_rules::Rule;

use super::Settings;
use crate::disk::LISTS_FILE;
use crate::paths::real_path;

/// The paths that the user named, arranged for searching: a hook names thousands.
pub struct Named {
    sorted: Vec<PathBuf>,
    /// Without those that lie in another.
    outermost: Vec<PathBuf>,
}

impl Named {
    pub fn new(paths: &[PathBuf]) -> Self {
        let mut sorted = paths.to_vec();
        sorted.sort();
        let mut outermost = sorted.clone();
        outermost.dedup_by(|next, earlier| next.starts_with(earlier));
        Self { sorted, outermost }
    }

    fn one_holds(&self, file: &Path) -> bool {
        let after = self.outermost.partition_point(|path| path.as_path() <= file);
        self.outermost[..after].last().is_some_and(|path| file.starts_with(path))
    }

    fn one_lies_in(&self, folder: &Path) -> bool {
        let first = self.sorted.partition_point(|path| path.as_path() < folder);
        self.sorted.get(first).is_some_and(|path| path.starts_with(folder))
    }
}

impl Settings {
    /// Why the file is neither reported nor edited.
    pub fn exclusion(&self, file: &Path) -> Option<String> {
        if self.excluded.match_file(file) {
            return Some("--exclude matches it".to_owned());
        }
        let config = self.configs.of_file(file);
        match &config.source {
            Some(source) if config.is_broken => Some(format!("{} has an error", self.show(source))),
            Some(source) if config.exclude.match_file(file) => {
                Some(format!("{} excludes it", self.show(source)))
            }
            _ if config.include.match_file(file) => None,
            _ => file.ancestors().skip(1).take_while(|folder| !self.asks_for(folder)).find_map(
                |folder| {
                    let (kind, name) = (self.foreign.kind(folder)?, self.show(folder));
                    Some(format!("{name} is {kind}, which is edited only if you name it"))
                },
            ),
        }
    }

    pub fn excludes(&self, file: &Path) -> bool {
        self.exclusion(file).is_some()
    }

    /// Whether the user asked about this file, by this name or by the one that git tracks.
    pub fn covers(&self, file: &Path) -> bool {
        let by_real_name = || {
            let real = real_path(file);
            self.named.one_holds(&real) && !self.excludes(&real)
        };
        (self.named.one_holds(file) || by_real_name()) && !self.excludes(file)
    }

    /// What to tell the user when the run has no project.
    pub fn why_no_project(&self) -> String {
        let excluded = self.paths.iter().find_map(|path| {
            let file = if path.is_dir() { path.join(LISTS_FILE) } else { path.clone() };
            Some(format!("Skipped {}: {}.", self.show(path), self.exclusion(&file)?))
        });
        excluded.unwrap_or_else(|| match self.request.shard {
            Some(shard) => format!("Shard {shard} has no project."),
            None => "Found no CMake project.".to_owned(),
        })
    }

    /// Whether the finding's rule is on in its file.
    pub fn selects(&self, finding: &Finding) -> bool {
        self.selects_in(&finding.path, &finding.rule.name)
    }

    pub fn selects_in(&self, file: &Path, rule: &str) -> bool {
        let (request, config) = (&self.request, self.configs.of_file(file));
        let is_in = |rules: &[&Rule]| rules.iter().any(|listed| listed.name == rule);
        let is_chosen = if request.select.is_empty() {
            config.select.as_deref().is_none_or(is_in) && !is_in(&config.ignore)
        } else {
            is_in(&request.select)
        };
        let mut per_file = config.per_file_ignores.iter();
        is_chosen
            && !is_in(&request.ignore)
            && !per_file.any(|(paths, rules)| is_in(rules) && paths.match_file(file))
    }

    pub fn reports(&self, finding: &Finding) -> bool {
        self.covers(&finding.path) && self.selects(finding)
    }

    /// Whether the user works in the folder, or pointed into it.
    fn asks_for(&self, folder: &Path) -> bool {
        self.working_folder.starts_with(folder)
            || self.root.as_ref().is_some_and(|root| root.starts_with(folder))
            || (!self.request.force_exclude && self.named.one_lies_in(folder))
    }
}
