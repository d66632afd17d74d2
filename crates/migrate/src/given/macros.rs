//! Whether nvcc had a macro under FindCUDA, so that no `-U` takes away one that it had.

use cumigrate_model::Condition;

use super::flags;
use super::host_flags::host_values_of;
use super::settings::PROPAGATE;
use super::usage::DEFINITIONS;
use crate::facts::{Call, Facts, Format};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Given {
    Never,
    Always,
    /// In some configurations, or with another value.
    Sometimes,
}

/// Whether a call gave nvcc a definition, which is `NAME` or `NAME=VALUE`.
pub(crate) fn given(facts: &Facts, call: &Call, definition: &str) -> Given {
    let name = name_in(definition);
    let mentions = |text: &str| {
        let mut words = text.split(|it: char| !it.is_alphanumeric() && !"_?".contains(it));
        words.any(|word| word == name || word.strip_prefix('D') == Some(name))
    };
    let mut definitions = DEFINITIONS.elements(facts);
    definitions.retain(|it| mentions(&it.item.value.outline()) && it.reached_nvcc(facts, call));
    let has_host_flags = call.format == Some(Format::Object)
        && facts.switch(PROPAGATE.name, PROPAGATE.default, call.step) != Condition::NEVER;
    let mut lines = flags::values_of(facts, call);
    lines.extend(host_values_of(facts, call).into_iter().filter(|_| has_host_flags));
    let by_build_type = name == "NDEBUG" && has_host_flags;
    if definitions.is_empty() && !by_build_type && !lines.iter().any(|it| mentions(&it.outline())) {
        return Given::Never;
    }
    let own = definitions.iter().filter(|other| {
        let is_own = |owner| facts.target_of(call).is_some_and(|target| target.is(owner));
        other.item.text().is_some_and(|text| text.trim_start_matches("-D") == definition)
            && (other.target.is_none() || other.owner(facts).is_some_and(is_own))
    });
    let by_flag = flags::when_defined(facts, call, definition);
    let when = facts.logic.any(own.map(|other| other.when(facts)).chain([by_flag]));
    if facts.logic.implies(call.step.when, when) { Given::Always } else { Given::Sometimes }
}

pub(crate) fn name_in(definition: &str) -> &str {
    definition.split('=').next().unwrap_or_default()
}
