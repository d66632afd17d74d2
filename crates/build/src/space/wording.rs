//! Puts a whole condition into words, or else names what it depends on.

use cumigrate_model::Condition;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Question, Space, When};

/// A longer condition is not spelled out.
const MOST_TESTS: usize = 5;
const MOST_NAMES: usize = 4;
const MOST_TO_SIMPLIFY: usize = 24;

/// The answers on one way to yes.
type Way = Vec<(Question, bool)>;

impl Space {
    /// Such as "in Debug builds if `FAST` is ON". `None` where it holds in all of `context`.
    /// `build_types` has the condition of each.
    pub fn wording(
        &self,
        condition: Condition,
        context: Condition,
        build_types: &[When<String>],
    ) -> Option<String> {
        if self.implies(context, condition) {
            return None;
        }
        let possible = build_types.iter().filter(|it| self.overlap(it.when, context)).collect_vec();
        let mut groups = Vec::<(Condition, Vec<&str>)>::new();
        for When { when, value } in &possible {
            let rest = self.simplified(condition, self.and(context, *when));
            let name = if value.is_empty() { "untyped" } else { value };
            match groups.iter_mut().find(|group| group.0 == rest) {
                Some(group) => group.1.push(name),
                None => groups.push((rest, vec![name])),
            }
        }
        groups.retain(|group| group.0 != Condition::NEVER);
        let each = groups.iter().map(|(rest, names)| {
            let builds =
                (names.len() < possible.len()).then(|| format!("in {} builds", names.join(", ")));
            builds.into_iter().chain(self.clause(*rest)).join(" ")
        });
        Some({ each }.join("; "))
    }

    /// Without the questions that it does not need where `context` holds.
    fn simplified(&self, condition: Condition, context: Condition) -> Condition {
        let (wanted, mut condition) =
            (self.and(condition, context), self.given(condition, context));
        let numbers = self.questions_in(condition).unique().collect_vec();
        for &number in numbers.iter().filter(|_| numbers.len() <= MOST_TO_SIMPLIFY) {
            let fixed =
                |answer| self.assuming(condition, (number, answer), &mut FxHashMap::default());
            let simpler = [0, 1].into_iter().map(fixed).find(|it| self.and(*it, context) == wanted);
            condition = simpler.unwrap_or(condition);
        }
        condition
    }

    /// With the answer to one question fixed; 1 is yes.
    fn assuming(
        &self,
        condition: Condition,
        fixed: (usize, usize),
        known: &mut FxHashMap<Condition, Condition>,
    ) -> Condition {
        let Some((number, branches)) = self.first_question(condition) else { return condition };
        if number == fixed.0 {
            return branches[fixed.1];
        }
        if let Some(&known) = known.get(&condition) {
            return known;
        }
        let [no, yes] = branches.map(|branch| self.assuming(branch, fixed, known));
        let result = self.choose(self.atom(self.question(number)), yes, no);
        known.insert(condition, result);
        result
    }

    fn clause(&self, condition: Condition) -> Option<String> {
        if condition == Condition::ALWAYS {
            return None;
        }
        let (mut ways, mut budget) = (Vec::new(), 4 * MOST_TESTS);
        let is_short = self.find_ways(condition, &mut Way::new(), &mut ways, &mut budget)
            && ways.iter().map(Vec::len).sum::<usize>() <= MOST_TESTS;
        let spelled = |way: &Way| {
            let tests: Option<Vec<_>> = way.iter().map(|it| self.answer(&it.0, it.1)).collect();
            Some(tests?.join(" and "))
        };
        if let Some(all) = ways.iter().map(spelled).collect::<Option<Vec<_>>>().filter(|_| is_short)
        {
            return Some(format!("if {}", all.join(", or ")));
        }
        let mut names =
            self.questions_in(condition).map(|it| self.subject(&self.numbered(it))).unique();
        let first = names.by_ref().take(MOST_NAMES).join(", ");
        let more = if names.next().is_some() { " and more" } else { "" };
        Some(format!("depending on {first}{more}"))
    }

    /// Says whether it found them all within the budget.
    fn find_ways(
        &self,
        condition: Condition,
        way: &mut Way,
        ways: &mut Vec<Way>,
        budget: &mut usize,
    ) -> bool {
        let Some((number, [no, yes])) = self.first_question(condition) else {
            ways.extend((condition == Condition::ALWAYS).then(|| way.clone()));
            return true;
        };
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        [(yes, true, no), (no, false, yes)].into_iter().all(|(branch, answer, other)| {
            // `a or b` needs no `not a` before the `b`.
            let length = way.len();
            way.extend((other != Condition::ALWAYS).then(|| (self.numbered(number), answer)));
            let is_whole = self.find_ways(branch, way, ways, budget);
            way.truncate(length);
            is_whole
        })
    }

    fn questions_in(&self, condition: Condition) -> impl Iterator<Item = usize> {
        let (mut pending, mut seen) = (vec![condition], FxHashSet::default());
        std::iter::from_fn(move || {
            loop {
                let next = pending.pop()?;
                if let Some((number, branches)) = self.first_question(next)
                    && seen.insert(next)
                {
                    pending.extend(branches);
                    return Some(number);
                }
            }
        })
    }

    /// `None` where no plain statement would be true: the model asks only about some versions.
    fn answer(&self, question: &Question, is_yes: bool) -> Option<String> {
        let either = |yes, no| if is_yes { yes } else { no };
        let subject = self.subject(question);
        Some(match question {
            Question::ToolkitFound => format!("{} toolkit is found", either("a", "no")),
            Question::HasLibrary(name) => {
                format!("the toolkit {} `{name}`", either("has", "lacks"))
            }
            Question::Changed(_, Some(value)) => {
                format!("{subject} is {}", if (*value == "ON") == is_yes { "ON" } else { "OFF" })
            }
            Question::Changed(_, None) => {
                format!("{subject} {}", either("is changed", "has its default"))
            }
            Question::Test("", _) => format!("{subject} is {}", either("true", "false")),
            Question::Test(operator, operands) => {
                let mut operands = operands.iter().map(|it| self.spell(it));
                let test = match (operands.next()?, operands.next().unwrap_or_default()) {
                    (left, right) if !right.is_empty() || operator.starts_with("STR") => {
                        format!("{left} {operator} \"{right}\"")
                    }
                    (only, _) => format!("{operator} {only}"),
                };
                format!("`{}{test}`", either("", "NOT "))
            }
            Question::Chosen(..) | Question::Undecided(_) => return None,
        })
    }

    fn subject(&self, question: &Question) -> String {
        match question {
            Question::ToolkitFound | Question::HasLibrary(_) => "the toolkit".to_owned(),
            Question::Changed(name, _) => format!("`{name}`"),
            Question::Chosen(name, _) => (*name).to_owned(),
            Question::Undecided(what) => self.spell(what),
            Question::Test(_, operands) => {
                let text = operands.first().map(|it| self.spell(it)).unwrap_or_default();
                let variable = regex::regex!(r"^\$\{(\w+)\}$").captures(&text);
                format!("`{}`", variable.as_ref().map_or(text.as_str(), |it| &it[1]))
            }
        }
    }
}
