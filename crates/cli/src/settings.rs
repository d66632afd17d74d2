//! The options of a run, checked, with every path made absolute. The command line outranks
//! `cumigrate.toml`.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cumigrate_rules::toolkits::Release;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::args::{Args, Format};
use crate::checks::baseline::Baseline;
use crate::config::{Config, Configs, Patterns};
use crate::disk::LISTS_FILE;
use crate::foreign::ForeignFolders;
use crate::memo::Memo;
use crate::paths::{self, resolve};
use crate::selection::Named;
use crate::verification::{BuildArgs, Configuration, Level};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Lint,
    Diff,
    Fix,
}

pub struct Settings {
    pub mode: Mode,
    pub format: Format,
    pub working_folder: PathBuf,
    pub paths: Vec<PathBuf>,
    /// Why some of the named paths are not in `paths`.
    pub missing_paths: Vec<anyhow::Error>,
    pub root: Option<PathBuf>,
    /// The command line as typed. What `cumigrate.toml` can set too is read through the methods.
    pub args: Args,
    pub configs: Configs,
    pub excluded: Patterns,
    pub named: Named,
    pub foreign: ForeignFolders,
    /// `None` for one that cannot be read.
    pub baselines: Memo<Option<Arc<Baseline>>>,
}

/// What the command line and a project's `cumigrate.toml` together ask for it.
pub struct ProjectOptions {
    pub level: Level,
    pub build: BuildArgs,
    pub migration: cumigrate_migrate::Options,
    pub cuda_version: Option<Release>,
    pub migrate: bool,
    pub unsafe_fixes: bool,
}

impl Settings {
    pub fn new(args: Args) -> Result<Self> {
        let working_folder = dunce::canonicalize(".").context("cannot read the current folder")?;
        let root = args.root.as_deref().map(project_folder).transpose()?;
        let (mut paths, missing_paths): (Vec<_>, _) =
            args.paths.iter().map(|path| resolve(path)).partition_result();
        if args.paths.is_empty() {
            paths.push(root.as_ref().unwrap_or(&working_folder).clone());
        }
        let fixed_config = match &args.config {
            Some(file) => Some(Config::load(&resolve(file)?, &working_folder)?),
            None => args.isolated.then(Config::default),
        };
        let configs = Configs::new(&working_folder, fixed_config);
        // A mistake in the nearest file is named even where no project needs that file.
        paths
            .iter()
            .filter(|path| path.is_dir())
            .for_each(|folder| drop(configs.of_folder(folder)));
        Ok(Self {
            mode: match (args.fix, args.diff) {
                (true, _) => Mode::Fix,
                (_, true) => Mode::Diff,
                _ => Mode::Lint,
            },
            format: args.format,
            configs,
            excluded: Patterns::default()
                .with(&working_folder, &args.exclude)
                .context("bad --exclude")?,
            named: Named::new(&paths),
            foreign: ForeignFolders::default(),
            baselines: Memo::default(),
            working_folder,
            paths,
            missing_paths,
            root,
            args,
        })
    }

    /// The options of the project with this top `CMakeLists.txt`, or of a script on its own.
    pub fn for_project(&self, entry: &Path) -> ProjectOptions {
        let (args, config) = (&self.args, self.configs.of_file(entry));
        let (typed, table) = (args.build.clone(), config.verify.clone());
        // A plain --diff runs nothing, whatever a file in the project asks for.
        let default_level = match self.mode {
            Mode::Fix => table.level.unwrap_or(Level::Build),
            Mode::Lint | Mode::Diff => Level::None,
        };
        let configurations = table.configurations.iter().flatten();
        let configurations = configurations.map(|table| Configuration(table.settings())).collect();
        ProjectOptions {
            level: args.verify.unwrap_or(default_level),
            build: BuildArgs {
                define: [table.definitions.settings(), typed.define].concat(),
                target: unless_empty(typed.target).or(table.targets).unwrap_or_default(),
                generator: typed.generator.or(table.generator),
                configuration: unless_empty(typed.configuration).unwrap_or(configurations),
                preset: typed.preset.or(table.preset),
                toolchain: typed.toolchain.or(table.toolchain),
                stand_ins: typed.stand_ins || table.stand_ins == Some(true),
                time_limit: typed.time_limit.or(table.time_limit.map(NonZeroU64::get)),
                ..typed
            },
            migration: cumigrate_migrate::Options {
                cmake_minimum: args.cmake_minimum.or(config.cmake_minimum),
            },
            cuda_version: args.cuda_version.or(config.cuda_version),
            migrate: !args.no_migrate && config.migrate != Some(false),
            unsafe_fixes: args.unsafe_fixes
                || (config.unsafe_fixes == Some(true) && !args.no_unsafe_fixes),
        }
    }

    /// What was wrong with the settings files that the run has needed so far.
    pub fn errors(&self) -> BTreeSet<String> {
        self.configs.errors()
    }

    /// The file that lists the known findings of this one.
    pub fn baseline_of(&self, file: &Path) -> Option<PathBuf> {
        let typed = self.args.baseline.as_ref();
        let typed = typed.map(|path| cumigrate_model::normalize(&self.working_folder.join(path)));
        typed.or_else(|| self.configs.of_file(file).baseline.clone())
    }

    /// A path for people: relative if it lies below the current folder.
    pub fn show(&self, path: &Path) -> String {
        paths::show(path, &self.working_folder)
    }
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

fn project_folder(path: &Path) -> Result<PathBuf> {
    let folder = resolve(path)?;
    ensure!(
        folder.join(LISTS_FILE).exists(),
        "--root: there is no {LISTS_FILE} in {}",
        path.display()
    );
    Ok(folder)
}
