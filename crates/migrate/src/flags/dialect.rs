//! Keeps the C++ dialect of CUDA sources, which CMake would take from the C++ standard.

use std::iter::once;

use cumigrate_model::{Condition, Entry, Item, Step, Symbol};
use cumigrate_options::Flag;
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{Module, Role};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{beside, host};
use crate::edit::{Lines, guarded};
use crate::facts::{Call, CallSite, Facts, Format, pattern};
use crate::given::flags::{GENERAL, flags_of};
use crate::given::host_flags::{self, CXX_FLAGS};
use crate::given::settings::PROPAGATE;
use crate::placer::{Group, Placer};
use crate::plan::candidates::Candidate;
use crate::plan::{Plan, Planned};
use crate::style::Accident;

pub(super) const PROPERTY: &str = "CUDA_STANDARD";
const DEFAULT: &str = "${CMAKE_CUDA_STANDARD_DEFAULT}";

/// The names that dialects had before their years were known.
const DRAFTS: [(&str, &str); 4] = [("0x", "11"), ("1y", "14"), ("1z", "17"), ("2a", "20")];

/// The year of a dialect such as `c++14`.
pub(super) fn year(dialect: &str) -> Option<&str> {
    let year = dialect.strip_prefix("c++").or(dialect.strip_prefix("gnu++"))?;
    DRAFTS
        .iter()
        .chain(&[("98", "03")])
        .find(|(draft, _)| *draft == year)
        .map(|(_, year)| *year)
        .or(Some(year).filter(|year| !year.contains('?')))
}

#[derive(Clone, PartialEq)]
pub(super) enum Choice {
    None,
    Always(String),
    /// One is always named, but not always the same.
    Either,
    Varies,
}

/// The dialect that wins among some that are each named under a condition.
fn choice(facts: &Facts, step: &Step, named: &[(Condition, Option<String>)]) -> Choice {
    let mut open = step.when;
    let mut winners = Vec::new();
    for (when, year) in named.iter().rev() {
        if facts.logic.overlap(open, *when) {
            winners.push(year.clone());
            open = facts.logic.unless(open, *when);
        }
    }
    match winners.into_iter().all_equal_value() {
        Err(None) => Choice::None,
        Ok(Some(year)) if open == Condition::NEVER => Choice::Always(year),
        _ if open == Condition::NEVER => Choice::Either,
        _ => Choice::Varies,
    }
}

fn of_nvcc_flags(facts: &Facts, call: &Call) -> Choice {
    let named = |flag: &Flag<Item>| {
        (flag.words[0].when, flag.value.as_deref().and_then(year).map(str::to_owned))
    };
    choice(
        facts,
        call.step,
        &flags_of(facts, call, None)
            .iter()
            .filter(|flag| flag.is("--std"))
            .map(named)
            .collect_vec(),
    )
}

pub(super) fn of_nvcc(facts: &Facts, site: &CallSite) -> Choice {
    site.agreed(|call| of_nvcc_flags(facts, call)).unwrap_or(Choice::Varies)
}

fn of_host(facts: &Facts, site: &CallSite) -> Choice {
    let otherwise = if facts.module == Module::HomeGrown { Choice::None } else { Choice::Varies };
    let agreed = site.agreed(|call| of_host_flags(facts, call));
    agreed.filter(|_| site.role != Role::WrapCuda).unwrap_or(otherwise)
}

fn of_host_flags(facts: &Facts, call: &Call) -> Choice {
    let propagates = facts.switch(PROPAGATE.name, PROPAGATE.default, call.step);
    let words = facts.value_at(CXX_FLAGS, call.step).words(call.step.when, facts.logic);
    if propagates != Condition::NEVER
        && (facts.has_unseen_parent
            || host::has_unseen_defaults(facts)
            || depends_on_build_type(facts, call.step))
    {
        return Choice::Varies;
    }
    let is_object = call.format == Some(Format::Object);
    let forms = words.iter().flat_map(|word| {
        word.value.forms(facts.logic.and(word.when, propagates), facts.logic).unwrap_or_default()
    });
    let named = forms.filter_map(|form| {
        if let Some(symbol) = form.contents.first()?.symbol() {
            let may_name_one = may_hide_dialect(facts, symbol) && (is_object || names_one(facts));
            return may_name_one.then_some((false, (form.when, None)));
        }
        let outline = form.outline();
        let dialect = outline.trim_start_matches('-').strip_prefix("std=")?;
        // Only this one went to nvcc itself, and so to PTX too, wherever it stood.
        let is_for_nvcc = dialect == "c++11";
        (is_object || is_for_nvcc)
            .then(|| (is_for_nvcc, (form.when, year(dialect).map(str::to_owned))))
    });
    let named = named.sorted_by_key(|(is_for_nvcc, _)| *is_for_nvcc).map(|(_, named)| named);
    choice(facts, call.step, &named.collect_vec())
}

