//! Growing sequences as code under some condition sees them. The view of an earlier version is
//! kept, so that only what was appended since has to be looked at.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::condition::{Condition, Logic};
use super::shared::{Element, Shared, Summary, Version};

/// Views that are of no use to later ones are let go once they have this many elements.
const KEPT_LIMIT: usize = 500_000;

/// An element that is only there in some configurations.
pub(crate) trait Conditional: Element {
    fn when(&self) -> Condition;

    /// Adds some elements to the summary of those before them.
    fn summarize(before: Summary, elements: &[Self], logic: &Logic) -> Summary {
        summarize_conditions(before, elements, logic)
    }
}

pub(crate) fn summarize_conditions<T: Conditional>(
    before: Summary,
    elements: &[T],
    logic: &Logic,
) -> Summary {
    let conditions = elements.iter().map(T::when).filter(|&when| when != Condition::ALWAYS);
    conditions.fold(before, |summary, when| Summary {
        newest: summary.newest.max(level(when, logic)),
        heaviest: summary.heaviest.max(logic.weight(when)),
        ..summary
    })
}

/// How many questions had been asked by the time of a condition's newest.
fn level(condition: Condition, logic: &Logic) -> usize {
    logic.first_question(condition).map_or(0, |(number, _)| number + 1)
}

/// All that a condition says about the questions up to a level.
fn up_to_level(condition: Condition, level: usize, logic: &Logic) -> Condition {
    match logic.first_question(condition) {
        Some((number, branches)) if number >= level => {
            logic.any(branches.map(|branch| up_to_level(branch, level, logic)))
        }
        _ => condition,
    }
}

/// A version by its address, and a context.
type Key = (usize, Condition);
/// The version stays with its view, so that no other gets its address.
type Kept<T, U> = (Shared<T>, Shared<U>);

/// The results of one way to look at sequences.
pub(crate) struct Views<T, U = T> {
    kept: RefCell<FxHashMap<Key, Kept<T, U>>>,
    effort: Cell<usize>,
}

impl<T, U> Default for Views<T, U> {
    fn default() -> Self {
        Self { kept: RefCell::default(), effort: Cell::new(0) }
    }
}

impl<T: Element, U: Element> Views<T, U> {
    /// Extends the latest view that is known. `narrow` gives the context that counts for a version.
    fn fold(
        &self,
        list: &Shared<T>,
        mut context: Condition,
        narrow: impl Fn(&Version<T>, Condition) -> Condition,
        extend: impl Fn(&mut Shared<U>, &Arc<Version<T>>, Condition),
    ) -> Shared<U> {
        let mut kept = self.kept.borrow_mut();
        let (mut view, mut pending) = (Shared::new(), Vec::new());
        for version in list.versions() {
            context = narrow(version, context);
            if let Some((_, known)) = kept.get(&(Arc::as_ptr(version).addr(), context)) {
                view = known.clone();
                break;
            }
            pending.push((version, context));
        }
        let unseen = pending.iter().map(|(version, _)| version.added().len());
        self.effort.set(self.effort.get() + unseen.sum::<usize>());
        if self.effort.get() > KEPT_LIMIT {
            self.effort.set(0);
            kept.clear();
        }
        for (age, &(version, context)) in pending.iter().enumerate().rev() {
            extend(&mut view, version, context);
            // The latest may be a function's own, and the one before it the caller's.
            if age < 2 {
                kept.insert((Arc::as_ptr(version).addr(), context), (version.into(), view.clone()));
            }
        }
        view
    }

    pub fn mapped(&self, list: &Shared<T>, map: impl Fn(&T) -> U) -> Shared<U> {
        if let Some(all) = list.short() {
            return all.iter().map(map).collect();
        }
        let extend = |view: &mut Shared<U>, version: &Arc<Version<T>>, _| {
            view.extend(version.added().iter().map(&map));
        };
        self.fold(list, Condition::ALWAYS, |_, context| context, extend)
    }
}

impl<T: Conditional> Views<T> {
    /// `see` may only depend on how an element's condition and the context relate.
    pub fn under(
        &self,
        list: &Shared<T>,
        context: Condition,
        logic: &Logic,
        see: impl Fn(&T, Condition) -> Option<T>,
    ) -> Shared<T> {
        if context == Condition::ALWAYS {
            return list.clone();
        }
        if let Some(all) = list.short() {
            let mut seen = Vec::with_capacity(all.len());
            seen.extend(all.iter().filter_map(|element| see(element, context)));
            return seen.into();
        }
        // Questions that were first asked after a version was made say nothing about it.
        let narrow = |version: &Version<T>, context| {
            let summary = version.summary(|before, added| T::summarize(before, added, logic));
            up_to_level(context, summary.newest, logic)
        };
        self.fold(list, context, narrow, |view, version, context| {
            let added = version.added().iter();
            let seen: Vec<_> = added.filter_map(|element| see(element, context)).collect();
            if view.is_start_of(version) && seen == version.added() {
                *view = version.into();
            } else {
                view.extend(seen);
            }
        })
    }
}
