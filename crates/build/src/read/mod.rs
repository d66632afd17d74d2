//! Puts one side's values and conditions in the terms that both sides share.

mod computed;
mod names;
mod questions;
pub mod surroundings;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use cumigrate_model::{Condition, Content, Moment, Project, Step, StepId, Symbol, Value};
use cumigrate_syntax::ArgumentKind;
use rustc_hash::FxHashMap;

use crate::space::{Question, Space, When, has_unknown, is_lone_unknown, is_unknown};
use crate::text::{Quoting, Text};
use crate::toolkit;

pub use names::{CMAKE_RELEASE, Names};

/// A command's arguments. One in quotes is a whole list.
pub type Arguments = Vec<When<Text>>;

pub struct Reader<'p> {
    pub project: &'p Project,
    pub space: &'p Space,
    names: &'p Names,
    conditions: RefCell<FxHashMap<Condition, Condition>>,
    answers: RefCell<FxHashMap<usize, Condition>>,
    results: RefCell<FxHashMap<(StepId, Arc<str>), Text>>,
    outside: RefCell<FxHashMap<Arc<str>, Text>>,
    /// How often each question whose answer changes during the configure has been asked.
    rounds: RefCell<FxHashMap<String, usize>>,
    /// Where each target exists, at the step that is being replayed.
    pub targets: RefCell<FxHashMap<String, Condition>>,
    /// Where the directory of that step sees the `CUDA::` targets.
    pub sees_toolkit: Cell<Condition>,
    /// What a command that reads a property has found in it.
    pub read_back: RefCell<FxHashMap<StepId, Text>>,
}

impl<'p> Reader<'p> {
    pub fn new(project: &'p Project, space: &'p Space, names: &'p Names) -> Self {
        let (conditions, answers, results, outside, rounds, targets, read_back) =
            Default::default();
        Self {
            project,
            space,
            names,
            conditions,
            answers,
            results,
            outside,
            rounds,
            targets,
            sees_toolkit: Cell::new(Condition::NEVER),
            read_back,
        }
    }

    pub fn text(&self, value: &Value) -> Text {
        self.join(value.pieces.iter().map(|piece| (self.condition(piece.when), &piece.content)))
    }

    fn contents(&self, contents: &[Content]) -> Text {
        self.join(contents.iter().map(|content| (Condition::ALWAYS, content)))
    }

