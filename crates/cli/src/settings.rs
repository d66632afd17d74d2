//! The options of a run, checked, with every path made absolute.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cumigrate_lint::Finding;
use cumigrate_rules::Rule;
use cumigrate_rules::toolkits::Release;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::args::{Args, Format};
use crate::disk::LISTS_FILE;
use crate::verification::{BuildArgs, Level};
use crate::{exit, terminal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Lint,
    Diff,
    Fix,
}

pub struct Settings {
    pub mode: Mode,
    pub format: Format,
    pub level: Level,
    pub build: BuildArgs,
    pub migration: cumigrate_migrate::Options,
    pub cuda_version: Option<Release>,
    pub unsafe_fixes: bool,
    pub working_folder: PathBuf,
    pub paths: Vec<PathBuf>,
    pub root: Option<PathBuf>,
    excluded: Gitignore,
    selected: Vec<&'static Rule>,
    ignored: Vec<&'static Rule>,
}

impl Settings {
    /// A missing path is reported and left out, and shows in the returned exit code.
    pub fn new(args: Args) -> Result<(Self, u8)> {
        let working_folder = dunce::canonicalize(".").context("cannot read the current folder")?;
        let root = args.root.as_deref().map(project_folder).transpose()?;

        let mut status = exit::CLEAN;
        let mut paths = Vec::new();
        for path in &args.paths {
            match resolve(path) {
                Ok(path) => paths.push(path),
                Err(error) => status = terminal::error(&error),
            }
        }
        if args.paths.is_empty() {
            paths.push(root.as_ref().unwrap_or(&working_folder).clone());
        }

        let mut excluded = GitignoreBuilder::new(&working_folder);
        for pattern in &args.exclude {
            // A shell completes a folder to `./name`, which gitignore's syntax spells `/name`.
            let pattern =
                pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            excluded.add_line(None, pattern).context("bad --exclude")?;
        }

        let (mode, default_level) = match (args.fix, args.diff) {
            (true, _) => (Mode::Fix, Level::Build),
            (_, true) => (Mode::Diff, Level::None),
            _ => (Mode::Lint, Level::None),
        };
        let settings = Self {
            mode,
            format: args.format,
            level: args.verify.unwrap_or(default_level),
            build: args.build,
            migration: cumigrate_migrate::Options { cmake_minimum: args.cmake_minimum },
            cuda_version: args.cuda_version,
            unsafe_fixes: args.unsafe_fixes,
            excluded: excluded.build()?,
            working_folder,
            paths,
            root,
            selected: args.select,
            ignored: args.ignore,
        };
        Ok((settings, status))
    }

    /// Whether `--exclude` matches the file or a folder that leads to it.
    pub fn excludes(&self, file: &Path) -> bool {
        file.ancestors()
            .take_while(|path| !self.working_folder.starts_with(path))
            .any(|path| self.excluded.matched(path, path != file).is_ignore())
    }

    /// Whether the user asked about this file.
    pub fn covers(&self, file: &Path) -> bool {
        self.paths.iter().any(|path| file.starts_with(path)) && !self.excludes(file)
    }

    pub fn selects(&self, rule: &Rule) -> bool {
        let is_in = |rules: &[&Rule]| rules.iter().any(|listed| listed.name == rule.name);
        (self.selected.is_empty() || is_in(&self.selected)) && !is_in(&self.ignored)
    }

    pub fn reports(&self, finding: &Finding) -> bool {
        self.selects(finding.rule) && self.covers(&finding.path)
    }

    /// A path for people: relative if it lies below the current folder.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.working_folder) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => relative.display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }
}

/// Follows links to folders, but not a link to a file: CMake runs a script where its link is.
fn resolve(path: &Path) -> Result<PathBuf> {
    let cannot_read = || format!("cannot read {}", path.display());
    let real = dunce::canonicalize(path).with_context(cannot_read)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !real.is_dir() => {
            let folder = dunce::canonicalize(Path::new(".").join(folder));
            Ok(folder.with_context(cannot_read)?.join(name))
        }
        _ => Ok(real),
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
