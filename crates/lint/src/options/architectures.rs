//! `architecture-flags` and `ptx-architectures`.

use std::cmp::Reverse;

use cumigrate_model::{Condition, Site, is_true};
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;
use itertools::Itertools;

use crate::build::{self, ARCHITECTURES, CudaTarget, Word};
use crate::conditions::{asks_about, asks_about_cmake, coincide};
use crate::context::{Context, is_outside};
use crate::language::has_default_architectures;
use crate::{Finding, Fix, fix};

const PROPERTY: &str = "CUDA_ARCHITECTURES";

/// One finding for each command, which often holds many such flags and reaches many targets.
pub(super) fn beside_cmakes(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let all = targets.iter().flat_map(|target| flags_beside_cmakes(context, target));
    let by_command = all.into_group_map().into_iter().sorted_by_key(|(site, _)| *site);
    let findings = by_command.filter_map(|(_, findings)| {
        let edits = findings.iter().flat_map(|finding| &finding.fix).flat_map(|fix| &fix.edits);
        let edits = edits.unique_by(|edit| (&edit.path, edit.span)).cloned().collect_vec();
        let first = findings.into_iter().min_by_key(|finding| Reverse(finding.severity))?;
        Some(first.with_fix((!edits.is_empty()).then(|| Fix::changing(edits))))
    });
    findings.collect()
}

fn flags_beside_cmakes(context: &Context, of: &CudaTarget) -> Vec<(Site, Finding)> {
    let logic = context.logic;
    // Some flags stand in for the property where it is missing or too new.
    let is_fallback = |when| {
        when != Condition::ALWAYS
            && (asks_about(logic, when, |name| name == ARCHITECTURES)
                || asks_about_cmake(logic, when))
    };
    let flags = of.settings.iter().filter(|setting| {
        setting.is_architecture() && !is_fallback(logic.given(setting.when(), of.when))
    });
    let flags = flags.collect_vec();
    if flags.is_empty() {
        return Vec::new();
    }
    let listed = build::property_words(context, of, PROPERTY);
    let chosen = build::is_on(context, of, PROPERTY);
    let value = build::property(context, of.target, of.definition, PROPERTY).unwrap_or_default();
    let is_default = value.only_symbol().is_some_and(|symbol| is_outside(symbol, ARCHITECTURES))
        && has_default_architectures(context, of.definition);
    let findings = flags.into_iter().filter_map(|flag| {
        let others = match is_default {
            true => "nvcc's default architecture, which CMake adds",
            false if coincide(logic, chosen, flag.when()) => "those in CUDA_ARCHITECTURES",
            false => return None,
        };
        let message = format!("architectures given as flags are compiled beside {others}");
        let place = flag.place(context)?;
        let finding = context
            .finding("architecture-flags", place, message)
            .with_help("list them in CUDA_ARCHITECTURES alone, or set that to OFF");
        let numbers = flag.architectures();
        let is_listed = |number: &&str| listed.iter().any(|word| word.architecture() == *number);
        let only_repeats = !numbers.is_empty() && numbers.iter().all(is_listed);
        let limit = if only_repeats { Severity::Note } else { Severity::Warning };
        let off = is_default.then(|| set_property(context, of, "OFF")).flatten();
        Some((fix::site_at(context.project, place)?, finding.at_most(limit).with_fix(off)))
    });
    findings.collect()
}

pub(super) fn several_for_ptx(context: &Context, of: &CudaTarget) -> Option<Finding> {
    let logic = context.logic;
    let switch =
        MODERN.one_architecture.iter().flat_map(|name| build::property_words(context, of, name));
    let switch = switch.into_iter().find(|word| is_true(&word.text))?;
    let listed = build::property_words(context, of, PROPERTY);
    let listed = listed.iter().filter(|word| coincide(logic, word.when, switch.when)).collect_vec();
    let number = |word: &&Word| word.architecture().to_owned();
    let mut pairs = listed.iter().tuple_combinations();
    let (message, first) = if let Some(all) = listed.iter().find(|word| number(word) == "all") {
        (format!("`{}`", all.text), None)
    } else {
        let (one, other) = pairs.find(|(one, other)| {
            number(one) != number(other) && coincide(logic, one.when, other.when)
        })?;
        (format!("{} and {}", one.text, other.text), Some(number(one)))
    };
    let message = format!("this output holds one architecture, but the target has {message}");
    let site = fix::site_at(context.project, switch.place(context)?)?;
    let is_inherited = context.target_property(of.target, PROPERTY).is_empty();
    Some(
        context
            .finding("ptx-architectures", context.project.place(site), message)
            .with_help("give the target one architecture, the oldest that it must run on")
            .with_fix(
                first.filter(|_| is_inherited).and_then(|one| set_property(context, of, &one)),
            ),
    )
}

/// Gives the target its own architectures, right where it is made.
fn set_property(context: &Context, of: &CudaTarget, value: &str) -> Option<Fix> {
    let site = of.definition.site;
    let is_spelled = of.definition.items.iter().filter(|item| item.argument == 0).count() == 1;
    let name =
        str::from_utf8(context.bytes(context.argument(site, 0))).ok().filter(|_| is_spelled)?;
    let line = format!("set_target_properties({name} PROPERTIES {PROPERTY} {value})");
    Some(Fix::changing([fix::insert_after(context.project, site, &line)]))
}
