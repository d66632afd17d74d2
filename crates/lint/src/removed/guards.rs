//! Whether the tests around some code keep it from a release of the toolkit.

use std::cmp::Ordering;

use cumigrate_model::{Atom, Condition, Content};
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits::Release;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::build::expressions;
use crate::conditions::{asks_about, is_for_older_cmake, is_opaque, name, symbols};
use crate::context::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guard {
    Certain,
    /// A test whose answer the model does not have may well be one.
    Possible,
    Absent,
}

pub(crate) struct Guards<'c, 'p> {
    context: &'c Context<'p>,
    probes: FxHashSet<String>,
    /// Where the project insists on one release, and which.
    pins: Vec<(Condition, Release)>,
}

impl<'c, 'p> Guards<'c, 'p> {
    pub fn new(context: &'c Context<'p>) -> Self {
        let finds = context.toolkit_finds().chain(context.project.loads());
        let exact = finds.filter(|find| find.has("EXACT") && find.has("REQUIRED"));
        let pins = exact.filter_map(|find| Some((find.when, pinned(&find.word(1)?)?)));
        Self { context, probes: context.probes(), pins: pins.unique().collect() }
    }

    /// Whether a find turns the release away as too old.
    pub fn asks_for_newer(&self, when: Condition, release: Release) -> bool {
        let finds = self.context.toolkit_finds().chain(self.context.project.loads());
        let mut finds = finds.filter(|find| self.context.logic.implies(when, find.when));
        finds.any(|find| find.word(1).and_then(|it| it.parse::<Release>().ok()) > Some(release))
    }

    pub fn of(&self, when: Condition, release: Release) -> Guard {
        let logic = self.context.logic;
        let atoms = logic.atoms(when);
        let mut pins = self.pins.iter().filter(|(pinned, _)| logic.implies(when, *pinned));
        if atoms.iter().any(|atom| tests_version(atom) && decide(atom, release).is_none())
            || pins.any(|&(_, pinned)| pinned < release)
            || !self.context.accepts(when, |atom| decide(atom, release))
        {
            Guard::Certain
        } else if atoms.iter().any(is_opaque)
            || is_for_older_cmake(logic, when)
            || asks_about(logic, when, |name| {
                self.probes.contains(name) || name.starts_with("CMAKE_CUDA_ARCHITECTURES_")
            })
        {
            Guard::Possible
        } else {
            Guard::Absent
        }
    }
}

/// The newest release that is exactly this version. `12` stands for every 12.x.
fn pinned(version: &str) -> Option<Release> {
    let Release(major, minor) = version.parse().ok()?;
    Some(Release(major, if version.contains('.') { minor } else { u32::MAX }))
}

fn tests_version(atom: &Atom) -> bool {
    symbols(atom).into_iter().filter_map(name).any(|name| MODERN.toolkit_version.is_match(name))
        || expressions::asked(atom)
            .is_some_and(|text| text.contains("VERSION") || text.contains("TARGET_EXISTS:CUDA::"))
}

/// The answer that a release gives to a comparison of its version with a number.
fn decide(atom: &Atom, Release(major, minor): Release) -> Option<bool> {
    let Atom::Test(operator, sides) = atom else { return None };
    let ([variable], [Content::Text(number)]) =
        (sides.first()?.as_slice(), sides.get(1)?.as_slice())
    else {
        return None;
    };
    let version = match name(variable.symbol()?)? {
        "CUDA_VERSION_MAJOR" | "CUDAToolkit_VERSION_MAJOR" => [major, 0, 0],
        "CUDA_VERSION_MINOR" | "CUDAToolkit_VERSION_MINOR" => [minor, 0, 0],
        "CUDA_VERSION" | "CUDA_VERSION_STRING" => [major, minor, 0],
        // These end in a build number, which is never zero.
        "CUDAToolkit_VERSION" | "CMAKE_CUDA_COMPILER_VERSION" => [major, minor, 1],
        _ => return None,
    };
    let parts: Vec<u32> = number.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let order = version.into_iter().cmp(parts.into_iter().chain([0, 0]).take(3));
    match operator.trim_start_matches("VERSION_") {
        "LESS" => Some(order == Ordering::Less),
        "GREATER" => Some(order == Ordering::Greater),
        "EQUAL" => Some(order == Ordering::Equal),
        _ => None,
    }
}
