//! Sets aside the files that only a work tree has because git ignores them, and that the default
//! build does not read.
//!
//! An edited file counts if anything may read it, such as a target for tags that is handed the
//! whole tree. Objects and editors' backups lie in every work tree, so they need better evidence.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::order::{rule_of_goal, rules_behind};
use super::readers::{LARGEST_SEARCHED, Readers};
use crate::files;
use crate::plan::{Plan, THE_LINK};
use crate::request::Sides;

/// The paths of `edited` lie in the earlier side's tree.
pub(super) fn set_aside(
    edited: impl Iterator<Item = PathBuf>,
    plans: Sides<&Plan>,
    readers: &Sides<Readers>,
) -> impl Iterator<Item = PathBuf> {
    let folders = plans.map(|plan| &plan.folders);
    let before = LazyCell::new(|| DefaultBuild::new(plans.before, &readers.before));
    let after = LazyCell::new(|| DefaultBuild::new(plans.after, &readers.after));
    let counts = |file: &PathBuf| {
        !folders.before.site.git_ignores(file)
            || before.may_read(file)
            || after.may_read(&folders.before.counterpart(file, folders.after))
    };
    edited.filter(counts).collect::<Vec<_>>().into_iter()
}

/// What the project's own commands get, of those that `all` or a link needs.
struct DefaultBuild<'a> {
    readers: &'a Readers<'a>,
    arguments: HashSet<PathBuf>,
    /// Of the scripts among the arguments, and of the sources, which may be those of a generator.
    texts: String,
}

impl<'a> DefaultBuild<'a> {
    fn new(plan: &Plan, readers: &'a Readers<'a>) -> Self {
        let goals = plan.links.iter().map(|link| link.rule).chain(rule_of_goal(plan, "all"));
        let rules = rules_behind(plan, goals.collect());
        let commands = rules.into_iter().flat_map(|rule| &plan.graph.rules[rule].commands);
        let mut arguments = HashSet::new();
        for command in commands.filter(|it| it.words != [THE_LINK]) {
            for word in &command.words {
                let parts = word.split(['=', ',', ';', ':', ' ']).chain([word.as_str()]);
                let parts = parts.filter(|it| !it.is_empty());
                arguments.extend(parts.map(|it| files::absolute(&command.folder, it)));
            }
        }
        let is_own = |path: &PathBuf| path.starts_with(&plan.folders.site.root);
        arguments.retain(is_own);
        let sources = readers.compiled().iter().filter(|it| !arguments.is_empty() && is_own(it));
        let is_small =
            |file: &&PathBuf| file.metadata().is_ok_and(|it| it.len() < LARGEST_SEARCHED);
        let read = sources.chain(&arguments).filter(is_small);
        let texts = read.filter_map(|file| files::read_text(file).ok()).collect();
        Self { readers, arguments, texts }
    }

    fn may_read(&self, file: &Path) -> bool {
        self.readers.uses(file)
            || file.ancestors().any(|path| self.arguments.contains(path))
            || self.mentions(files::name(file))
    }

    fn mentions(&self, name: &str) -> bool {
        // Python imports a file without its extension.
        let word = name.trim_end_matches(".py");
        let is_letter = |it: char| it.is_alphanumeric() || it == '_';
        self.texts.match_indices(word).any(|(start, _)| {
            let (left, right) = (&self.texts[..start], &self.texts[start + word.len()..]);
            // A name such as `compile` or `missing` is also a word of any comment.
            let is_a_name = name.contains('.') || right.starts_with(['"', '\'']);
            is_a_name && !left.ends_with(is_letter) && !right.starts_with(is_letter)
        })
    }
}
