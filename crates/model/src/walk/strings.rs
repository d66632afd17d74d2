//! `string` and `separate_arguments`.

use super::Walker;
use super::patterns::replace_matches;
use crate::places::StepId;
use crate::trace::Destination;
use crate::values::condition::Logic;
use crate::values::value::{Item, Value};

impl Walker<'_> {
    pub(super) fn string(&mut self, step: StepId) {
        let items = self.items(step);
        let Some((operation, rest)) = items.split_first() else {
            return;
        };
        let joined = |walker: &Self, parts: &[Item]| concatenation(parts, walker.logic());
        match (operation.text().as_deref().unwrap_or_default(), rest) {
            (operation @ ("APPEND" | "PREPEND"), [target, parts @ ..]) => {
                self.change_named(step, target, |walker, name| {
                    let old = walker.read_bare(step, target.argument, name);
                    let added = joined(walker, parts);
                    let (mut value, end) =
                        if operation == "APPEND" { (old, added) } else { (added, old) };
                    value.append(end);
                    walker.assign(step, target, Destination::Scope, Some(&value));
                });
            }
            ("CONCAT", [target, parts @ ..]) => {
                self.assign(step, target, Destination::Scope, Some(&joined(self, parts)));
            }
            ("REPLACE", [from, to, target, parts @ ..]) => {
                let inputs = [&from.value, &to.value, &joined(self, parts)];
                self.compute(step, target, &inputs, |texts| {
                    (!texts[0].is_empty()).then(|| texts[2].replace(&texts[0], &texts[1]))
                });
            }
            ("REGEX", [mode, pattern, to, target, parts @ ..]) if mode.is("REPLACE") => {
                let inputs = [&pattern.value, &to.value, &joined(self, parts)];
                self.compute(step, target, &inputs, |texts| {
                    replace_matches(&texts[0], &texts[1], &texts[2])
                });
                self.capture_groups(step);
            }
            ("REGEX", [_, _, target, ..]) => {
                self.assign_uncomputed(step, target);
                self.capture_groups(step);
            }
            (operation @ ("TOUPPER" | "TOLOWER" | "STRIP"), [input, target]) => {
                let operation = operation.to_owned();
                self.compute(step, target, &[&input.value], move |texts| {
                    match operation.as_str() {
                        "TOUPPER" => Some(texts[0].to_ascii_uppercase()),
                        "TOLOWER" => Some(texts[0].to_ascii_lowercase()),
                        _ => Some(texts[0].trim().to_owned()),
                    }
                });
            }
            ("JOIN" | "CONFIGURE", [_, target, ..])
            | ("FIND", [_, _, target, ..])
            | ("TIMESTAMP" | "UUID" | "MD5", [target, ..]) => self.assign_uncomputed(step, target),
            ("JSON", [target, ..]) => {
                self.assign_uncomputed(step, target);
                if let Some(error) = self.project[step].after("ERROR_VARIABLE").cloned() {
                    self.assign_uncomputed(step, &error);
                }
            }
            (hash, [target, ..]) if hash.starts_with("SHA") => self.assign_uncomputed(step, target),
            (_, [.., target]) => self.assign_uncomputed(step, target),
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
        self.assign_list(step, target, &line.words(self.when, self.logic()));
    }
}

pub(super) fn concatenation<'a>(parts: impl IntoIterator<Item = &'a Item>, logic: &Logic) -> Value {
    let pieces = parts.into_iter().flat_map(|part| part.value.only_when(part.when, logic).pieces);
    Value { pieces: pieces.collect() }
}
