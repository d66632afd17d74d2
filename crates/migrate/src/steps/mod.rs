//! Migration in steps, between which FindCUDA and the language share the project.
//!
//! Each step first takes the earlier ones back, and then moves their calls and its own. So the last
//! one migrates the scripts as they were at the start, and ends where one whole migration would.

mod bridge;
mod earlier;
mod shared_calls;

use std::collections::BTreeSet;

use cumigrate_edit::{FileChange, Overlay};
use cumigrate_lint::Finding;
use cumigrate_model::{Project, Site, Step, Tree};
use cumigrate_rules::Severity;
use itertools::Itertools;

use crate::brief::Brief;
use crate::facts::{CallSite, Facts};
use crate::plan::Planned;
use crate::{Migration, Progress, prepare, traced, whole};
use earlier::Earlier;

pub(crate) fn migrate(project: &Project, disk: &dyn Tree, brief: &Brief) -> Planned<Migration> {
    let earlier = Earlier::read(project, disk);
    if earlier.project.is_none() && !brief.allows_a_step() {
        return migrate_whole(project, disk, brief);
    }
    // A revival is verified against the scripts on disk, so it cannot come with a bridge.
    let brief = Brief { toolkit: None, ..brief.clone() };
    let project = earlier.project.as_ref().unwrap_or(project);
    let outcome = Stepper { project, earlier: &earlier, brief: &brief }.migrate();
    let mut migration = whole::below(&earlier.tree, outcome)?;
    migration.notes.extend(earlier.notes);
    Ok(migration)
}

fn migrate_whole(project: &Project, tree: &dyn Tree, brief: &Brief) -> Planned<Migration> {
    let mut migration = whole::migrate(project, tree, brief)?;
    traced::guard_options(project, tree, &mut migration);
    Ok(migration)
}

/// All that it returns is located in the scripts without a bridge.
struct Stepper<'s> {
    project: &'s Project,
    earlier: &'s Earlier<'s>,
    brief: &'s Brief,
}

impl Stepper<'_> {
    fn migrate(&self) -> Planned<Migration> {
        let tree = &self.earlier.tree;
        let facts = Facts::of(self.project, tree);
        let calls = facts.sites.iter().flat_map(CallSite::steps).collect_vec();
        let is_wanted = |call: &Step| {
            self.brief.only.is_empty()
                || self.is_named(self.project, call)
                || self.has_moved(self.project, tree, call)
        };
        let is_concerned = self.brief.only.is_empty()
            || calls.iter().any(|call| self.is_named(self.project, call))
            || calls.is_empty()
                && self.project.loads().any(|load| self.is_named(self.project, load));
        if !is_concerned {
            return Ok(self.unchanged());
        }
        let mut blockers = Vec::new();
        if calls.iter().all(|call| is_wanted(call)) {
            match migrate_whole(self.project, tree, self.brief) {
                Err(found) if self.brief.is_partial => blockers = found,
                outcome => return outcome,
            }
        }
        let mut prepared = Overlay::new(tree).with_edits(shared_calls::split(&facts, is_wanted)?);
        let mut project = self.project.reload(&prepared);
        let opening = prepare::open_up(&Facts::of(&project, &prepared))?;
        if !opening.is_empty() {
            prepared = prepared.with_edits(opening);
            project = self.project.reload(&prepared);
        }
        let mut migration = match whole::below(&prepared, self.step(&project, &prepared)) {
            Err(_) if !blockers.is_empty() => return Err(blockers),
            outcome => outcome?,
        };
        migration.notes.extend(blockers.into_iter().map(as_note));
        migration.notes = migration
            .notes
            .into_iter()
            .unique_by(|it| (it.path.clone(), it.span, it.message.clone()))
            .collect();
        traced::guard_options(self.project, tree, &mut migration);
        for FileChange { before, after, .. } in &mut migration.changes {
            *after = bridge::mark(before, after);
        }
        Ok(migration)
    }

    /// Gives the scripts back as they are on disk.
    fn unchanged(&self) -> Migration {
        let changes = self.earlier.tree.changes().into_iter();
        let changes =
            changes.map(|it| FileChange { path: it.path, before: it.after, after: it.before });
        Migration { changes: changes.collect(), ..Migration::default() }
    }

    fn is_named(&self, project: &Project, call: &Step) -> bool {
        let places =
            [&project[call.directory].source.join("CMakeLists.txt"), &project[call.site.file].path];
        self.brief.only.iter().any(|path| places.iter().any(|place| place.starts_with(path)))
    }

    /// `project` is a walk of the scripts without a bridge.
    fn has_moved(&self, project: &Project, tree: &Overlay, call: &Step) -> bool {
        let path = &project[call.site.file].path;
        let written = tree.original_span(path, project[call.site].name_span);
        self.earlier.calls.iter().any(|(file, span)| file == path && span.contains(written))
            || self.earlier.folders.iter().any(|it| project[call.directory].source.starts_with(it))
    }

    /// Moves the wanted calls; with `--partial`, those of them that can.
    fn step(&self, project: &Project, tree: &Overlay) -> Planned<Migration> {
        let facts = || Facts::of(project, tree).briefed(self.brief);
        let all = facts();
        let had_moved = |site: &CallSite| {
            let path = &project[site.site.file].path;
            let written = tree.original_span(path, project[site.site].name_span);
            let mut calls = self.project.steps().iter().filter(|it| it.role().is_some());
            calls.any(|it| {
                self.project[it.site.file].path == *path
                    && self.project[it.site].name_span == written
                    && self.has_moved(self.project, &self.earlier.tree, it)
            })
        };
        let is_wanted = |site: &&CallSite| {
            shared_calls::side_of(&all, site).unwrap_or_else(|| {
                self.brief.only.is_empty()
                    || had_moved(site)
                    || site.steps().all(|it| self.is_named(project, it))
            })
        };
        let wanted = all.sites.iter().filter(is_wanted).map(|it| it.site).collect_vec();
        let attempt = |moving: &BTreeSet<Site>| {
            let facts = facts().for_step(|site| moving.contains(&site.site));
            let step = Progress { moved: moving.len(), left: all.sites.len() - moving.len() };
            whole::search(&facts, None, true).map(|it| Migration { step: Some(step), ..it })
        };
        if !self.brief.is_partial {
            return attempt(&wanted.into_iter().collect());
        }
        let (mut moving, mut best, mut blockers) = (BTreeSet::new(), None, Vec::new());
        let mut batches = Vec::from_iter(Some(&wanted[..]).filter(|it| !it.is_empty()));
        while let Some(batch) = batches.pop() {
            let more: BTreeSet<Site> = moving.iter().chain(batch).copied().collect();
            match attempt(&more) {
                Ok(migration) => (moving, best) = (more, Some(migration)),
                Err(_) if batch.len() > 1 => {
                    batches.extend(batch.chunks(batch.len().div_ceil(2)).rev());
                }
                Err(found) => blockers.extend(found),
            }
        }
        // What has moved once does not go back.
        let keeps_all =
            all.sites.iter().filter(|it| had_moved(it)).all(|it| moving.contains(&it.site));
        let Some(mut best) = best.filter(|_| keeps_all) else { return Err(blockers) };
        best.notes.extend(blockers.into_iter().map(as_note));
        Ok(best)
    }
}

fn as_note(blocker: Finding) -> Finding {
    let message = format!("FindCUDA stays for now: {}", blocker.message);
    Finding { severity: Severity::Note, message, ..blocker }
}
