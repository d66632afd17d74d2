//! The configurations that both sides share: the questions that tell them apart, and the values
//! that only a real configure knows.

mod cases;
mod example;
mod wording;

use std::cell::{Cell, RefCell};
use std::ops::Deref;

use cumigrate_model::{Condition, Logic, is_true};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use cases::Case;
pub use example::Example;

/// An unknown value stands in a text as one character of the private planes, so that splitting,
/// quoting and replacing leave it whole.
const FIRST_UNKNOWN: u32 = 0xF_0000;
/// Begins the key of an unknown value that stands for the elements of a list.
const EACH: &str = "each ";

/// How many conditions may be worked out, which takes about a second.
const EFFORT_LIMIT: usize = 2_000_000;

/// How many settings of commands may be worked out, for any project and for each of its steps.
/// Where each target has more flags than the one before, their number grows with the square.
const SETTINGS_LIMIT: (usize, usize) = (100_000, 40);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct When<T> {
    pub when: Condition,
    pub value: T,
}

impl<T> When<T> {
    pub fn new(when: Condition, value: T) -> Self {
        Self { when, value }
    }

    pub fn always(value: T) -> Self {
        Self::new(Condition::ALWAYS, value)
    }
}

/// A list whose elements each have their own condition.
pub type Words = Vec<When<String>>;

