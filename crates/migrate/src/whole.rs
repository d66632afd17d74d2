//! Takes a project through the preparing rewrites and the search, and puts what comes of that in
//! terms of the original files.

use cumigrate_edit::{EditedFile, Overlay};
use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree, Version};

use crate::brief::Brief;
use crate::checks::{comparison, obstacles};
use crate::facts::Facts;
use crate::passes::Request;
use crate::plan::{CheckEach, Planned, Stops};
use crate::prepare::{self, OpenProject};
use crate::search::{Found, Search};
use crate::{Comparison, Migration, Modernisation, inputs, revival, switches};

/// A migration that leaves nothing of FindCUDA.
pub(crate) fn migrate(project: &Project, tree: &dyn Tree, brief: &Brief) -> Planned<Migration> {
    let entry = &project.files()[0].path;
    let (revival, revived) = brief.toolkit.and_then(|it| revival::revive(tree, entry, it)).unzip();
    let mut rewritten = Overlay::new(tree).with_edits(revived.unwrap_or_default());
    let mut outcome = prepare_and_search(project, &mut rewritten, brief);
    let mut removals = Vec::new();
    if let Err(blockers) = &outcome
        && revival.is_none()
        && let Some((edits, notes)) =
            prepare::remove_blocking_helpers(&Facts::of(project, tree), blockers, &rewritten)
    {
        (rewritten, removals) = (Overlay::new(tree).with_edits(edits), notes);
        outcome = prepare_and_search(project, &mut rewritten, brief);
    }
    let migration = below(&rewritten, outcome)?;
    let listed = revival.iter().flat_map(|revival| revival.notes.clone());
    let notes = listed.chain(removals).chain(migration.notes).collect();
    Ok(Migration { notes, revival, ..migration })
}

/// The outcome for an overlay, as one for the tree below it.
pub(crate) fn below(overlay: &Overlay, outcome: Planned<Migration>) -> Planned<Migration> {
    let locate = |findings: Vec<Finding>| -> Vec<Finding> {
        let located =
            |it: Finding| Finding { span: overlay.original_span(&it.path, it.span), ..it };
        findings.into_iter().map(located).collect()
    };
    let from_original = |changes| overlay.clone().with(changes).changes();
    let migration = outcome.map_err(locate)?;
    Ok(Migration {
        changes: from_original(migration.changes),
        notes: locate(migration.notes),
        comparison: migration.comparison.map(|it| Comparison { doubts: locate(it.doubts), ..it }),
        modernisation: migration.modernisation.map(|it| Modernisation {
            plain: from_original(it.plain),
            notes: locate(it.notes),
            dropped: it.dropped,
        }),
        ..migration
    })
}

/// Adds the preparing changes to `tree`. What it returns is located in the tree as it then is.
fn prepare_and_search(original: &Project, tree: &mut Overlay, brief: &Brief) -> Planned<Migration> {
    let reload = |tree: &Overlay| original.reload(tree);
    let apply = |changes: Vec<EditedFile>, tree: &mut Overlay| {
        let is_changed = !changes.is_empty();
        *tree = tree.clone().with_edits(changes);
        is_changed.then(|| reload(tree))
    };
    let revived = (!tree.changes().is_empty()).then(|| reload(tree));
    let project = revived.as_ref().unwrap_or(original);

    let changes = prepare::clear_the_view(&Facts::of(project, tree))?;
    let pruned = apply(changes, tree);
    let project = pruned.as_ref().unwrap_or(project);

    let (changes, open) = prepare::simplify(&Facts::of(project, tree).briefed(brief))?;
    // The walks of a large project take much memory.
    let latest = if changes.is_empty() {
        pruned.or(revived)
    } else {
        drop((pruned, revived));
        apply(changes, tree)
    };

    let mut facts = Facts::of(latest.as_ref().unwrap_or(original), tree).briefed(brief);
    facts.has_unseen_parent = matches!(open, Some(OpenProject::Parent));
    search(&facts, open.as_ref(), brief.manner.stays_literal)
}

pub(crate) fn search(
    facts: &Facts,
    open: Option<&OpenProject>,
    stays_literal: bool,
) -> Planned<Migration> {
    let request = Request { open, oldest_cmake: Version::default() };
    let mut stops = Stops::default();
    let private = if facts.keeps_module { Ok(()) } else { inputs::check_private(facts) };
    let around = [obstacles::check_surroundings(facts), private, inputs::check_obsolete(facts)];
    let is_clear = stops.note(around.into_iter().check_each(|result| result)).is_some();
    let found = obstacles::check_basis(facts).and_then(|()| {
        if is_clear {
            Search::run(facts, request, stays_literal)
        } else {
            Search::only_refuse(facts, request)
        }
    });
    let Some(Found { same, modern }) = stops.note(found) else {
        return Err(stops.into_blockers());
    };
    let comparison = Some(comparison::weigh(facts, same.examination.answer)?);
    let plain = modern.as_ref().map(|_| same.tree.changes());
    let (draft, result) = modern.unwrap_or((same.draft, same.tree));
    let (dropped, notes) = draft.accidents.into_iter().unzip();
    Ok(Migration {
        changes: result.changes(),
        notes: draft.notes,
        switches: switches::of(facts),
        overview: Box::new(draft.overview),
        comparison,
        modernisation: plain.map(|plain| Modernisation { plain, notes, dropped }),
        ..Migration::default()
    })
}
