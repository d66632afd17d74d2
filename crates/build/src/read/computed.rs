//! What a command computes: worked out where its inputs are known, and otherwise named by those
//! inputs, so that the same computation on both sides gives the same name.

use std::fmt::Write;
use std::sync::Arc;

use cumigrate_model::{ReadForm, Recipe, Step, StepId};
use itertools::Itertools;

use super::Reader;
use crate::space::{When, has_unknown};
use crate::text::Text;
use crate::toolkit;

/// A text with more parts than this is not checked for matches across them.
const PAIRED_PARTS_LIMIT: usize = 100;

impl Reader<'_> {
    pub(super) fn result(&self, step: StepId, name: &Arc<str>) -> Text {
        let key = (step, Arc::clone(name));
        if let Some(known) = self.results.borrow().get(&key) {
            return known.clone();
        }
        // One `if` may both set `CMAKE_MATCH_1` and read it.
        self.results.borrow_mut().insert(key.clone(), Text::default());
        let step = &self.project[step];
        let group = name.strip_prefix("CMAKE_MATCH_").and_then(|it| it.parse().ok());
        let result = match (group, self.project.recipe(step.id)) {
            (Some(group), _) => self.captured(step, group),
            (None, Some(recipe)) if step.writes_to(name) => self.apply(step, recipe),
            _ if self.project.name(step) == "find_library" => self.toolkit_library(step),
            _ if self.project.name(step) == "find_path" => self.toolkit_headers(step),
            _ => None,
        };
        let result = result.unwrap_or_else(|| self.identity(step, name).into());
        self.results.borrow_mut().insert(key, result.clone());
        result
    }

    /// The stand-in for one result of a step. The names of variables are no part of it, since a
    /// migration renames some.
    pub(super) fn identity(&self, step: &Step, result: &str) -> String {
        let (project, space) = (self.project, self.space);
        let context = self.condition(step.when);
        let written = |name: &str| step.writes.iter().position(|it| *it.name == *name);
        let bare = || step.reads.iter().filter(|read| read.form == ReadForm::Bare);
        let is_name =
            |word: &str| written(word).is_some() || bare().any(|read| *read.name == *word);
        let command = project.name(step);
        let mut key = format!("{command} {}", project[step.directory].source.display());
        let mut add =
            |part: &dyn std::fmt::Debug| write!(key, " {part:?}").expect("a string takes all");
        add(&written(result).ok_or(result));
        add(&self.read_back.borrow().get(&step.id).map(|it| it.given(context, space)));
        if command == "function" || command == "macro" {
            add(&step.word(0));
        } else {
            for argument in self.arguments(step) {
                add(&Some(&argument).filter(|it| !it.value.constant().is_some_and(is_name)));
            }
        }
        bare().for_each(|read| add(&self.text(&read.value).given(context, space)));
        let label = || match result {
            "" => format!("`{command}({} …)`", step.word(0).unwrap_or_default()),
            _ => format!("<{result} from {command}>"),
        };
        let unknown = space.unknown(key, label);
        let asks_the_machine =
            regex::regex!("^(find_|check_|try_|execute_process$|file$)").is_match(command);
        if asks_the_machine { unknown } else { space.derived(unknown) }
    }

    fn apply(&self, step: &Step, recipe: &Recipe) -> Option<Text> {
        let (space, context) = (self.space, self.condition(step.when));
        let inputs =
            recipe.inputs.iter().map(|it| self.text(it).given(context, space)).collect_vec();
        let operation = step.word(0).unwrap_or_default();
        // Unknown values are taken to hold no separators and no quotes.
        let spares_unknowns = match operation.as_str() {
            "REPLACE" | "REGEX" => inputs[0]
                .constant()
                .is_some_and(|it| !it.contains(|it: char| it.is_alphanumeric() || it == '.')),
            operation => operation == "STRIP",
        };
        let run = |texts: &[String]| {
            let is_plain = spares_unknowns || !texts.iter().any(|it| has_unknown(it));
            is_plain.then(|| (recipe.function)(texts)).flatten()
        };
        if ["REPLACE", "REGEX"].contains(&operation.as_str())
            && let Some(text) = part_by_part(&inputs, run)
        {
            return Some(text);
        }
        let cases =
            space.try_cases(context, |case| inputs.iter().map(|it| it.pick(case)).collect_vec())?;
        let words = step
            .items
            .iter()
            .take(2)
            .filter(|it| !step.writes.iter().any(|write| it.is(&write.name)));
        let verb = words.filter_map(cumigrate_model::Item::text).take(1).join("");
        let results = cases.into_iter().map(|When { when, value: texts }| {
            let result = run(&texts).unwrap_or_else(|| {
                let command = self.project.name(step);
                let label = || format!("<{command}({verb}) of {}>", space.spell(&texts.join(" ")));
                space.derived(space.unknown(format!("{command} {verb} {texts:?}"), label))
            });
            When::new(space.given(when, context), result)
        });
        Some(Text(space.joined(results.filter(|it| !it.value.is_empty()))))
    }

    /// A search for the runtime's header in the toolkit alone finds the toolkit's folder.
    fn toolkit_headers(&self, step: &Step) -> Option<Text> {
        let is_for_them = step.has("cuda_runtime.h")
            && step.has("NO_DEFAULT_PATH")
            && step.reads.iter().all(|read| read.name.starts_with("CUDAToolkit_"));
        is_for_them.then(|| toolkit::result("CUDA_INCLUDE_DIRS", self.space))
    }

    /// A search that looks in the toolkit finds the toolkit's library of that name.
    fn toolkit_library(&self, step: &Step) -> Option<Text> {
        let arguments = self.arguments(step);
        let mut parts = arguments.iter().flat_map(|it| &it.value.0);
        let mut words = arguments.iter().skip(1).filter_map(|it| it.value.constant());
        let name = words.find(|word| *word != "NAMES")?;
        let looks_in_toolkit = parts.any(|part| part.value.starts_with(toolkit::ROOT))
            || step.reads.iter().any(|read| read.name.starts_with("CUDAToolkit_"));
        (looks_in_toolkit
            && toolkit::is_library(name)
            && !regex::regex!("^(cudnn|cutensor|nccl)").is_match(name))
        .then(|| toolkit::found_library(name, self.space))
    }
}

/// Replaces within each part of the last input, unless a match may reach from one into another.
fn part_by_part(inputs: &[Text], run: impl Fn(&[String]) -> Option<String>) -> Option<Text> {
    let (text, others) = inputs.split_last()?;
    let others: Vec<String> =
        others.iter().map(|it| it.constant().map(str::to_owned)).collect::<Option<_>>()?;
    let replace = |text: String| run(&[others.as_slice(), &[text]].concat());
    let parts: Vec<_> =
        text.0.iter().map(|it| Some((it, replace(it.value.clone())?))).collect::<Option<_>>()?;
    let are_apart = |parts: &[&(&When<String>, String)]| {
        let together = replace(parts.iter().map(|(part, _)| part.value.as_str()).collect());
        together == Some(parts.iter().map(|(_, replaced)| replaced.as_str()).collect())
    };
    let is_one_character = others[0].len() == 1;
    let is_safe = is_one_character
        || parts.len() <= PAIRED_PARTS_LIMIT
            && are_apart(&[])
            && are_apart(&parts.iter().collect_vec())
            && parts.iter().tuple_combinations().all(|(one, other)| are_apart(&[one, other]));
    let mut result = Text::default();
    for (part, replaced) in &parts {
        result.push(part.when, replaced);
    }
    is_safe.then_some(result)
}