    pub fn join<'c>(&self, pieces: impl Iterator<Item = (Condition, &'c Content)>) -> Text {
        let space = self.space;
        let mut text = Text::default();
        // The `;` between two arguments is only there if both hold something.
        let (mut has_begun, mut awaits_element) = (Condition::NEVER, Condition::NEVER);
        for (when, content) in pieces.filter(|(when, _)| *when != Condition::NEVER) {
            let piece = match content {
                Content::Boundary => {
                    awaits_element = space.or(awaits_element, space.and(when, has_begun));
                    continue;
                }
                Content::Semicolon => Text::under(when, ";"),
                // A `>` would end a generator expression.
                Content::Text(part) => Text::under(when, &part.replace("/<build>", "/‹build›")),
                Content::Symbol(symbol) => self.symbol(symbol).only(when, space),
            };
            for part in piece.0 {
                text.push(space.and(awaits_element, part.when), ";");
                text.push(part.when, &part.value);
                awaits_element = space.unless(awaits_element, part.when);
                has_begun = space.or(has_begun, part.when);
            }
        }
        text
    }

    /// What a variable holds at a moment, for code that runs under the walk's condition `context`.
    pub fn variable(&self, name: &str, moment: Moment, context: Condition) -> Text {
        self.text(&self.project.variable(name, moment, context).value)
    }

    pub fn variable_at(&self, name: &str, step: &Step) -> Text {
        self.variable(name, step.moment, step.when).given(self.condition(step.when), self.space)
    }

    pub fn is_cmake_before(&self, version: cumigrate_model::Version) -> Condition {
        self.names.is_cmake_before(version, self.space)
    }

    pub fn is_on_at(&self, name: &str, step: &Step) -> Condition {
        self.variable_at(name, step).is_true(self.space)
    }

    /// With the conditions that code at the step sees.
    pub fn arguments(&self, step: &Step) -> Arguments {
        let (space, context) = (self.space, self.condition(step.when));
        let written = &self.project[step.site].arguments;
        let mut arguments = Vec::new();
        for item in &step.items {
            let when = space.given(self.condition(item.when), context);
            let text = self.text(&item.value).given(space.and(when, context), space);
            let is_plain = text.constant().is_some_and(|it| !it.is_empty() && !it.contains(';'));
            if is_plain || written[item.argument].kind != ArgumentKind::Unquoted {
                arguments.push(When::new(when, text));
            } else {
                let elements = space.only(&text.split(Quoting::List, space), when).into_iter();
                arguments.extend(elements.map(|it| When::new(it.when, it.value.into())));
            }
        }
        arguments.retain(|it| space.overlap(it.when, context));
        arguments
    }

    fn symbol(&self, symbol: &Symbol) -> Text {
        match symbol {
            Symbol::Outside(name) => {
                let mut known = self.outside.borrow_mut();
                known
                    .entry(name.clone())
                    .or_insert_with(|| self.names.outside(name, self.space))
                    .clone()
            }
            Symbol::Cache { name, default } => self.setting(name, self.text(default)),
            Symbol::Environment(name)
                if ["CUDAHOSTCXX", "CUDAFLAGS", "CUDAARCHS"].contains(&&**name) =>
            {
                Text::default()
            }
            Symbol::Environment(name) => {
                self.space.named_unknown(&format!("$ENV{{{name}}}")).into()
            }
            Symbol::Toolkit { certain: true, .. } => "TRUE".into(),
            Symbol::Toolkit { name, .. } => toolkit::result(name, self.space),
            Symbol::Generated(step) => self.generated(*step).into(),
            Symbol::Computed { step, name } => self.result(*step, name),
            Symbol::Element(list) => self.element(&self.text(list)),
        }
    }

    /// Stands for the files that one of FindCUDA's commands makes.
    pub fn generated(&self, step: StepId) -> String {
        let label = || format!("<what {} makes>", self.project.name(&self.project[step]));
        self.space.unknown(format!("generated {step:?}"), label) + ".o"
    }

    /// A cache entry: its default, or what the builder has changed it to.
    fn setting(&self, name: &str, default: Text) -> Text {
        let space = self.space;
        let Some(&is_switch) = self.names.settings.get(name) else { return default };
        let is_boolean = |part: &When<String>| {
            has_unknown(&part.value)
                || regex::regex!(r"(?i)^(on|off|true|false|yes|no|0|1)$").is_match(&part.value)
        };
        if !is_switch || !default.0.iter().all(is_boolean) {
            let given = space.named_unknown(&format!("${{{name}}}")).into();
            return Text::choose(
                space.ask(Question::Changed(name.to_owned(), None)),
                &given,
                &default,
                space,
            );
        }
        let is_on = default.is_true(space);
        let opposite = Text::choose(is_on, &"OFF".into(), &"ON".into(), space);
        let value = match is_on {
            Condition::ALWAYS => Some("OFF"),
            Condition::NEVER => Some("ON"),
            _ => None,
        };
        Text::choose(
            space.ask(Question::Changed(name.to_owned(), value)),
            &opposite,
            &default,
            space,
        )
    }

    /// What a loop's variable holds in the one round that the walk makes over a list it does not know.
    fn element(&self, list: &Text) -> Text {
        let space = self.space;
        let each = list.forms(Condition::ALWAYS, space).into_iter().map(|When { when, value }| {
            let is_single = !value.contains(|it| it == ';' || is_unknown(it));
            let is_kept = is_single || is_lone_unknown(&value);
            When::new(when, if is_kept { value } else { space.each_of(&value) })
        });
        Text(each.filter(|it| !it.value.is_empty()).collect())
    }
}
