//! Sequences that share their beginnings, so that keeping each version of a growing list takes
//! linear memory.
//!
//! A persistent vector would share as much. But it could not say cheaply what was added to an
//! earlier version, nor keep what is known about each version, and linear time needs both.

use std::hash::{Hash, Hasher};
use std::iter::{Chain, Flatten, successors};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, slice, vec};

/// A shorter sequence costs less to copy than to share.
const LONG: usize = 64;

/// What a [`Shared`] needs to know of its elements.
pub trait Element: Clone + PartialEq {
    /// What it costs to hold and to spell out, counted in pieces.
    fn size(&self) -> usize {
        1
    }

    /// Whether [`Shared::marked`] gives it.
    fn is_marked(&self) -> bool {
        false
    }
}

/// What is known of the conditions in a sequence.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    /// The level of the newest question that any asks.
    pub newest: usize,
    pub heaviest: u32,
    /// Whether, as a list, it may have an empty element.
    pub has_gap: bool,
}

/// Reads like a slice. A long one that was built by appending is copied once to become a slice, so
/// prefer [`Shared::iter`].
#[derive(Clone)]
pub struct Shared<T>(Storage<T>);

#[derive(Clone)]
enum Storage<T> {
    Short(Vec<T>),
    Long(Arc<Version<T>>),
}

/// A sequence, as an earlier one and what was appended to that.
pub(crate) struct Version<T> {
    before: Option<Arc<Self>>,
    /// The latest earlier version that added a marked element.
    marked_before: Option<Arc<Self>>,
    added: Vec<T>,
    adds_mark: bool,
    len: usize,
    size: usize,
    is_counted: AtomicBool,
    summary: OnceLock<Summary>,
    whole: OnceLock<Vec<T>>,
}

pub type Iter<'s, T> = Chain<slice::Iter<'s, T>, Flatten<vec::IntoIter<&'s [T]>>>;

impl<T> Shared<T> {
    pub const fn new() -> Self {
        Self(Storage::Short(Vec::new()))
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Storage::Short(all) => all.len(),
            Storage::Long(version) => version.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> Iter<'_, T> {
        match &self.0 {
            Storage::Short(all) => all.iter().chain(Vec::new().into_iter().flatten()),
            Storage::Long(_) => in_order(self.versions()),
        }
    }

    pub fn first(&self) -> Option<&T> {
        self.short().or_else(|| Some(&self.versions().last()?.added))?.first()
    }

    pub fn last(&self) -> Option<&T> {
        self.backwards().next()
    }

    /// Unlike `iter().rev()`, this starts at once.
    pub(crate) fn backwards(&self) -> impl Iterator<Item = &T> {
        let parts = self.short().into_iter().chain(self.versions().map(|it| &*it.added));
        parts.flat_map(|part| part.iter().rev())
    }

    /// All elements, unless they are many.
    pub(crate) fn short(&self) -> Option<&[T]> {
        match &self.0 {
            Storage::Short(all) => Some(all),
            Storage::Long(_) => None,
        }
    }

    pub(crate) fn is_long(&self) -> bool {
        self.short().is_none()
    }

    /// Of a long sequence, this version and each before it.
    pub(crate) fn versions(&self) -> impl Iterator<Item = &Arc<Version<T>>> {
        let latest = match &self.0 {
            Storage::Short(_) => None,
            Storage::Long(version) => Some(version),
        };
        successors(latest, |version| version.before.as_ref())
    }

    /// Whether this is a version's very beginning, and not just equal to it.
    pub(crate) fn is_start_of(&self, version: &Version<T>) -> bool {
        match (self.versions().next(), &version.before) {
            (Some(own), Some(before)) => Arc::ptr_eq(own, before),
            (_, before) => before.is_none() && self.is_empty(),
        }
    }

    /// Folds the sequence part by part. Each version is only folded once.
    pub(crate) fn summary(&self, add: impl Fn(Summary, &[T]) -> Summary) -> Summary {
        match &self.0 {
            Storage::Short(all) => add(Summary::default(), all),
            Storage::Long(version) => version.summary(add),
        }
    }
}

fn in_order<'s, T>(latest_first: impl Iterator<Item = &'s Arc<Version<T>>>) -> Iter<'s, T> {
    let mut parts: Vec<_> = latest_first.map(|version| &*version.added).collect();
    parts.reverse();
    [].iter().chain(parts.into_iter().flatten())
}

