//! Which command gave which property what. Only the description of a target asks.

use cumigrate_model::{Condition, Step};

use super::TargetId;
use crate::text::Text;

pub enum Owner {
    Target(TargetId),
    /// That of the step.
    Directory,
    Source(String),
}

pub struct Entry<'p> {
    pub step: &'p Step,
    pub owner: Owner,
    pub property: String,
    pub value: Text,
    pub when: Condition,
}

/// By default it keeps nothing.
#[derive(Default)]
pub struct Journal<'p>(Option<Vec<Entry<'p>>>);

impl<'p> Journal<'p> {
    pub(super) fn kept() -> Self {
        Self(Some(Vec::new()))
    }

    /// `name` has the parts of the property's name.
    pub(super) fn note(
        &mut self,
        step: &'p Step,
        owner: Owner,
        name: &[&str],
        value: &Text,
        when: Condition,
    ) {
        if let Some(entries) = self.0.as_mut().filter(|_| !value.0.is_empty()) {
            entries.push(Entry {
                step,
                owner,
                property: name.concat(),
                value: value.clone(),
                when,
            });
        }
    }

    pub fn entries(&self) -> &[Entry<'p>] {
        self.0.as_deref().unwrap_or_default()
    }
}
