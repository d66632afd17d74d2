//! The options that reach nvcc for one target.

use cumigrate_model::{Condition, Entry, Place, Property, Step, Target};
use cumigrate_rules::nvcc::{self, Takes};
use cumigrate_syntax::Span;
use itertools::Itertools;

use super::compile_options;
use super::words::{self, Word};
use crate::context::Context;

pub(crate) const FLAGS_VARIABLES: [&str; 5] = [
    "CMAKE_CUDA_FLAGS",
    "CMAKE_CUDA_FLAGS_DEBUG",
    "CMAKE_CUDA_FLAGS_RELEASE",
    "CMAKE_CUDA_FLAGS_RELWITHDEBINFO",
    "CMAKE_CUDA_FLAGS_MINSIZEREL",
];

/// The way that an option takes to nvcc.
#[derive(Clone, Copy)]
pub(crate) enum Route<'p> {
    /// A variable that holds flags. They come before CMake's own.
    Flags,
    /// Compile options, of which CMake drops repeats.
    Options(&'p Step),
    /// A `SHELL:` group, `add_definitions`, `COMPILE_FLAGS`, or the options of one source.
    Verbatim(&'p Step),
}

/// One option with its value.
pub(crate) struct Setting<'p> {
    pub word: Word,
    /// The next word, where that holds the value.
    pub next: Option<Word>,
    pub route: Route<'p>,
}

impl Setting<'_> {
    /// The long name, if it is one of nvcc's options.
    pub fn long(&self) -> Option<&'static str> {
        nvcc::option(&self.word.text).map(|option| option.long)
    }

    pub fn value(&self) -> Option<&str> {
        let attached = nvcc::option(&self.word.text).and_then(|option| option.value);
        attached.or(self.next.as_ref().map(|next| next.text.as_str()))
    }

    pub fn is_architecture(&self) -> bool {
        matches!(self.long(), Some("--gpu-architecture" | "--gpu-code" | "--generate-code"))
    }

    /// The architectures that it names, such as `80` and `90a`.
    pub fn architectures(&self) -> Vec<&str> {
        let value = self.value().filter(|_| self.is_architecture()).unwrap_or_default();
        let names = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let numbers =
            names.filter_map(|name| name.strip_prefix("compute_").or(name.strip_prefix("sm_")));
        numbers.filter(|number| !number.is_empty()).collect()
    }

    pub fn when(&self) -> Condition {
        self.next.as_ref().unwrap_or(&self.word).when
    }

    pub fn text(&self) -> String {
        std::iter::once(&self.word).chain(&self.next).map(|word| &word.text).join(" ")
    }

    /// The bytes between the option and its value, if they stand side by side.
    pub fn gap(&self, context: &Context) -> Option<Place> {
        // The value tells the occurrences of one option apart.
        let value = self.next.as_ref()?.place(context)?;
        let before = &context.project[value.file].bytes[..value.span.start];
        let before = before.strip_suffix(b";").unwrap_or(before).trim_ascii_end();
        let span = Span::new(before.len(), value.span.start);
        before.ends_with(self.word.text.as_bytes()).then_some(Place { span, ..value })
    }

    /// The bytes that spell the option and its value.
    pub fn spelling(&self, context: &Context) -> Option<Place> {
        let Some(next) = &self.next else {
            return self.word.spelling(context);
        };
        let value = next.spelling(context)?;
        let start = self.gap(context)?.span.start - self.word.text.len();
        Some(Place { span: Span::new(start, value.span.end), ..value })
    }

    pub fn place(&self, context: &Context) -> Option<Place> {
        self.spelling(context).or_else(|| self.word.place(context))
    }
}

/// Pairs each option with its value.
pub(crate) fn settings<'p>(
    context: &Context,
    words: Vec<Word>,
    route: Route<'p>,
) -> Vec<Setting<'p>> {
    let logic = context.logic;
    let mut settings = Vec::new();
    // An option that still lacks its value in some configurations.
    let mut waiting: Option<(Word, Condition)> = None;
    let unanswered = |waiting: Option<(Word, Condition)>| {
        let (word, _) = waiting.filter(|(word, lacking)| word.when == *lacking)?;
        Some(Setting { word, next: None, route })
    };
    for word in words {
        if let Some((option, lacking)) = &mut waiting
            && logic.overlap(*lacking, word.when)
        {
            let next = word.only_when(*lacking, logic);
            *lacking = logic.unless(*lacking, word.when);
            settings.push(Setting { word: option.clone(), next: Some(next), route });
        } else if nvcc::option(&word.text)
            .is_some_and(|option| option.takes != Takes::None && option.value.is_none())
        {
            settings.extend(unanswered(waiting.replace((word.clone(), word.when))));
        } else {
            settings.push(Setting { word, next: None, route });
        }
    }
    settings.extend(unanswered(waiting));
    settings
}

pub(super) fn of_target<'p>(
    context: &Context<'p>,
    target: &Target<'p>,
    definition: &'p Step,
    when: Condition,
) -> Vec<Setting<'p>> {
    let (project, logic) = (context.project, context.logic);
    let mut found = Vec::new();
    for name in FLAGS_VARIABLES {
        let flags = project.variable(name, project[definition.directory].end, when).value;
        found.extend(settings(context, words::of_command_line(&flags, when, logic), Route::Flags));
    }
    found.extend(of_property(context, &context.target_property(target, "COMPILE_FLAGS"), when));
    let options = compile_options::of_target(context, target, definition);
    for of_command in options.chunk_by(|(one, _), (next, _)| one.step.id == next.step.id) {
        let (Entry { step, .. }, reaches) = of_command[0];
        let items = of_command.iter().map(|(entry, _)| entry.item);
        let words =
            words::of_arguments(items, logic.and(logic.and(when, reaches), step.when), logic);
        if project.name(step) == "add_definitions" {
            // CMake takes `/DNAME` for a definition too.
            let flags =
                words.iter().flat_map(Word::split).filter(|word| !word.text.starts_with("/D"));
            found.extend(settings(context, flags.collect(), Route::Verbatim(step)));
            continue;
        }
        let is_group = |word: &Word| word.text.starts_with("SHELL:");
        for run in words.chunk_by(|one, next| !is_group(one) && !is_group(next)) {
            found.extend(match run[0].without_prefix("SHELL:") {
                Some(group) => settings(context, group.split(), Route::Verbatim(step)),
                None => settings(context, run.to_vec(), Route::Options(step)),
            });
        }
    }
    found
}

pub(super) fn of_source<'p>(
    context: &Context<'p>,
    source: &str,
    definition: &Step,
    when: Condition,
) -> Vec<Setting<'p>> {
    let of_name = |name| {
        let mut properties = context.source_property(source, name);
        properties.retain(|property| property.step.directory == definition.directory);
        of_property(context, &properties, when)
    };
    ["COMPILE_FLAGS", "COMPILE_OPTIONS"].into_iter().flat_map(of_name).collect()
}

/// What the settings of one property leave in it. CMake drops no repeats from these.
fn of_property<'p>(
    context: &Context,
    properties: &[&Property<'p>],
    when: Condition,
) -> Vec<Setting<'p>> {
    let logic = context.logic;
    let replaces = |step: &Step| !step.has("APPEND") && !step.has("APPEND_STRING");
    let first = properties.iter().rposition(|property| replaces(property.step)).unwrap_or(0);
    let found = properties[first..].iter().flat_map(|property| {
        let words =
            words::of_arguments(property.values, logic.and(when, property.step.when), logic);
        let words = words.iter().flat_map(Word::split).collect();
        settings(context, words, Route::Verbatim(property.step))
    });
    found.collect()
}