impl<T: Element> Shared<T> {
    pub fn push(&mut self, element: T) {
        match &mut self.0 {
            Storage::Short(all) if all.len() + 1 < LONG => {
                // Most have one element, and a vector would start with room for four.
                all.reserve_exact(usize::from(all.is_empty()));
                all.push(element);
            }
            Storage::Short(all) => {
                all.push(element);
                *self = std::mem::take(all).into();
            }
            Storage::Long(version) => match Arc::get_mut(version) {
                Some(own) => own.push(element),
                None => *version = Version::new(Some(Arc::clone(version)), vec![element]),
            },
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        if let Storage::Short(all) = &mut self.0 {
            return all.retain(keeps);
        }
        let kept: Vec<_> = self.iter().filter(|element| keeps(element)).collect();
        if kept.len() < self.len() {
            *self = kept.into_iter().cloned().collect();
        }
    }

    /// The marked elements, found without a look at the versions that added none.
    pub(crate) fn marked(&self) -> impl Iterator<Item = &T> {
        let candidates = match self.versions().next() {
            None => self.iter(),
            latest => in_order(successors(latest, |version| version.marked_before.as_ref())),
        };
        candidates.filter(|element| element.is_marked())
    }

    /// What was appended to `start` to make this, if it was made so.
    pub fn after(&self, start: &Self) -> Option<impl Iterator<Item = &T>> {
        let (rest, skipped) = if let Some(start) = start.versions().next() {
            let later = || self.versions().take_while(|version| version.len > start.len);
            let base = self.versions().nth(later().count())?;
            (Arc::ptr_eq(base, start).then(|| in_order(later()))?, 0)
        } else {
            (self.iter().take(start.len()).eq(start).then(|| self.iter())?, start.len())
        };
        Some(rest.skip(skipped))
    }

    /// What it costs to spell out, counted in pieces.
    pub(crate) fn size(&self) -> usize {
        match &self.0 {
            Storage::Short(all) => all.iter().map(Element::size).sum(),
            Storage::Long(version) => version.size,
        }
    }

    /// What it costs to keep, without the parts that this was already asked about.
    pub(crate) fn claim(&self) -> usize {
        let new = self.versions().take_while(|it| !it.is_counted.swap(true, Ordering::Relaxed));
        let parts = self.short().into_iter().chain(new.map(|version| &*version.added));
        parts.flatten().map(Element::size).sum()
    }
}

impl<T> Version<T> {
    pub(crate) fn added(&self) -> &[T] {
        &self.added
    }

    pub(crate) fn summary(&self, add: impl Fn(Summary, &[T]) -> Summary) -> Summary {
        let versions = || successors(Some(self), |version| version.before.as_deref());
        let pending: Vec<_> = versions().take_while(|it| it.summary.get().is_none()).collect();
        let known = versions().find_map(|it| it.summary.get().copied()).unwrap_or_default();
        let fold = |before, it: &&Self| *it.summary.get_or_init(|| add(before, &it.added));
        pending.iter().rev().fold(known, fold)
    }
}

impl<T: Element> Version<T> {
    fn new(before: Option<Arc<Self>>, added: Vec<T>) -> Arc<Self> {
        let (len, size) = before.as_ref().map_or((0, 0), |it| (it.len, it.size));
        let marked = |it: &Arc<Self>| {
            if it.adds_mark { Some(Arc::clone(it)) } else { it.marked_before.clone() }
        };
        Arc::new(Self {
            marked_before: before.as_ref().and_then(marked),
            before,
            adds_mark: added.iter().any(Element::is_marked),
            len: len + added.len(),
            size: size + added.iter().map(Element::size).sum::<usize>(),
            added,
            is_counted: AtomicBool::new(false),
            summary: OnceLock::new(),
            whole: OnceLock::new(),
        })
    }

    fn push(&mut self, element: T) {
        self.adds_mark |= element.is_marked();
        self.len += 1;
        self.size += element.size();
        self.added.push(element);
        (self.is_counted, self.summary, self.whole) = Default::default();
    }
}

/// A chain of thousands of versions would otherwise be dropped by as many nested calls.
impl<T> Drop for Version<T> {
    fn drop(&mut self) {
        self.marked_before = None;
        while let Some(mut before) = self.before.take().and_then(Arc::into_inner) {
            before.marked_before = None;
            self.before = before.before.take();
        }
    }
}

impl<T> From<&Arc<Version<T>>> for Shared<T> {
    fn from(version: &Arc<Version<T>>) -> Self {
        Self(Storage::Long(Arc::clone(version)))
    }
}

impl<T: Element> From<Vec<T>> for Shared<T> {
    fn from(all: Vec<T>) -> Self {
        Self(match all.len() {
            ..LONG => Storage::Short(all),
            _ => Storage::Long(Version::new(None, all)),
        })
    }
}

impl<T: Element> FromIterator<T> for Shared<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Vec::from_iter(elements).into()
    }
}

impl<T: Element> Extend<T> for Shared<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, elements: I) {
        elements.into_iter().for_each(|element| self.push(element));
    }
}

impl<T: Clone> IntoIterator for Shared<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        match self.0 {
            Storage::Short(all) => all.into_iter(),
            Storage::Long(_) => self.iter().cloned().collect::<Vec<_>>().into_iter(),
        }
    }
}

impl<'s, T> IntoIterator for &'s Shared<T> {
    type Item = &'s T;
    type IntoIter = Iter<'s, T>;

    fn into_iter(self) -> Iter<'s, T> {
        self.iter()
    }
}

impl<T: Clone> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Short(all) => all,
            Storage::Long(version) if version.before.is_none() => &version.added,
            Storage::Long(version) => version.whole.get_or_init(|| self.iter().cloned().collect()),
        }
    }
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other)
    }
}

impl<T: Eq> Eq for Shared<T> {}

impl<T: Hash> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
        self.iter().for_each(|element| element.hash(state));
    }
}

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self).finish()
    }
}
