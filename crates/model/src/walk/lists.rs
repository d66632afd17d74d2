//! The operations of `list`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Walker;
use super::patterns::cmake_regex;
use super::strings::concatenation;
use crate::condition::{Condition, Logic};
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
                without_items(elements, rest, logic)
            }
            "REMOVE_DUPLICATES" => without_duplicates(elements, logic),
            // Which elements stay, and in which order, is unknown; what they can be is not.
            "REMOVE_ITEM" | "REMOVE_AT" | "FILTER" | "POP_BACK" | "POP_FRONT" | "SORT"
            | "REVERSE" | "INSERT" => {
                if operation == "INSERT" {
                    elements.extend(rest.iter().skip(1).cloned());
                }
                self.thinned(step, &operation, elements, rest)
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

    fn thinned(
        &self,
        step: StepId,
        operation: &str,
        mut elements: Vec<Item>,
        rest: &[Item],
    ) -> Vec<Item> {
        let filter = match rest {
            [mode, _, pattern] if operation == "FILTER" => pattern
                .text()
                .and_then(|pattern| cmake_regex(&pattern))
                .map(|regex| (regex, mode.is("INCLUDE"))),
            _ => None,
        };
        let unknown = self.logic().undecided(step);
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
        self.assign_list(step, target, &changed.collect_vec());
    }

    fn list_query(&mut self, step: StepId, operation: &str, list: &Value, rest: &[Item]) {
        let Some((result, operands)) = rest.split_last() else {
            return;
        };
        let inputs =
            std::iter::once(list).chain(operands.iter().map(|item| &item.value)).collect_vec();
        let operation = operation.to_owned();
        self.compute(step, result, &inputs, move |texts| {
            let elements = texts[0].split(';').filter(|_| !texts[0].is_empty()).collect_vec();
            match (operation.as_str(), &texts[1..]) {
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
}

fn without_items(mut elements: Vec<Item>, removed: &[Item], logic: &Logic) -> Vec<Item> {
    let removed = removed.iter().map(|item| (item.text(), item.when)).into_grouping_map();
    let removed = removed.reduce(|all, _, when| logic.or(all, when));
    for element in &mut elements {
        if let Some(&when) = removed.get(&element.text()) {
            element.when = logic.unless(element.when, when);
        }
    }
    elements
}

fn without_duplicates(mut elements: Vec<Item>, logic: &Logic) -> Vec<Item> {
    let mut seen = FxHashMap::default();
    for element in &mut elements {
        let Some(text) = element.text() else { continue };
        let earlier = seen.entry(text).or_insert(Condition::NEVER);
        (element.when, *earlier) =
            (logic.unless(element.when, *earlier), logic.or(element.when, *earlier));
    }
    elements
}
