//! Variables with their whole history, so any step can be asked what it saw.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::places::StepId;
use crate::values::condition::{Condition, Logic};
use crate::values::shared::{Element, Shared};
use crate::values::value::{Item, Piece, Symbol, Value};
use crate::values::views::{Conditional, Views};

/// A value with more pieces than this is treated as unknown.
const PIECE_LIMIT: usize = 50_000;
/// So is one with a piece under a more intricate condition than this.
const WEIGHT_LIMIT: u32 = 64;
/// What a write costs beside its value, counted in pieces.
const BINDING_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(usize);

pub(crate) const CACHE: ScopeId = ScopeId(0);

/// One scope at one time.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub(crate) scope: ScopeId,
    time: usize,
}

/// What a variable holds, and who put it there.
#[derive(Clone, Debug)]
pub struct Binding {
    pub value: Value,
    pub defined: Condition,
    /// Where the project has set or unset it, so that nothing from outside shows through.
    pub(crate) decided: Condition,
    /// The writes that may reach, each with its condition.
    pub writers: Shared<Writer>,
}

type Writer = (StepId, Condition);

impl Element for Writer {}

impl Conditional for Writer {
    fn when(&self) -> Condition {
        self.1
    }
}

const UNBOUND: &Binding = &Binding {
    value: Value { pieces: Shared::new() },
    defined: Condition::NEVER,
    decided: Condition::NEVER,
    writers: Shared::new(),
};

struct Scope {
    /// The configurations in which it exists.
    when: Condition,
    /// The scope that this one began as a copy of.
    parent: Option<Moment>,
    history: FxHashMap<Arc<str>, Vec<(usize, Binding)>>,
}

pub(crate) struct Variables {
    scopes: Vec<Scope>,
    time: usize,
    /// How many pieces the history holds.
    pub size: usize,
    /// Whether values stay known however intricate their conditions are.
    pub keeps_all: bool,
    values: Views<Piece>,
    writers: Views<Writer>,
    steps: Views<Writer, StepId>,
}

impl Default for Variables {
    fn default() -> Self {
        Self {
            scopes: vec![Scope {
                when: Condition::ALWAYS,
                parent: None,
                history: FxHashMap::default(),
            }],
            time: 0,
            size: 0,
            keeps_all: false,
            values: Views::default(),
            writers: Views::default(),
            steps: Views::default(),
        }
    }
}

impl Variables {
    pub fn now(&self, scope: ScopeId) -> Moment {
        Moment { scope, time: self.time }
    }

    pub fn open_scope(&mut self, parent: Option<ScopeId>, when: Condition) -> ScopeId {
        let parent = parent.map(|scope| self.now(scope));
        self.scopes.push(Scope { when, parent, history: FxHashMap::default() });
        ScopeId(self.scopes.len() - 1)
    }

    pub fn parent(&self, scope: ScopeId) -> Option<ScopeId> {
        self.scopes[scope.0].parent.map(|moment| moment.scope)
    }

    /// The names that have been bound in a scope, around it or in the cache, some more than once.
    pub fn names(&self, scope: ScopeId) -> impl Iterator<Item = &str> {
        let scopes = std::iter::successors(Some(scope), |&it| self.parent(it)).chain([CACHE]);
        scopes.flat_map(|scope| self.scopes[scope.0].history.keys().map(|name| &**name))
    }

    /// The binding in one scope, without the cache behind it.
    pub fn binding(&self, name: &str, moment: Moment) -> &Binding {
        let mut next = Some(moment);
        while let Some(Moment { scope, time }) = next {
            let scope = &self.scopes[scope.0];
            let history = scope.history.get(name).map_or(&[][..], Vec::as_slice);
            if let Some((_, latest)) =
                history[..history.partition_point(|(at, _)| *at < time)].last()
            {
                return latest;
            }
            next = scope.parent;
        }
        UNBOUND
    }

