//! Sorts a call's arguments: by position into parameters, and by keyword.

use rustc_hash::FxHashMap;

use super::Walker;
use crate::places::StepId;
use crate::values::condition::{Condition, Logic};
use crate::values::value::{Item, Symbol, Value};

/// `ARGV0` and its kin are bound up to this many.
const NUMBERED_ARGUMENTS: usize = 12;

/// The value of each named parameter, of `ARGN`, and of `ARGV`, `ARGV0` and so on.
pub(super) fn bind(names: &[String], items: &[Item], logic: &Logic) -> FxHashMap<String, Value> {
    let places = names.len().max(items.len().min(NUMBERED_ARGUMENTS));
    let mut positional = vec![Value::default(); places.max(4)];
    // Where exactly `n` arguments have come so far; the last entry stands for more.
    let mut counts = vec![Condition::NEVER; places + 1];
    counts[0] = Condition::ALWAYS;
    let mut extra = Vec::new();
    for item in items {
        let when = logic.and(item.when, logic.any(counts[names.len()..].iter().copied()));
        if when != Condition::NEVER {
            extra.push(Item { when, ..item.clone() });
        }
        for place in (0..places).rev() {
            let lands = logic.and(counts[place], item.when);
            positional[place].append(item.value.only_when(lands, logic));
            counts[place + 1] = logic.or(counts[place + 1], lands);
            counts[place] = logic.unless(counts[place], item.when);
        }
    }
    let numbered = positional.iter().cloned().enumerate();
    let mut argv: Vec<_> = numbered.map(|(place, value)| (format!("ARGV{place}"), value)).collect();
    argv.push(("ARGV".to_owned(), Value::from_items(items, logic)));
    let rest = ("ARGN".to_owned(), Value::from_items(&extra, logic));
    names.iter().cloned().zip(positional).chain(argv).chain([rest]).collect()
}

/// The value of `ARGC`.
pub(super) fn argument_count(call: StepId, items: &[Item]) -> Value {
    let is_one = |item: &Item| item.when == Condition::ALWAYS && item.value.only_symbol().is_none();
    if items.iter().all(is_one) {
        items.len().to_string().as_str().into()
    } else {
        Value::computed(call, "ARGC")
    }
}

/// One result of `cmake_parse_arguments`, as it is being filled.
struct Keyword {
    name: String,
    takes_one: bool,
    is_switch: bool,
    /// Where the next value belongs to this keyword.
    filling: Condition,
    seen: Condition,
    values: Vec<Item>,
}

impl Walker<'_> {
    pub(super) fn parse_arguments(&mut self, step: StepId) {
        let mut items = self.items(step);
        if items.first().is_some_and(|first| first.is("PARSE_ARGV")) {
            let skipped = items.get(1).and_then(|count| count.text()?.parse().ok()).unwrap_or(0);
            let given = self.binding("ARGV").value.items(self.when, self.logic());
            items = items.into_iter().skip(2).chain(given.into_iter().skip(skipped)).collect();
        } else if items.len() > 4 {
            // Each of the given arguments is a list, also in quotes.
            let (given, logic) = (items.split_off(4), self.logic());
            items.extend(given.iter().flat_map(|list| {
                let elements = list.value.items(self.when, logic).into_iter();
                elements.map(|it| Item { when: logic.and(list.when, it.when), ..it })
            }));
        }
        let [prefix, switches, singles, multiples, given @ ..] = items.as_slice() else {
            return;
        };
        let Some(prefix) = prefix.text() else { return };
        let mut keywords = self.keywords([switches, singles, multiples]);
        distribute(given, &mut keywords, self.logic());
        let is_hidden = given.iter().any(is_unknown_rest);
        let results = keywords.iter().map(|keyword| {
            let name = format!("{prefix}_{}", keyword.name);
            let value =
                if is_hidden { Value::computed(step, &name) } else { keyword.result(self.logic()) };
            (name, value)
        });
        for (name, value) in results.collect::<Vec<_>>() {
            self.assign_quietly(&name, Some(&value).filter(|value| !value.is_empty()), Some(step));
        }
    }

    /// The keywords in these lists, and last the one for what belongs to none.
    fn keywords(&self, lists: [&Item; 3]) -> Vec<Keyword> {
        let [switches, singles, multiples] = lists.map(|list| -> Vec<String> {
            list.value.items(self.when, self.logic()).iter().filter_map(Item::text).collect()
        });
        let names = itertools::chain!(&switches, &singles, &multiples).cloned();
        let names = names.chain(["UNPARSED_ARGUMENTS".to_owned()]);
        let keywords = names.enumerate().map(|(index, name)| Keyword {
            takes_one: singles.contains(&name),
            is_switch: index < switches.len(),
            name,
            filling: Condition::NEVER,
            seen: Condition::NEVER,
            values: Vec::new(),
        });
        keywords.collect()
    }
}

impl Keyword {
    fn result(&self, logic: &Logic) -> Value {
        if self.is_switch {
            Value::choose(self.seen, &"TRUE".into(), &"FALSE".into(), logic)
        } else {
            Value::from_items(&self.values, logic)
        }
    }
}

fn distribute(given: &[Item], keywords: &mut [Keyword], logic: &Logic) {
    let unparsed = keywords.len() - 1;
    keywords[unparsed].filling = Condition::ALWAYS;
    for item in given {
        let named = keywords[..unparsed].iter().position(|keyword| item.is(&keyword.name));
        let mut filled = Condition::NEVER;
        for keyword in keywords.iter_mut() {
            let here = logic.and(keyword.filling, item.when);
            if named.is_none() && here != Condition::NEVER {
                keyword.values.push(Item { when: here, ..item.clone() });
                if keyword.takes_one {
                    filled = logic.or(filled, here);
                }
            }
            if named.is_some() || keyword.takes_one {
                keyword.filling = logic.unless(keyword.filling, item.when);
            }
        }
        keywords[unparsed].filling = logic.or(keywords[unparsed].filling, filled);
        if let Some(index) = named {
            keywords[index].seen = logic.or(keywords[index].seen, item.when);
            let next = if keywords[index].is_switch { unparsed } else { index };
            keywords[next].filling = logic.or(keywords[next].filling, item.when);
        }
    }
}

/// The `ARGN` of a function that nothing calls, which may hold any keyword.
fn is_unknown_rest(item: &Item) -> bool {
    matches!(item.value.only_symbol(), Some(Symbol::Computed { name, .. }) if &**name == "ARGN")
}
