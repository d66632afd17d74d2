//! What the passes of a walk hand on to each other, and to the walk of an edited version.

use std::collections::HashMap;
use std::path::PathBuf;

use cumigrate_syntax::{Script, parse};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::trace::SourceFile;
use crate::tree::Tree;

/// A command, by its file and its index there.
pub(crate) type Mark = (PathBuf, usize);

/// How much of a project a walk follows.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// Nor the helpers and folders that have no bearing on CUDA.
    Sparse,
    /// No recursion, and no find modules for other packages. Those for BLAS and the like can be
    /// too intricate.
    Skimming,
    #[default]
    Whole,
}

/// What earlier passes found that they had not entered.
#[derive(Default)]
pub(crate) struct Opened {
    pub blocks: FxHashSet<Mark>,
    pub scripts: FxHashSet<PathBuf>,
    /// The loops that they gave up on.
    pub costly_loops: FxHashSet<Mark>,
    pub depth: Depth,
    pub follows_every_loop: bool,
}

impl Opened {
    /// The same for another version of the `files`, as far as it still has the commands.
    pub fn carried_over(&self, files: &[SourceFile], tree: &dyn Tree) -> Self {
        let Self { blocks, scripts, costly_loops, .. } = self;
        let (mut new_blocks, mut new_loops) = (FxHashSet::default(), FxHashSet::default());
        let marked: FxHashSet<_> =
            blocks.iter().chain(costly_loops).map(|(path, _)| path).collect();
        for file in files.iter().filter(|file| marked.contains(&file.path)) {
            let bytes = tree.read(&file.path).unwrap_or_default();
            let edited = (bytes != file.bytes).then(|| parse(&bytes));
            let old = positions(&file.script, &file.bytes);
            let new = positions(edited.as_ref().unwrap_or(&file.script), &bytes);
            let pairs = old.iter().filter_map(|(text, old)| {
                Some((old, new.get(text).filter(|it| it.len() == old.len())?))
            });
            for (&old, &new) in pairs.flat_map(|(old, new)| old.iter().zip(new)) {
                let [old, new] = [old, new].map(|at| (file.path.clone(), at));
                new_blocks.extend(blocks.contains(&old).then(|| new.clone()));
                new_loops.extend(costly_loops.contains(&old).then_some(new));
            }
        }
        Self { blocks: new_blocks, scripts: scripts.clone(), costly_loops: new_loops, ..*self }
    }

    pub fn len(&self) -> usize {
        self.blocks.len() + self.scripts.len() + self.costly_loops.len()
    }
}

/// Where each head of a block stands among the commands, by its text.
fn positions<'b>(script: &Script, bytes: &'b [u8]) -> HashMap<&'b [u8], Vec<usize>> {
    let heads = script.commands.iter().enumerate().filter(|(_, command)| {
        matches!(&*command.name, "if" | "foreach" | "while" | "function" | "macro")
    });
    heads.map(|(at, command)| (&bytes[command.span.range()], at)).into_group_map()
}