    /// What `${name}` gives to code that runs under `context`.
    pub fn read(&self, name: &str, moment: Moment, context: Condition, logic: &Logic) -> Binding {
        let [normal, cached] = self.bindings(name, moment);
        let (value, writers) = self.shown(name, [normal, cached], context, logic);
        let defined = logic.given(logic.or(normal.defined, cached.defined), context);
        Binding { value, defined, decided: logic.or(normal.decided, cached.decided), writers }
    }

    /// Like [`Self::read`], for a step that needs no more than the value and who wrote it.
    pub fn read_value(
        &self,
        name: &str,
        moment: Moment,
        context: Condition,
        logic: &Logic,
    ) -> (Value, Shared<StepId>) {
        let (value, writers) = self.shown(name, self.bindings(name, moment), context, logic);
        (value, self.steps.mapped(&writers, |&(step, _)| step))
    }

    /// The binding in the scope, and that in the cache behind it.
    fn bindings(&self, name: &str, moment: Moment) -> [&Binding; 2] {
        [moment, Moment { scope: CACHE, ..moment }].map(|moment| self.binding(name, moment))
    }

    fn shown(
        &self,
        name: &str,
        [normal, cached]: [&Binding; 2],
        context: Condition,
        logic: &Logic,
    ) -> (Value, Shared<Writer>) {
        if [normal.decided, cached.decided] == [Condition::NEVER; 2] && context != Condition::NEVER
        {
            return (Symbol::Outside(name.into()).into(), Shared::new());
        }
        let mut value = self.seen_under(&normal.value, context, logic);
        let mut writers = self.reaching(&normal.writers, context, logic);
        if cached.decided != Condition::NEVER && !logic.implies(context, normal.defined) {
            let shown = match logic.unless(context, normal.defined) {
                shows if shows == context => cached.value.clone(),
                shows => cached.value.only_when(shows, logic),
            };
            value.append(self.seen_under(&shown, context, logic));
            let cached = self.reaching(&cached.writers, context, logic);
            if writers.is_empty() { writers = cached } else { writers.extend(cached) }
        }
        let decided = logic.or(normal.decided, cached.decided);
        if !logic.implies(context, decided) {
            // First, so that what was appended to it stays behind it.
            value = behind_outside(name, logic.given(logic.not(decided), context), value, logic);
        }
        (value, writers)
    }

    fn seen_under(&self, value: &Value, context: Condition, logic: &Logic) -> Value {
        let see = |piece: &Piece, context| piece.under(logic.given(piece.when, context));
        Value { pieces: self.values.under(&value.pieces, context, logic, see) }
    }

    fn reaching(&self, all: &Shared<Writer>, context: Condition, logic: &Logic) -> Shared<Writer> {
        let see = |it: &Writer, context| logic.overlap(it.1, context).then_some(*it);
        self.writers.under(all, context, logic, see)
    }

    /// What is left of a long value after a write under `when` that only appends to it.
    fn appended(&self, old: &Value, new: &Value, when: Condition, logic: &Logic) -> Option<Value> {
        let mut value = old.pieces.is_long().then(|| old.clone())?;
        let seen = self.seen_under(old, when, logic);
        let added = new.pieces.after(&seen.pieces)?;
        value.pieces.extend(added.filter_map(|piece| piece.under(logic.and(piece.when, when))));
        Some(value)
    }

    /// Takes the variable to be unset wherever the project has not written it.
    pub fn shut_out_outside(&mut self, (scope, name): (ScopeId, &str)) {
        let binding = self.binding(name, self.now(scope));
        if binding.decided != Condition::ALWAYS {
            self.bind((scope, name), Binding { decided: Condition::ALWAYS, ..binding.clone() });
        }
    }

