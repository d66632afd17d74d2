//! `minimum-too-low`: CUDA features that the declared minimum CMake lacks.

use std::cmp::Reverse;

use cumigrate_model::{Condition, Item, Place, Step, Version, is_true, parse_version};
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits;
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use crate::build::{CudaTarget, words};
use crate::conditions::{asks_about, asks_about_cmake};
use crate::context::Context;
use crate::directories::Inherited;
use crate::{Finding, Fix, fix};

/// Below this, `FindPkgConfig` and other modules behave by the minimum itself, not by a policy.
const MODULES_IGNORE_MINIMUM: Version = (3, 1);

/// One use of something that came with a version of CMake.
struct Need<'p> {
    step: &'p Step,
    place: Place,
    what: String,
    since: Version,
    /// Whether every configuration depends on it.
    is_essential: bool,
}

pub(crate) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let declarations = highest_minimums(context);
    let project = context.project;
    let inherited = Inherited::new(project, project.steps_named(&["cmake_minimum_required"]));
    let considered = newest_tested(context);
    let unmet = needs(context, targets).into_iter().filter_map(|need| {
        let count = declarations.partition_point(|(_, declaration)| declaration.id < need.step.id);
        let &(highest, _) = declarations[..count].last()?;
        // That of a bundled project counts too, but is not the one to raise.
        let declaration = inherited.before(need.step).min_by_key(|one| Reverse(minimum(one)))?;
        (highest.max(considered) < need.since).then_some((declaration, need))
    });
    // For each declaration, the newest need, and the newest that no configuration can do without.
    let newest_first =
        unmet.sorted_by_key(|(_, need)| (Reverse((need.since, need.is_essential)), need.step.id));
    let mut settled = FxHashSet::default();
    let chosen = newest_first.filter(|(declaration, need)| {
        let is_open = !settled.contains(&declaration.site);
        settled.extend(need.is_essential.then_some(declaration.site));
        is_open
    });
    let chosen = chosen.unique_by(|(declaration, need)| (declaration.site, need.is_essential));
    chosen.filter_map(|(declaration, need)| finding(context, declaration, &need)).collect()
}

/// The newest CMake that any part of the project asks for.
pub(crate) fn highest(context: &Context) -> Version {
    highest_minimums(context).last().map(|&(version, _)| version).unwrap_or_default()
}

/// The declarations that ask for more than all before them.
fn highest_minimums<'p>(context: &Context<'p>) -> Vec<(Version, &'p Step)> {
    let mut highest: Vec<(Version, &Step)> = Vec::new();
    for step in context.project.steps_named(&["cmake_minimum_required"]) {
        let minimum = minimum(step);
        if highest.last().is_none_or(|&(earlier, _)| earlier < minimum) {
            highest.push((minimum, step));
        }
    }
    highest
}

/// One that cannot be read may be anything.
fn minimum(declaration: &Step) -> Version {
    range(declaration).and_then(|(low, _)| parse_version(&low)).unwrap_or((u32::MAX, 0))
}

/// The minimum and the policy version of a declaration.
fn range(declaration: &Step) -> Option<(String, String)> {
    let text = declaration.after("VERSION")?.text()?;
    let (low, high) = text.split_once("...").unwrap_or((&text, &text));
    Some((low.to_owned(), high.to_owned()))
}

impl<'p> Need<'p> {
    /// The need of a command, or of one argument. `None` behind a test of CMake's version.
    fn new(
        context: &Context,
        step: &'p Step,
        item: Option<&Item>,
        what: String,
        since: &str,
    ) -> Option<Self> {
        let when = context.logic.and(step.when, item.map_or(Condition::ALWAYS, |item| item.when));
        let place = match item {
            Some(item) => context.argument(step.site, item.argument),
            None => context.project.place(step.site),
        };
        let is_guarded = asks_about_cmake(context.logic, when)
            || asks_about(context.logic, when, |name| name == "CMAKE_CUDA_COMPILE_FEATURES");
        let since = parse_version(since).filter(|_| !is_guarded)?;
        Some(Self { step, place, what, since, is_essential: when == Condition::ALWAYS })
    }

    fn only_if(self, matters: bool) -> Self {
        Self { is_essential: self.is_essential && matters, ..self }
    }
}

fn needs<'p>(context: &Context<'p>, targets: &[CudaTarget]) -> Vec<Need<'p>> {
    let (project, since) = (context.project, &MODERN.since);
    let language = context.enablings.iter().filter_map(|&(step, _)| {
        Need::new(context, step, None, "the CUDA language".to_owned(), &since.language)
    });
    let has_own_module =
        project.files().iter().any(|file| file.path.ends_with("FindCUDAToolkit.cmake"));
    let finds = context.toolkit_finds().filter(|_| !has_own_module).filter_map(|step| {
        let need =
            Need::new(context, step, None, "FindCUDAToolkit".to_owned(), &since.toolkit_package);
        Some(need?.only_if(step.has("REQUIRED")))
    });
    let settings = of_properties(context).into_iter().map(|need| need.only_if(!targets.is_empty()));
    let words =
        of_words(context).into_iter().filter(|need| !has_own_module || !need.what.contains("::"));
    language.chain(finds).chain(settings).chain(words).collect()
}

