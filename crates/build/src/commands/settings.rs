//! What one command does, in the terms in which two commands are compared.

use std::collections::BTreeMap;

use cumigrate_model::Condition;

use crate::space::{Space, When, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    Architecture,
    Dialect,
    Macro,
    NvccOption,
    HostOption,
    HostCompiler,
    IncludeFolder,
    ForcedInclude,
    /// A word that only a configure knows, which may hold any option.
    UnknownOption,
    /// An option behind such a word, which it thus overrides.
    Precedence,
    Runtime,
    Library,
    LinkOption,
    /// A source whose relocatable code a device link takes.
    RelocatableCode,
    Property,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Architecture => "the architecture",
            Self::Dialect => "the dialect",
            Self::Macro => "the macro",
            Self::NvccOption => "nvcc's option",
            Self::HostOption => "the host compiler's option",
            Self::HostCompiler => "the host compiler",
            Self::IncludeFolder => "the include folder",
            Self::ForcedInclude => "the forced include",
            Self::UnknownOption => "the options in",
            Self::Precedence => "the precedence of",
            Self::Runtime => "the CUDA runtime",
            Self::Library => "the library",
            Self::LinkOption => "the link option",
            Self::RelocatableCode => "the relocatable code of",
            Self::Property => "the property",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// For each thing that can be set, its values, which exclude one another.
    pub values: BTreeMap<(Aspect, String), Words>,
    /// For the aspects in which it counts, the order of the things.
    pub orders: BTreeMap<Aspect, Words>,
    /// Where a compile by nvcc has no standard but that of C++.
    pub follows_cxx: Option<Condition>,
    /// Where a link leaves it to the linker to find what may be one of the toolkit's libraries.
    pub may_search_toolkit: Option<Condition>,
}

impl Settings {
    /// The last value wins, and `None` takes an earlier one back.
    pub fn set(
        &mut self,
        (aspect, key): (Aspect, &str),
        value: Option<&str>,
        when: Condition,
        space: &Space,
    ) {
        space.count_setting();
        let key = (aspect, key.to_owned());
        let earlier = space.only(&self.values.remove(&key).unwrap_or_default(), space.not(when));
        let mut values =
            space.joined(earlier.into_iter().chain(value.map(|it| When::new(when, it.to_owned()))));
        values.sort_by(|one, other| one.value.cmp(&other.value));
        if !values.is_empty() {
            self.values.insert(key, values);
        }
    }

    /// Adds something that has no value beside its name.
    pub fn add(&mut self, aspect: Aspect, name: &str, when: Condition, space: &Space) {
        self.set((aspect, name), Some(name), when, space);
    }

    pub fn add_in_order(&mut self, aspect: Aspect, names: Words, space: &Space) {
        let earlier = self.orders.remove(&aspect).unwrap_or_default();
        for it in &names {
            self.add(aspect, &it.value, it.when, space);
        }
        self.orders.insert(aspect, space.first_mentions(earlier.into_iter().chain(names)));
    }

    pub fn get(&self, aspect: Aspect, key: &str) -> &[When<String>] {
        self.values.get(&(aspect, key.to_owned())).map_or(&[], Vec::as_slice)
    }

    pub fn has_any(&self, aspect: Aspect, space: &Space) -> Condition {
        let values = self.values.iter().filter(|(key, _)| key.0 == aspect).flat_map(|(_, it)| it);
        space.any(values.map(|it| it.when))
    }
}