/// What a builder or a machine answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    ToolkitFound,
    HasLibrary(String),
    /// Whether the builder changes a cache entry; for a switch, to this value if that is known.
    Changed(String, Option<&'static str>),
    /// Whether a variable with few values, such as the build type, has this one.
    Chosen(&'static str, String),
    /// A test of `if`. That of truth has an empty operator.
    Test(&'static str, Vec<String>),
    /// Something that the model does not follow.
    Undecided(String),
}

#[derive(Clone, Copy)]
struct Asked {
    condition: Condition,
    /// Whether nothing shows that both answers can happen.
    is_doubtful: bool,
}

pub struct Space {
    logic: Logic,
    /// In the order of the logic's atoms.
    questions: RefCell<IndexMap<Question, Asked, FxBuildHasher>>,
    /// What tells each unknown value from the others, and how a report names it.
    unknowns: RefCell<IndexMap<String, String, FxBuildHasher>>,
    /// The unknown values that follow from others, in a way that the model has not worked out.
    derived: RefCell<String>,
    /// For each subject, where it has none of the values that were asked about so far.
    left_over: RefCell<FxHashMap<String, Condition>>,
    pub is_on_new_side: Cell<bool>,
    settings: Cell<usize>,
    settings_limit: usize,
    is_cut_short: Cell<bool>,
    /// Answers questions beforehand, which leaves fewer configurations.
    pub assume: Box<Assumption>,
}

type Assumption = dyn Fn(&Question) -> Option<bool>;

impl Deref for Space {
    type Target = Logic;

    fn deref(&self) -> &Logic {
        &self.logic
    }
}

impl Space {
    /// For scripts of that many steps in all.
    pub fn for_steps(steps: usize) -> Self {
        let (questions, unknowns, derived, left_over, is_on_new_side, is_cut_short) =
            Default::default();
        let logic = Logic::exact();
        logic.allow_effort(EFFORT_LIMIT);
        Self {
            logic,
            questions,
            unknowns,
            derived,
            left_over,
            is_on_new_side,
            settings: Cell::new(0),
            settings_limit: SETTINGS_LIMIT.0 + SETTINGS_LIMIT.1 * steps,
            is_cut_short,
            assume: Box::new(|_| None),
        }
    }
}

pub fn is_unknown(character: char) -> bool {
    u32::from(character) >= FIRST_UNKNOWN
}

pub fn has_unknown(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_unknown)
}

/// Whether the text is one unknown value and nothing else.
pub fn is_lone_unknown(text: &str) -> bool {
    text.len() == 4 && text.starts_with(is_unknown)
}

impl Space {
    pub fn ask(&self, question: Question) -> Condition {
        self.ask_among(question, None)
    }

    /// Of the questions about one subject, at most one is answered with yes.
    fn ask_among(&self, question: Question, subject: Option<&str>) -> Condition {
        if let Some(asked) = self.questions.borrow().get(&question) {
            return asked.condition;
        }
        if let Some(answer) = (self.assume)(&question) {
            return Condition::constant(answer);
        }
        let mut condition = self.logic.fresh();
        if let Some(subject) = subject {
            let mut left_over = self.left_over.borrow_mut();
            let left = left_over.entry(subject.to_owned()).or_insert(Condition::ALWAYS);
            (condition, *left) = (self.and(*left, condition), self.unless(*left, condition));
        }
        let is_doubtful = match &question {
            Question::Undecided(_) => true,
            Question::Test(_, operands) => {
                self.is_on_new_side.get() || operands.iter().any(|it| self.is_derived(it))
            }
            _ => false,
        };
        self.questions.borrow_mut().insert(question, Asked { condition, is_doubtful });
        condition
    }

    pub fn asked(&self) -> Vec<Question> {
        self.questions.borrow().keys().cloned().collect()
    }

    pub fn has_asked(&self, question: &Question) -> bool {
        self.questions.borrow().contains_key(question)
    }

    pub fn found(&self) -> Condition {
        self.ask(Question::ToolkitFound)
    }

    /// Where a variable has each of its few values. The first is the usual one.
    pub fn choice(&self, name: &'static str, values: &[String]) -> Words {
        let others = values.iter().skip(1).map(|value| {
            let when = self.ask_among(Question::Chosen(name, value.clone()), Some(name));
            When::new(when, value.clone())
        });
        let mut all: Words = others.collect();
        let usual = self.not(self.any(all.iter().map(|it| it.when)));
        all.splice(..0, values.first().map(|value| When::new(usual, value.clone())));
        all
    }

    /// The stand-in for a value. Equal keys give the same one, on either side.
    pub fn unknown(&self, key: String, label: impl FnOnce() -> String) -> String {
        let known = self.unknowns.borrow().get_index_of(&key);
        let index = known.unwrap_or_else(|| {
            let label = label();
            self.unknowns.borrow_mut().insert_full(key, label).0
        });
        let character = u32::try_from(index).ok().and_then(|it| char::from_u32(FIRST_UNKNOWN + it));
        self.is_cut_short.set(self.is_cut_short.get() || character.is_none());
        character.unwrap_or(char::MAX).to_string()
    }

    /// Notes that an unknown value is not free to be anything, so that no test of it proves a difference.
    pub fn derived(&self, unknown: String) -> String {
        self.derived.borrow_mut().push_str(&unknown);
        unknown
    }

    pub fn is_derived(&self, text: &str) -> bool {
        text.matches(is_unknown).any(|it| self.derived.borrow().contains(it))
    }

    /// One that its name tells from the others.
    pub fn named_unknown(&self, name: &str) -> String {
        self.unknown(name.to_owned(), || name.to_owned())
    }

    /// One that stands for each element of a list in turn.
    pub fn each_of(&self, list: &str) -> String {
        self.unknown(format!("{EACH}{list}"), || format!("<each of {}>", self.spell(list)))
    }

    /// The elements that a word stands for, if it came from [`Self::each_of`], and else the word.
    pub fn members(&self, word: &str) -> Vec<String> {
        let unknowns = self.unknowns.borrow();
        let first = word.chars().next().filter(|_| is_lone_unknown(word));
        let entry =
            first.and_then(|it| unknowns.get_index((u32::from(it) - FIRST_UNKNOWN) as usize));
        let list = entry.and_then(|(key, _)| key.strip_prefix(EACH));
        list.unwrap_or(word).split(';').map(str::to_owned).collect()
    }

    /// The text with each unknown value by its name.
    pub fn spell(&self, text: &str) -> String {
        let unknowns = self.unknowns.borrow();
        let mut spelled = String::with_capacity(text.len());
        for character in text.chars() {
            let index = u32::from(character).checked_sub(FIRST_UNKNOWN);
            match index.and_then(|index| unknowns.get_index(index as usize)) {
                Some((_, name)) => spelled.push_str(name),
                None => spelled.push(character),
            }
        }
        spelled
    }

    pub fn is_true(&self, text: &str) -> Condition {
        if !text.chars().all(|it| is_unknown(it) || it == ';') || !has_unknown(text) {
            return Condition::constant(is_true(text));
        }
        let each = text.matches(is_unknown).map(|it| Question::Test("", vec![it.to_owned()]));
        self.any(each.map(|question| self.ask(question)))
    }

    /// Where a comparison of `if` holds.
    pub fn test(&self, operator: &'static str, left: &str, right: &str) -> Condition {
        let question = || Question::Test(operator, vec![left.to_owned(), right.to_owned()]);
        match (has_unknown(left), has_unknown(right)) {
            (false, false) => match cumigrate_model::decide(operator, left, right) {
                Some(holds) => Condition::constant(holds),
                None if ["EQUAL", "LESS", "GREATER"].contains(&operator) => Condition::NEVER,
                None => self.ask(question()),
            },
            _ if operator != "STREQUAL" => self.ask(question()),
            _ if left == right => Condition::ALWAYS,
            (false, true) => self.test(operator, right, left),
            (true, false) => {
                let is_alike = self.choose(
                    Condition::constant(is_true(right)),
                    self.is_true(left),
                    self.not(self.is_true(left)),
                );
                self.and(is_alike, self.ask_among(question(), Some(left)))
            }
            (true, true) => self.ask(question()),
        }
    }

    /// The list without what is nothing but an unknown value, where that value is empty.
    pub fn present(&self, mut words: Words) -> Words {
        for word in words.iter_mut().filter(|word| is_lone_unknown(&word.value)) {
            word.when = self.and(word.when, self.is_true(&word.value));
        }
        words.retain(|word| word.when != Condition::NEVER);
        words
    }

    /// The list as it is under a condition, and empty elsewhere.
    pub fn only<T: Clone>(&self, list: &[When<T>], when: Condition) -> Vec<When<T>> {
        let narrowed = list.iter().map(|it| (self.and(it.when, when), &it.value));
        let left = narrowed.filter(|(when, _)| *when != Condition::NEVER);
        left.map(|(when, value)| When::new(when, value.clone())).collect()
    }

    /// Each element only where no equal one stands before it.
    pub fn first_mentions<T: Clone + Eq + std::hash::Hash>(
        &self,
        list: impl IntoIterator<Item = When<T>>,
    ) -> Vec<When<T>> {
        let mut seen: FxHashMap<T, Condition> = FxHashMap::default();
        let first = list.into_iter().filter_map(|it| {
            let earlier = seen.entry(it.value.clone()).or_insert(Condition::NEVER);
            let when = self.unless(it.when, *earlier);
            *earlier = self.or(*earlier, when);
            (when != Condition::NEVER).then(|| When::new(when, it.value))
        });
        first.collect()
    }

    pub fn wherever<T>(&self, list: &[When<T>], test: impl Fn(&T) -> bool) -> Condition {
        self.any(list.iter().filter(|it| test(&it.value)).map(|it| it.when))
    }

    pub fn count_setting(&self) {
        self.settings.set(self.settings.get() + 1);
    }

    /// In operations on conditions, of which a setting is worth about ten.
    pub fn work(&self) -> usize {
        self.logic.effort() + 10 * self.settings.get()
    }

    /// Gives the next stage of the work limits of its own. `None` if the last one has passed them.
    pub fn next_stage(&self) -> Option<()> {
        (!self.is_cut_short()).then(|| {
            self.settings.set(0);
            self.logic.allow_effort(EFFORT_LIMIT);
        })
    }

    /// Whether a limit was passed, so that no answer can be relied on.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short.get()
            || self.settings.get() > self.settings_limit
            || self.logic.is_exhausted()
    }
}
