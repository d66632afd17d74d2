//! The lines that stand in the way of a migration. One run reports as many as it can.

use cumigrate_lint::Finding;
use cumigrate_model::{Place, Site};
use itertools::Itertools;

use crate::edit::{EditedFile, Editor};
use crate::facts::Facts;

/// The error lists the blockers. Without any, a cleaner form does not fit.
pub(crate) type Planned<T = ()> = Result<T, Vec<Finding>>;

impl Facts<'_> {
    /// `blocker` is a name in `rules/data/blockers.toml`.
    pub fn refusal(&self, place: Place, message: impl Into<String>, blocker: &str) -> Finding {
        Finding::new("cannot-migrate", self.project, place, message).blocked_by(blocker)
    }

    pub fn refuse<T>(&self, site: Site, message: impl Into<String>, blocker: &str) -> Planned<T> {
        Err(vec![self.refusal(self.project.place(site), message, blocker)])
    }

    pub fn finish(&self, editor: Editor) -> Planned<Vec<EditedFile>> {
        let message = "this would have to change in two different ways";
        editor.finish().map_err(|place| vec![self.refusal(place, message, "conflicting-edits")])
    }
}

/// Gathers the blockers of steps that do not depend on one another.
#[derive(Default)]
pub(crate) struct Stops(Option<Vec<Finding>>);

impl Stops {
    pub fn note<T>(&mut self, result: Planned<T>) -> Option<T> {
        result.map_err(|blockers| self.0.get_or_insert_default().extend(blockers)).ok()
    }

    pub fn into_blockers(self) -> Vec<Finding> {
        let key = |it: &Finding| (it.path.clone(), it.span, it.message.clone());
        self.0.into_iter().flatten().sorted_by_key(key).unique_by(key).collect()
    }

    pub fn end(self) -> Planned {
        if self.0.is_some() { Err(self.into_blockers()) } else { Ok(()) }
    }
}

pub(crate) trait CheckEach: Iterator + Sized {
    /// Like `try_for_each`, but it goes on after a refusal.
    fn check_each(self, mut check: impl FnMut(Self::Item) -> Planned) -> Planned {
        let mut stops = Stops::default();
        for item in self {
            stops.note(check(item));
        }
        stops.end()
    }
}

impl<I: Iterator> CheckEach for I {}
