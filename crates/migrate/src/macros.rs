//! Whether nvcc had a macro under FindCUDA, so that no `-U` takes away one that it had.

use crate::facts::{Call, Facts};
use crate::flags;
use crate::usage::DEFINITIONS;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Given {
    Never,
    Always,
    Sometimes,
}

pub(crate) fn given<'p>(facts: &Facts<'p>, call: &Call, name: &str) -> Given {
    let mentions = |text: &str| {
        let mut words = text.split(|it: char| !it.is_alphanumeric() && !"_?".contains(it));
        words.any(|word| word == name || word.strip_prefix('D') == Some(name))
    };
    let mut definitions = DEFINITIONS.elements(facts);
    definitions.retain(|it| mentions(&it.item.value.outline()) && it.reached_nvcc(facts, call));
    let mut lines = flags::values_of(facts, call);
    lines.extend(flags::host_values_of(facts, call));
    if definitions.is_empty() && !lines.iter().any(|line| mentions(&line.outline())) {
        return Given::Never;
    }
    let own = definitions.iter().filter(|definition| {
        let is_own = |owner| facts.target_of(call).is_some_and(|target| target.is(owner));
        definition.item.text().is_some_and(|text| text.trim_start_matches("-D") == name)
            && (definition.target.is_none() || definition.owner(facts).is_some_and(is_own))
    });
    let by_flag = flags::when_defined(facts, call, name);
    let when = facts.logic.any(own.map(|definition| definition.when(facts)).chain([by_flag]));
    if facts.logic.implies(call.step.when, when) { Given::Always } else { Given::Sometimes }
}
