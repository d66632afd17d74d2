//! Collects differences, and groups those that are equal.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::report::{Aspect, Difference, Intended, Place};

/// What it is about, and what the earlier and the later side have.
pub type Change = (Aspect, Option<String>, Option<String>);

/// What one configuration showed.
#[derive(Default)]
pub struct Findings {
    pub changes: BTreeMap<Change, BTreeSet<Place>>,
    pub intended: BTreeSet<Intended>,
    pub caveats: Vec<String>,
}

impl Findings {
    /// Records a difference, unless both are the same.
    pub fn changed<T: Display + PartialEq>(
        &mut self,
        aspect: Aspect,
        place: &Place,
        before: Option<T>,
        after: Option<T>,
    ) {
        if before != after {
            let [before, after] = [before, after].map(|side| side.map(|it| it.to_string()));
            let places = self.changes.entry((aspect, before, after)).or_default();
            places.insert(place.clone());
        }
    }

    pub fn lost(&mut self, aspect: Aspect, place: &Place, what: &str) {
        self.changed(aspect, place, Some(what), None);
    }

    pub fn gained(&mut self, aspect: Aspect, place: &Place, what: &str) {
        self.changed(aspect, place, None, Some(what));
    }

    pub fn compare_sets(
        &mut self,
        aspect: Aspect,
        place: &Place,
        before: &BTreeSet<String>,
        after: &BTreeSet<String>,
    ) {
        for item in before.difference(after) {
            self.lost(aspect, place, item);
        }
        for item in after.difference(before) {
            self.gained(aspect, place, item);
        }
    }

    /// Like [`Self::compare_sets`]; where both have the same items, their order counts too.
    pub fn compare_lists(
        &mut self,
        aspect: Aspect,
        place: &Place,
        before: &[String],
        after: &[String],
    ) {
        let sets = [before, after].map(|items| items.iter().cloned().collect());
        self.compare_sets(aspect, place, &sets[0], &sets[1]);
        if sets[0] == sets[1] {
            let [before, after] =
                [before, after].map(|it| Some(format!("order {}", it.join(", "))));
            self.changed(aspect, place, before, after);
        }
    }

    /// Compares the values under each key.
    pub fn compare_maps(
        &mut self,
        aspect: Aspect,
        place: &Place,
        before: &BTreeMap<String, String>,
        after: &BTreeMap<String, String>,
    ) {
        for key in before.keys().chain(after.keys()) {
            self.changed(aspect, place, before.get(key), after.get(key));
        }
    }

    pub fn count(&self) -> usize {
        self.changes.len()
    }

    pub fn absorb(&mut self, other: Self) {
        for (change, places) in other.changes {
            self.changes.entry(change).or_default().extend(places);
        }
        self.intended.extend(other.intended);
        self.caveats.extend(other.caveats);
    }

    pub fn differences(&self, configuration: &str) -> Vec<Difference> {
        let changes = self.changes.clone().into_iter();
        changes
            .map(|((aspect, before, after), places)| Difference {
                aspect,
                before,
                after,
                places,
                configurations: vec![configuration.to_owned()],
                origins: BTreeSet::new(),
            })
            .collect()
    }
}

/// Adds one configuration's difference to those of the others.
pub fn merge(all: &mut Vec<Difference>, new: Difference) {
    let same = |known: &&mut Difference| {
        (known.aspect, &known.before, &known.after) == (new.aspect, &new.before, &new.after)
    };
    match all.iter_mut().find(same) {
        Some(known) => {
            known.places.extend(new.places);
            known.configurations.extend(new.configurations);
            known.origins.extend(new.origins);
        }
        None => all.push(new),
    }
}
