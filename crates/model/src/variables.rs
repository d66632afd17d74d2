//! Variables with their whole history, so any step can be asked what it saw.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::condition::{Condition, Logic};
use crate::trace::StepId;
use crate::value::{Item, Piece, Symbol, Value};

/// A value with more pieces than this is treated as unknown.
const PIECE_LIMIT: usize = 50_000;
/// So is one with a piece under a more intricate condition than this.
const WEIGHT_LIMIT: u32 = 64;
/// What a write costs beside its value, counted in pieces.
const BINDING_SIZE: usize = 8;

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
    pub writers: Vec<(StepId, Condition)>,
}

const UNBOUND: &Binding = &Binding {
    value: Value { pieces: Vec::new() },
    defined: Condition::NEVER,
    decided: Condition::NEVER,
    writers: Vec::new(),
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
        let normal = self.binding(name, moment);
        let cached = self.binding(name, Moment { scope: CACHE, ..moment });
        if [normal.decided, cached.decided] == [Condition::NEVER; 2] && context != Condition::NEVER
        {
            return Binding { value: Symbol::Outside(name.into()).into(), ..UNBOUND.clone() };
        }
        let mut value = Cow::Borrowed(&normal.value);
        let mut writers = normal.writers.clone();
        let shows_cache = logic.unless(context, normal.defined);
        if shows_cache != Condition::NEVER && cached.decided != Condition::NEVER {
            value.to_mut().append(cached.value.only_when(shows_cache, logic));
            writers.extend(&cached.writers);
        }
        let decided = logic.or(normal.decided, cached.decided);
        if !logic.implies(context, decided) {
            // First, so that what was appended to it stays behind it.
            let outside =
                Value::from(Symbol::Outside(name.into())).only_when(logic.not(decided), logic);
            value.to_mut().pieces.splice(0..0, outside.pieces);
        }
        writers.retain(|&(_, when)| logic.overlap(when, context));
        Binding {
            value: value.given(context, logic),
            defined: logic.given(logic.or(normal.defined, cached.defined), context),
            decided,
            writers,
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
        let when = logic.given(when, self.scopes[scope.0].when);
        let builds_on_outside = scope != CACHE
            && value.and_then(|value| value.symbols().next()).is_some_and(|it| it.is_outside(name))
            && self.binding(name, self.now(CACHE)).decided == Condition::NEVER;
        // A write for all configurations leaves nothing of the old value.
        let is_total = when == Condition::ALWAYS;
        let old = if is_total { UNBOUND } else { self.binding(name, self.now(scope)) };
        let mut kept = Cow::Borrowed(&old.value);
        let (mut defined, mut decided) = (old.defined, old.decided);
        // A value that builds on the outside one shares that piece with the paths that leave it be.
        if builds_on_outside {
            let outside = Value::from(Symbol::Outside(name.into()));
            kept.to_mut().pieces.splice(0..0, outside.only_when(logic.not(decided), logic).pieces);
            defined = logic.or(defined, logic.not(decided));
            decided = Condition::ALWAYS;
        }
        // An earlier write keeps its whole condition until it is overwritten under all of it.
        let earlier = old
            .writers
            .iter()
            .copied()
            .filter(|&(step, reaches)| Some(step) != writer && !logic.implies(reaches, when));
        let mut binding = Binding {
            value: Value::choose(when, value.unwrap_or(&UNBOUND.value), &kept, logic),
            defined: logic.choose(when, Condition::constant(value.is_some()), defined),
            decided: logic.or(when, decided),
            writers: earlier.chain(writer.map(|step| (step, when))).collect(),
        };
        if let Some(step) = writer.filter(|_| self.is_too_intricate(&binding.value, logic)) {
            binding.value = unknown_like(&binding.value, step, name, logic);
            (binding.defined, binding.decided) =
                (logic.or(when, logic.undecided(step)), Condition::ALWAYS);
        }
        self.bind((scope, name), binding);
    }

    fn is_too_intricate(&self, value: &Value, logic: &Logic) -> bool {
        let is_heavy = |piece: &Piece| logic.weight(piece.when) > WEIGHT_LIMIT;
        value.pieces.len() > PIECE_LIMIT || !self.keeps_all && value.pieces.iter().any(is_heavy)
    }

    pub fn bind(&mut self, (scope, name): (ScopeId, &str), binding: Binding) {
        self.size += BINDING_SIZE + binding.value.size();
        let history = &mut self.scopes[scope.0].history;
        match history.get_mut(name) {
            Some(bindings) => bindings.push((self.time, binding)),
            None => drop(history.insert(name.into(), vec![(self.time, binding)])),
        }
        self.time += 1;
    }
}

/// Gives up on a value, but not on what it holds of FindCUDA's.
fn unknown_like(value: &Value, step: StepId, name: &str, logic: &Logic) -> Value {
    let item = |value, when| Item { value, when, argument: 0 };
    let results = value.pieces.iter().filter(|piece| {
        matches!(piece.content.symbol(), Some(Symbol::Toolkit { .. } | Symbol::Generated(_)))
    });
    let results = results.unique_by(|piece| (&piece.content, piece.origin)).map(|piece| {
        item(
            Value { pieces: vec![Piece { when: Condition::ALWAYS, ..piece.clone() }] },
            logic.undecided(step),
        )
    });
    let items =
        std::iter::once(item(Value::computed(step, name), Condition::ALWAYS)).chain(results);
    Value::from_items(&items.collect_vec(), logic)
}
