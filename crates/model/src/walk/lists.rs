//! The operations of `list`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Walker;
use super::patterns::cmake_regex;
use super::strings::concatenation;
use crate::places::StepId;
use crate::trace::Destination;
use crate::unseen::Cause;
use crate::values::condition::{Condition, Logic};
use crate::values::value::{Item, Value};

impl Walker<'_> {
    pub(super) fn list(&mut self, step: StepId) {
        let items = self.items(step);
        let [operation, target, rest @ ..] = items.as_slice() else {
            return;
        };
        let Some(operation) = operation.text() else {
            self.note_unseen(step, Cause::Operation);
            return self.doubt_named(step);
        };
        let is_query = matches!(&*operation, "LENGTH" | "GET" | "JOIN" | "SUBLIST" | "FIND")
            || operation == "TRANSFORM" && self.project[step].has("OUTPUT_VARIABLE");
        if !is_query {
            return self.change_named(step, target, |walker, name| {
                let list = walker.read_bare(step, target.argument, name);
                walker.edit_list(step, &operation, target, &list, rest);
            });
        }
        let list = match target.text() {
            Some(name) => self.read_bare(step, target.argument, &name),
            None => Value::computed(step, &target.value.outline()),
        };
        self.list_query(step, &operation, &list, rest);
    }

    fn edit_list(
        &mut self,
        step: StepId,
        operation: &str,
        target: &Item,
        list: &Value,
        rest: &[Item],
    ) {
        let logic = self.logic();
        if operation == "APPEND" {
            let value = list.clone().with_elements(rest, logic);
            return self.assign(step, target, Destination::Scope, Some(&value));
        }
        let mut elements = list.items(self.when, logic);
        let in_front = match (operation, rest) {
            ("PREPEND", added) => Some(added),
            ("INSERT", [index, added @ ..]) if index.is("0") => Some(added),
            _ => None,
        };
        if let Some(added) = in_front {
            return self.assign_list(step, target, &[added, &elements].concat());
        }
        // A symbol may be a list itself, or equal to another element.
        let mut is_exact = list.symbols().next().is_none();
        let edited = match operation {
            "REMOVE_ITEM" if rest.iter().all(|item| item.text().is_some()) => {
                without_items(elements, rest, logic)
            }
            "REMOVE_DUPLICATES" => without_duplicates(elements, logic),
            "TRANSFORM" => return self.transform(step, target, &elements, rest),
            // Which elements stay, and in which order, is unknown; what they can be is not.
            _ => {
                is_exact = operation == "FILTER"
                    && elements.iter().chain(rest).all(|item| item.text().is_some());
                if operation == "INSERT" {
                    elements.extend(rest.iter().skip(1).cloned());
                }
                self.thinned(step, operation, elements, rest)
            }
        };
        if !is_exact {
            self.note_unseen(step, Cause::InexactList);
        }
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
            return self.assign_uncomputed(step, target);
        };
        if elements.iter().any(|element| element.value.symbols().next().is_some()) {
            self.note_unseen(step, Cause::InexactList);
        }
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

/// The known texts that an element can be, each where it is there.
fn texts_of(element: &Item, logic: &Logic) -> Vec<(Condition, String)> {
    let forms = element.value.forms(element.when, logic).unwrap_or_default();
    forms.iter().filter_map(|form| Some((form.when, form.text()?))).collect()
}

fn without_items(mut elements: Vec<Item>, removed: &[Item], logic: &Logic) -> Vec<Item> {
    let removed = removed.iter().map(|item| (item.text(), item.when)).into_grouping_map();
    let removed = removed.reduce(|all, _, when| logic.or(all, when));
    for element in &mut elements {
        for (form, text) in texts_of(element, logic) {
            let when = removed.get(&Some(text)).map_or(Condition::NEVER, |&it| logic.and(it, form));
            element.when = logic.unless(element.when, when);
        }
    }
    elements
}

fn without_duplicates(mut elements: Vec<Item>, logic: &Logic) -> Vec<Item> {
    let mut seen = FxHashMap::default();
    for element in &mut elements {
        for (form, text) in texts_of(element, logic) {
            let earlier = seen.entry(text).or_insert(Condition::NEVER);
            element.when = logic.unless(element.when, logic.and(form, *earlier));
            *earlier = logic.or(form, *earlier);
        }
    }
    elements
}
