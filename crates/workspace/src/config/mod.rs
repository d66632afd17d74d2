//! Finds the `cumigrate.toml` that applies to a folder: the nearest at or above it.

mod file;
mod patterns;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use cumigrate_rules::Rule;
use cumigrate_rules::toolkits::Release;

use crate::memo::Memo;
use crate::paths;
pub use file::{Accepted, ConfigFile, Level, RuleName, Style, VerifyTable, cmake_version};
pub use patterns::Patterns;

pub const CONFIG_FILE: &str = "cumigrate.toml";

/// One file's settings on top of those that it extends, with every path made absolute.
#[derive(Debug, Default)]
pub struct Config {
    /// The file that these settings come from, unless they are the defaults.
    pub source: Option<PathBuf>,
    /// What lies below a file with an error is left alone, since its excludes are not known.
    pub is_broken: bool,
    pub select: Option<Vec<&'static Rule>>,
    pub ignore: Vec<&'static Rule>,
    pub per_file_ignores: Vec<(Patterns, Vec<&'static Rule>)>,
    pub exclude: Patterns,
    pub include: Patterns,
    pub baseline: Option<PathBuf>,
    pub cuda_version: Option<Release>,
    pub cmake_minimum: Option<(u32, u32)>,
    pub style: Option<Style>,
    pub migrate: Option<bool>,
    pub unsafe_fixes: Option<bool>,
    pub verify: VerifyTable,
}

impl Config {
    pub fn load(path: &Path, working_folder: &Path) -> Result<Self> {
        Self::load_extended(path, working_folder, &mut Vec::new())
    }

    fn load_extended(path: &Path, working_folder: &Path, seen: &mut Vec<PathBuf>) -> Result<Self> {
        let name = paths::show(path, working_folder);
        ensure!(!seen.iter().any(|earlier| earlier == path), "{name} extends itself");
        seen.push(path.to_owned());
        let mut file = ConfigFile::read(path, &name)?;

        let folder = path.parent().unwrap_or(path);
        let absolute = |relative: PathBuf| cumigrate_model::normalize(&folder.join(relative));
        let mut base = match file.extend.map(absolute) {
            Some(base) => Self::load_extended(&base, working_folder, seen)
                .with_context(|| format!("{name}: cannot follow `extend`"))?,
            None => Self::default(),
        };
        let rules = |names: Vec<RuleName>| names.into_iter().map(|name| name.0).collect::<Vec<_>>();
        for (pattern, names) in file.per_file_ignores {
            let patterns = Patterns::default().with(folder, [&pattern.0])?;
            base.per_file_ignores.push((patterns, rules(names)));
        }
        file.verify.toolchain = file.verify.toolchain.map(absolute);
        Ok(Self {
            source: Some(path.to_owned()),
            is_broken: false,
            select: file.select.map(rules).or(base.select),
            ignore: [base.ignore, rules(file.ignore)].concat(),
            per_file_ignores: base.per_file_ignores,
            exclude: base.exclude.with(folder, file.exclude.iter().map(|pattern| &pattern.0))?,
            include: base.include.with(folder, file.include.iter().map(|pattern| &pattern.0))?,
            baseline: file.baseline.map(absolute).or(base.baseline),
            cuda_version: file.cuda_version.or(base.cuda_version),
            style: file.style.or(base.style),
            cmake_minimum: file.cmake_minimum.map(|version| version.0).or(base.cmake_minimum),
            migrate: file.migrate.or(base.migrate),
            unsafe_fixes: file.unsafe_fixes.or(base.unsafe_fixes),
            verify: file.verify.over(base.verify),
        })
    }
}

/// Each folder costs one look at the disk, and only when it is first asked about.
#[derive(Default)]
pub struct Configs {
    working_folder: PathBuf,
    /// With `--config` or `--isolated`, the settings of every folder.
    fixed: Option<Arc<Config>>,
    by_folder: Memo<Arc<Config>>,
    errors: Mutex<BTreeSet<String>>,
}

impl Configs {
    pub fn new(working_folder: &Path, fixed: Option<Config>) -> Self {
        Self {
            working_folder: working_folder.to_owned(),
            fixed: fixed.map(Arc::new),
            ..Self::default()
        }
    }

    pub fn of_file(&self, file: &Path) -> Arc<Config> {
        self.of_folder(file.parent().unwrap_or(file))
    }

    pub fn of_folder(&self, folder: &Path) -> Arc<Config> {
        if let Some(config) = &self.fixed {
            return config.clone();
        }
        self.by_folder.get(folder, || {
            let above = folder.parent().map(|parent| self.of_folder(parent)).unwrap_or_default();
            let path = folder.join(CONFIG_FILE);
            // An excluded folder cannot bring itself back with a file of its own.
            let has_own = path.is_file() && !above.exclude.match_folder(folder);
            if has_own { Arc::new(self.load(&path)) } else { above }
        })
    }

    /// Notes a fault in a settings file, for the end of the run.
    pub fn complain(&self, error: &anyhow::Error) {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner).insert(format!("{error:#}"));
    }

    /// What was wrong with the files that have been looked up.
    pub fn errors(&self) -> BTreeSet<String> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn load(&self, path: &Path) -> Config {
        Config::load(path, &self.working_folder).unwrap_or_else(|error| {
            self.complain(&error);
            Config { source: Some(path.to_owned()), is_broken: true, ..Config::default() }
        })
    }
}
