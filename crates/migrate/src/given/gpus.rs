//! The GPUs that a call of `cuda_select_nvcc_arch_flags` asks for.

use cumigrate_model::{Site, Step, Value};
use cumigrate_rules::gpus::{self, Gpu};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::Facts;

/// What one written selection asks for.
#[derive(PartialEq)]
pub(crate) enum Wish {
    Known(Vec<Gpu>),
    Auto,
    Computed,
}

pub(crate) fn words(facts: &Facts, step: &Step) -> Value {
    facts.settled(&Value::from_items(step.items_from(1), facts.logic))
}

pub(crate) fn is_auto(words: &str) -> bool {
    matches!(words, "" | "Auto")
}

pub(crate) fn wish(facts: &Facts, site: Site) -> Wish {
    let mut texts = facts.project.visits(site).map(|step| words(facts, step).text());
    match texts.all_equal_value().ok().flatten() {
        Some(text) if is_auto(&text) => Wish::Auto,
        text => text.and_then(|text| gpus::select(&text)).map_or(Wish::Computed, Wish::Known),
    }
}

/// Whether a step may ask for the machine's GPUs, which CMake knows once the language is enabled.
pub(crate) fn may_detect_gpus(facts: &Facts, step: &Step) -> bool {
    match step.role() {
        Some(Role::SelectArchitectures) => !matches!(wish(facts, step.site), Wish::Known(_)),
        role => role == Some(Role::DetectGpus),
    }
}
