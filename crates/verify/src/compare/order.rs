//! Compares the graphs of two builds: what each step waits for, what makes it run again, and what
//! `all` and each custom target build.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Context;
use super::custom::Steps;
use super::speller::Speller;
use crate::files;
use crate::judgement::findings::Findings;
use crate::plan::{Plan, Rule};
use crate::report::{Aspect, Place, Side};
use crate::request::Sides;

/// A step, by a name that both sides share. Other rules only hand on what they depend on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    /// Its source, and the target that takes the object.
    Compile(Place),
    /// A PTX, cubin or fatbin file.
    DeviceFile(String),
    Link(String),
    Custom(String),
}

struct Order<'a> {
    speller: &'a Speller<'a>,
    plan: &'a Plan,
    work: BTreeMap<usize, Vec<Work>>,
}

#[derive(Default)]
struct Needs {
    /// The steps that have run before it, but for plain compiles.
    earlier: BTreeSet<Work>,
    /// The files and steps whose change runs it again.
    triggers: BTreeSet<String>,
    /// What a custom command is declared to write.
    results: BTreeSet<String>,
}

pub(super) fn compare(context: &Context, steps: &Sides<Steps>, findings: &mut Findings) {
    let order = |side| Order::new(context.spellers.get(side), steps.get(side));
    let orders = Sides { before: order(Side::Before), after: order(Side::After) };
    let needs = orders.map(Order::needs);
    // A step that one side lacks is reported as that, and not again for all that waits for it.
    let is_shared =
        |work: &&Work| needs.before.contains_key(work) && needs.after.contains_key(work);

    for (work, old) in &needs.before {
        let Some(new) = needs.after.get(work) else { continue };
        let place = work.place(context.plans.before);
        let is_compile = matches!(work, Work::Compile(_) | Work::DeviceFile(_));
        // FindCUDA's compiles waited for whole libraries, and not for their target's own headers.
        let matters = |earlier: &&Work| !is_compile || matches!(earlier, Work::Custom(_));
        let of = |needs: &Needs| -> BTreeSet<String> {
            let earlier = needs.earlier.iter().filter(is_shared).filter(matters);
            let earlier = earlier.map(|work| format!("on {}", work.name()));
            let triggers = needs.triggers.iter().map(|it| format!("on changes to {it}"));
            let results = needs.results.iter().map(|it| format!("of {it} on this command"));
            earlier.chain(triggers).chain(results).collect()
        };
        // The device files of one call are now a library, which is waited for as a whole.
        let siblings = new.earlier.iter().filter(|it| matches!(it, Work::DeviceFile(_)));
        let siblings = siblings.map(|work| format!("on {}", work.name())).collect_vec();
        let waited_for_one = old.earlier.iter().any(|it| matches!(it, Work::DeviceFile(_)));
        let (before, mut after) = (of(old), of(new));
        after.retain(|need| {
            before.contains(need) || !(is_compile || waited_for_one && siblings.contains(need))
        });
        findings.compare_sets(Aspect::BuildOrder, &place, &before, &after);
    }

    let new_targets: HashSet<_> =
        context.plans.after.model.targets.iter().map(|it| &*it.name).collect();
    for goal in context.plans.before.custom_targets().chain(["all"]) {
        let place = Place { target: Some(goal.to_owned()), ..Place::default() };
        if goal != "all" && !new_targets.contains(goal) {
            findings.lost(Aspect::BuildGoal, &Place::default(), goal);
            continue;
        }
        let built = orders.map(|order| {
            let all = order.built_for(goal);
            // A compile that goes into an artifact comes and goes with it.
            let is_linked = |work: &&Work| matches!(work, Work::Compile(it) if it.target.is_some());
            all.iter().filter(is_shared).filter(|it| !is_linked(it)).map(Work::name).collect()
        });
        findings.compare_sets(Aspect::BuildGoal, &place, &built.before, &built.after);
    }
}

/// The rules that `all`, a link or a custom target needs. Others run only if asked for by name.
pub(super) fn needed_rules(plan: &Plan) -> HashSet<usize> {
    let goals = plan.custom_targets().chain(["all"]).filter_map(|goal| rule_of_goal(plan, goal));
    rules_behind(plan, goals.chain(plan.links.iter().map(|link| link.rule)).collect())
}

fn makers(plan: &Plan, rule: &Rule) -> impl Iterator<Item = usize> {
    let files = rule.inputs.iter().chain(&rule.waits_for);
    files.filter_map(|file| plan.graph.maker(file))
}

pub(super) fn rules_behind(plan: &Plan, mut pending: Vec<usize>) -> HashSet<usize> {
    let mut seen = HashSet::new();
    while let Some(index) = pending.pop() {
        if seen.insert(index) {
            pending.extend(makers(plan, &plan.graph.rules[index]));
        }
    }
    seen
}

pub(super) fn rule_of_goal(plan: &Plan, goal: &str) -> Option<usize> {
    let target = plan.model.targets.iter().find(|target| target.name == goal);
    let for_make = target.map(|it| it.folder.join(format!("CMakeFiles/{goal}.dir/all")));
    let mut names = for_make.into_iter().chain([plan.folders.build.join(goal)]);
    names.find_map(|name| plan.graph.maker(&name))
}