    /// Sets the variable, or unsets it for `None`, in the configurations of `when`.
    pub fn write(
        &mut self,
        (scope, name): (ScopeId, &str),
        value: Option<&Value>,
        when: Condition,
        writer: Option<StepId>,
        logic: &Logic,
    ) {
        if when == Condition::NEVER {
            return;
        }
        let (context, when) = (when, logic.given(when, self.scopes[scope.0].when));
        // A write for all configurations leaves nothing of the old value.
        let is_total = when == Condition::ALWAYS;
        let old = if is_total { UNBOUND } else { self.binding(name, self.now(scope)) };
        let builds_on_outside = !is_total
            && scope != CACHE
            && old.decided != Condition::ALWAYS
            && value.and_then(|value| value.symbols().next()).is_some_and(|it| it.is_outside(name))
            && self.binding(name, self.now(CACHE)).decided == Condition::NEVER;
        let mut kept = old.value.clone();
        let (mut defined, mut decided) = (old.defined, old.decided);
        // A value that builds on the outside one shares that piece with the paths that leave it be.
        if builds_on_outside {
            kept = behind_outside(name, logic.not(decided), kept, logic);
            defined = logic.or(defined, logic.not(decided));
            decided = Condition::ALWAYS;
        }
        // An earlier write keeps its whole condition until it is overwritten under all of it.
        let mut writers = match old.writers.short() {
            Some(all) => all.iter().copied().filter(|it| !logic.implies(it.1, when)).collect(),
            None => self.reaching(&old.writers, logic.not(when), logic),
        };
        if let Some(step) = writer {
            if writers.last().is_some_and(|&(last, _)| last >= step) {
                writers.retain(|&(earlier, _)| earlier != step);
            }
            writers.push((step, when));
        }
        let new = value.unwrap_or(&UNBOUND.value);
        let merged = self.appended(&kept, new, context, logic);
        let mut binding = Binding {
            value: merged.unwrap_or_else(|| Value::choose(when, new, &kept, logic)),
            defined: logic.choose(when, Condition::constant(value.is_some()), defined),
            decided: logic.or(when, decided),
            writers,
        };
        if let Some(step) = writer.filter(|_| self.is_too_intricate(&binding.value, logic)) {
            binding.value = unknown_like(&binding.value, step, name, logic);
            (binding.defined, binding.decided) =
                (logic.or(when, logic.undecided(step)), Condition::ALWAYS);
        }
        self.bind((scope, name), binding);
    }

    fn is_too_intricate(&self, value: &Value, logic: &Logic) -> bool {
        let heaviest = || match value.pieces.short() {
            Some(pieces) => pieces.iter().map(|piece| logic.weight(piece.when)).max(),
            None => Some(value.summary(logic).heaviest),
        };
        value.pieces.len() > PIECE_LIMIT || !self.keeps_all && heaviest() > Some(WEIGHT_LIMIT)
    }

    pub fn bind(&mut self, (scope, name): (ScopeId, &str), binding: Binding) {
        self.size += BINDING_SIZE + binding.value.pieces.claim() + binding.writers.claim() / 4;
        let history = &mut self.scopes[scope.0].history;
        match history.get_mut(name) {
            Some(bindings) => bindings.push((self.time, binding)),
            None => drop(history.insert(name.into(), vec![(self.time, binding)])),
        }
        self.time += 1;
    }
}

/// The value, after what the variable holds from outside under `when`.
fn behind_outside(name: &str, when: Condition, value: Value, logic: &Logic) -> Value {
    let mut whole = Value::from(Symbol::Outside(name.into())).only_when(when, logic);
    whole.append(value);
    whole
}

/// Gives up on a value, but not on what it holds of FindCUDA's.
fn unknown_like(value: &Value, step: StepId, name: &str, logic: &Logic) -> Value {
    let item = |value, when| Item { value, when, argument: 0 };
    let results = value.pieces.iter().filter(|piece| {
        matches!(piece.content.symbol(), Some(Symbol::Toolkit { .. } | Symbol::Generated(_)))
    });
    let results = results.unique_by(|piece| (&piece.content, piece.origin)).map(|piece| {
        item(
            Value { pieces: vec![Piece { when: Condition::ALWAYS, ..piece.clone() }].into() },
            logic.undecided(step),
        )
    });
    let items =
        std::iter::once(item(Value::computed(step, name), Condition::ALWAYS)).chain(results);
    Value::from_items(&items.collect_vec(), logic)
}
