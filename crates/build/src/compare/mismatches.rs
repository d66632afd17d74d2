//! The settings in which two commands disagree, each with the configurations in which they do.

use cumigrate_model::Condition;
use itertools::Itertools;

use crate::commands::{Aspect, Settings};
use crate::space::{Space, When, Words, has_unknown};

#[derive(Clone)]
pub enum Change {
    Value {
        key: String,
        before: Option<String>,
        after: Option<String>,
    },
    /// The first stood before the second, and now stands behind it.
    Order([String; 2]),
}

#[derive(Clone)]
pub struct Mismatch {
    pub when: Condition,
    pub aspect: Aspect,
    pub change: Change,
}

pub struct Mismatches {
    pub all: Vec<Mismatch>,
    /// Where an unknown value may make up for any of them.
    pub is_murky: Condition,
}

impl Mismatch {
    pub fn describe(&self) -> String {
        let aspect = self.aspect.name();
        match &self.change {
            Change::Value { before: Some(before), after: Some(after), .. } => {
                format!("change {aspect} from `{before}` to `{after}`")
            }
            Change::Value { before: Some(before), .. } => format!("lose {aspect} `{before}`"),
            Change::Value { after, .. } => {
                format!("gain {aspect} `{}`", after.as_deref().unwrap_or_default())
            }
            Change::Order([first, second]) => {
                format!("have {aspect} `{first}` behind `{second}`")
            }
        }
    }

    fn hangs_on_unknowns(&self) -> bool {
        let is_option = !matches!(self.aspect, Aspect::IncludeFolder | Aspect::HostCompiler);
        is_option
            && matches!(&self.change, Change::Value { before, after, .. } if before.iter().chain(after).any(|it| has_unknown(it)))
    }
}

impl Mismatches {
    pub fn of(sides @ [old, new]: [&Settings; 2], space: &Space) -> Self {
        let mut all = Vec::new();
        for (aspect, key) in old.values.keys().merge(new.values.keys()).dedup() {
            let values = sides.map(|it| it.get(*aspect, key));
            if values[0] == values[1] {
                continue;
            }
            let [before, after] = values.map(|values| {
                let unset = When::new(space.not(space.any(values.iter().map(|it| it.when))), None);
                values
                    .iter()
                    .map(|it| When::new(it.when, Some(it.value.clone())))
                    .chain([unset])
                    .collect_vec()
            });
            for (before, after) in before
                .iter()
                .cartesian_product(&after)
                .filter(|(one, other)| one.value != other.value)
            {
                let change = Change::Value {
                    key: key.clone(),
                    before: before.value.clone(),
                    after: after.value.clone(),
                };
                all.push(Mismatch {
                    when: space.and(before.when, after.when),
                    aspect: *aspect,
                    change,
                });
            }
        }
        for (aspect, before) in &old.orders {
            let swaps =
                new.orders.get(aspect).map(|after| swaps(before, after, space)).unwrap_or_default();
            all.extend(swaps.into_iter().map(|it| Mismatch {
                when: it.when,
                aspect: *aspect,
                change: Change::Order(it.value),
            }));
        }
        all.retain(|it| it.when != Condition::NEVER);
        let unknown = all.iter().filter(|it| it.hangs_on_unknowns()).map(|it| it.when);
        let is_murky =
            space.any(unknown.chain(sides.map(|it| it.has_any(Aspect::UnknownOption, space))));
        Self { all, is_murky }
    }
}

/// The pairs that both lists hold, in opposite orders.
fn swaps(before: &Words, after: &Words, space: &Space) -> Vec<When<[String; 2]>> {
    if before == after {
        return Vec::new();
    }
    let places = after.iter().enumerate().into_group_map_by(|(_, word)| &word.value);
    let moves = before.iter().flat_map(|word| {
        let places = places.get(&word.value).into_iter().flatten();
        places.map(move |&(place, other)| (place, space.and(word.when, other.when), &word.value))
    });
    let moves = moves.filter(|it| it.1 != Condition::NEVER).collect_vec();
    if moves.is_sorted_by_key(|it| it.0) {
        return Vec::new();
    }
    let swapped = moves
        .iter()
        .tuple_combinations()
        .filter(|(one, other)| one.0 > other.0 && one.2 != other.2);
    swapped
        .map(|(one, other)| When::new(space.and(one.1, other.1), [one.2.clone(), other.2.clone()]))
        .collect()
}
