//! The project's own functions and macros.

use std::sync::Arc;

use cumigrate_syntax::Statement;
use rustc_hash::FxHashMap;

use super::Walker;
use crate::condition::{Condition, Logic};
use crate::trace::{FileKind, Meaning, Site, StepId};
use crate::value::{Item, Value};

/// How often a function may be among its own callers before the walk stops following it.
const RECURSION_LIMIT: usize = 3;
/// `ARGV0` and its kin are bound up to this many.
const NUMBERED_ARGUMENTS: usize = 12;

#[derive(Clone)]
pub(super) struct Definition {
    step: StepId,
    is_macro: bool,
    /// Where this is the definition in force.
    when: Condition,
}

impl Walker<'_> {
    pub(super) fn define(&mut self, head: usize, is_macro: bool) {
        let step = self.visit(head);
        let Some(name) = self.project[step].word(0) else {
            return;
        };
        let name = name.to_ascii_lowercase();
        self.undefine(&name);
        let definition = Definition { step, is_macro, when: self.when };
        if self.is_opened(head) {
            self.uncalled.push(definition.clone());
        }
        self.definitions.entry(name).or_default().push(definition);
    }

    pub(super) fn undefine(&mut self, name: &str) {
        let Some(definitions) = self.definitions.get_mut(name) else {
            return;
        };
        for definition in definitions.iter_mut() {
            definition.when = self.project.logic.unless(definition.when, self.when);
        }
        definitions.retain(|definition| definition.when != Condition::NEVER);
    }

    /// Runs the command if it is the project's or FindCUDA's, and says whether it was.
    pub(super) fn call(&mut self, step: StepId, name: &str) -> bool {
        let mut definitions = self.definitions.get(name).cloned().unwrap_or_default();
        definitions.retain(|definition| self.logic().overlap(definition.when, self.when));
        let legacy = cumigrate_rules::inventory::commands().get(name);
        let Some(first) = definitions.first() else {
            return legacy.inspect(|command| self.legacy_command(step, command.role)).is_some();
        };
        let own = self.logic().any(definitions.iter().map(|definition| definition.when));
        let loaded = || self.logic().any(self.project.loads().map(|load| load.when));
        let contested =
            legacy.is_some() && self.logic().overlap(self.logic().unless(self.when, own), loaded());
        self.project.steps[step.0].meaning = match first.is_macro {
            _ if contested => Meaning::Contested,
            true => Meaning::OwnMacro,
            false => Meaning::OwnFunction,
        };
        let (items, entered) = (self.items(step), self.when);
        let mut after = self.logic().unless(entered, own);
        for definition in &definitions {
            // The only definition runs wherever the call does: without it the configure stops.
            let reach = if definitions.len() == 1 {
                entered
            } else {
                self.logic().and(entered, definition.when)
            };
            let survivors = self.invoke(step, definition, &items, reach);
            after = self.logic().or(after, survivors);
        }
        self.when = after;
        true
    }

    /// Calls each function that nothing in the project calls, with unknown arguments.
    pub(super) fn try_uncalled(&mut self, from: usize) {
        for definition in self.uncalled.split_off(from.min(self.uncalled.len())) {
            let head = &self.project[definition.step];
            let names = head
                .items_from(1)
                .iter()
                .map(|item| item.value.outline())
                .chain(["ARGN".to_owned()]);
            let unknown = |name: String| Item {
                value: self.computed(head.id, &name),
                when: Condition::ALWAYS,
                argument: 0,
            };
            let items: Vec<Item> = names.map(unknown).collect();
            let when = self.logic().and(head.when, self.logic().fresh());
            self.nested(definition.step, when, |walker| {
                walker.at.scope = walker.project.variables.open_scope(Some(walker.at.scope), when);
                walker.at.scope = walker.project.variables.open_scope(Some(walker.at.scope), when);
                walker.invoke(definition.step, &definition, &items, when);
            });
        }
    }

    /// Returns the configurations that go on after the call, since a macro can `return`.
    fn invoke(
        &mut self,
        call: StepId,
        definition: &Definition,
        items: &[Item],
        when: Condition,
    ) -> Condition {
        let head = &self.project[definition.step];
        let (site, policies) = (head.site, head.policies);
        let name = self.project.name(&self.project[call]);
        let callers = self.project.ancestry(&self.project[call]);
        let limit = if self.skims { 1 } else { RECURSION_LIMIT };
        if callers.filter(|caller| self.project.name(caller) == name).count() > limit {
            return when;
        }
        let names: Vec<String> =
            head.items_from(1).iter().map(|item| item.value.outline()).collect();
        let mut parameters = bind(&names, items, self.logic());
        let exact = items
            .iter()
            .all(|item| item.when == Condition::ALWAYS && item.value.only_symbol().is_none());
        let count = if exact {
            items.len().to_string().as_str().into()
        } else {
            self.computed(call, "ARGC")
        };
        parameters.insert("ARGC".to_owned(), count);
        let script = Arc::clone(&self.project[site.file].script);
        let mut survivors = when;
        self.nested(call, when, |walker| {
            (walker.at.file, walker.at.script, walker.at.policies) =
                (site.file, Arc::clone(&script), policies);
            if definition.is_macro {
                walker.at.parameters = Some(Arc::new(parameters));
            } else {
                walker.at.parameters = None;
                walker.at.scope = walker.project.variables.open_scope(Some(walker.at.scope), when);
                for (name, value) in &parameters {
                    walker.assign_quietly(name, Some(value), Some(call));
                }
            }
            walker.run(body_of(&script.statements, site));
            if definition.is_macro {
                survivors = walker.when;
            }
        });
        survivors
    }

    pub(super) fn cmake_language(&mut self, step: StepId) {
        let visit = &self.project[step];
        let called = visit.after("CALL").map(|name| name.value.outline().to_ascii_lowercase());
        let could_be_legacy = match &called {
            Some(outline) => {
                let mut names = cumigrate_rules::inventory::commands().keys();
                let loaded = outline.contains("cuda") || self.project.loads().next().is_some();
                loaded && names.any(|name| crate::value::fits(outline, name))
            }
            None => {
                visit.has("EVAL")
                    && visit.items.iter().any(|code| {
                        let outline = code.value.outline().to_ascii_lowercase();
                        outline.contains("cuda_") && self.project.loads().next().is_some()
                    })
            }
        };
        if could_be_legacy && self.project[self.at.file].kind == FileKind::Script {
            self.project.steps[step.0].meaning = Meaning::Computed;
        } else if let Some(definitions) =
            called.and_then(|name| self.definitions.get(&name).cloned())
        {
            let items = visit.items_from(visit.position("CALL").unwrap_or(0) + 2).to_vec();
            for definition in &definitions {
                let when = self.logic().and(self.when, definition.when);
                self.invoke(step, definition, &items, when);
            }
        }
    }

    pub(super) fn parse_arguments(&mut self, step: StepId) {
        let mut items = self.items(step);
        if items.first().is_some_and(|first| first.is("PARSE_ARGV")) {
            let skipped = items.get(1).and_then(|count| count.text()?.parse().ok()).unwrap_or(0);
            let given = self.binding("ARGV").value.items(self.when, self.logic());
            items = items.into_iter().skip(2).chain(given.into_iter().skip(skipped)).collect();
        }
        let [prefix, switches, singles, multiples, given @ ..] = items.as_slice() else {
            return;
        };
        let Some(prefix) = prefix.text() else { return };
        let logic = self.logic();
        let keywords = |list: &Item| -> Vec<String> {
            list.value.items(self.when, logic).iter().filter_map(Item::text).collect()
        };
        let (switches, singles) = (keywords(switches), keywords(singles));
        let all = [
            switches.clone(),
            singles.clone(),
            keywords(multiples),
            vec!["UNPARSED_ARGUMENTS".into()],
        ]
        .concat();
        let unparsed = all.len() - 1;
        // For each keyword: where it is the one being filled, where it was seen, and its values.
        let mut filling = vec![Condition::NEVER; all.len()];
        let mut seen = filling.clone();
        let mut values = vec![Vec::new(); all.len()];
        filling[unparsed] = Condition::ALWAYS;
        for item in given {
            let keyword = all[..unparsed].iter().position(|keyword| item.is(keyword));
            let mut filled = Condition::NEVER;
            for index in 0..all.len() {
                let here = logic.and(filling[index], item.when);
                let single = singles.contains(&all[index]);
                if keyword.is_none() && here != Condition::NEVER {
                    values[index].push(Item { when: here, ..item.clone() });
                    filled = if single { logic.or(filled, here) } else { filled };
                }
                if keyword.is_some() || single {
                    filling[index] = logic.unless(filling[index], item.when);
                }
            }
            filling[unparsed] = logic.or(filling[unparsed], filled);
            if let Some(index) = keyword {
                seen[index] = logic.or(seen[index], item.when);
                let next = if index < switches.len() { unparsed } else { index };
                filling[next] = logic.or(filling[next], item.when);
            }
        }
        let hidden = given.iter().any(|item| {
            matches!(item.value.only_symbol(), Some(crate::Symbol::Computed { name, .. }) if &**name == "ARGN")
        });
        let results: Vec<(String, Value)> = all
            .iter()
            .enumerate()
            .map(|(index, keyword)| {
                let name = format!("{prefix}_{keyword}");
                let value = match index < switches.len() {
                    _ if hidden => self.computed(step, &name),
                    true => Value::choose(seen[index], &"TRUE".into(), &"FALSE".into(), logic),
                    false => Value::from_items(&values[index], logic),
                };
                (name, value)
            })
            .collect();
        for (name, value) in results {
            self.assign_quietly(&name, Some(&value).filter(|value| !value.is_empty()), Some(step));
        }
    }
}

/// The value of each named parameter, `ARGV0` and so on, `ARGV` and `ARGN`.
fn bind(names: &[String], items: &[Item], logic: &Logic) -> FxHashMap<String, Value> {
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
    let named = names.iter().cloned().zip(positional.clone());
    let numbered =
        positional.into_iter().enumerate().map(|(place, value)| (format!("ARGV{place}"), value));
    let lists = [("ARGV", items), ("ARGN", &extra)]
        .map(|(name, list)| (name.to_owned(), Value::from_items(list, logic)));
    named.chain(numbered).chain(lists).collect()
}

fn body_of(statements: &[Statement], head: Site) -> &[Statement] {
    for statement in statements {
        if let Statement::Block { clauses, end } = statement
            && head.command <= *end
            && let Some(clause) = clauses.iter().rfind(|clause| clause.head <= head.command)
        {
            return if clause.head == head.command {
                &clause.body
            } else {
                body_of(&clause.body, head)
            };
        }
    }
    &[]
}
