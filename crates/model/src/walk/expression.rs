//! The expressions of `if` and `while`.

use std::cmp::Ordering;

use cumigrate_syntax::ArgumentKind;

use super::Walker;
use crate::places::StepId;
use crate::tree::EntryKind;
use crate::values::condition::{Atom, Condition, Reason};
use crate::values::value::{Content, Form, Symbol, Value, is_true};

const UNARY: [&str; 12] = [
    "DEFINED",
    "EXISTS",
    "COMMAND",
    "TARGET",
    "TEST",
    "POLICY",
    "IS_DIRECTORY",
    "IS_SYMLINK",
    "IS_ABSOLUTE",
    "IS_READABLE",
    "IS_WRITABLE",
    "IS_EXECUTABLE",
];
const BINARY: [&str; 19] = [
    "EQUAL",
    "LESS",
    "GREATER",
    "LESS_EQUAL",
    "GREATER_EQUAL",
    "STREQUAL",
    "STRLESS",
    "STRGREATER",
    "STRLESS_EQUAL",
    "STRGREATER_EQUAL",
    "VERSION_EQUAL",
    "VERSION_LESS",
    "VERSION_GREATER",
    "VERSION_LESS_EQUAL",
    "VERSION_GREATER_EQUAL",
    "MATCHES",
    "IN_LIST",
    "IS_NEWER_THAN",
    "PATH_EQUAL",
];
const PARENTHESIS_LIMIT: usize = 32;

#[derive(Clone)]
struct Token {
    value: Value,
    argument: usize,
    quoted: bool,
}

struct Expression {
    step: StepId,
    /// In reverse, so the next one is last.
    tokens: Vec<Token>,
    depth: usize,
}

impl Expression {
    fn take(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        let text = self.tokens.last().filter(|token| !token.quoted)?.value.known_text()?;
        let keyword = keywords.iter().find(|keyword| **keyword == text)?;
        self.tokens.pop();
        Some(keyword)
    }
}

