//! The options of a run, checked, with every path made absolute. The command line outranks
//! `cumigrate.toml`.

mod request;
mod selection;
mod shard;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cumigrate_migrate::Brief;
use cumigrate_rules::toolkits::Release;
use itertools::Itertools;

use crate::baseline::Baseline;
use crate::config::{Config, Configs, Level, Patterns, VerifyTable};
use crate::disk::LISTS_FILE;
use crate::foreign::ForeignFolders;
use crate::memo::Memo;
use crate::paths::{self, resolve};
use crate::unsaved::Unsaved;
pub use request::{Mode, Request};
use selection::Named;
pub use shard::Shard;

pub struct Settings {
    pub mode: Mode,
    pub working_folder: PathBuf,
    pub paths: Vec<PathBuf>,
    /// Why some of the named paths are not in `paths`.
    pub missing_paths: Vec<anyhow::Error>,
    pub root: Option<PathBuf>,
    only: Vec<PathBuf>,
    /// What `cumigrate.toml` can set too is read through the methods.
    pub request: Request,
    pub configs: Configs,
    pub unsaved: Unsaved,
    /// An editor's run writes nothing, not even what an interrupted run has left to write.
    pub is_for_editor: bool,
    excluded: Patterns,
    named: Named,
    foreign: ForeignFolders,
    /// `None` for one that cannot be read.
    baselines: Memo<Option<Arc<Baseline>>>,
}

/// What the command line and a project's `cumigrate.toml` together ask for it.
pub struct ProjectOptions {
    pub level: Level,
    /// How to build it, as far as `cumigrate.toml` says.
    pub verify: VerifyTable,
    pub brief: Brief,
    pub cuda_version: Option<Release>,
    pub migrate: bool,
    pub unsafe_fixes: bool,
}

impl Settings {
    pub fn new(request: Request) -> Result<Self> {
        let working_folder =
            paths::canonical(Path::new(".")).context("cannot read the current folder")?;
        let root = request.root.as_deref().map(project_folder).transpose()?;
        let (mut paths, missing_paths): (Vec<_>, _) =
            request.paths.iter().map(|path| resolve(path)).partition_result();
        if request.paths.is_empty() {
            paths.push(root.as_ref().unwrap_or(&working_folder).clone());
        }
        let fixed_config = match &request.config {
            Some(file) => Some(Config::load(&resolve(file)?, &working_folder)?),
            None => request.isolated.then(Config::default),
        };
        let configs = Configs::new(&working_folder, fixed_config);
        // A mistake in the nearest file is named even where no project needs that file.
        paths
            .iter()
            .filter(|path| path.is_dir())
            .for_each(|folder| drop(configs.of_folder(folder)));
        let excluded =
            Patterns::typed(&working_folder, &request.exclude).context("bad --exclude")?;
        Ok(Self {
            mode: request.mode,
            configs,
            excluded,
            named: Named::new(&paths),
            foreign: ForeignFolders::default(),
            baselines: Memo::default(),
            unsaved: Unsaved::default(),
            is_for_editor: false,
            working_folder,
            paths,
            missing_paths,
            root,
            only: request
                .only
                .iter()
                .map(|path| resolve(path))
                .try_collect()
                .context("bad --only")?,
            request,
        })
    }

    /// Those of a run without options. The paths are resolved, and need not be on the disk yet.
    pub fn for_editor(mode: Mode, folder: &Path, paths: Vec<PathBuf>, unsaved: Unsaved) -> Self {
        Self {
            mode,
            working_folder: folder.to_owned(),
            named: Named::new(&paths),
            paths,
            missing_paths: Vec::new(),
            root: None,
            only: Vec::new(),
            request: Request { mode, ..Request::default() },
            configs: Configs::new(folder, None),
            unsaved,
            is_for_editor: true,
            excluded: Patterns::default(),
            foreign: ForeignFolders::default(),
            baselines: Memo::default(),
        }
    }

    /// The options of the project with this top `CMakeLists.txt`, or of a script on its own.
    pub fn for_project(&self, entry: &Path) -> ProjectOptions {
        let (request, config) = (&self.request, self.configs.of_file(entry));
        // A plain --diff runs nothing, whatever a file in the project asks for.
        let default_level = match self.mode {
            Mode::Fix => config.verify.level.unwrap_or(Level::Build),
            Mode::Lint | Mode::Diff => Level::None,
        };
        let cuda_version = request.cuda_version.or(config.cuda_version);
        let unsafe_fixes = request.unsafe_fixes.or(config.unsafe_fixes).unwrap_or(false);
        let mut brief = Brief::default();
        brief.options.cmake_minimum = request.cmake_minimum.or(config.cmake_minimum);
        brief.manner.style = request.style.or(config.style).map(Into::into).unwrap_or_default();
        brief.toolkit = cuda_version.filter(|_| unsafe_fixes);
        brief.only.clone_from(&self.only);
        brief.is_partial = request.partial;
        brief.accepted = config.verify.accept.iter().map(|it| it.difference.clone()).collect();
        ProjectOptions {
            level: request.verify.unwrap_or(default_level),
            verify: config.verify.clone(),
            brief,
            cuda_version,
            migrate: request.migrate.or(config.migrate).unwrap_or(true),
            unsafe_fixes,
        }
    }

    /// What was wrong with the settings files that the run has needed so far.
    pub fn errors(&self) -> BTreeSet<String> {
        self.configs.errors()
    }

    /// The file that lists the known findings of this one.
    pub fn baseline_of(&self, file: &Path) -> Option<PathBuf> {
        let typed = self.request.baseline.as_ref();
        let typed = typed.map(|path| cumigrate_model::normalize(&self.working_folder.join(path)));
        typed.or_else(|| self.configs.of_file(file).baseline.clone())
    }

    /// Reads each once. One that cannot be read is noted among the errors.
    pub(crate) fn read_baseline(&self, path: &Path) -> Option<Arc<Baseline>> {
        self.baselines.get(path, || {
            let baseline = Baseline::read(path)
                .with_context(|| format!("cannot read the baseline {}", self.show(path)));
            baseline.map_err(|error| self.configs.complain(&error)).ok().map(Arc::new)
        })
    }

    /// A path for people: relative if it lies below the current folder.
    pub fn show(&self, path: &Path) -> String {
        paths::show(path, &self.working_folder)
    }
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
