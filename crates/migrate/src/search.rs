//! Looks for the cleanest result that the model of the build finds no fault with.
//!
//! The literal result comes first, and it alone can be refused. Each candidate is then tried on top
//! of the best result so far, and stays if it leaves no point open that was closed before.

use std::collections::BTreeSet;
use std::mem::discriminant;

use cumigrate_build::{Answer, Examination, STANDARD_BEFORE_OPTIONS};
use cumigrate_edit::{EditedFile, Overlay};
use cumigrate_lint::Finding;
use cumigrate_model::Project;
use itertools::Itertools;

use crate::checks::{comparison, obstacles, recheck};
use crate::facts::Facts;
use crate::passes::{self, Draft, Request};
use crate::plan::Planned;
use crate::plan::candidates::{Candidate, Choices};
use crate::{leaks, restate, tidy};

/// The work that the comparisons of candidates may take together.
const EFFORT_LIMIT: usize = 12_000_000;

/// One result, and what the model says about it.
pub(crate) struct Attempt<'t> {
    pub draft: Draft,
    /// The old scripts with all changes.
    pub tree: Overlay<'t>,
    pub examination: Examination,
    pub choices: Choices,
}

pub(crate) struct Search<'f, 'p> {
    /// The project that every result is compared with.
    old: &'f Facts<'p>,
    request: Request<'f>,
    effort_left: usize,
    reads_properties_back: bool,
}

/// The scripts that the passes work on: the old ones, or a restatement of them.
#[derive(Clone, Copy)]
struct Basis<'f, 'p, 't> {
    facts: &'f Facts<'p>,
    tree: &'f Overlay<'t>,
}

/// The best result, and for the modern style the one that is made from it.
pub(crate) struct Found<'t> {
    pub same: Attempt<'t>,
    pub modern: Option<(Draft, Overlay<'t>)>,
}