fn of_properties<'p>(context: &Context<'p>) -> Vec<Need<'p>> {
    let on_targets = context.targets.properties.iter().filter(|property| property.kind == "TARGET");
    let on_targets = on_targets.map(|property| (property.step, property.name, property.values));
    let as_variables = context.project.steps_named(&["set"]).filter_map(|step| {
        let (name, values) = step.items.split_first()?;
        step.writes.first()?.name.starts_with("CMAKE_CUDA_").then_some((step, name, values))
    });
    let mut needs = Vec::new();
    for (step, item, values) in on_targets.chain(as_variables) {
        let name = item.value.outline();
        let property = name.strip_prefix("CMAKE_").unwrap_or(&name);
        // An older CMake does what these values ask for.
        let is_as_before = |value: &Item| {
            value.text().is_some_and(|text| !is_true(&text) || text.eq_ignore_ascii_case("static"))
        };
        if values.iter().take_while(|value| !value.is("CACHE")).all(is_as_before) {
            continue;
        }
        if let Some(since) = MODERN.since.properties.get(property) {
            needs.extend(Need::new(context, step, Some(item), format!("`{name}`"), since));
        }
        for (value, since) in MODERN.since.values.get(property).into_iter().flatten() {
            if let Some(item) = values.iter().find(|item| item.is(value)) {
                needs.extend(Need::new(
                    context,
                    step,
                    Some(item),
                    format!("`{name}` set to {value}"),
                    since,
                ));
            }
        }
    }
    needs
}

fn of_words<'p>(context: &Context<'p>) -> Vec<Need<'p>> {
    let project = context.project;
    let users = project.steps().iter().filter(|step| {
        let name = project.name(step);
        name.starts_with("target_")
            || name.ends_with("_options")
            || name.starts_with("add_custom_")
            || name == "link_libraries"
            || name.starts_with("set_") && !step.items.iter().take(2).any(is_toolkits_target)
    });
    // The project may make up for a target that an older CMake lacks.
    let tests = project.steps_named(&["if", "elseif"]).flat_map(|test| &test.items);
    let tested: FxHashSet<_> = tests.filter_map(Item::text).collect();
    let mut needs = Vec::new();
    for (step, item) in users.flat_map(|step| step.items.iter().map(move |item| (step, item))) {
        let text = item.value.outline();
        let used = MODERN.since.words.iter().filter(|(word, _)| {
            if word.starts_with('$') { text.contains(*word) } else { text == **word }
        });
        for (word, since) in used.filter(|_| !tested.contains(&text)) {
            let what = format!("`{}`", word.trim_start_matches("$<"));
            needs.extend(Need::new(context, step, Some(item), what, since));
        }
        if !text.contains("CUDA::") || text.contains("_EXISTS:") {
            continue;
        }
        let when = context.logic.and(step.when, item.when);
        for word in words::of_list(&item.value, when, context.logic) {
            for found in regex!(r"\bCUDA::([\w?]+)").captures_iter(&word.text) {
                let (target, [name]) = found.extract();
                let is_made = context
                    .targets
                    .get(&target.into())
                    .is_some_and(|it| !it.definitions.is_empty());
                let since = toolkits::target_since(name).filter(|&since| {
                    since != MODERN.since.toolkit_package && !tested.contains(target) && !is_made
                });
                let is_guarded = asks_about_cmake(context.logic, word.when);
                let need = since.filter(|_| !is_guarded).and_then(|since| {
                    Need::new(context, step, Some(item), format!("`{target}`"), since)
                });
                let is_always = word.when == Condition::ALWAYS && word.text == target;
                needs.extend(need.map(|need| need.only_if(is_always)));
            }
        }
    }
    needs
}

fn is_toolkits_target(item: &Item) -> bool {
    item.value.outline().starts_with("CUDA::")
}

/// The newest CMake that the project tests for. It has thought of all older ones.
fn newest_tested(context: &Context) -> Version {
    let tests = context.reads("CMAKE_VERSION").iter().filter(|(step, _)| context.is_test(step));
    let words = tests.flat_map(|(test, _)| &test.items).filter_map(Item::text);
    words
        .filter(|word| word.contains('.'))
        .filter_map(|word| parse_version(&word))
        .max()
        .unwrap_or_default()
}

fn finding(context: &Context, declaration: &Step, need: &Need) -> Option<Finding> {
    let project = context.project;
    let (minimum, policies) = range(declaration)?;
    let since = format!("{}.{}", need.since.0, need.since.1);
    let message = format!("{} needs CMake {since}, but the project asks for {minimum}", need.what);
    let finding = context.finding("minimum-too-low", need.place, message);
    if !need.is_essential {
        let help = format!("raise the minimum, or stop a CMake older than {since} in this branch");
        return Some(finding.with_help(help).at_most(Severity::Note));
    }
    let written = context.argument(declaration.site, declaration.after("VERSION")?.argument);
    // A higher minimum switches policies too, so the old ones are asked for again.
    let edits = if parse_version(&policies)? >= need.since {
        vec![fix::replace(project, written, format!("{since}...{policies}"))]
    } else {
        let kept = format!("cmake_policy(VERSION {policies})");
        vec![
            fix::replace(project, written, since.as_str()),
            fix::insert_after(project, declaration.site, &kept),
        ]
    };
    let is_spelled = context.bytes(written).starts_with(minimum.as_bytes());
    let finding = finding.with_help(format!("use cmake_minimum_required(VERSION {since})"));
    let is_safe = parse_version(&minimum)? >= MODULES_IGNORE_MINIMUM;
    Some(finding.with_fix(is_spelled.then_some(Fix { is_safe, edits })))
}
