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
    let names_one = |owner: &Target| owner.links.iter().any(may_be_runtime);
    let may_link_one = |it: &Target| context.targets.any_linked(it, "names a runtime", names_one);
    for target in context.targets.all().filter(|target| target.is_built() && may_link_one(target)) {
        let named = named_runtimes(context, target);
        for runtime in &named {
            let mut visits = build::visits(targets, target).iter();
            let beside_language = visits.find_map(|visit| beside_language(context, visit, runtime));
            findings.extend(beside_language.or_else(|| beside_named(context, runtime, &named)));
        }
    }
    findings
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

fn beside_named(context: &Context, runtime: &Word, named: &[Word]) -> Option<Finding> {
    let mut others =
        named.iter().filter(|other| library(other) == STATIC && library(runtime) == SHARED);
    let other = others.find(|other| coincide(context.logic, other.when, runtime.when))?;
    let message = format!("{} is linked beside {}", runtime.text, other.text);
    let finding = context.finding("mixed-runtimes", runtime.place(context)?, message);
    Some(finding.with_help("link only one of them").at_most(Severity::Note))
}
