//! The ways to load a project, each of which walks it until nothing is left to open.

use std::path::{Path, PathBuf};

use cumigrate_rules::toolkits::Release;
use rustc_hash::FxHashSet;

use super::dead_code::{self, Mark};
use super::{Surroundings, Walker, costly};
use crate::project::Project;
use crate::tree::Tree;

/// Each pass opens what the one before it found.
const PASS_LIMIT: usize = 7;

impl Project {
    /// Walks the project from `entry`: a `CMakeLists.txt`, or a script that no project reaches.
    pub fn load(tree: &dyn Tree, entry: &Path) -> Self {
        walk(tree, entry, Given::default())
    }

    /// Walks only what can run with one release of the toolkit.
    pub fn load_for_toolkit(tree: &dyn Tree, entry: &Path, toolkit: Release) -> Self {
        walk(tree, entry, Given { toolkit: Some(toolkit), surroundings: None })
    }

    /// Walks only what can run, with what CMake sets taken from `surroundings`.
    #[doc(hidden)]
    pub fn load_within(tree: &dyn Tree, entry: &Path, surroundings: &dyn Surroundings) -> Self {
        walk(tree, entry, Given { toolkit: None, surroundings: Some(surroundings) })
    }
}

/// What a walk is told beside the scripts. If it is told anything, dead code stays closed.
#[derive(Clone, Copy, Default)]
struct Given<'w> {
    /// The release that a load finds.
    toolkit: Option<Release>,
    surroundings: Option<&'w dyn Surroundings>,
}

fn walk(tree: &dyn Tree, entry: &Path, given: Given) -> Project {
    if given.toolkit.is_none() {
        let whole = walk_in_passes(tree, entry, given, false);
        if whole.limit_passed.is_none() {
            return whole;
        }
    }
    walk_in_passes(tree, entry, given, true)
}

/// What earlier passes found that they had not entered.
#[derive(Default)]
pub(super) struct Opened {
    pub blocks: FxHashSet<Mark>,
    pub scripts: FxHashSet<PathBuf>,
    /// The loops that they gave up on.
    pub costly_loops: FxHashSet<Mark>,
}

impl Opened {
    fn len(&self) -> usize {
        self.blocks.len() + self.scripts.len() + self.costly_loops.len()
    }
}

fn walk_in_passes(tree: &dyn Tree, entry: &Path, given: Given, skims: bool) -> Project {
    let Given { toolkit, surroundings } = given;
    let mut opened = Opened::default();
    let (mut pass, mut follows_every_loop) = (1, false);
    loop {
        let mut walker = Walker {
            toolkit,
            surroundings,
            skims,
            follows_every_loop,
            ..Walker::new(tree, &opened)
        };
        walker.project.variables.keeps_all = surroundings.is_some() && !skims;
        walker.take_from_surroundings(None);
        walker.enter(entry);
        if costly::reaches_cuda(&walker.project, &walker.given_up) {
            follows_every_loop = true;
            continue;
        }
        let scripts: Vec<_> = walker.scripts_to_open().collect();
        let (project, given_up) = (walker.project, walker.given_up);
        let known = opened.len();
        opened.costly_loops.extend(given_up.iter().map(|&head| costly::mark_of(&project, head)));
        opened.scripts.extend(scripts);
        if toolkit.is_none() && surroundings.is_none() {
            opened.blocks.extend(dead_code::blocks_to_open(&project));
        }
        if opened.len() == known || pass == PASS_LIMIT || project.limit_passed.is_some() {
            return project;
        }
        pass += 1;
    }
}
