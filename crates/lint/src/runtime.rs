//! `mixed-runtimes`: the static and the shared CUDA runtime on one link line.

use cumigrate_model::{Entry, Target};
use cumigrate_rules::Severity;

use crate::build::{self, CudaTarget, Word, words};
use crate::conditions::coincide;
use crate::context::{Context, is_untouched};
use crate::{Finding, Fix, fix};

const PROPERTY: &str = "CUDA_RUNTIME_LIBRARY";
const SHARED: &str = "cudart";
const STATIC: &str = "cudart_static";

pub(crate) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for target in context.targets.all().filter(|it| it.is_built() && may_mix(context, targets, it))
    {
        let named = named_runtimes(context, target);
        let fixed: Vec<&Word> = named.iter().filter(|it| library(it) == STATIC).collect();
        for runtime in &named {
            let mut visits = build::visits(targets, target).iter();
            let beside_language = visits.find_map(|visit| beside_language(context, visit, runtime));
            findings.extend(beside_language.or_else(|| beside_named(context, runtime, &fixed)));
        }
    }
    findings
}

/// Spares most targets the list of all that they link, which in a chain grows with the square.
fn may_mix(context: &Context, targets: &[CudaTarget], target: &Target) -> bool {
    let links = |question, runtime| {
        context.targets.any_linked(target, question, |owner: &Target| {
            let links = owner.links.iter().filter(|link| may_be_runtime(link));
            let mut words =
                links.flat_map(|it| words::of_arguments([it.item], it.step.when, context.logic));
            words.any(|word| library(&word) == runtime)
        })
    };
    let has_chosen = |of: &CudaTarget| {
        let value = build::property(context, of.target, of.definition, PROPERTY);
        value.is_some_and(|it| !is_untouched(&it, "CMAKE_CUDA_RUNTIME_LIBRARY"))
    };
    links("names the shared runtime", SHARED)
        || links("names the static runtime", STATIC)
            && build::visits(targets, target).iter().any(has_chosen)
}

/// The runtimes that a target links by name, itself or through other targets.
fn named_runtimes(context: &Context, target: &Target) -> Vec<Word> {
    let logic = context.logic;
    let is_handed_on = |owner: &Target, link: &Entry| build::is_handed_on(context, owner, link);
    let linked = build::linked(context, target, is_handed_on);
    let words = linked.into_iter().flat_map(|(owner, when)| {
        let links = owner.links.iter().filter(move |link| {
            may_be_runtime(link)
                && if owner.is(target) {
                    link.applies_to_owner()
                } else {
                    is_handed_on(owner, link)
                }
        });
        links.flat_map(move |link| {
            words::of_arguments([link.item], logic.and(when, link.step.when), logic)
        })
    });
    words.filter(|word| [SHARED, STATIC].contains(&library(word))).collect()
}

fn may_be_runtime(link: &Entry) -> bool {
    link.item.value.outline().contains("cudart")
}

fn library(link: &Word) -> &str {
    crate::removed::library_name(&link.text)
}

fn beside_language(context: &Context, of: &CudaTarget, runtime: &Word) -> Option<Finding> {
    let logic = context.logic;
    let (opposite, matching, other) = match library(runtime) {
        SHARED => ("Static", "Shared", STATIC),
        _ => ("Shared", "Static", SHARED),
    };
    let other = runtime.text.replace(library(runtime), other);
    let value = build::property(context, of.target, of.definition, PROPERTY)?;
    let finding = |message: String| {
        let finding = context.finding("mixed-runtimes", runtime.place(context)?, message);
        Some(finding.with_help(format!("set {PROPERTY} to {matching}, or link {other}")))
    };
    if is_untouched(&value, "CMAKE_CUDA_RUNTIME_LIBRARY") {
        let has_flag = of.settings.iter().any(|setting| setting.long() == Some("--cudart"));
        let message =
            format!("{} is linked beside the static runtime, the language's default", runtime.text);
        let applies =
            library(runtime) == SHARED && !has_flag && coincide(logic, runtime.when, of.when);
        return finding(message).filter(|_| applies).map(|finding| finding.at_most(Severity::Note));
    }
    // A cache entry's default says nothing about the branch that tests the entry.
    let chosen = value.texts(of.when, logic)?;
    chosen.iter().find(|(when, text)| {
        text.eq_ignore_ascii_case(opposite) && coincide(logic, *when, runtime.when)
    })?;
    let swapped =
        runtime.spelling(context).map(|place| fix::replace(context.project, place, other.as_str()));
    let message = format!("{} is linked, but {PROPERTY} is {opposite}", runtime.text);
    Some(finding(message)?.with_fix(swapped.map(|edit| Fix::changing([edit]))))
}

fn beside_named(context: &Context, runtime: &Word, fixed: &[&Word]) -> Option<Finding> {
    if library(runtime) != SHARED {
        return None;
    }
    let other = fixed.iter().find(|other| coincide(context.logic, other.when, runtime.when))?;
    let message = format!("{} is linked beside {}", runtime.text, other.text);
    let finding = context.finding("mixed-runtimes", runtime.place(context)?, message);
    Some(finding.with_help("link only one of them").at_most(Severity::Note))
}
