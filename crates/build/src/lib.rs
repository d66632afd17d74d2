//! What a project builds, in every configuration at once, and whether two versions build the same.
//!
//! Each version is walked, [read](read) into terms that both share, and replayed into its
//! [targets](state). From those come the [commands](commands), which are [compared](compare).
//!
//! This crate is inner: only cumigrate's own crates use it.

mod commands;
mod compare;
mod description;
mod listing;
mod read;
mod relocation;
mod space;
mod state;
mod text;
mod toolkit;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use cumigrate_model::{Condition, Project, Step, Tree, Version};

use commands::Build;
use compare::{Comparison, Found};
use read::surroundings::Cmake;
use read::{Names, Reader};
use relocation::{Relocated, Relocation};
use space::Space;
use state::State;

pub use commands::STANDARD_BEFORE_OPTIONS;
pub use compare::{Rival, Sources};
pub use description::{Caveat, Compile, Description, Line, Setting, describe};
pub use listing::{Configuration, Listed, list};
pub use space::Example;

const STANDARD_BUILD_TYPES: [&str; 5] = ["Release", "Debug", "RelWithDebInfo", "MinSizeRel", ""];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The builds differ only as a migration intends.
    Same,
    Differs(Vec<Observation>),
    Unknown(Vec<Observation>),
}

/// An answer, with what it takes to weigh one new version against another.
pub struct Examination {
    pub answer: Answer,
    /// Every way in which the versions may disagree, also behind code that the model does not
    /// follow. `None` if it gave up, or found no configuration to compare.
    pub open_points: Option<BTreeSet<String>>,
    /// The work that it took, in operations on conditions.
    pub effort: usize,
}

/// A step costs about as much as this many operations on conditions.
const EFFORT_OF_STEP: usize = 60;

/// A difference, or a doubt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    /// A sentence without its full stop, with code in backticks.
    pub what: String,
    /// A configuration in which it shows.
    pub example: Example,
    /// The file and the bytes of the old command that it concerns.
    pub place: Option<(PathBuf, std::ops::Range<usize>)>,
}

impl fmt::Display for Observation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.example.describe() {
            Some(configuration) => write!(out, "{configuration}, {}", self.what),
            None => out.write_str(&self.what),
        }
    }
}

/// The version that others are compared with. It is walked once for all of them.
pub struct Original {
    project: Project,
    relocation: Relocation,
    build_types: Vec<String>,
}

fn with_standard_types(own: &[String]) -> Vec<String> {
    let own = own
        .iter()
        .filter(|it| !STANDARD_BUILD_TYPES.iter().any(|known| known.eq_ignore_ascii_case(it)));
    STANDARD_BUILD_TYPES.map(str::to_owned).into_iter().chain(own.cloned()).collect()
}

fn build_of<'p>(project: &'p Project, space: &'p Space, names: &'p Names) -> Build<'p> {
    Build::generate(State::replay(Reader::new(project, space, names)))
}

impl Original {
    /// `entry` is the top `CMakeLists.txt`, and `build_types` are the project's own.
    pub fn walk(tree: &dyn Tree, entry: &Path, build_types: &[String]) -> Self {
        let build_types = with_standard_types(build_types);
        let relocation = Relocation::of(entry.parent().unwrap_or(entry));
        let entry = relocation.shown(entry);
        let cmake = Cmake { build_types: &build_types };
        let project = Project::load_within(&Relocated(tree, &relocation), &entry, &cmake);
        Self { project, relocation, build_types }
    }
}

/// `oldest` is the oldest CMake that the new version is meant for.
pub fn compare(
    original: &Original,
    new: &dyn Tree,
    oldest: Version,
    sources: &dyn Sources,
) -> Examination {
    let Original { project: old, relocation, build_types } = original;
    let sources = Relocated(sources, relocation);
    let gave_up = |why: &str| {
        let what = format!("the project is too intricate to compare: {why}");
        let doubt = Observation { what, example: Example::default(), place: None };
        Examination { answer: Answer::Unknown(vec![doubt]), open_points: None, effort: 0 }
    };
    if let Some((_, limit)) = old.limit_passed {
        return gave_up(limit);
    }
    let new = old.reload_within(&Relocated(new, relocation), &Cmake { build_types });
    if let Some((_, limit)) = new.limit_passed {
        return gave_up(limit);
    }
    let (space, names) = (
        Space::for_steps(old.steps().len() + new.steps().len()),
        Names::of([old, &new], build_types.clone(), oldest),
    );
    let before = build_of(old, &space, &names);
    space.is_on_new_side.set(true);
    let after = build_of(&new, &space, &names);
    let comparison =
        (!space.is_cut_short()).then(|| Comparison::of(&space, [&before, &after], &sources));
    let Some(Comparison { differences, doubts, mut open_points, possible, .. }) =
        comparison.filter(|_| !space.is_cut_short())
    else {
        return gave_up("its commands are too long or have too many forms");
    };
    open_points.extend(compare::rounds::carried_over(&new));
    let place =
        |step: &Step| (relocation.real(&old[step.site.file].path), old[step.site].span.range());
    let top = format!("`{}/", old[old.top()].source.display()).replace('\\', "/");
    let observed = |found: Vec<Found>| {
        let each = found.into_iter().map(|it| Observation {
            what: it.what.replace(&top, "`"),
            example: it.example,
            place: it.step.map(place),
        });
        each.collect()
    };
    let answer = match (differences.is_empty(), doubts.is_empty()) {
        (true, true) => Answer::Same,
        (true, false) => Answer::Unknown(observed(doubts)),
        (false, _) => Answer::Differs(observed(differences)),
    };
    let walk = new.logic.effort() + EFFORT_OF_STEP * new.steps().len();
    Examination {
        answer,
        open_points: (possible != Condition::NEVER).then_some(open_points),
        effort: 2 * walk + space.work(),
    }
}
