//! Patterns in `.gitignore` syntax.

use std::path::Path;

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
