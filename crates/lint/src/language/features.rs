//! `feature-without-language`: `cuda_std_NN` for a target whose directory lacks the language.

use cumigrate_model::{Condition, Entry, Step, Target};
use cumigrate_rules::Severity;

use super::scope::Coverage;
use super::waits_for_language;
use crate::build::expressions::Language;
use crate::build::{self, CudaTarget, Word, words};
use crate::conditions::{asks_about, asks_about_cmake, coincide};
use crate::context::Context;
use crate::{Finding, Fix, fix, minimum, outside};

/// From this CMake on, a feature of a language that is enabled nowhere is ignored.
const IGNORED_SINCE: cumigrate_model::Version = (3, 22);

pub(super) fn check<'p>(context: &Context<'p>, targets: &[CudaTarget]) -> Vec<Finding> {
    let logic = context.logic;
    let has_feature =
        |target: &Target<'p>| !dialects(context, &features(context, target)).is_empty();
    let coverage = Coverage::of(context);
    let mut findings = Vec::new();
    // A target with CUDA sources is another rule's.
    let hosts = context.targets.all().filter(|target| {
        target.is_built()
            && build::visits(targets, target).is_empty()
            && context.targets.any_linked(target, "asks for a dialect of CUDA", has_feature)
    });
    for target in hosts {
        let made = target.definitions[0];
        if context.is_uncalled(made)
            || coverage.includes(context, made, made.when)
                && build::enabled(context) == Condition::ALWAYS
        {
            continue;
        }
        let owners = build::linked(context, target, |_, link| link.applies_to_consumers());
        for (owner, reached) in owners {
            let is_own = owner.is(target);
            let mut features = features(context, owner);
            features.retain(if is_own {
                Entry::applies_to_owner
            } else {
                Entry::applies_to_consumers
            });
            for (feature, word) in dialects(context, &features) {
                let when = logic.and(logic.and(made.when, reached), word.when);
                let is_guarded = waits_for_language(context, feature.step, word.when)
                    || asks_about(logic, word.when, |name| name.starts_with("CMAKE_CUDA_"));
                if when != Condition::NEVER
                    && !is_guarded
                    && !coverage.includes(context, made, when)
                {
                    findings.extend(finding(context, made, (&feature, &word.text), when));
                }
            }
        }
    }
    if !findings.is_empty() && outside::may_set_up_cuda(context) {
        findings.clear();
    }
    findings
}

fn features<'p>(context: &Context<'p>, target: &Target<'p>) -> Vec<Entry<'p>> {
    let properties = [("COMPILE_FEATURES", "PRIVATE"), ("INTERFACE_COMPILE_FEATURES", "INTERFACE")];
    let set = properties.into_iter().flat_map(|(name, scope)| {
        let set = context.target_property(target, name).into_iter();
        set.flat_map(build::property_entries).map(move |it| Entry { scope: Some(scope), ..it })
    });
    target.features.iter().copied().chain(set).collect()
}

/// Those that ask for a dialect of CUDA.
fn dialects<'p>(context: &Context, features: &[Entry<'p>]) -> Vec<(Entry<'p>, Word)> {
    let mut words = words::of_entries(features, Language::Cxx, context.logic);
    words.retain(|(_, word)| word.text.starts_with("cuda_std_"));
    words
}

fn finding(
    context: &Context,
    made: &Step,
    (feature, text): (&Entry, &str),
    when: Condition,
) -> Option<Finding> {
    let (logic, text) = (context.logic, text.replace('?', "…"));
    let place = context.argument(feature.step.site, feature.item.argument);
    let message =
        format!("{} gets {text}, but CUDA is not enabled in its directory", build::name(made));
    let is_removable = !feature.applies_to_consumers()
        && context.project.name(feature.step) == "target_compile_features"
        && context.bytes(place) == text.as_bytes()
        && context.project.visits(feature.step.site).count() == 1;
    let removal = fix::remove_words(context.project, place).filter(|_| is_removable);
    let finding = context
        .finding("feature-without-language", place, message)
        .with_help(
            "ask for it only for targets with CUDA sources, or enable CUDA in a directory above",
        )
        .with_fix(removal.map(|edit| Fix::changing([edit])));
    if context.enablings.iter().any(|&(_, enabled)| coincide(logic, enabled, when)) {
        return Some(finding.because("another directory enables it, so CMake stops with \"No known features for CUDA compiler\""));
    }
    let allows_older = minimum::highest(context) < IGNORED_SINCE && !asks_about_cmake(logic, when);
    allows_older
        .then(|| finding.because("a CMake older than 3.22 stops there").at_most(Severity::Note))
}
