//! Chooses few configurations that together take the branches that matter.
//!
//! Each [goal](goals) is a condition. It is met by the fewest changes to the builder's
//! [settings](settings) that the [evaluator](evaluate) finds, and changes that do not get in one
//! another's way share a configuration.

mod evaluate;
mod goals;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::places::Place;
use crate::project::Project;
use crate::tree::Tree;
use crate::values::condition::Condition;
use evaluate::Evaluator;
use goals::Goals;
use settings::{BUILD_TYPE, Settings};

#[doc(hidden)]
pub use settings::{is_for_builders, on_this_platform};

/// Goals past this many changes are left, so that a large project costs a bounded time.
const MOST_PARTS: usize = 120;
/// How many conditions each stage may evaluate, which takes some seconds. Then it leaves the rest.
const EFFORT_LIMIT: usize = 20_000_000;

/// Values for cache entries, by name.
type Assignment = BTreeMap<String, String>;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Configurations {
    /// The most important first. Each is a list of groups of `NAME=VALUE`, and each group would do
    /// on its own for what it was chosen for.
    pub settings: Vec<Vec<Vec<String>>>,
    /// Those that the scripts name, beside Release.
    pub build_types: Vec<String>,
}

/// One version of a project.
pub struct ProjectVersion<'p> {
    pub project: &'p Project,
    pub tree: &'p dyn Tree,
    /// Whether a command is one that the other versions lack.
    pub is_edited: &'p dyn Fn(Place) -> bool,
}

struct Side<'p> {
    settings: Settings<'p>,
    goals: Goals,
}

/// The changes that meet one goal.
struct Part {
    changes: Assignment,
    /// What has to go on holding when it shares a configuration, by the side's index.
    keeps: Vec<(usize, Condition)>,
    /// Whether it takes targets out of the build, and could so hide what another part shows.
    removes: bool,
}

struct Chooser<'p> {
    sides: Vec<Side<'p>>,
    /// The builder's own settings, and those that turn CUDA on.
    base: Assignment,
    parts: Vec<Part>,
}

impl Configurations {
    /// `given` are settings, as `NAME=VALUE`, that stay as they are.
    pub fn choose(versions: &[ProjectVersion], given: &[String]) -> Self {
        let given: Assignment = (given.iter().filter_map(|setting| setting.split_once('=')))
            .map(|(name, value)| {
                (name.split(':').next().unwrap_or(name).to_owned(), value.to_owned())
            })
            .collect();
        let mut all = versions.iter().map(|it| Settings::of(it.project, &given)).collect_vec();
        Settings::keep_shared(&mut all);
        let sides = versions
            .iter()
            .zip(all)
            .map(|(version, settings)| Side { goals: Goals::of(version, &settings), settings });
        let mut chooser =
            Chooser { sides: sides.collect(), base: given.clone(), parts: Vec::new() };
        let ways_to_cuda = chooser.turn_cuda_on();
        let edited = chooser.meet(|goals| &goals.edited);
        chooser.meet(|goals| &goals.others);
        chooser.try_values();

        let spell = |changes: &Assignment| {
            let all =
                chooser.with(changes).into_iter().filter(|(name, _)| !given.contains_key(name));
            all.map(|(name, value)| format!("{name}={value}")).collect_vec()
        };
        let merged = chooser.merge(edited).into_iter();
        let merged = merged.map(|parts| parts.iter().map(|part| spell(&part.changes)).collect());
        let first = ways_to_cuda
            .iter()
            .map(|way| vec![way.iter().map(|(name, value)| format!("{name}={value}")).collect()]);
        let build_types = chooser.sides.iter().flat_map(|side| side.settings.build_types.clone());
        Self {
            settings: first.chain(merged).collect(),
            build_types: build_types.unique_by(|it| it.to_lowercase()).collect(),
        }
    }
}

