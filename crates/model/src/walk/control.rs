//! Branches, loops and early exits.

use cumigrate_syntax::Clause;

use super::{Escapes, Walker};
use crate::places::StepId;
use crate::trace::Destination;
use crate::values::condition::{Condition, Reason};
use crate::values::value::{Content, Item, Piece, Symbol, Value};

/// A longer counted loop is walked once, with a symbol for its variable.
const ROUND_LIMIT: usize = 64;

impl Walker<'_> {
    pub(super) fn block(&mut self, clauses: &[Clause]) {
        let Some(first) = clauses.first() else { return };
        let outer = self.at.parent;
        let script = self.at.script.clone();
        match script.commands[first.head].name.as_str() {
            "if" => self.branch(clauses),
            "foreach" => self.foreach(first),
            "while" => self.while_loop(first),
            "block" => self.scoped_block(first),
            kind => self.define(first.head, kind == "macro"),
        }
        self.at.parent = outer;
    }

    fn branch(&mut self, clauses: &[Clause]) {
        let (outer, policies) = (self.at.parent, self.at.policies);
        let opened = self.is_opened(clauses[0].head);
        let opener = StepId(self.project.steps.len());
        let (mut remaining, mut after) = (self.when, Condition::NEVER);
        let mut oldest_set = None;
        for clause in clauses {
            if remaining == Condition::NEVER {
                break;
            }
            (self.when, self.at.parent, self.at.policies) = (remaining, outer, policies);
            let step = self.visit(clause.head);
            self.project.steps[step.0].opener = opener;
            let mut holds = Condition::ALWAYS;
            if self.at.script.commands[clause.head].name != "else" {
                holds = self.evaluate(step);
                holds = self.logic().given(holds, remaining);
                if opened && [Condition::ALWAYS, Condition::NEVER].contains(&holds) {
                    let open = self.logic().unknown(Reason::Unreached);
                    // With no for an answer, the branch goes as it is written.
                    holds = self.logic().choose(open, self.logic().not(holds), holds);
                }
            }
            (self.when, self.at.parent) = (self.logic().and(remaining, holds), Some(step));
            self.run(&clause.body);
            after = self.logic().or(after, self.when);
            remaining = self.logic().unless(remaining, holds);
            if self.at.policies != policies {
                oldest_set = Some(self.at.policies.min(oldest_set.unwrap_or(self.at.policies)));
            }
        }
        self.when = self.logic().or(after, remaining);
        self.at.policies = oldest_set.unwrap_or(policies);
    }

    fn foreach(&mut self, clause: &Clause) {
        let step = self.visit(clause.head);
        let Some(name) = self.project[step].word(0) else {
            return;
        };
        let mut rounds = self.rounds(step);
        if rounds.is_empty() && self.is_opened(clause.head) {
            let value = Value::computed(step, &name);
            rounds.push(Item { value, when: self.logic().unknown(Reason::Unreached), argument: 0 });
        }
        let before = self.project.variables.binding(&name, self.project[step].moment).clone();

        self.looping(step, |walker| {
            let mut meter = walker.meter(step);
            for round in rounds {
                if walker.has_passed_a_limit() || walker.gives_up_on(&mut meter) {
                    break;
                }
                let happens = walker.round_happens(&round.value);
                if is_unknown_list(&round.value) {
                    walker.allow_for_earlier_rounds(step, clause);
                }
                walker.assign_everywhere(&name, &as_element(round.value), Some(step));
                walker.round(clause, walker.logic().and(round.when, happens));
            }
        });
        self.project.variables.bind((self.at.scope, &name), before);
    }

    /// A list that is not known may be empty, unless it has a default.
    fn round_happens(&self, value: &Value) -> Condition {
        let default = value.with_defaults(self.logic());
        let may_be_empty = default.only_symbol().is_some_and(may_be_list)
            || default.is_empty() && !value.is_empty();
        if may_be_empty { self.project.truth(value, self.when) } else { Condition::ALWAYS }
    }

    /// The values that a `foreach` gives its variable.
    fn rounds(&mut self, step: StepId) -> Vec<Item> {
        let items = self.items(step);
        match self.project[step].word(1).as_deref() {
            Some("RANGE") => {
                let bounds: Option<Vec<i64>> =
                    items[2..].iter().map(|item| item.text()?.parse().ok()).collect();
                let range = match bounds.as_deref() {
                    Some(&[last]) => Some(0..=last),
                    Some(&[first, last]) => Some(first..=last),
                    _ => None,
                };
                match range.filter(|range| range.clone().nth(ROUND_LIMIT).is_none()) {
                    Some(range) => {
                        range.map(|n| Item::always(n.to_string().as_str().into())).collect()
                    }
                    None => vec![Item::always(Value::computed(step, "RANGE"))],
                }
            }
            Some("IN") => {
                let (mut rounds, mut by_name) = (Vec::new(), false);
                for item in &items[2..] {
                    match item.text().as_deref() {
                        Some("LISTS" | "ZIP_LISTS") => by_name = true,
                        Some("ITEMS") => by_name = false,
                        Some(name) if by_name => {
                            let list = self.read_bare(step, item.argument, name);
                            rounds.extend(list.items(self.when, self.logic()));
                        }
                        _ => rounds.push(item.clone()),
                    }
                }
                rounds
            }
            _ => items[1..].to_vec(),
        }
    }

    fn while_loop(&mut self, clause: &Clause) {
        let mut step = self.visit(clause.head);
        let outer = self.at.parent;
        self.looping(step, |walker| {
            let mut meter = walker.meter(step);
            for round in 0..=ROUND_LIMIT {
                if walker.gives_up_on(&mut meter) {
                    return;
                }
                let holds = walker.evaluate(step);
                let holds = walker.logic().given(holds, walker.when);
                if holds == Condition::NEVER && (round > 0 || !walker.is_opened(clause.head)) {
                    return;
                }
                if holds != Condition::ALWAYS || round == ROUND_LIMIT {
                    let reason = match holds {
                        Condition::NEVER => Reason::Unreached,
                        _ => Reason::Undecided(step),
                    };
                    let unknown = walker.logic().unknown(reason);
                    walker.allow_for_earlier_rounds(step, clause);
                    return walker.round(clause, unknown);
                }
                walker.round(clause, Condition::ALWAYS);
                if walker.when == Condition::NEVER {
                    return;
                }
                walker.at.parent = outer;
                step = walker.visit(clause.head);
                walker.at.parent = Some(step);
            }
        });
    }

    fn looping(&mut self, step: StepId, rounds: impl FnOnce(&mut Self)) {
        let outer = self.escapes;
        self.escapes = Escapes { broke: Condition::NEVER, continued: Condition::NEVER };
        self.at.parent = Some(step);
        rounds(self);
        self.when = self.logic().or(self.when, self.escapes.broke);
        self.escapes = outer;
    }

    fn round(&mut self, clause: &Clause, happens: Condition) {
        let skipped = self.logic().unless(self.when, happens);
        self.when = self.logic().and(self.when, happens);
        self.escapes.continued = Condition::NEVER;
        self.run(&clause.body);
        self.when = self.logic().any([self.when, self.escapes.continued, skipped]);
    }

    fn scoped_block(&mut self, clause: &Clause) {
        let step = self.visit(clause.head);
        let head = &self.project[step];
        let own_scope = !head.has("SCOPE_FOR") || head.has("VARIABLES");
        let outer = (self.at.scope, self.at.policies);
        if own_scope {
            self.enter_scope();
        }
        self.at.parent = Some(step);
        self.run(&clause.body);
        self.propagate(step);
        (self.at.scope, self.at.policies) = outer;
    }

    pub(super) fn leave(&mut self, step: StepId, command: &str) {
        let Escapes { broke, continued } = self.escapes;
        match command {
            "break" => self.escapes.broke = self.logic().or(broke, self.when),
            "continue" => self.escapes.continued = self.logic().or(continued, self.when),
            _ => self.propagate(step),
        }
        self.when = Condition::NEVER;
    }

    fn propagate(&mut self, step: StepId) {
        let Some(keyword) = self.project[step].position("PROPAGATE") else {
            return;
        };
        for item in &self.items(step)[keyword + 1..] {
            let Some(name) = item.text() else { continue };
            let value = self.read_bare(step, item.argument, &name);
            self.assign(step, item, Destination::ParentScope, Some(&value));
        }
    }
}

fn may_be_list(symbol: &Symbol) -> bool {
    !matches!(symbol, Symbol::Toolkit { .. } | Symbol::Element(_) | Symbol::Generated(_))
}

fn is_unknown_list(value: &Value) -> bool {
    value.pieces.last().and_then(|piece| piece.content.symbol()).is_some_and(may_be_list)
}

/// The value of a loop's variable, in which one element stands for each unknown list.
fn as_element(value: Value) -> Value {
    let pieces = value.pieces.into_iter().map(|piece| {
        if !piece.content.symbol().is_some_and(may_be_list) {
            return piece;
        }
        let list = Value { pieces: vec![piece.clone()].into() };
        Piece { content: Content::Symbol(Symbol::Element(list).into()), ..piece }
    });
    Value { pieces: pieces.collect() }
}