impl Work {
    fn name(&self) -> String {
        match self {
            Self::Compile(place) => format!("the object of {}", place.source.iter().format("")),
            Self::DeviceFile(name) | Self::Link(name) => name.clone(),
            Self::Custom(text) => format!("`{text}`"),
        }
    }

    fn place(&self, plan: &Plan) -> Place {
        let target = |artifact: &String| {
            let link = plan.links.iter().find(|link| plan.folders.label(&link.output) == *artifact);
            link.map(|link| plan.target_name(link))
        };
        match self {
            Self::Compile(place) => {
                Place { target: place.target.as_ref().and_then(target), ..place.clone() }
            }
            Self::Link(artifact) => Place { target: target(artifact), ..Place::default() },
            _ => Place { source: Some(self.name()), ..Place::default() },
        }
    }
}

impl<'a> Order<'a> {
    fn new(speller: &'a Speller<'a>, steps: &Steps) -> Self {
        let plan = speller.plan;
        let (label, consumers) = (|path: &Path| plan.folders.label(path), plan.consumers());
        let mut work: BTreeMap<usize, Vec<Work>> = BTreeMap::new();
        for link in &plan.links {
            work.entry(link.rule).or_default().push(Work::Link(label(&link.output)));
        }
        // Commands before and after a link run with it.
        for (&rule, text) in steps {
            // Ninja makes a library's other names in a step of its own, which belongs to the link.
            let kind = if text.contains(" -E cmake_symlink_") { Work::Link } else { Work::Custom };
            work.entry(rule).or_insert_with(|| vec![kind(text.clone())]);
        }
        for compile in &plan.compiles {
            let (work, source) = (work.entry(compile.rule).or_default(), label(&compile.source));
            let object = |target| {
                Work::Compile(Place { target, source: Some(source.clone()), symbol: None })
            };
            match consumers.get(compile.output.as_path()) {
                _ if compile.format().is_device_only() => {
                    work.push(Work::DeviceFile(format!(
                        "the {} of {source}",
                        compile.format().extension()
                    )));
                }
                Some(links) => {
                    work.extend(links.iter().map(|link| object(Some(label(&link.output)))));
                }
                None => work.push(object(None)),
            }
        }
        Self { speller, plan, work }
    }

    fn needs(&self) -> BTreeMap<Work, Needs> {
        let mut all: BTreeMap<Work, Needs> = BTreeMap::new();
        // The compiles of one target wait for the same.
        let mut known: BTreeMap<Vec<usize>, BTreeSet<Work>> = BTreeMap::new();
        for (&index, works) in &self.work {
            let rule = &self.plan.graph.rules[index];
            let earlier =
                known.entry(makers(self.plan, rule).collect()).or_insert_with_key(|makers| {
                    let mut earlier = self.reached_from(makers.clone());
                    earlier.retain(|work| !matches!(work, Work::Compile(_)));
                    earlier
                });
            for work in works {
                let needs = all.entry(work.clone()).or_default();
                let is_custom = matches!(work, Work::Custom(_));
                needs.earlier.extend(earlier.iter().cloned());
                needs.triggers.extend(self.triggers(rule, is_custom));
                needs.results.extend(
                    rule.outputs.iter().filter(|_| is_custom).filter_map(|it| self.own_file(it)),
                );
            }
        }
        all
    }

    fn reached_from(&self, pending: Vec<usize>) -> BTreeSet<Work> {
        let rules = rules_behind(self.plan, pending);
        rules.iter().filter_map(|index| self.work.get(index)).flatten().cloned().collect()
    }

    fn built_for(&self, goal: &str) -> BTreeSet<Work> {
        self.reached_from(rule_of_goal(self.plan, goal).into_iter().collect())
    }

    /// Compiles and links are compared with their inputs elsewhere, so for them only files count
    /// that no rule makes.
    fn triggers(&self, rule: &Rule, is_custom: bool) -> Vec<String> {
        let mut triggers = Vec::new();
        let mut pending: Vec<&PathBuf> = rule.inputs.iter().collect();
        let mut seen = HashSet::new();
        while let Some(file) = pending.pop() {
            let maker = self.plan.graph.maker(file);
            let other = maker.map(|maker| &self.plan.graph.rules[maker]);
            match (maker.and_then(|maker| self.work.get(&maker)), other) {
                _ if !seen.insert(file) => {}
                (Some(works), _) => {
                    triggers.extend(works.iter().filter(|_| is_custom).map(Work::name));
                }
                (None, Some(other)) if is_custom => pending.extend(&other.inputs),
                (None, Some(_)) => {}
                (None, None) => triggers.extend(self.own_file(file)),
            }
        }
        triggers
    }

    fn own_file(&self, file: &Path) -> Option<String> {
        let root = &self.plan.folders.site.root;
        let is_own = file.starts_with(root) && !files::is_cmakes_own(file, root);
        is_own.then(|| self.speller.spell(&file.to_string_lossy(), root))
    }
}
