//! Patterns in `.gitignore` syntax.

use std::path::{MAIN_SEPARATOR, Path};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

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

    /// Adds one from a command line, where it may also be a whole path or begin with `..`.
    pub fn with_typed(self, mut folder: &Path, typed: &str) -> Result<Self, ignore::Error> {
        // A shell on Windows completes a path with backslashes, which a pattern takes for escapes.
        let slashed = |text: &str| text.replace(MAIN_SEPARATOR, "/");
        let (mut pattern, here) = (slashed(typed), slashed(&folder.to_string_lossy()));
        if let Some(below) = pattern.strip_prefix(&format!("{here}/")) {
            pattern = format!("/{below}");
        }
        while let Some((rest, above)) = pattern.strip_prefix("../").zip(folder.parent()) {
            let anchor = if rest.starts_with("../") { "" } else { "/" };
            (pattern, folder) = (format!("{anchor}{rest}"), above);
        }
        self.with(folder, [&pattern])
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
