//! Conditions as binary decision diagrams, so that equal conditions are equal values.

use std::array;
use std::cell::RefCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Content, Symbol, Value, text_of};
use crate::places::StepId;

/// Far above what real projects need; past it, answers are no longer exact.
const NODE_LIMIT: usize = 2_000_000;
/// A more intricate condition becomes a question of its own. That forgets how it relates to the
/// others, so less is known to be implied or excluded, and never more.
const WEIGHT_LIMIT: u32 = 1_000;
/// Comparing conditions of so few questions costs less than looking the answer up.
const LIGHT: u32 = 4;
/// A test of a value against a text excludes this many earlier ones, since each adds to its weight.
const RIVAL_LIMIT: usize = 24;

/// The set of configurations in which something holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Condition(u32);

impl Condition {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);

    pub fn constant(holds: bool) -> Self {
        if holds { Self::ALWAYS } else { Self::NEVER }
    }
}

/// A question that only a real configure can answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    IsTrue(Vec<Content>),
    Test(&'static str, Vec<Vec<Content>>),
    /// Stands for a condition too intricate to keep.
    Intricate(Condition),
    /// Unrelated to every other question. [`Logic::reason`] says why it is asked.
    Fresh(usize),
}

/// A way to compare, and a value that is compared so with known texts.
type Subject = (&'static str, Vec<Content>);

impl Atom {
    /// For a test of equality between an unknown value and a text: the two, the text in a form in
    /// which equal ones meet.
    fn equality(&self) -> Option<(Subject, String)> {
        let Self::Test(operator @ ("STREQUAL" | "EQUAL" | "VERSION_EQUAL"), sides) = self else {
            return None;
        };
        let [left, right] = sides.as_slice() else { return None };
        let (subject, text) = match (text_of(left), text_of(right)) {
            (None, Some(text)) => (left, text),
            (Some(text), None) => (right, text),
            _ => return None,
        };
        let text = match *operator {
            "EQUAL" => text.parse::<i64>().ok()?.to_string(),
            "VERSION_EQUAL" => {
                let parts = text.split('.').map(|part| part.parse::<u64>().ok());
                format!("{:?}", parts.pad_using(4, |_| Some(0)).collect::<Option<Vec<_>>>()?)
            }
            _ => text,
        };
        // An element stands for each of its list in turn.
        let varies = subject.iter().any(|it| matches!(it.symbol(), Some(Symbol::Element(_))));
        (!varies).then(|| ((*operator, subject.clone()), text))
    }
}

/// Why the walk asked an [`Atom::Fresh`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It opens code that does not run: a dead branch, an empty loop, or a function that nothing
    /// calls. The true answer is always no.
    Unreached,
    /// `TARGET`, `COMMAND` or `TEST`, whose answers change as the configure goes on, or a test of
    /// values with too many forms. A test of truth has an empty operator.
    Test { step: StepId, operator: &'static str, operands: Vec<Value> },
    /// The step does something else that the walk does not follow.
    Undecided(StepId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// Later atoms stand nearer the root, which keeps a chain of independent `if`s linear.
    level: u32,
    low: Condition,
    high: Condition,
}

struct Diagram {
    nodes: Vec<Node>,
    /// For each node, how many questions it would take written as nested `if`s.
    weights: Vec<u32>,
    node_ids: FxHashMap<Node, Condition>,
    choices: FxHashMap<[Condition; 3], Condition>,
    answers: FxHashMap<([Condition; 2], bool), bool>,
    atoms: Vec<Atom>,
    atom_ids: FxHashMap<Atom, Condition>,
    /// The texts that each value has been compared with, and where it equals them.
    equalities: FxHashMap<Subject, Vec<(String, Condition)>>,
    reasons: FxHashMap<usize, Reason>,
    effort: usize,
    effort_limit: usize,
    weight_limit: u32,
}

/// Makes and combines the conditions of one project.
pub struct Logic(RefCell<Diagram>);

impl Default for Logic {
    fn default() -> Self {
        let leaf = |to| Node { level: 0, low: to, high: to };
        Self(RefCell::new(Diagram {
            nodes: vec![leaf(Condition::NEVER), leaf(Condition::ALWAYS)],
            weights: vec![0, 0],
            node_ids: FxHashMap::default(),
            choices: FxHashMap::default(),
            answers: FxHashMap::default(),
            atoms: Vec::new(),
            atom_ids: FxHashMap::default(),
            equalities: FxHashMap::default(),
            reasons: FxHashMap::default(),
            effort: 0,
            effort_limit: usize::MAX,
            weight_limit: WEIGHT_LIMIT,
        }))
    }
}

impl Logic {
    /// One that keeps each condition, however intricate, until it [is exhausted](Self::is_exhausted).
    pub fn exact() -> Self {
        let logic = Self::default();
        logic.0.borrow_mut().weight_limit = u32::MAX;
        logic
    }

    /// Where the answer to a question is yes.
    ///
    /// Tests of one value against different texts exclude each other: each holds only where the
    /// earlier ones do not. So the condition may also ask those.
    pub fn atom(&self, atom: Atom) -> Condition {
        let diagram = &mut *self.0.borrow_mut();
        if let Some(&known) = diagram.atom_ids.get(&atom) {
            return known;
        }
        let condition = match atom.equality() {
            Some((subject, text)) => diagram.equality(&atom, subject, text),
            None => diagram.question(&atom),
        };
        diagram.atom_ids.insert(atom, condition);
        condition
    }

    pub fn fresh(&self) -> Condition {
        let number = self.0.borrow().atoms.len();
        self.atom(Atom::Fresh(number))
    }

    /// A fresh question that remembers why it is asked.
    pub(crate) fn unknown(&self, reason: Reason) -> Condition {
        let number = self.0.borrow().atoms.len();
        self.0.borrow_mut().reasons.insert(number, reason);
        self.fresh()
    }

    pub(crate) fn undecided(&self, step: StepId) -> Condition {
        self.unknown(Reason::Undecided(step))
    }

    /// Known for each [`Atom::Fresh`] that the walk made.
    pub fn reason(&self, atom: &Atom) -> Option<Reason> {
        let Atom::Fresh(number) = atom else { return None };
        self.0.borrow().reasons.get(number).cloned()
    }

    /// What is left of a condition without the code that the walk only opened.
    pub fn reachable(&self, condition: Condition) -> Condition {
        let atoms = self.atoms(condition).into_iter();
        let opened = atoms.filter(|atom| self.reason(atom) == Some(Reason::Unreached));
        opened.fold(condition, |left, atom| self.unless(left, self.atom(atom)))
    }

    pub fn choose(&self, test: Condition, then: Condition, otherwise: Condition) -> Condition {
        let result = self.0.borrow_mut().choose(test, then, otherwise);
        if self.weight(result) > self.0.borrow().weight_limit {
            self.atom(Atom::Intricate(result))
        } else {
            result
        }
    }

    pub(crate) fn weight(&self, condition: Condition) -> u32 {
        self.0.borrow().weights[condition.0 as usize]
    }

    pub fn and(&self, left: Condition, right: Condition) -> Condition {
        self.choose(left, right, Condition::NEVER)
    }

    pub fn or(&self, left: Condition, right: Condition) -> Condition {
        self.choose(left, Condition::ALWAYS, right)
    }

    pub fn not(&self, condition: Condition) -> Condition {
        self.unless(Condition::ALWAYS, condition)
    }

    pub fn unless(&self, condition: Condition, exception: Condition) -> Condition {
        self.choose(exception, Condition::NEVER, condition)
    }

    pub fn any(&self, conditions: impl IntoIterator<Item = Condition>) -> Condition {
        conditions.into_iter().fold(Condition::NEVER, |all, one| self.or(all, one))
    }

    pub fn implies(&self, premise: Condition, conclusion: Condition) -> bool {
        !self.0.borrow_mut().can_hold(premise, conclusion, false)
    }

    pub fn overlap(&self, left: Condition, right: Condition) -> bool {
        self.0.borrow_mut().can_hold(left, right, true)
    }

    /// `condition` as seen by code that runs under `context`: a constant wherever that decides it.
    pub fn given(&self, condition: Condition, context: Condition) -> Condition {
        if !self.overlap(condition, context) {
            Condition::NEVER
        } else if self.implies(context, condition) {
            Condition::ALWAYS
        } else {
            condition
        }
    }

    /// The questions that a condition depends on, oldest first.
    pub fn atoms(&self, condition: Condition) -> Vec<Atom> {
        let diagram = self.0.borrow();
        let mut seen = FxHashSet::default();
        let mut levels = std::collections::BTreeSet::new();
        let mut pending = vec![condition];
        while let Some(next) = pending.pop() {
            let node = diagram.nodes[next.0 as usize];
            if node.level > 0 && seen.insert(next) {
                levels.insert(node.level as usize);
                pending.extend([node.low, node.high]);
            }
        }
        levels.into_iter().map(|level| diagram.atoms[level - 1].clone()).collect()
    }

    /// The number of the question that a condition asks first, and what is left of the condition for
    /// no and for yes. `None` for a constant.
    #[doc(hidden)]
    pub fn first_question(&self, condition: Condition) -> Option<(usize, [Condition; 2])> {
        let node = self.0.borrow().nodes[condition.0 as usize];
        Some(((node.level as usize).checked_sub(1)?, [node.low, node.high]))
    }

    #[doc(hidden)]
    pub fn question(&self, number: usize) -> Atom {
        self.0.borrow().atoms[number].clone()
    }

    /// Allows that much more [effort](Self::effort). Past it, even an operation that has begun ends
    /// at once, and the logic [is exhausted](Self::is_exhausted).
    #[doc(hidden)]
    pub fn allow_effort(&self, more: usize) {
        let diagram = &mut *self.0.borrow_mut();
        diagram.effort_limit = diagram.effort.saturating_add(more);
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.borrow().is_exhausted()
    }

    /// How many answers had to be worked out so far, as a measure of time.
    pub fn effort(&self) -> usize {
        self.0.borrow().effort
    }
}

impl Diagram {
    fn is_exhausted(&self) -> bool {
        self.nodes.len() > NODE_LIMIT || self.effort > self.effort_limit
    }

    fn question(&mut self, atom: &Atom) -> Condition {
        self.atoms.push(atom.clone());
        let level = u32::try_from(self.atoms.len()).unwrap_or(u32::MAX);
        self.node(level, Condition::NEVER, Condition::ALWAYS)
    }

    fn equality(&mut self, atom: &Atom, subject: Subject, text: String) -> Condition {
        let mut rivals = self.equalities.remove(&subject).unwrap_or_default();
        let same = rivals.iter().find(|(other, _)| *other == text).map(|&(_, holds)| holds);
        let holds = same.unwrap_or_else(|| {
            let taken = rivals.iter().fold(Condition::NEVER, |taken, &(_, rival)| {
                self.choose(rival, Condition::ALWAYS, taken)
            });
            let asked = self.question(atom);
            self.choose(taken, Condition::NEVER, asked)
        });
        if same.is_none() && rivals.len() < RIVAL_LIMIT {
            rivals.push((text, holds));
        }
        self.equalities.insert(subject, rivals);
        holds
    }

    fn node(&mut self, level: u32, low: Condition, high: Condition) -> Condition {
        if low == high {
            return low;
        }
        let node = Node { level, low, high };
        *self.node_ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            let [low, high] = [low, high].map(|branch| self.weights[branch.0 as usize]);
            self.weights.push(low.saturating_add(high).saturating_add(1));
            Condition(u32::try_from(self.nodes.len() - 1).unwrap_or(u32::MAX))
        })
    }

    /// Whether `left` holds in some configuration in which `right` has the given truth. It stops
    /// at the first such configuration and makes no nodes, so it is far cheaper than `choose`.
    fn can_hold(&mut self, left: Condition, right: Condition, truth: bool) -> bool {
        if left == Condition::NEVER || right == Condition::constant(!truth) {
            return false;
        }
        if left == Condition::ALWAYS || right == Condition::constant(truth) {
            return true;
        }
        if left == right {
            return truth;
        }
        if self.effort > self.effort_limit {
            return true;
        }
        let key = ([left, right], truth);
        let is_worth_keeping = key.0.iter().any(|it| self.weights[it.0 as usize] > LIGHT);
        if is_worth_keeping && let Some(&known) = self.answers.get(&key) {
            return known;
        }
        let (_, branches) = self.split(key.0);
        let holds = branches.into_iter().any(|[left, right]| self.can_hold(left, right, truth));
        if is_worth_keeping {
            if self.answers.len() > NODE_LIMIT {
                self.answers.clear();
            }
            self.answers.insert(key, holds);
            self.effort += 1;
        }
        holds
    }

    /// The newest question of any of the conditions, and what is left of them for no and for yes.
    fn split<const N: usize>(&self, conditions: [Condition; N]) -> (u32, [[Condition; N]; 2]) {
        let nodes = conditions.map(|condition| self.nodes[condition.0 as usize]);
        let level = nodes.iter().map(|node| node.level).max().unwrap_or(0);
        let branch = |pick: fn(Node) -> Condition| {
            array::from_fn(|i| if nodes[i].level == level { pick(nodes[i]) } else { conditions[i] })
        };
        (level, [branch(|node| node.low), branch(|node| node.high)])
    }

    fn choose(&mut self, test: Condition, then: Condition, otherwise: Condition) -> Condition {
        let then = if then == test { Condition::ALWAYS } else { then };
        let otherwise = if otherwise == test { Condition::NEVER } else { otherwise };
        match (test, then, otherwise) {
            (Condition::ALWAYS, ..) => return then,
            (Condition::NEVER, ..) => return otherwise,
            (_, Condition::ALWAYS, Condition::NEVER) => return test,
            _ if then == otherwise || self.is_exhausted() => return then,
            _ => {}
        }
        let key = [test, then, otherwise];
        if let Some(&known) = self.choices.get(&key) {
            return known;
        }
        let (level, branches) = self.split(key);
        let [low, high] =
            branches.map(|[test, then, otherwise]| self.choose(test, then, otherwise));
        let result = self.node(level, low, high);
        if self.choices.len() > NODE_LIMIT {
            self.choices.clear();
        }
        self.choices.insert(key, result);
        self.effort += 1;
        result
    }
}
