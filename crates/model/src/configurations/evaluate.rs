//! Answers a project's questions under given settings, as far as no configure is needed, and finds
//! the settings that give a wanted answer.

use std::cell::RefCell;

use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashMap;

use super::Assignment;
use super::settings::{BUILD_TYPE, Settings, on_this_platform};
use crate::places::StepId;
use crate::values::condition::{Atom, Condition};
use crate::values::value::{Content, Symbol, Value, is_true};
use crate::walk::decide;

/// What it costs to rely on a question that only a configure answers, in changes to settings.
const DOUBT: usize = 4;
/// One change may undo another, so a goal is approached again from there.
const MOST_ROUNDS: usize = 3;

pub struct Evaluator<'s> {
    settings: &'s Settings<'s>,
    assignment: Assignment,
    answers: RefCell<FxHashMap<usize, Option<bool>>>,
    outcomes: RefCell<FxHashMap<Condition, [bool; 2]>>,
    ways: RefCell<FxHashMap<Condition, Option<Way>>>,
}

/// Changes, each with whether it makes a test true, and their cost.
type Way = (usize, Vec<(bool, String, String)>);

type Conversion = fn(&str) -> String;

impl<'s> Evaluator<'s> {
    pub fn new(settings: &'s Settings<'s>, assignment: Assignment) -> Self {
        let (answers, outcomes, ways) = Default::default();
        Self { settings, assignment, answers, outcomes, ways }
    }

    /// `None` if that is for a configure to say.
    pub fn holds(&self, condition: Condition) -> Option<bool> {
        let [may_fail, may_hold] = self.outcomes(condition);
        (may_fail != may_hold).then_some(may_hold)
    }

    pub fn may_hold(&self, condition: Condition) -> bool {
        self.outcomes(condition)[1]
    }

    /// Whether it may be false, and whether it may be true.
    fn outcomes(&self, condition: Condition) -> [bool; 2] {
        let Some((question, branches)) = self.settings.project.logic.first_question(condition)
        else {
            return [condition == Condition::NEVER, condition == Condition::ALWAYS];
        };
        if let Some(&known) = self.outcomes.borrow().get(&condition) {
            return known;
        }
        self.settings.effort.update(|effort| effort + 1);
        let outcomes = if let Some(answer) = self.answer(question) {
            self.outcomes(branches[usize::from(answer)])
        } else {
            let [no, yes] = branches.map(|branch| self.outcomes(branch));
            [no[0] || yes[0], no[1] || yes[1]]
        };
        self.outcomes.borrow_mut().insert(condition, outcomes);
        outcomes
    }

    fn answer(&self, question: usize) -> Option<bool> {
        if let Some(&known) = self.answers.borrow().get(&question) {
            return known;
        }
        let answer = self.decide(&self.settings.project.logic.question(question));
        self.answers.borrow_mut().insert(question, answer);
        answer
    }

    fn decide(&self, atom: &Atom) -> Option<bool> {
        match atom {
            Atom::IsTrue(contents) => {
                match contents.iter().exactly_one().ok().and_then(Content::symbol) {
                    Some(symbol) if symbol.toolkit_name() == Some("CUDA_FOUND") => Some(true),
                    _ => self.text(contents).map(|text| is_true(&text)),
                }
            }
            Atom::Test("DEFINED", operands) => {
                match operands[0].first().and_then(Content::symbol) {
                    Some(Symbol::Outside(name)) if self.assignment.contains_key(&**name) => {
                        Some(true)
                    }
                    _ => self.text(&operands[0]).map(|text| !text.is_empty()),
                }
            }
            Atom::Test(operator, operands) => {
                let texts = operands.iter().map(|it| self.text(it)).collect::<Option<Vec<_>>>();
                let is_about_numbers = ["EQUAL", "LESS", "GREATER"].contains(operator);
                texts.and_then(|it| {
                    decide(operator, &it[0], &it[1]).or(is_about_numbers.then_some(false))
                })
            }
            Atom::Intricate(condition) => self.holds(*condition),
            Atom::Fresh(_) => None,
        }
    }

    fn text(&self, contents: &[Content]) -> Option<String> {
        let mut text = String::new();
        for content in contents {
            match content {
                Content::Text(part) => text += part,
                Content::Symbol(symbol) => text += &self.symbol(symbol)?,
                Content::Boundary if text.is_empty() => {}
                Content::Boundary | Content::Semicolon => text.push(';'),
            }
        }
        Some(text)
    }

    pub fn value(&self, value: &Value) -> Option<String> {
        let pieces =
            value.pieces.iter().map(|it| Some(self.holds(it.when)?.then(|| it.content.clone())));
        self.text(&pieces.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect_vec())
    }

    fn symbol(&self, symbol: &Symbol) -> Option<String> {
        match symbol {
            Symbol::Outside(name) | Symbol::Cache { name, .. }
                if self.assignment.contains_key(&**name) =>
            {
                self.assignment.get(&**name).cloned()
            }
            Symbol::Outside(name) | Symbol::Cache { name, .. } if &**name == BUILD_TYPE => {
                Some("Release".to_owned())
            }
            Symbol::Outside(name) => on_this_platform(name)
                .or(self.settings.is_open(name).then_some(""))
                .map(str::to_owned),
            Symbol::Cache { default, .. } => self.value(default),
            Symbol::Computed { step, .. } => {
                let (convert, input) = self.conversion(*step)?;
                Some(convert(&self.value(input)?))
            }
            _ => None,
        }
    }

