//! Patterns in `.gitignore` syntax.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use itertools::Itertools;

use crate::paths;

/// Groups of patterns, each relative to a folder of its own.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<Gitignore>);

impl Patterns {
    pub fn with<'text>(
        mut self,
        folder: &Path,
        patterns: impl IntoIterator<Item = &'text String>,
    ) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in patterns {
            // A shell completes a folder to `./name`, which gitignore's syntax spells `/name`.
            let pattern =
                pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            builder.add_line(None, pattern)?;
        }
        self.0.extend(Some(builder.build()?).filter(|group| !group.is_empty()));
        Ok(self)
    }

    /// From a command line, where one may also be a whole path or begin with `..`.
    pub fn typed(working_folder: &Path, patterns: &[String]) -> Result<Self, ignore::Error> {
        let anchored = patterns.iter().map(|typed| anchored(working_folder, typed));
        let mut by_folder = anchored.into_group_map().into_iter();
        by_folder.try_fold(Self::default(), |all, (folder, group)| all.with(&folder, &group))
    }

    /// Whether one matches the file or a folder that leads to it.
    pub fn match_file(&self, file: &Path) -> bool {
        self.matches(file, false)
    }

    pub fn match_folder(&self, folder: &Path) -> bool {
        self.matches(folder, true)
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        self.0.iter().any(|group| {
            let steps = path.ancestors().take_while(|step| !group.path().starts_with(step));
            steps.enumerate().any(|(up, step)| group.matched(step, is_folder || up > 0).is_ignore())
        })
    }
}

/// The folder that a typed pattern starts from, and the pattern as from there.
fn anchored(working_folder: &Path, typed: &str) -> (PathBuf, String) {
    // A shell on Windows completes a path with backslashes, which a pattern takes for escapes.
    let pattern = typed.replace(MAIN_SEPARATOR, "/");
    let (sign, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
    // In the syntax of `.gitignore`, `/a/b` starts from the working folder, and `/a` always does.
    let is_whole = |folder: &Path| {
        let inside = folder.strip_prefix("/").map(|it| working_folder.join(it));
        folder.is_absolute() && !inside.is_ok_and(|it| it.exists())
    };
    let folders = Path::new(path).ancestors().skip(1);
    let mut folders =
        folders.filter(|it| it.starts_with("..") || it.starts_with(".") || is_whole(it));
    let found = folders.find_map(|folder| {
        let real = paths::canonical(&working_folder.join(folder)).ok()?;
        let whole = real.join(Path::new(path).strip_prefix(folder).ok()?);
        // A `!` only counts among the patterns of one folder.
        let base = if real.starts_with(working_folder) { working_folder } else { &real };
        let rest = whole.strip_prefix(base).ok()?.iter().map(|it| it.to_string_lossy()).join("/");
        let end = if path.ends_with('/') { "/" } else { "" };
        Some((base.to_owned(), format!("{sign}/{rest}{end}")))
    });
    found.unwrap_or((working_folder.to_owned(), pattern))
}
