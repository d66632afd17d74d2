//! The project's own functions and macros.

use std::sync::Arc;

use cumigrate_rules::inventory;
use cumigrate_syntax::Statement;
use itertools::Itertools;

use super::Walker;
use super::arguments::{argument_count, bind};
use crate::places::{Site, StepId};
use crate::trace::{FileKind, Meaning};
use crate::values::condition::{Condition, Reason};
use crate::values::value::{Item, Value};

/// How often a function may be among its own callers before the walk stops following it.
const RECURSION_LIMIT: usize = 3;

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

    pub(super) fn definitions_of(&self, name: &str) -> impl Iterator<Item = Site> {
        self.definitions.get(name).into_iter().flatten().map(|it| self.project[it.step].site)
    }

    /// Where the project has defined a command.
    pub(super) fn where_defined(&self, name: &str) -> Condition {
        self.logic().any(self.definitions.get(name).into_iter().flatten().map(|it| it.when))
    }

    /// Runs the command if it is the project's or FindCUDA's, and says whether it was.
    pub(super) fn call(&mut self, step: StepId, name: &str) -> bool {
        let mut definitions = self.definitions.get(name).cloned().unwrap_or_default();
        definitions.retain(|definition| self.logic().overlap(definition.when, self.when));
        let legacy = inventory::commands().get(name);
        let Some(first) = definitions.first() else {
            return legacy.inspect(|command| self.legacy_command(step, command.role)).is_some();
        };
        let own = self.logic().any(definitions.iter().map(|definition| definition.when));
        let loaded = || self.logic().any(self.project.loads().map(|load| load.when));
        let others = || self.logic().reachable(self.logic().unless(self.when, own));
        let contested = legacy.is_some() && self.logic().overlap(others(), loaded());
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
            let unknown = |name: String| Item::always(Value::computed(head.id, &name));
            let items: Vec<Item> = names.map(unknown).collect();
            let when = self.logic().and(head.when, self.logic().unknown(Reason::Unreached));
            self.nested(definition.step, when, |walker| {
                // What it hands to its caller must not reach the directory.
                walker.enter_scope();
                walker.enter_scope();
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
        if self.recurses_too_deeply(call) {
            self.skip_call(call);
            return when;
        }
        if self.passes_over_call(call, self.project[definition.step].site) {
            return when;
        }
        let head = &self.project[definition.step];
        let (site, policies) = (head.site, head.policies);
        let names: Vec<String> =
            head.items_from(1).iter().map(|item| item.value.outline()).collect();
        let mut parameters = bind(&names, items, self.logic());
        parameters.insert("ARGC".to_owned(), argument_count(call, items));
        let script = Arc::clone(&self.project[site.file].script);
        let mut survivors = when;
        self.nested(call, when, |walker| {
            (walker.at.file, walker.at.script, walker.at.policies) =
                (site.file, Arc::clone(&script), policies);
            if definition.is_macro {
                walker.at.parameters = Some(Arc::new(parameters));
            } else {
                walker.at.parameters = None;
                walker.enter_scope();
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

    fn recurses_too_deeply(&self, call: StepId) -> bool {
        let (project, call) = (&self.project, &self.project[call]);
        let depth =
            project.ancestry(call).filter(|it| project.name(it) == project.name(call)).count();
        depth > 1 && self.skims() || depth > RECURSION_LIMIT
    }

    pub(super) fn cmake_language(&mut self, step: StepId) {
        let visit = &self.project[step];
        let called = visit.after("CALL").map(|name| name.value.outline().to_ascii_lowercase());
        let could_be_legacy = match &called {
            Some(outline) => {
                let mut names = inventory::commands().keys();
                let loaded = outline.contains("cuda") || self.project.loads().next().is_some();
                loaded && names.any(|name| crate::values::value::fits(outline, name))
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
        } else {
            self.skip_call(step);
            let code = self.project[step].items.iter().map(|item| item.value.outline()).join(" ");
            let is_gap = |letter: char| letter.is_whitespace() || "()\";".contains(letter);
            let words = code.split(is_gap).filter(|_| self.project[step].has("EVAL"));
            for name in words.unique().collect_vec() {
                self.doubt(step, name);
            }
        }
    }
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