    /// Projects often bring a setting into one letter case before they test it.
    fn conversion(&self, step: StepId) -> Option<(Conversion, &'s Value)> {
        let project = self.settings.project;
        let step = Some(&project[step]).filter(|step| project.name(step) == "string")?;
        let convert: Conversion = match step.word(0)?.as_str() {
            "TOUPPER" => str::to_ascii_uppercase,
            "TOLOWER" => str::to_ascii_lowercase,
            "STRIP" => |text| text.trim().to_owned(),
            _ => return None,
        };
        Some((convert, &step.items.get(1)?.value))
    }

    /// The fewest changes under which a goal is likeliest to hold. `None` if there are none.
    pub fn changes_for(&self, goal: Condition) -> Option<Assignment> {
        let mut changes = Assignment::new();
        let mut changed = None;
        for _ in 0..MOST_ROUNDS {
            let (_, mut way) = changed.as_ref().unwrap_or(self).way_to(goal)?;
            if way.is_empty() {
                return Some(changes);
            }
            // A value that makes one test true is likely to make the others false as well.
            way.sort_by_key(|(makes_true, ..)| *makes_true);
            changes.extend(way.into_iter().map(|(_, name, value)| (name, value)));
            changed = Some(self.with(changes.clone()));
        }
        changed.is_some_and(|it| it.may_hold(goal)).then_some(changes)
    }

    fn with(&self, changes: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::new(self.settings, self.assignment.clone().into_iter().chain(changes).collect())
    }

    fn way_to(&self, goal: Condition) -> Option<Way> {
        let Some((question, branches)) = self.settings.project.logic.first_question(goal) else {
            return (goal == Condition::ALWAYS).then(Way::default);
        };
        if let Some(known) = self.ways.borrow().get(&goal) {
            return known.clone();
        }
        self.settings.effort.update(|effort| effort + 1);
        let ways = [false, true].into_iter().filter_map(|wanted| {
            let (cost, mut changes) = self.way_to(branches[usize::from(wanted)])?;
            let answer = self.answer(question);
            let change =
                (answer != Some(wanted)).then(|| self.change_for(question, wanted)).flatten();
            let own_cost = match (change, answer) {
                (Some((name, value)), _) => {
                    changes.push((wanted, name, value));
                    1
                }
                (None, None) => DOUBT,
                (None, Some(answer)) => (answer == wanted).then_some(0)?,
            };
            Some((cost + own_cost, changes))
        });
        let way = ways.min_by_key(|(cost, _)| *cost);
        self.ways.borrow_mut().insert(goal, way.clone());
        way
    }

    /// One setting that gives a question the wanted answer.
    fn change_for(&self, question: usize, wanted: bool) -> Option<(String, String)> {
        let atom = self.settings.project.logic.question(question);
        let (names, words) = self.names_and_words(&atom);
        let mut changes = names.into_iter().flat_map(|name| {
            self.settings
                .candidates(&name, &words, wanted)
                .into_iter()
                .map(move |it| (name.clone(), it))
        });
        changes.find(|change| self.with([change.clone()]).decide(&atom) == Some(wanted))
    }

    /// Every value that a test spells out for a setting, such as both of `^(double|mixed)$`.
    pub fn spelled_values(&self, atom: &Atom) -> Vec<(String, String)> {
        if !matches!(atom, Atom::Test("MATCHES" | "STREQUAL" | "IN_LIST", _)) {
            return Vec::new();
        }
        let (names, words) = self.names_and_words(atom);
        let changes = names.into_iter().cartesian_product(words);
        changes.filter(|it| self.with([it.clone()]).decide(atom) == Some(true)).collect()
    }

    /// The settings that a test depends on, and the words that it compares them with.
    fn names_and_words(&self, atom: &Atom) -> (Vec<String>, Vec<String>) {
        let operands = match atom {
            Atom::IsTrue(contents) => contents.clone(),
            Atom::Test(_, operands) => operands.join(&Content::Semicolon),
            Atom::Intricate(_) | Atom::Fresh(_) => Vec::new(),
        };
        let texts = operands.iter().filter_map(|content| match content {
            Content::Text(text) => Some(&**text),
            _ => None,
        });
        // A pattern stands for the words in it, and `[Cc]uda` for `Cuda`.
        let texts = texts.map(|text| regex!(r"\[(\w)\w*\]").replace_all(text, "$1")).collect_vec();
        let words = texts.iter().flat_map(|text| regex!(r"\w[\w.+-]*\w|\w").find_iter(text));
        let names =
            operands.iter().filter_map(Content::symbol).flat_map(|it| self.names_behind(it));
        (
            names.filter(|name| self.settings.may_change(name)).collect(),
            words.map(|word| word.as_str().to_owned()).collect(),
        )
    }

    fn names_behind(&self, symbol: &Symbol) -> Vec<String> {
        match symbol {
            Symbol::Outside(name) | Symbol::Cache { name, .. } => vec![name.to_string()],
            Symbol::Computed { step, .. } => {
                let inputs =
                    self.conversion(*step).into_iter().flat_map(|(_, input)| input.symbols());
                inputs.flat_map(|symbol| self.names_behind(symbol)).collect()
            }
            _ => Vec::new(),
        }
    }
}