/// Whether any script spells out a dialect.
fn names_one(facts: &Facts) -> bool {
    *facts.names_a_dialect.get_or_init(|| {
        let mut items = facts.project.steps().iter().flat_map(Step::new_items);
        items.any(|item| item.value.outline().contains("-std="))
    })
}

/// Whether unknown flags may hold a `-std`: those of the builder, a package or a program do, and
/// those that were taken apart and put together again hold what went into them.
fn may_hide_dialect(facts: &Facts, symbol: &Symbol) -> bool {
    let (mut pending, mut seen) = (vec![symbol], FxHashSet::default());
    while let Some(symbol) = pending.pop() {
        match symbol {
            Symbol::Outside(name) | Symbol::Environment(name) | Symbol::Cache { name, .. } => {
                let is_settled = pattern(&CONVENTIONS.command_line).is_match(name)
                    || Facts::is_single_word(symbol)
                    || facts.is_unset(symbol);
                if !is_settled {
                    return true;
                }
            }
            Symbol::Element(list) => pending.extend(list.symbols()),
            Symbol::Computed { step, .. } if seen.insert(*step) => {
                let step = &facts.project[*step];
                let command = facts.project.name(step);
                if facts.is_foreign(step) || ["execute_process", "file"].contains(&command) {
                    return true;
                }
                pending.extend(step.reads.iter().flat_map(|read| read.value.symbols()));
            }
            _ => {}
        }
    }
    matches!(symbol, Symbol::Computed { .. } | Symbol::Cache { .. } | Symbol::Element(_))
        && names_one(facts)
}

fn depends_on_build_type(facts: &Facts, step: &Step) -> bool {
    let is_builders = |word: &Item| {
        let first = word.value.pieces.first().and_then(|piece| piece.content.symbol());
        first
            .is_some_and(|it| !matches!(it, Symbol::Computed { .. }) && may_hide_dialect(facts, it))
    };
    facts.configs.iter().any(|config| {
        let flags = facts.value_at(&host_flags::variable(Some(config)), step);
        flags.outline().contains("-std=")
            || flags.words(step.when, facts.logic).iter().any(is_builders)
    })
}

/// Whether a call's dialect is read from C++ flags that name one for a build type.
pub(crate) fn dialect_follows_build_type(facts: &Facts, site: &CallSite) -> bool {
    let names_dialect = |step: &Step| {
        let mut names = facts.configs.iter().map(|config| host_flags::variable(Some(config)));
        names.any(|name| facts.value_at(&name, step).outline().contains("-std="))
    };
    site.steps().any(names_dialect)
        && of_host(facts, site) == Choice::Varies
        && matches!(of_nvcc(facts, site), Choice::None | Choice::Varies)
}

/// The dialect of a call, where it is the same in all configurations.
pub(super) fn fixed(facts: &Facts, site: &CallSite) -> Option<String> {
    match (of_nvcc(facts, site), of_host(facts, site)) {
        (Choice::Always(year), _) | (Choice::None, Choice::Always(year)) => Some(year),
        _ => None,
    }
}

/// Whether CMake may hand a C++ standard on to CUDA sources.
fn is_inherited(facts: &Facts) -> bool {
    let asks_for_newer = |feature: &Entry| {
        !feature.item.is("cxx_std_11") && feature.item.value.outline().contains("_std_")
    };
    ["CMAKE_CXX_STANDARD", "CMAKE_CUDA_STANDARD"]
        .iter()
        .any(|name| facts.is_written(name) && (name.contains("CXX") || facts.is_mixed()))
        || facts.has_unseen_parent
        || facts.targets.properties.iter().any(|property| property.name.is("CXX_STANDARD"))
        || facts.targets.all().flat_map(|target| &target.features).any(asks_for_newer)
}

