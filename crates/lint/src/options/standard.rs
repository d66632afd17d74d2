//! `overridden-standard`: a `-std` flag that CMake's own follows.

use std::collections::BTreeMap;

use cumigrate_model::{Condition, Place};
use cumigrate_rules::Severity;
use itertools::Itertools;

use crate::build::{self, CudaTarget, Route, Setting};
use crate::conditions::{asks_about_cmake, coincide};
use crate::context::Context;
use crate::directories::Inherited;
use crate::{Finding, Fix, fix};

/// The dialects, oldest first.
const LEVELS: [&str; 8] = ["98", "03", "11", "14", "17", "20", "23", "26"];
/// Where one of these is nvcc's default and not required, CMake 3.22 passes no flag (CMP0128).
const USUAL_DEFAULTS: [&str; 2] = ["14", "17"];

/// What becomes of a flag on one target.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Kept,
    /// That depends on the compilers' defaults.
    MayLose,
    LosesTo(&'static str, &'static str),
}

pub(super) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let mut fates: BTreeMap<Place, (&Setting, Vec<Fate>)> = BTreeMap::new();
    for target in targets {
        let flags = target.settings.iter().filter(|setting| {
            matches!(setting.route, Route::Flags)
                && setting.long() == Some("--std")
                && !asks_about_cmake(context.logic, setting.when())
        });
        for flag in flags {
            if let (Some(place), Some(fate)) = (flag.place(context), fate(context, target, flag)) {
                fates.entry(place).or_insert((flag, Vec::new())).1.push(fate);
            }
        }
    }
    let mut properties = context.targets.properties.iter();
    let has_standard = !context.writes("CMAKE_CUDA_STANDARD").is_empty()
        || properties.any(|property| property.name.is("CUDA_STANDARD"));
    let definitions = context.targets.all().flat_map(|target| &target.definitions);
    let definitions =
        Inherited::new(context.project, definitions.copied().sorted_by_key(|made| made.id));
    let findings = fates.into_iter().filter_map(|(place, (flag, fates))| {
        let text = flag.text();
        let finding = |message| context.finding("overridden-standard", place, message);
        let finding = match fates.iter().max()? {
            Fate::Kept => return None,
            Fate::MayLose => finding(format!("CMake may override `{text}` with a -std of its own"))
                .because("that depends on the default dialects of the compilers")
                .at_most(Severity::Note),
            Fate::LosesTo(level, source) => {
                finding(format!("CMake overrides `{text}` with -std=c++{level}, for {source}"))
            }
        };
        let fix = if has_standard {
            removed(context, flag)
        } else {
            as_standard(context, flag, &definitions)
        };
        Some(finding.with_help("use CMAKE_CUDA_STANDARD").with_fix(fix))
    });
    findings.collect()
}

fn fate(context: &Context, of: &CudaTarget, flag: &Setting) -> Option<Fate> {
    let asked = flag.value()?.strip_prefix("c++").filter(|level| LEVELS.contains(level))?;
    // A compile option comes last of all.
    let is_option = |setting: &&Setting| !matches!(setting.route, Route::Flags);
    if of.settings.iter().filter(is_option).any(|option| option.long() == Some("--std")) {
        return None;
    }
    let is_lenient = context.policies.is_new("CMP0128", (3, 22), of.definition)
        && build::is_on(context, of, "CUDA_STANDARD_REQUIRED") == Condition::NEVER
        && build::is_on(context, of, "CXX_STANDARD_REQUIRED") == Condition::NEVER;
    for (property, feature) in [("CUDA_STANDARD", "cuda_std_"), ("CXX_STANDARD", "cxx_std_")] {
        let set = build::property_words(context, of, property);
        let set = set.iter().filter(|word| coincide(context.logic, word.when, flag.when()));
        let set = set.filter_map(|word| LEVELS.iter().position(|level| *level == word.text));
        let set = set.collect_vec();
        let least = least_level(context, of, feature);
        let level = match set.iter().all_equal_value() {
            Ok(&level) => LEVELS[level.max(least.unwrap_or(level))],
            Err(Some(_)) => return None,
            // A feature only raises the compiler's default.
            Err(None) => match least.map(|least| LEVELS[least]) {
                Some(level) if level == asked => return Some(Fate::Kept),
                Some(level @ ("20" | "23" | "26")) => level,
                Some(_) => return Some(Fate::MayLose),
                None if !context.writes(&format!("CMAKE_{property}")).is_empty() => return None,
                None => continue,
            },
        };
        return Some(match level {
            _ if level == asked => Fate::Kept,
            _ if is_lenient && USUAL_DEFAULTS.contains(&level) => Fate::MayLose,
            _ => Fate::LosesTo(level, property),
        });
    }
    Some(Fate::MayLose)
}

/// The newest dialect that compile features ask for, as a position in `LEVELS`.
fn least_level(context: &Context, of: &CudaTarget, prefix: &str) -> Option<usize> {
    let levels = build::features(context, of.target).into_iter().filter_map(|feature| {
        let text = feature.item.text()?;
        LEVELS.iter().position(|level| text.strip_prefix(prefix) == Some(level))
    });
    levels.max()
}

fn removed(context: &Context, flag: &Setting) -> Option<Fix> {
    Some(Fix::changing([fix::remove_words(context.project, flag.spelling(context)?)?]))
}

/// Says the same with `CMAKE_CUDA_STANDARD`, which only later targets take up.
fn as_standard(context: &Context, flag: &Setting, definitions: &Inherited) -> Option<Fix> {
    let project = context.project;
    let site = fix::site_at(project, flag.spelling(context)?)?;
    let removal = removed(context, flag)?.edits;
    let line = format!("set(CMAKE_CUDA_STANDARD {})", flag.value()?.strip_prefix("c++")?);
    let step = project.visits(site).next()?;
    let is_early = definitions.before(step).all(|made| made.directory != step.directory);
    let setting = fix::insert_before(project, site, &[line]);
    is_early.then(|| Fix::changing([setting].into_iter().chain(removal)))
}