impl Chooser<'_> {
    fn begin_stage(&self) {
        self.sides.iter().for_each(|side| side.settings.effort.set(0));
    }

    fn has_time(&self) -> bool {
        self.sides.iter().map(|side| side.settings.effort.get()).sum::<usize>() < EFFORT_LIMIT
    }

    fn has_room(&self) -> bool {
        self.parts.len() < MOST_PARTS && self.has_time()
    }

    fn with(&self, changes: &Assignment) -> Assignment {
        self.base.clone().into_iter().chain(changes.clone()).collect()
    }

    fn evaluator(&self, side: usize, changes: &Assignment) -> Evaluator<'_> {
        Evaluator::new(&self.sides[side].settings, self.with(changes))
    }

    /// Makes the cheapest way to CUDA part of every later configuration, unless none is needed.
    fn turn_cuda_on(&mut self) -> Option<Assignment> {
        let side = self.sides.first()?;
        let goals = side.goals.cuda.iter().take_while(|_| self.has_time());
        let ways = goals.filter_map(|&goal| self.solve(0, goal));
        let way = ways.min_by_key(Assignment::len).filter(|way| !way.is_empty())?;
        self.base.extend(way.clone());
        Some(way)
    }

    /// Changes under which the goal may hold, and no fatal error is certain.
    fn solve(&self, side: usize, mut goal: Condition) -> Option<Assignment> {
        const MOST_ERRORS: usize = 4;
        let Side { settings, goals } = &self.sides[side];
        let start = self.evaluator(side, &Assignment::new());
        for _ in 0..MOST_ERRORS {
            let changes = start.changes_for(goal)?;
            let after = self.evaluator(side, &changes);
            match goals.errors.iter().find(|&&error| {
                after.holds(error) == Some(true) && start.holds(error) != Some(true)
            }) {
                Some(&error) => goal = settings.project.logic.unless(goal, error),
                None => return Some(changes),
            }
        }
        None
    }

    /// Returns how many parts there then are.
    fn meet(&mut self, pick: fn(&Goals) -> &Vec<Condition>) -> usize {
        self.begin_stage();
        for side in 0..self.sides.len() {
            let start = self.evaluator(side, &Assignment::new());
            let open =
                pick(&self.sides[side].goals).iter().filter(|&&it| start.holds(it) != Some(true));
            for goal in open.copied().collect_vec() {
                if let Some(changes) = self.has_room().then(|| self.solve(side, goal)).flatten() {
                    self.add(changes, Some((side, goal)));
                }
            }
        }
        self.parts.len()
    }

    fn try_values(&mut self) {
        self.begin_stage();
        let values =
            self.sides.iter().flat_map(|side| side.goals.values.clone()).unique().collect_vec();
        for (name, value) in values {
            let is_tried = self.parts.iter().any(|part| part.changes.get(&name) == Some(&value));
            if !is_tried && !self.base.contains_key(&name) && self.has_room() {
                self.add([(name, value)].into(), None);
            }
        }
    }

    fn add(&mut self, changes: Assignment, goal: Option<(usize, Condition)>) {
        // The build types are tried anyway.
        if changes.keys().all(|name| name == BUILD_TYPE) {
            return;
        }
        if let Some(known) = self.parts.iter_mut().find(|part| part.changes == changes) {
            return known.keeps.extend(goal);
        }
        let (before, after) = (self.evaluator(0, &Assignment::new()), self.evaluator(0, &changes));
        let goals = &self.sides[0].goals;
        let is_new = |it: &Condition| after.may_hold(*it) && !before.may_hold(*it);
        let is_edited =
            goal.is_some_and(|(side, goal)| self.sides[side].goals.edited.contains(&goal));
        if !is_edited && goals.downloads.iter().any(is_new)
            || goal.is_none() && self.is_fatal(&changes)
        {
            return;
        }
        let removes = goals.targets.iter().any(|&it| before.may_hold(it) && !after.may_hold(it));
        let kept = if removes { &goals.cuda } else { &goals.targets };
        let kept = kept.iter().filter(|&&it| after.may_hold(it)).take(if removes {
            1
        } else {
            usize::MAX
        });
        let keeps = kept.map(|&it| (0, it)).chain(goal).collect();
        self.parts.push(Part { changes, keeps, removes });
    }

    fn is_fatal(&self, changes: &Assignment) -> bool {
        let (before, after) = (self.evaluator(0, &Assignment::new()), self.evaluator(0, changes));
        let mut errors = self.sides[0].goals.errors.iter();
        errors.any(|&error| after.holds(error) == Some(true) && before.holds(error) != Some(true))
    }

    /// The first `important` parts are placed first.
    fn merge(&self, important: usize) -> Vec<Vec<&Part>> {
        let mut configurations: Vec<Vec<&Part>> = Vec::new();
        let order = self
            .parts
            .iter()
            .enumerate()
            .sorted_by_key(|(index, part)| (*index >= important, part.removes));
        self.begin_stage();
        for (_, part) in order {
            match configurations.iter_mut().find(|parts| self.go_together(parts, part)) {
                Some(parts) => parts.push(part),
                None => configurations.push(vec![part]),
            }
        }
        configurations
    }

    fn go_together(&self, parts: &[&Part], new: &Part) -> bool {
        let all = || parts.iter().copied().chain([new]);
        let changes: Assignment = all().flat_map(|part| part.changes.clone()).collect();
        let agrees = |part: &Part| {
            part.removes == new.removes
                && part.changes.get(BUILD_TYPE) == new.changes.get(BUILD_TYPE)
                && part.changes.iter().all(|(name, value)| changes[name] == *value)
        };
        if !all().all(agrees) || !self.has_time() || self.is_fatal(&changes) {
            return false;
        }
        let evaluators =
            (0..self.sides.len()).map(|side| self.evaluator(side, &changes)).collect_vec();
        let keeps: BTreeSet<_> = all().flat_map(|part| &part.keeps).collect();
        keeps.into_iter().all(|&(side, goal)| evaluators[side].may_hold(goal))
    }
}