/// Sets the dialect wherever the flags' own writes do not. `mirrored` says that they do.
pub(super) fn apply<'p>(placer: &Placer<'_, 'p>, mirrored: bool, plan: &mut Plan<'p>) -> Planned {
    let facts = placer.facts;
    let wants = |site: &CallSite| wanted(facts, site, mirrored);
    let varies = facts
        .compiling()
        .any(|site| matches!(wants(site), Some((Choice::Varies | Choice::Either, _))));
    let is_repeated = varies && beside::repeat_dialect(facts, plan);
    let watched = [CXX_FLAGS, PROPAGATE.name, GENERAL];
    for group in placer.groups(if varies || mirrored { &watched } else { &[] }, wants) {
        let (choice, may_be_set) = match wants(group.sites[0]) {
            None => continue,
            Some((Choice::Either, _)) if is_repeated => continue,
            Some((Choice::Varies, _)) if is_repeated => (Choice::None, true),
            Some(wanted) => wanted,
        };
        let unless_set = may_be_set.then_some("NOT CMAKE_CUDA_STANDARD");
        let may_lack_one = matches!(choice, Choice::None | Choice::Varies);
        let fallback = may_lack_one.then(|| pin(facts, &group, plan)).flatten();
        let lines = match choice {
            Choice::Always(year) if !may_be_set => {
                plan.set_property(group.placement, PROPERTY, &year);
                // An older CMake would quietly settle for an older dialect.
                if year.as_str() >= "20" {
                    plan.set_property(group.placement, "CUDA_STANDARD_REQUIRED", "ON");
                }
                continue;
            }
            Choice::Always(year) => vec![plan.property_line(group.placement, PROPERTY, &year)],
            Choice::None => fallback.into_iter().collect(),
            Choice::Varies | Choice::Either => read_from_host_flags(facts, &group, fallback, plan)?,
        };
        plan.add(group.placement, guarded(unless_set, lines));
    }
    Ok(())
}

/// The line that keeps nvcc's default dialect, where one is needed.
fn pin(facts: &Facts, group: &Group, plan: &mut Plan) -> Option<String> {
    let site = Some(group.placement.site()).filter(|_| is_inherited(facts))?;
    // The model knows nothing of a parent's standard.
    let is_judged = !facts.has_unseen_parent && plan.offer(Candidate::WithoutDialect(site));
    let change = "CUDA sources take the project's C++ standard, and not nvcc's default dialect";
    if is_judged || plan.drops(Accident::Dialect, facts, site, change) {
        plan.follows_cxx_standard = true;
        return None;
    }
    let line = plan.property_line(group.placement, PROPERTY, DEFAULT);
    Some(format!("{line} # Without this, .cu files take the C++ standard."))
}

/// Whether the C++ flags of some call may name a dialect that no write spells out.
pub(super) fn may_be_hidden(facts: &Facts) -> bool {
    facts.compile_steps().any(|step| {
        facts.value_at(CXX_FLAGS, step).symbols().any(|symbol| may_hide_dialect(facts, symbol))
    })
}

/// The dialect that a call still needs, and whether the flags' own writes may have set another.
fn wanted(facts: &Facts, site: &CallSite, mirrored: bool) -> Option<(Choice, bool)> {
    let mut options = site.calls.iter().flat_map(|call| &call.options);
    let in_options = options.any(|(_, option)| option.value.outline().contains("-std"));
    match of_nvcc(facts, site) {
        Choice::Always(_) | Choice::Either if mirrored && !in_options => None,
        Choice::Always(year) => Some((Choice::Always(year), false)),
        of_nvcc => Some((of_host(facts, site), mirrored && of_nvcc == Choice::Varies)),
    }
}

/// Lines that take the dialect from the C++ flags at configure time.
fn read_from_host_flags(
    facts: &Facts,
    group: &Group,
    fallback: Option<String>,
    plan: &mut Plan,
) -> Planned<Lines> {
    let (mut lines, mut flags) = (Vec::new(), CXX_FLAGS.to_owned());
    if group.steps().any(|step| depends_on_build_type(facts, step)) {
        let config = facts.unused_name("build_type");
        lines.push(format!("string(TOUPPER \"${{CMAKE_BUILD_TYPE}}\" {config})"));
        flags = format!("\"${{{flags}}} ${{{flags}_${{{config}}}}}\"");
    }
    let calls = group.sites.iter().flat_map(|site| &site.calls);
    let values = calls.flat_map(|call| host_flags::host_values_of(facts, call));
    let named = values.map(|value| value.with_defaults(facts.logic).outline()).join(" ");
    for (draft, year) in DRAFTS.iter().filter(|(draft, _)| named.contains(&format!("++{draft}"))) {
        let text = if flags.starts_with('"') { flags } else { format!("\"${{{flags}}}\"") };
        flags = facts.unused_name("cxx_flags");
        lines.push(format!(r#"string(REPLACE "++{draft}" "++{year}" {flags} {text})"#));
    }
    let mut test = format!(r#"{flags} MATCHES ".*-std=(c|gnu)\\+\\+([0-9][0-9])""#);
    if PROPAGATE.state(facts, group.steps()).is_none() {
        test = format!("({}) AND {test}", PROPAGATE.keep(facts, plan)?);
    }
    let otherwise = fallback.into_iter().flat_map(|line| ["else()".to_owned(), line]);
    let named = plan.property_line(group.placement, PROPERTY, "${CMAKE_MATCH_2}");
    lines.extend(guarded(Some(&test), once(named).chain(otherwise).collect()));
    Ok(lines)
}
