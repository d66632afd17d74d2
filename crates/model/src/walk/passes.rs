//! The ways to load a project, each of which walks it until nothing is left to open.

use std::path::Path;

use cumigrate_rules::toolkits::Release;

use super::{Surroundings, Walker, costly, dead_code};
use crate::opened::{Depth, Opened};
use crate::project::Project;
use crate::tree::Tree;

/// Each pass opens what the one before it found.
const PASS_LIMIT: usize = 7;

impl Project {
    /// Walks the project from `entry`: a `CMakeLists.txt`, or a script that no project reaches.
    pub fn load(tree: &dyn Tree, entry: &Path) -> Self {
        walk(tree, entry, Given::default())
    }

    /// Walks an edited version of this project. It starts with all open that this walk has opened,
    /// which saves most passes.
    pub fn reload(&self, tree: &dyn Tree) -> Self {
        walk(tree, &self.files[0].path, Given { like: Some(self), ..Given::default() })
    }

    /// Walks only what can run with one release of the toolkit.
    pub fn load_for_toolkit(tree: &dyn Tree, entry: &Path, toolkit: Release) -> Self {
        walk(tree, entry, Given { toolkit: Some(toolkit), ..Given::default() })
    }

    /// Walks only what can run, with what CMake sets taken from `surroundings`.
    #[doc(hidden)]
    pub fn load_within(tree: &dyn Tree, entry: &Path, surroundings: &dyn Surroundings) -> Self {
        walk(tree, entry, Given { surroundings: Some(surroundings), ..Given::default() })
    }

    /// [`Self::reload`] for such a walk.
    #[doc(hidden)]
    pub fn reload_within(&self, tree: &dyn Tree, surroundings: &dyn Surroundings) -> Self {
        let given = Given { toolkit: None, surroundings: Some(surroundings), like: Some(self) };
        walk(tree, &self.files[0].path, given)
    }
}

/// What a walk is told beside the scripts. If it is told anything, dead code stays closed.
#[derive(Clone, Copy, Default)]
struct Given<'w> {
    /// The release that a load finds.
    toolkit: Option<Release>,
    surroundings: Option<&'w dyn Surroundings>,
    /// The walk of another version.
    like: Option<&'w Project>,
}

fn walk(tree: &dyn Tree, entry: &Path, given: Given) -> Project {
    let deepest = if given.toolkit.is_some() { Depth::Skimming } else { Depth::Whole };
    let deepest = given.like.map_or(deepest, |like| like.opened.depth);
    let mut depth = deepest;
    loop {
        let (project, could_have_skimmed) = walk_in_passes(tree, entry, given, depth);
        depth = match depth {
            _ if project.limit_passed.is_none() => return project,
            Depth::Whole if could_have_skimmed => Depth::Skimming,
            Depth::Whole | Depth::Skimming => Depth::Sparse,
            Depth::Sparse => return project,
        };
    }
}

/// Also says whether a skimming walk would have gone otherwise.
fn walk_in_passes(tree: &dyn Tree, entry: &Path, given: Given, depth: Depth) -> (Project, bool) {
    let Given { toolkit, surroundings, like } = given;
    let mut opened =
        like.map(|like| like.opened.carried_over(&like.files, tree)).unwrap_or_default();
    let (mut pass, mut follows_every_loop) = (1, opened.follows_every_loop);
    let mut could_have_skimmed = false;
    loop {
        let mut walker = Walker {
            toolkit,
            surroundings,
            depth_of_walk: depth,
            follows_every_loop,
            ..Walker::new(tree, entry, &opened)
        };
        let keeps_all = surroundings.is_some() && depth == Depth::Whole;
        walker.project.variables.keeps_all = keeps_all;
        walker.take_from_surroundings(None);
        walker.enter(entry);
        if keeps_all && !walker.has_passed_a_limit() {
            walker.project.logic.allow_effort(usize::MAX);
        }
        could_have_skimmed |= keeps_all || walker.could_have_skimmed.get();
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
            let opened = Opened { depth, follows_every_loop, ..opened };
            return (Project { opened, ..project }, could_have_skimmed);
        }
        pass += 1;
    }
}