impl Walker<'_> {
    /// Where the expression in a step's arguments holds.
    pub(super) fn evaluate(&mut self, step: StepId) -> Condition {
        let head = &self.project[step];
        let mut tokens = Vec::new();
        for (argument, written) in self.project[head.site].arguments.iter().enumerate() {
            let quoted = matches!(written.kind, ArgumentKind::Quoted | ArgumentKind::Bracket);
            let value = &head.arguments[argument];
            if !quoted && value.known_text().is_some_and(|text| text.contains(';')) {
                let items = head.items.iter().filter(|item| item.argument == argument);
                tokens.extend(items.map(|item| Token {
                    value: item.value.clone(),
                    argument,
                    quoted,
                }));
            } else {
                tokens.push(Token { value: value.clone(), argument, quoted });
            }
        }
        tokens.reverse();
        let mut expression = Expression { step, tokens, depth: 0 };
        let holds = self.junction(&mut expression);
        if expression.tokens.is_empty() { holds } else { self.logic().undecided(step) }
    }

    /// CMake gives `AND` and `OR` the same precedence.
    fn junction(&mut self, expression: &mut Expression) -> Condition {
        let mut holds = self.term(expression);
        while let Some(keyword) = expression.take(&["AND", "OR"]) {
            let next = self.term(expression);
            holds = if keyword == "AND" {
                self.logic().and(holds, next)
            } else {
                self.logic().or(holds, next)
            };
        }
        holds
    }

    fn term(&mut self, expression: &mut Expression) -> Condition {
        let mut negated = false;
        while expression.take(&["NOT"]).is_some() {
            negated = !negated;
        }
        let holds = self.primary(expression);
        if negated { self.logic().not(holds) } else { holds }
    }

    fn primary(&mut self, expression: &mut Expression) -> Condition {
        let step = expression.step;
        if expression.depth < PARENTHESIS_LIMIT && expression.take(&["("]).is_some() {
            expression.depth += 1;
            let holds = self.junction(expression);
            expression.depth -= 1;
            expression.take(&[")"]);
            return holds;
        }
        let unary = expression.take(&UNARY);
        let Some(left) = expression.tokens.pop() else {
            return Condition::NEVER;
        };
        if let Some(operator) = unary {
            return self.unary(step, operator, &left);
        }
        let Some(operator) = expression.take(&BINARY) else {
            return self.truth_of(step, &left);
        };
        let Some(right) = expression.tokens.pop() else {
            return self.logic().undecided(step);
        };
        let left = self.operand(step, &left, true);
        let right = match operator {
            "MATCHES" => right.value,
            _ => self.operand(step, &right, operator == "IN_LIST"),
        };
        if operator == "MATCHES" {
            self.capture_groups(step);
        }
        self.compare(step, operator, &left, &right)
    }

    fn truth_of(&mut self, step: StepId, token: &Token) -> Condition {
        let Some(forms) = token.value.forms(self.when, self.logic()) else {
            return self.open_test(step, "", &[&token.value]);
        };
        let mut holds = Condition::NEVER;
        for form in forms {
            let truth = match form.text() {
                None => self.project.truth(&token.value, form.when),
                Some(text) if is_constant(&text) => Condition::constant(is_true(&text)),
                Some(_) if token.quoted && self.at.policies >= (3, 1) => Condition::NEVER,
                Some(name) => {
                    let value = self.read_tested(step, token, &name);
                    self.project.truth(&value, self.when)
                }
            };
            holds = self.logic().or(holds, self.logic().and(form.when, truth));
        }
        holds
    }

    fn read_tested(&mut self, step: StepId, token: &Token, name: &str) -> Value {
        self.tested.insert(name.into());
        self.read_bare(step, token.argument, name)
    }

    /// A word that names no variable of the project's is text, unless a name is `expected` there.
    fn operand(&mut self, step: StepId, token: &Token, expected: bool) -> Value {
        let Some(name) = token.value.text() else { return token.value.clone() };
        let is_variable = self.binding(&name).defined != Condition::NEVER;
        // In a comparison, `n` and `y` are variables like any other.
        if is_constant(&name) && !is_variable {
            return token.value.clone();
        }
        let written = !token.quoted && self.spelling(step, token.argument, &name).is_some();
        let looks_like_one =
            expected && !name.starts_with(|c: char| c.is_ascii_digit()) || name.contains('_');
        let dereferences = !token.quoted || self.at.policies < (3, 1);
        if dereferences && (is_variable || written && looks_like_one) {
            self.read_tested(step, token, &name)
        } else {
            token.value.clone()
        }
    }

    fn unary(&mut self, step: StepId, operator: &'static str, token: &Token) -> Condition {
        let text = token.value.text();
        let kind =
            text.as_deref().and_then(|path| self.tree.kind(&crate::normalize(path.as_ref())));
        match (operator, text, kind) {
            ("DEFINED", Some(name), _) => {
                self.read_tested(step, token, &name);
                let binding = self.binding(&name);
                let outside = vec![Content::Symbol(Symbol::Outside(name.into()).into())];
                let given = self.logic().atom(Atom::Test(operator, vec![outside]));
                self.logic().choose(binding.decided, binding.defined, given)
            }
            ("EXISTS", _, Some(_)) => Condition::ALWAYS,
            ("IS_DIRECTORY", _, Some(kind)) => Condition::constant(kind == EntryKind::Directory),
            // These change as the configure goes on.
            ("COMMAND", Some(name), _) => {
                let open = self.open_test(step, operator, &[&token.value]);
                self.logic().or(self.where_defined(&name.to_ascii_lowercase()), open)
            }
            ("TARGET" | "COMMAND" | "TEST", ..) => self.open_test(step, operator, &[&token.value]),
            _ => self.compare(step, operator, &token.value, &Value::default()),
        }
    }

    fn open_test(&self, step: StepId, operator: &'static str, operands: &[&Value]) -> Condition {
        let operands = operands.iter().copied().cloned().collect();
        self.logic().unknown(Reason::Test { step, operator, operands })
    }

    fn compare(
        &self,
        step: StepId,
        operator: &'static str,
        left: &Value,
        right: &Value,
    ) -> Condition {
        let logic = self.logic();
        let (Some(lefts), Some(rights)) =
            (left.forms(self.when, logic), right.forms(self.when, logic))
        else {
            let count = if UNARY.contains(&operator) { 1 } else { 2 };
            return self.open_test(step, operator, &[left, right][..count]);
        };
        let pairs =
            itertools::iproduct!(&lefts, &rights).filter(|(l, r)| logic.overlap(l.when, r.when));
        logic.any(pairs.map(|(left, right)| {
            let known = left.text().zip(right.text()).and_then(|(l, r)| decide(operator, &l, &r));
            let holds = known.map_or_else(|| self.ask(operator, left, right), Condition::constant);
            logic.and(logic.and(left.when, right.when), holds)
        }))
    }

    fn ask(&self, operator: &'static str, left: &Form, right: &Form) -> Condition {
        let opposite = match operator {
            "GREATER_EQUAL" => Some("LESS"),
            "LESS_EQUAL" => Some("GREATER"),
            "VERSION_GREATER_EQUAL" => Some("VERSION_LESS"),
            "VERSION_LESS_EQUAL" => Some("VERSION_GREATER"),
            _ => None,
        };
        let operands = vec![left.contents.clone(), right.contents.clone()];
        let atom = self.logic().atom(Atom::Test(opposite.unwrap_or(operator), operands));
        if opposite.is_some() { self.logic().not(atom) } else { atom }
    }

    pub(super) fn capture_groups(&mut self, step: StepId) {
        for name in ["CMAKE_MATCH_0", "CMAKE_MATCH_1", "CMAKE_MATCH_2", "CMAKE_MATCH_3"] {
            let value = Value::computed(step, name);
            self.assign_everywhere(name, &value, None);
        }
    }
}

fn is_constant(text: &str) -> bool {
    let named = ["ON", "YES", "TRUE", "Y"].iter().any(|word| word.eq_ignore_ascii_case(text));
    named
        || !is_true(text)
        || text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

/// What a comparison of two known texts gives.
pub fn decide(operator: &str, left: &str, right: &str) -> Option<bool> {
    let version = |text: &str| -> Vec<u64> {
        let parts = text.split('.').map(|part| part.parse().unwrap_or(0));
        parts.chain(std::iter::repeat(0)).take(4).collect()
    };
    let (relation, order) = match operator {
        "MATCHES" => return Some(super::patterns::cmake_regex(right)?.is_match(left)),
        "IN_LIST" => return Some(right.split(';').any(|element| element == left)),
        _ if operator.starts_with("STR") => (&operator[3..], left.cmp(right)),
        _ if operator.starts_with("VERSION_") => {
            (&operator[8..], version(left).cmp(&version(right)))
        }
        _ => (operator, left.parse::<f64>().ok()?.partial_cmp(&right.parse().ok()?)?),
    };
    let accepts: fn(Ordering) -> bool = match relation {
        "EQUAL" => Ordering::is_eq,
        "LESS" => Ordering::is_lt,
        "GREATER" => Ordering::is_gt,
        "LESS_EQUAL" => Ordering::is_le,
        "GREATER_EQUAL" => Ordering::is_ge,
        _ => return None,
    };
    Some(accepts(order))
}