impl<'f, 'p> Search<'f, 'p> {
    /// What it returns is located in the old scripts.
    pub fn run(
        old: &'f Facts<'p>,
        request: Request<'f>,
        stays_literal: bool,
    ) -> Result<Found<'p>, Vec<Finding>> {
        let effort_left = if stays_literal { 0 } else { EFFORT_LIMIT };
        let mut search =
            Self { old, request, effort_left, reads_properties_back: old.reads_properties_back() };
        let unchanged = Overlay::new(old.code.tree());
        let basis = Basis { facts: old, tree: &unchanged };
        let literal = search.literal(basis)?;
        Ok(search.restated(basis, literal, &restate::ALL))
    }

    /// For a project that is refused anyway, what else the passes would refuse.
    pub fn only_refuse(old: &Facts<'p>, request: Request) -> Planned<Found<'p>> {
        Err(passes::run(old, request, &Choices::default()).err().unwrap_or_default())
    }

    fn literal(&mut self, basis: Basis<'_, '_, 'p>) -> Result<Attempt<'p>, Vec<Finding>> {
        let first = self.attempt(basis, Choices::default())?;
        let Answer::Differs(differences) = &first.examination.answer else { return Ok(first) };
        // A result that differs only with an older CMake is right once it asks for a newer one.
        self.request.oldest_cmake = STANDARD_BEFORE_OPTIONS;
        let newer = (first.draft.cmake < STANDARD_BEFORE_OPTIONS)
            .then(|| self.attempt(basis, Choices::default()).ok())
            .flatten();
        let newer = newer.filter(|it| !matches!(it.examination.answer, Answer::Differs(_)));
        newer.ok_or_else(|| comparison::refusals(self.old, differences))
    }

    /// Goes on from each restatement of the scripts whose literal result is no worse.
    fn restated(
        &mut self,
        basis: Basis<'_, '_, 'p>,
        best: Attempt<'p>,
        restatements: &[restate::Restatement],
    ) -> Found<'p> {
        let Some((restatement, rest)) = restatements.split_first() else {
            return self.refined(basis, best);
        };
        let is_open = self.can_judge(&best) && !self.reads_properties_back;
        let edits = is_open.then(|| restate::edits(*restatement, basis.facts)).flatten();
        let Some(edits) = edits else { return self.restated(basis, best, rest) };
        let tree = basis.tree.clone().with_edits(edits);
        let project = self.load(&tree);
        let facts = basis.facts.for_restated(&project, &tree);
        let other = Basis { facts: &facts, tree: &tree };
        let is_clear = obstacles::check_basis(&facts)
            .and_then(|()| obstacles::check_surroundings(&facts))
            .is_ok();
        match is_clear.then(|| self.better(other, &best, BTreeSet::new())).flatten() {
            Some(better) => self.restated(other, better, rest),
            None => self.restated(basis, best, rest),
        }
    }

    fn refined(&mut self, basis: Basis<'_, '_, 'p>, mut best: Attempt<'p>) -> Found<'p> {
        let mut tried = BTreeSet::new();
        loop {
            let offered = best.choices.offered.borrow().difference(&tried).cloned().collect_vec();
            let Some(alike) = offered.chunk_by(|a, b| discriminant(a) == discriminant(b)).next()
            else {
                break;
            };
            tried.extend(alike.iter().cloned());
            if self.reads_properties_back && alike[0].changes_properties() {
                continue;
            }
            // Candidates of one kind mostly fare alike, so they are halved only when they fail.
            let mut batches = vec![alike];
            while let Some(batch) = batches.pop().filter(|_| self.can_judge(&best)) {
                let taken = best.choices.taken.iter().chain(batch).cloned().collect();
                match self.better(basis, &best, taken) {
                    Some(better) => best = better,
                    None if batch.len() > 1 => {
                        batches.extend(batch.chunks(batch.len().div_ceil(2)));
                    }
                    None => {}
                }
            }
        }
        let modern = self.without_accidents(basis, &best);
        Found { same: self.tidied(best), modern }
    }

    fn without_accidents(
        &self,
        basis: Basis<'_, '_, 'p>,
        same: &Attempt,
    ) -> Option<(Draft, Overlay<'p>)> {
        if basis.facts.style != crate::Style::Modern || basis.facts.keeps_module {
            return None;
        }
        let taken = same.choices.taken.clone();
        let choices = Choices { taken, drops_accidents: true, ..Choices::default() };
        let (draft, tree) =
            self.write(basis, &choices).ok().filter(|(it, _)| !it.accidents.is_empty())?;
        let tidied = tree.clone().with_edits(self.tidying(&tree));
        let tree = [tidied, tree].into_iter().find(|it| self.recheck(it).is_ok())?;
        Some((draft, tree))
    }

    fn tidying(&self, tree: &Overlay) -> Vec<EditedFile> {
        tidy::edits(self.old, &self.load(tree), tree)
    }

    fn tidied(&self, best: Attempt<'p>) -> Attempt<'p> {
        // Without open points to go by, no edit could be accepted.
        let can_tidy = best.examination.open_points.is_some() && !self.old.keeps_module;
        let edits = if can_tidy { self.tidying(&best.tree) } else { Vec::new() };
        if edits.is_empty() {
            return best;
        }
        let tree = best.tree.clone().with_edits(edits);
        let examination = comparison::examine(self.old, &tree, best.draft.cmake);
        if is_no_worse(&examination, &best.examination) && self.recheck(&tree).is_ok() {
            Attempt { tree, examination, ..best }
        } else {
            best
        }
    }

    fn can_judge(&self, best: &Attempt) -> bool {
        best.examination.open_points.is_some() && best.examination.effort < self.effort_left
    }

    fn better(
        &mut self,
        basis: Basis<'_, '_, 'p>,
        best: &Attempt,
        taken: BTreeSet<Candidate>,
    ) -> Option<Attempt<'p>> {
        self.effort_left = self.effort_left.saturating_sub(best.examination.effort);
        let choices = Choices { taken, ..Choices::default() };
        let (draft, tree) = self.write(basis, &choices).ok()?;
        let examination = comparison::examine(self.old, &tree, draft.cmake);
        let is_better = is_no_worse(&examination, &best.examination) && self.recheck(&tree).is_ok();
        is_better.then_some(Attempt { draft, tree, examination, choices })
    }

    fn attempt(&self, basis: Basis<'_, '_, 'p>, choices: Choices) -> Planned<Attempt<'p>> {
        let (draft, tree) = self.write(basis, &choices)?;
        self.recheck(&tree)?;
        let examination = comparison::examine(self.old, &tree, draft.cmake);
        Ok(Attempt { draft, tree, examination, choices })
    }

    fn write(&self, basis: Basis<'_, '_, 'p>, choices: &Choices) -> Planned<(Draft, Overlay<'p>)> {
        let (mut draft, edits) = passes::run(basis.facts, self.request, choices)?;
        for note in draft.notes.iter_mut().chain(draft.accidents.iter_mut().map(|it| &mut it.1)) {
            note.span = basis.tree.original_span(&note.path, note.span);
        }
        Ok((draft, basis.tree.clone().with_edits(edits)))
    }

    fn recheck(&self, tree: &Overlay) -> Planned {
        let result = self.load(tree);
        leaks::check_read_back(self.old, &result, tree)?;
        recheck::check(self.old, &result, tree)
    }

    fn load(&self, tree: &Overlay) -> Project {
        self.old.project.reload(tree)
    }
}

fn is_no_worse(new: &Examination, known: &Examination) -> bool {
    let points = new.open_points.as_ref().zip(known.open_points.as_ref());
    !matches!(new.answer, Answer::Differs(_))
        && points.is_some_and(|(new, known)| new.is_subset(known))
}
