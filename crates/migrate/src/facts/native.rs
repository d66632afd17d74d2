//! The targets of a half-migrated project that the CUDA language builds already.

use cumigrate_model::{Condition, Entry, Step, Target};
use itertools::Itertools;

use super::Facts;

/// A command that makes such a target, or adds a folder that cannot be seen.
#[derive(Clone, Copy)]
pub(crate) struct Native<'p> {
    pub step: &'p Step,
    /// Where the language may compile something for it.
    pub when: Condition,
}

impl<'p> Facts<'p> {
    pub(super) fn find_native(&self) -> Vec<Native<'p>> {
        let enabled = self.any_of(&self.modern);
        let made = self.targets.all().filter(|target| target.is_built()).flat_map(|target| {
            let compiled =
                self.logic.any(target.sources.iter().map(|it| self.goes_to_language(it)));
            let compiled = self.logic.and(compiled, enabled);
            target
                .definitions
                .iter()
                .map(move |&step| Native { step, when: self.logic.and(step.when, compiled) })
        });
        let is_unseen = |added: &&Step| {
            self.modern.iter().any(|modern| self.is_seen_from(modern, added))
                && !self.project.is_entered(added)
        };
        let adding = self.project.steps_named(&["add_subdirectory", "fetchcontent_makeavailable"]);
        let unseen = adding
            .filter(is_unseen)
            .map(|step| Native { step, when: self.logic.and(step.when, enabled) });
        made.chain(unseen).filter(|native| native.when != Condition::NEVER).collect_vec()
    }

    fn goes_to_language(&self, source: &Entry) -> Condition {
        let Entry { step, item, .. } = *source;
        let is_marked = self.properties_of(step, item).any(|property| {
            property.name.is("LANGUAGE") && property.values.iter().any(|it| it.is("CUDA"))
        });
        let is_hidden =
            step.role().is_some() || self.source_property(step, item, "HEADER_FILE_ONLY");
        let when = if is_hidden {
            Condition::NEVER
        } else if is_marked || self.is_unknown_source(&item.value) {
            item.when
        } else {
            self.has_extension(step, item, &["cu"])
        };
        self.logic.and(step.when, when)
    }

    /// Whether FindCUDA and the CUDA language each build some targets.
    pub fn is_mixed(&self) -> bool {
        !self.native.is_empty()
    }

    pub fn native_when(&self) -> Condition {
        self.logic.any(self.native.iter().map(|native| native.when))
    }

    /// Those of the language's targets that a directory's setting at this step reaches.
    pub fn native_reached(&self, step: &Step) -> impl Iterator<Item = Native<'p>> {
        self.native.iter().copied().filter(move |native| {
            self.reaches(step, native.step) && self.logic.overlap(step.when, native.when)
        })
    }

    /// Whether the language may compile something for the target, where `step` runs.
    pub fn is_native(&self, target: &Target, step: &Step) -> bool {
        self.native.iter().any(|native| {
            target.definitions.iter().any(|made| made.id == native.step.id)
                && self.logic.overlap(native.when, step.when)
        })
    }
}
