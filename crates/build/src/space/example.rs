//! Finds one configuration in which a condition holds, and puts it into words.

use cumigrate_model::Condition;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Question, Space, has_unknown};

/// One configuration, by what sets it apart from a plain Release build.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Example {
    /// Cache entries, as `NAME=VALUE`.
    pub settings: Vec<String>,
    /// What else has to hold, which no setting can bring about.
    pub circumstances: Vec<String>,
}

impl Example {
    /// Such as "with `-DUSE_X=ON`, where `${WIN32}` is true". `None` for the plain build.
    pub fn describe(&self) -> Option<String> {
        let settings = self.settings.iter().map(|it| format!("-D{it}")).join(" ");
        let with = (!settings.is_empty()).then(|| format!("with `{settings}`"));
        let circumstances = self.circumstances.join(" and ");
        let place = (!circumstances.is_empty()).then(|| format!("where {circumstances}"));
        let all = with.into_iter().chain(place).join(", ");
        (!all.is_empty()).then_some(all)
    }
}

/// The unusual answers on the cheapest way to yes.
type Answers = Option<Vec<usize>>;

impl Space {
    /// Where a condition holds whatever the doubtful questions' answers are.
    pub fn surely(&self, condition: Condition) -> Condition {
        self.settle(condition, &mut FxHashMap::default())
    }

    fn settle(
        &self,
        condition: Condition,
        known: &mut FxHashMap<Condition, Condition>,
    ) -> Condition {
        let Some((number, branches)) = self.first_question(condition) else { return condition };
        if let Some(&known) = known.get(&condition) {
            return known;
        }
        let [no, yes] = branches.map(|branch| self.settle(branch, known));
        let settled = if self.questions.borrow()[number].is_doubtful {
            self.and(no, yes)
        } else {
            self.choose(self.atom(self.question(number)), yes, no)
        };
        known.insert(condition, settled);
        settled
    }

    /// Whether a condition holds under the given answers; `None` if it hangs on one that is not given.
    pub fn holds(
        &self,
        condition: Condition,
        answer: &dyn Fn(&Question) -> Option<bool>,
        known: &mut FxHashMap<Condition, Option<bool>>,
    ) -> Option<bool> {
        let Some((number, branches)) = self.first_question(condition) else {
            return Some(condition == Condition::ALWAYS);
        };
        if let Some(&known) = known.get(&condition) {
            return known;
        }
        let holds = if let Some(answer_given) = answer(&self.numbered(number)) {
            self.holds(branches[usize::from(answer_given)], answer, known)
        } else {
            let [no, yes] = branches.map(|branch| self.holds(branch, answer, known));
            no.filter(|_| no == yes)
        };
        known.insert(condition, holds);
        holds
    }

    pub(super) fn numbered(&self, number: usize) -> Question {
        let questions = self.questions.borrow();
        questions.get_index(number).expect("each atom is a question").0.clone()
    }

    /// The one with the fewest unusual answers.
    pub fn example(&self, condition: Condition) -> Example {
        let answers =
            self.unusual_answers(condition, &mut FxHashMap::default()).unwrap_or_default();
        let mut example = Example::default();
        for number in answers {
            self.note(&self.numbered(number), &mut example);
        }
        // A value that is spelled out says more than that there is one.
        let names = |it: &String| it.split('=').next().map(str::to_owned);
        example.settings = example.settings.into_iter().rev().unique_by(names).sorted().collect();
        let is_set = |it: &String| {
            example
                .settings
                .iter()
                .filter_map(names)
                .any(|name| it.starts_with(&format!("`{name}` ")))
        };
        example.circumstances.retain(|it| !is_set(it));
        example
    }

    fn unusual_answers(
        &self,
        condition: Condition,
        known: &mut FxHashMap<Condition, Answers>,
    ) -> Answers {
        let Some((number, mut branches)) = self.first_question(condition) else {
            return (condition == Condition::ALWAYS).then(Vec::new);
        };
        if let Some(known) = known.get(&condition) {
            return known.clone();
        }
        if matches!(self.numbered(number), Question::ToolkitFound | Question::HasLibrary(_)) {
            branches.reverse();
        }
        let [usual, mut unusual] = branches.map(|branch| self.unusual_answers(branch, known));
        if let Some(answers) = &mut unusual {
            answers.push(number);
        }
        let cheapest = usual.into_iter().chain(unusual).min_by_key(Vec::len);
        known.insert(condition, cheapest.clone());
        cheapest
    }

    fn note(&self, question: &Question, example: &mut Example) {
        let variable = |text: &String| {
            let name = self.spell(text).strip_prefix("${")?.strip_suffix('}')?.to_owned();
            regex::regex!(r"^\w+$").is_match(&name).then_some(name)
        };
        let is_open = |name: &String| cumigrate_model::is_for_builders(name);
        let shown =
            |text: &String| format!("`{}`", variable(text).unwrap_or_else(|| self.spell(text)));
        let Example { settings, circumstances } = example;
        match question {
            Question::ToolkitFound => circumstances.push("no toolkit is found".to_owned()),
            Question::HasLibrary(name) => {
                circumstances.push(format!("the toolkit has no `{name}`"));
            }
            Question::Changed(name, Some(value)) => settings.push(format!("{name}={value}")),
            Question::Changed(name, None) => circumstances.push(format!("`{name}` is changed")),
            Question::Chosen(name @ "CMAKE_BUILD_TYPE", value) => {
                settings.push(format!("{name}={value}"));
            }
            Question::Chosen(name, value) => circumstances.push(format!("{name} is {value}")),
            Question::Undecided(what) => {
                circumstances.push(format!("{} goes another way", self.spell(what)));
            }
            Question::Test(operator, operands) => {
                match (*operator, variable(&operands[0]).filter(is_open), operands.get(1)) {
                    ("", Some(name), _) => settings.push(format!("{name}=ON")),
                    ("", None, _) => circumstances.push(format!("{} is true", shown(&operands[0]))),
                    ("STREQUAL", Some(name), Some(value)) if !has_unknown(value) => {
                        settings.push(format!("{name}={value}"));
                    }
                    (_, _, Some(right)) if !right.is_empty() || operator.starts_with("STR") => {
                        circumstances.push(format!(
                            "{} {operator} {}",
                            shown(&operands[0]),
                            shown(right)
                        ));
                    }
                    _ => {
                        circumstances.push(format!("{operator} holds for {}", shown(&operands[0])));
                    }
                }
            }
        }
    }
}
