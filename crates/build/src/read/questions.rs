//! Asks the walk's questions again, with what the surroundings say about their operands.

use cumigrate_model::{Atom, Condition, Content, Reason, Step, Symbol, cmake_regex};

use super::Reader;
use crate::space::{Question, When, Words, has_unknown, is_lone_unknown};
use crate::text::{Quoting, Text};

impl Reader<'_> {
    pub fn condition(&self, own: Condition) -> Condition {
        let Some((number, branches)) = self.project.logic.first_question(own) else { return own };
        if let Some(&known) = self.conditions.borrow().get(&own) {
            return known;
        }
        let known = self.answers.borrow().get(&number).copied();
        let answer = known.unwrap_or_else(|| {
            let answer = self.answer(&self.project.logic.question(number));
            self.answers.borrow_mut().insert(number, answer);
            answer
        });
        let [no, yes] = branches.map(|branch| self.condition(branch));
        let shared = self.space.choose(answer, yes, no);
        self.conditions.borrow_mut().insert(own, shared);
        shared
    }

    fn answer(&self, atom: &Atom) -> Condition {
        match atom {
            Atom::IsTrue(contents) => self.contents(contents).is_true(self.space),
            Atom::Test("DEFINED", operands) => self.is_defined(&operands[0]),
            Atom::Test(operator, operands) => self
                .test(operator, &operands.iter().map(|it| self.contents(it)).collect::<Vec<_>>()),
            Atom::Intricate(condition) => self.condition(*condition),
            Atom::Fresh(_) => match self.project.logic.reason(atom) {
                Some(Reason::Test { step, operator, operands }) => {
                    let context = self.condition(self.project[step].when);
                    let operands =
                        operands.iter().map(|it| self.text(it).given(context, self.space));
                    self.test(operator, &operands.collect::<Vec<_>>())
                }
                Some(Reason::Undecided(step)) => {
                    let what = self.identity(&self.project[step], "");
                    self.space.ask(Question::Undecided(self.in_turn(&what)))
                }
                Some(Reason::Unreached) | None => Condition::NEVER,
            },
        }
    }

    /// Tells a question from the same one asked earlier.
    fn in_turn(&self, what: &str) -> String {
        let mut rounds = self.rounds.borrow_mut();
        let round = rounds.entry(what.to_owned()).or_default();
        *round += 1;
        self.space.unknown(format!("{what} {round}"), || self.space.spell(what))
    }

    fn is_defined(&self, variable: &[Content]) -> Condition {
        let space = self.space;
        if !matches!(variable, [only] if matches!(only.symbol(), Some(Symbol::Outside(_)))) {
            return self.test("DEFINED", &[self.contents(variable)]);
        }
        let value = self.contents(variable);
        space.any(value.0.into_iter().map(|When { when, value }| {
            if !has_unknown(&value) {
                return when;
            }
            space.or(space.is_true(&value), space.ask(Question::Test("DEFINED", vec![value])))
        }))
    }

    fn test(&self, operator: &'static str, operands: &[Text]) -> Condition {
        let space = self.space;
        let empty = Text::default();
        let (left, right) = (&operands[0], operands.get(1).unwrap_or(&empty));
        if operator.is_empty() {
            return left.is_true(space);
        }
        if operator == "MATCHES"
            && let Some(pattern) = right.constant()
            && let Some(words) = self.searched_words(left, pattern)
        {
            return space.any(
                words.iter().map(|it| space.and(it.when, space.test(operator, &it.value, pattern))),
            );
        }
        let Some(cases) =
            space.try_cases(Condition::ALWAYS, |case| (left.pick(case), right.pick(case)))
        else {
            let key = format!("{operator} {operands:?}");
            return space.ask(Question::Undecided(
                space.unknown(key, || format!("a test with `{operator}`")),
            ));
        };
        space.any(cases.into_iter().map(|When { when, value: (left, right) }| {
            let holds = match operator {
                "TARGET" => self.is_target(&left),
                "COMMAND" | "TEST" => {
                    space.ask(Question::Test(operator, vec![self.in_turn(&left)]))
                }
                _ => space.test(operator, &left, &right),
            };
            space.and(when, holds)
        }))
    }

    fn is_target(&self, name: &str) -> Condition {
        let made = self.targets.borrow().get(name).copied();
        if let Some(library) = name.strip_prefix("CUDA::") {
            let is_found = self.sees_toolkit.get();
            let library = crate::toolkit::library_of_target(library);
            self.space.and(is_found, crate::toolkit::has_library(library, self.space))
        } else {
            let by_others = self.space.ask(Question::Test("TARGET", vec![self.in_turn(name)]));

            self.space.or(made.unwrap_or(Condition::NEVER), by_others)
        }
    }

    /// The words of a command line, if a pattern can only match within one of them.
    fn searched_words(&self, text: &Text, pattern: &str) -> Option<Words> {
        let within_a_word = regex::regex!(r"^(\.\*)?-([^.^$ ;\\]|\\.)*(\.\*)?$").is_match(pattern);
        within_a_word.then(|| self.space.present(text.split(Quoting::Script, self.space)))
    }

    /// What `CMAKE_MATCH_<group>` holds after an `if` with one `MATCHES`.
    pub(super) fn captured(&self, step: &Step, group: usize) -> Option<Text> {
        let space = self.space;
        let mut tests = step.items.windows(3).filter(|it| it[1].is("MATCHES"));
        let ([searched, _, pattern], None) = (tests.next()?, tests.next()) else { return None };
        let pattern = pattern.text()?;
        let regex = cmake_regex(&pattern)?;
        let read = step.reads.iter().find(|read| searched.is(&read.name));
        let text = self.text(read.map_or(&searched.value, |read| &read.value));
        let mut candidates = self
            .searched_words(&text, &pattern)
            .or_else(|| space.try_cases(Condition::ALWAYS, |case| text.pick(case)))?;
        if !pattern.starts_with(".*") {
            candidates.reverse();
        }
        Some(candidates.iter().fold(Text::default(), |earlier, When { when, value }| {
            let found = if has_unknown(value) && (is_lone_unknown(value) || !regex.is_match(value))
            {
                let label = || format!("<a part of {}>", space.spell(value));
                space.unknown(format!("group {group} of {pattern} in {value}"), label)
            } else {
                regex
                    .captures(value)
                    .and_then(|it| it.get(group))
                    .map_or("", |it| it.as_str())
                    .to_owned()
            };
            let matches = space.and(*when, space.test("MATCHES", value, &pattern));
            Text::choose(matches, &found.into(), &earlier, space)
        }))
    }
}
