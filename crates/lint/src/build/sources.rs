//! The files that a target compiles, with lists and generator expressions resolved.

use cumigrate_model::{Condition, Entry, Target, is_true};
use cumigrate_rules::modern::MODERN;

use super::expressions::Language;
use super::words;
use crate::context::Context;

#[derive(Clone)]
pub(crate) struct Source<'p> {
    /// The argument that lists it.
    pub entry: Entry<'p>,
    /// With `?` for what only a configure knows.
    pub path: String,
    pub when: Condition,
}

impl Source<'_> {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_cu_file(&self) -> bool {
        self.path.rsplit_once('.').is_some_and(|(_, end)| end == "cu")
    }
}

/// The files that some arguments name.
pub(crate) fn listed<'p>(context: &Context, entries: &[Entry<'p>]) -> Vec<Source<'p>> {
    let logic = context.logic;
    let mut sources = Vec::new();
    for of_command in entries.chunk_by(|one, next| one.step.id == next.step.id) {
        let plain = of_command.iter().map(|&entry| Source {
            entry,
            path: entry.item.value.outline(),
            when: logic.and(entry.step.when, entry.item.when),
        });
        let plain: Vec<_> = plain.collect();
        if plain.iter().any(|source| source.path.contains(['<', ';'])) {
            let words = words::of_entries(of_command, Language::Cxx, logic).into_iter();
            sources.extend(words.map(|(entry, it)| Source { entry, path: it.text, when: it.when }));
        } else {
            sources.extend(plain);
        }
    }
    sources
}

/// A target's own sources, and those that the libraries which it links hand to it.
pub(crate) fn of_target<'p>(context: &Context<'p>, target: &Target<'p>) -> Vec<Source<'p>> {
    let mut own: Vec<_> = target.sources.iter().copied().filter(Entry::applies_to_owner).collect();
    for property in context.target_property(target, "SOURCES") {
        // The model has those of `set_property` already.
        if property.step.has("PROPERTIES") {
            own.extend(super::property_entries(property));
        }
    }
    let mut sources = listed(context, &own);
    let is_provided = |source: &Entry| matches!(source.scope, Some("PUBLIC" | "INTERFACE"));
    let provides = |owner: &Target| owner.sources.iter().any(is_provided);
    let owners = (context.targets.any_linked(target, "hands on sources", provides))
        .then(|| super::linked(context, target, |_, link| link.applies_to_consumers()));
    for (owner, reached) in owners.into_iter().flatten().skip(1) {
        let provided: Vec<_> = owner.sources.iter().copied().filter(is_provided).collect();
        let provided = listed(context, &provided).into_iter();
        sources
            .extend(provided.map(|it| Source { when: context.logic.and(reached, it.when), ..it }));
    }
    sources
}

/// The sources that are meant for the language, each with the configurations in which it is.
pub(crate) fn for_cuda<'p>(context: &Context<'p>, target: &Target<'p>) -> Vec<Source<'p>> {
    let sources = of_target(context, target).into_iter();
    let sources = sources.map(|source| Source { when: is_cuda(context, &source), ..source });
    sources.filter(|source| source.when != Condition::NEVER).collect()
}

/// The sources that the C++ compiler is sure to get.
pub(crate) fn for_cxx<'p>(context: &Context<'p>, target: &Target<'p>) -> Vec<Source<'p>> {
    let properties = ["LANGUAGE", "HEADER_FILE_ONLY", "CUDA_SOURCE_PROPERTY_FORMAT"];
    let mut sources = of_target(context, target);
    sources.retain(|source| {
        MODERN.cxx_source.is_match(&source.path)
            && properties.iter().all(|name| context.source_property(source.name(), name).is_empty())
    });
    sources
}

fn is_cuda(context: &Context, source: &Source) -> Condition {
    let logic = context.logic;
    let mut is_cuda = Condition::constant(source.is_cu_file());
    for property in context.source_property(source.name(), "LANGUAGE") {
        let compiles = Condition::constant(property.values.iter().any(|value| value.is("CUDA")));
        is_cuda = logic.choose(property.step.when, compiles, is_cuda);
    }
    for property in context.source_property(source.name(), "HEADER_FILE_ONLY") {
        if property.values.iter().any(|value| value.text().is_none_or(|text| is_true(&text))) {
            is_cuda = logic.unless(is_cuda, property.step.when);
        }
    }
    logic.and(is_cuda, source.when)
}
