//! `list`, `string` and `separate_arguments`.

use itertools::Itertools;

use super::Walker;
use super::patterns::cmake_regex;
use crate::condition::Condition;
use crate::trace::{Destination, StepId};
use crate::value::{Item, Value};

impl Walker<'_> {
    pub(super) fn list(&mut self, step: StepId) {
        let items = self.items(step);
        let [operation, target, rest @ ..] = items.as_slice() else {
            return;
        };
        let (Some(operation), Some(name)) = (operation.text(), target.text()) else {
            return;
        };
        let list = self.read_bare(step, target.argument, &name);
        let logic = self.logic();
        let mut elements = list.items(self.when, logic);
        let edited = match operation.as_str() {
            "APPEND" => [elements.as_slice(), rest].concat(),
            "PREPEND" => [rest, elements.as_slice()].concat(),
            "INSERT" if rest.first().is_some_and(|index| index.is("0")) => {
                [&rest[1..], &elements].concat()
            }
            "REMOVE_ITEM" if rest.iter().all(|item| item.text().is_some()) => {
                let removed = rest.iter().map(|item| (item.text(), item.when)).into_grouping_map();
                let removed = removed.reduce(|all, _, when| logic.or(all, when));
                for element in &mut elements {
                    if let Some(&when) = removed.get(&element.text()) {
                        element.when = logic.unless(element.when, when);
                    }
                }
                elements
            }
            "REMOVE_DUPLICATES" => {
                let mut seen = rustc_hash::FxHashMap::default();
                for element in &mut elements {
                    let Some(text) = element.text() else { continue };
                    let earlier = seen.entry(text).or_insert(Condition::NEVER);
                    (element.when, *earlier) =
                        (logic.unless(element.when, *earlier), logic.or(element.when, *earlier));
                }
                elements
            }
            // Which elements stay, and in which order, is unknown; what they can be is not.
            "REMOVE_ITEM" | "REMOVE_AT" | "FILTER" | "POP_BACK" | "POP_FRONT" | "SORT"
            | "REVERSE" | "INSERT" => {
                if operation == "INSERT" {
                    elements.extend(rest.iter().skip(1).cloned());
                }
                self.thinned(&operation, elements, rest)
            }
            "TRANSFORM" if !self.project[step].has("OUTPUT_VARIABLE") => {
                return self.transform(step, target, &elements, rest);
            }
            _ => return self.list_query(step, &operation, &list, rest),
        };
        let kept = edited.iter().filter(|element| element.when != Condition::NEVER);
        let value = Value::from_items(kept, self.logic());
        self.assign(step, target, Destination::Scope, Some(&value));
        if operation.starts_with("POP_") {
            for popped in rest {
                self.assign_unknown(step, popped, Destination::Scope);
            }
        }
    }

    fn thinned(&self, operation: &str, mut elements: Vec<Item>, rest: &[Item]) -> Vec<Item> {
        let filter = match rest {
            [mode, _, pattern] if operation == "FILTER" => pattern
                .text()
                .and_then(|pattern| cmake_regex(&pattern))
                .map(|regex| (regex, mode.is("INCLUDE"))),
            _ => None,
        };
        let unknown = self.logic().fresh();
        for element in &mut elements {
            let stays = match (&filter, element.text()) {
                (Some((regex, wanted)), Some(text)) => {
                    Condition::constant(regex.is_match(&text) == *wanted)
                }
                _ if operation == "SORT"
                    && element.text().is_some_and(|text| !text.starts_with('-')) =>
                {
                    Condition::ALWAYS
                }
                _ => unknown,
            };
            element.when = self.logic().and(element.when, stays);
        }
        elements
    }

    fn transform(&mut self, step: StepId, target: &Item, elements: &[Item], rest: &[Item]) {
        let [action, added] = rest else {
            return self.assign_unknown(step, target, Destination::Scope);
        };
        let changed = elements.iter().map(|element| {
            let parts = if action.is("PREPEND") { [added, element] } else { [element, added] };
            Item { value: concatenation(parts, self.logic()), ..element.clone() }
        });
        let value = Value::from_items(&changed.collect_vec(), self.logic());
        self.assign(step, target, Destination::Scope, Some(&value));
    }

    fn list_query(&mut self, step: StepId, operation: &str, list: &Value, rest: &[Item]) {
        let Some((result, operands)) = rest.split_last() else {
            return;
        };
        let inputs =
            std::iter::once(list).chain(operands.iter().map(|item| &item.value)).collect_vec();
        self.compute(step, result, &inputs, |texts| {
            let elements = texts[0].split(';').filter(|_| !texts[0].is_empty()).collect_vec();
            match (operation, &texts[1..]) {
                ("LENGTH", []) => Some(elements.len().to_string()),
                ("JOIN", [glue]) => Some(elements.join(glue)),
                ("FIND", [wanted]) => {
                    let found = elements.iter().position(|element| element == wanted);
                    Some(found.map_or_else(|| "-1".to_owned(), |at| at.to_string()))
                }
                ("GET", [index]) => {
                    let index: isize = index.parse().ok()?;
                    let base = if index < 0 { elements.len() } else { 0 };
                    elements.get(base.checked_add_signed(index)?).map(ToString::to_string)
                }
                _ => None,
            }
        });
    }

    /// Sets `target` to `function` of the inputs where all are known, and to a symbol otherwise.
    pub(super) fn compute(
        &mut self,
        step: StepId,
        target: &Item,
        inputs: &[&Value],
        function: impl Fn(&[String]) -> Option<String>,
    ) {
        let logic = self.logic();
        let mut cases = Some(vec![(self.when, Vec::new())]);
        for input in inputs {
            cases = cases.filter(|cases| cases.len() <= 32).and_then(|cases| {
                let extended = cases.into_iter().map(|(when, texts): (_, Vec<String>)| {
                    let forms = input.texts(when, logic)?.into_iter();
                    Some(
                        forms.map(move |(when, text)| (when, [texts.clone(), vec![text]].concat())),
                    )
                });
                Some(extended.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
            });
        }
        let value = cases.and_then(|cases| {
            cases.into_iter().try_fold(Value::default(), |mut value, (when, texts)| {
                // Replacing each letter of a long text by another long text would fill the memory.
                let most = texts.iter().try_fold(1_usize, |all, it| all.checked_mul(it.len() + 1));
                most.filter(|&most| most < 1 << 30)?;
                let text = function(&texts).filter(|text| text.len() < 1 << 20)?;
                value.append(
                    Value::from(text.as_str()).only_when(logic.given(when, self.when), logic),
                );
                Some(value)
            })
        });
        match value {
            Some(value) => self.assign(step, target, Destination::Scope, Some(&value)),
            None => self.assign_unknown(step, target, Destination::Scope),
        }
    }

    pub(super) fn string(&mut self, step: StepId) {
        let items = self.items(step);
        let Some((operation, rest)) = items.split_first() else {
            return;
        };
        let joined = |walker: &Self, parts: &[Item]| concatenation(parts, walker.logic());
        match (operation.text().as_deref().unwrap_or_default(), rest) {
            (operation @ ("APPEND" | "PREPEND"), [target, parts @ ..]) => {
                let Some(name) = target.text() else { return };
                let mut sides = [self.read_bare(step, target.argument, &name), joined(self, parts)];
                if operation == "PREPEND" {
                    sides.reverse();
                }
                let value = Value { pieces: sides.map(|side| side.pieces).concat() };
                self.assign(step, target, Destination::Scope, Some(&value));
            }
            ("CONCAT", [target, parts @ ..]) => {
                self.assign(step, target, Destination::Scope, Some(&joined(self, parts)));
            }
            ("REPLACE", [from, to, target, parts @ ..]) => {
                self.compute(
                    step,
                    target,
                    &[&from.value, &to.value, &joined(self, parts)],
                    |texts| (!texts[0].is_empty()).then(|| texts[2].replace(&texts[0], &texts[1])),
                );
            }
            ("REGEX", [mode, pattern, to, target, parts @ ..]) if mode.is("REPLACE") => {
                self.compute(
                    step,
                    target,
                    &[&pattern.value, &to.value, &joined(self, parts)],
                    |texts| {
                        let template =
                            (0..10).fold(texts[1].replace('$', "$$"), |template, group| {
                                template.replace(&format!("\\{group}"), &format!("${{{group}}}"))
                            });
                        Some(cmake_regex(&texts[0])?.replace_all(&texts[2], template).into_owned())
                    },
                );
                self.capture_groups(step);
            }
            ("REGEX", [_, _, target, ..]) => {
                self.assign_unknown(step, target, Destination::Scope);
                self.capture_groups(step);
            }
            (operation @ ("TOUPPER" | "TOLOWER" | "STRIP"), [input, target]) => {
                self.compute(step, target, &[&input.value], |texts| match operation {
                    "TOUPPER" => Some(texts[0].to_ascii_uppercase()),
                    "TOLOWER" => Some(texts[0].to_ascii_lowercase()),
                    _ => Some(texts[0].trim().to_owned()),
                });
            }
            ("JOIN" | "CONFIGURE", [_, target, ..])
            | ("FIND", [_, _, target, ..])
            | ("TIMESTAMP" | "UUID" | "JSON" | "MD5" | "SHA1" | "SHA256", [target, ..])
            | (_, [.., target]) => self.assign_unknown(step, target, Destination::Scope),
            _ => {}
        }
    }

    pub(super) fn separate_arguments(&mut self, step: StepId) {
        let items = self.items(step);
        let (target, line) = match items.as_slice() {
            [target] => (target, self.read_bare(step, target.argument, &target.value.outline())),
            [target, .., line] => (target, line.value.clone()),
            [] => return,
        };
        let value = Value::from_items(&line.words(self.when, self.logic()), self.logic());
        self.assign(step, target, Destination::Scope, Some(&value));
    }
}

fn concatenation<'a>(parts: impl IntoIterator<Item = &'a Item>, logic: &crate::Logic) -> Value {
    let pieces = parts.into_iter().flat_map(|part| part.value.only_when(part.when, logic).pieces);
    Value { pieces: pieces.collect() }
}
