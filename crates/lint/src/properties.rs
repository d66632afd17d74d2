//! The settings of properties, by owner and name.

use cumigrate_model::{Item, StepId, Target, Targets};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(PartialEq, Eq, Hash)]
enum Owner {
    /// By its first definition.
    Target(StepId),
    /// By its file name, since one file's path has many spellings.
    Source(String),
}

/// Positions in [`Targets::properties`]. Searching that list for each target would be quadratic.
#[derive(Default)]
pub(crate) struct PropertyIndex {
    positions: FxHashMap<(Owner, String), Vec<usize>>,
    on_unknown_targets: FxHashSet<String>,
}

impl PropertyIndex {
    pub fn of(targets: &Targets) -> Self {
        let mut index = Self::default();
        for (position, property) in targets.properties.iter().enumerate() {
            let Some(name) = property.name.text() else { continue };
            for item in property.owners {
                let owner = match (property.kind, targets.get(&item.value)) {
                    ("SOURCE", _) => file_name(item).map(Owner::Source),
                    ("TARGET", Some(target)) => owner_of(target),
                    ("TARGET", None) if item.text().is_none() => {
                        index.on_unknown_targets.insert(name.clone());
                        None
                    }
                    _ => None,
                };
                if let Some(owner) = owner {
                    index.positions.entry((owner, name.clone())).or_default().push(position);
                }
            }
        }
        index
    }

    pub fn of_target(&self, target: &Target, name: &str) -> &[usize] {
        self.positions(owner_of(target), name)
    }

    pub fn of_source(&self, file_name: &str, name: &str) -> &[usize] {
        self.positions(Some(Owner::Source(file_name.to_owned())), name)
    }

    fn positions(&self, owner: Option<Owner>, name: &str) -> &[usize] {
        owner
            .and_then(|owner| self.positions.get(&(owner, name.to_owned())))
            .map_or(&[], Vec::as_slice)
    }

    pub fn is_set_on_unknown_targets(&self, name: &str) -> bool {
        self.on_unknown_targets.contains(name)
    }
}

fn owner_of(target: &Target) -> Option<Owner> {
    Some(Owner::Target(target.definitions.first()?.id))
}

fn file_name(source: &Item) -> Option<String> {
    source.value.outline().rsplit('/').next().filter(|name| *name != "?").map(str::to_owned)
}
