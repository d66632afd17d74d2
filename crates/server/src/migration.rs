//! A project's migration as edits: what `cumigrate --diff` shows for it, with the open documents.

use std::path::Path;

use cumigrate_lint::Finding;
use cumigrate_migrate::{FileChange, Outcome};
use cumigrate_syntax::Span;
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::bystanders;
use cumigrate_workspace::discovery::discover_with_neighbours;
use cumigrate_workspace::disk::is_lists_file;
use cumigrate_workspace::paths::folder_of;
use cumigrate_workspace::settings::{Mode, Settings};
use cumigrate_workspace::sharing::{self, Batch};
use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::findings::full_text;
use crate::snapshot::{FileEdit, Snapshot};

pub struct Planned {
    pub edits: Vec<FileEdit>,
    /// What changes on purpose, and what the comparison could not settle.
    pub notes: Vec<String>,
}

/// The error says why there is none.
pub fn plan(snapshot: &Snapshot, entry: &Path) -> Result<Planned, String> {
    let named = if is_lists_file(entry) { folder_of(entry) } else { entry };
    // The entry is named too, as the search for projects sees only what is saved.
    let paths = [named, entry].into_iter().dedup().map(Path::to_owned).collect();
    let settings = snapshot.settings(Mode::Diff, paths);
    let mut found = discover_with_neighbours(&settings, |_| {});
    sharing::reconcile(&mut found.projects, &settings);
    bystanders::set_aside(&mut found.projects, &settings);
    let batches = sharing::batches(&found.projects, &settings);
    let own = batches.iter().find(|batch| batch.projects.iter().any(|it| it.entry == entry));
    let mut reasons = settings.errors().into_iter().collect_vec();
    match own {
        Some(batch) => reasons.extend(refusals(batch, &settings)),
        None => reasons.extend(found.errors.iter().map(|error| format!("{error:#}"))),
    }
    if !reasons.is_empty() {
        return Err(format!("The migration is refused:\n{}", reasons.join("\n")));
    }
    let batch = own.filter(|it| !it.changes().is_empty()).ok_or("There is nothing to migrate.")?;
    let edit = |it: &FileChange| edit_of(it, snapshot).ok_or_else(|| settings.show(&it.path));
    let (edits, misread): (_, Vec<_>) = batch.changes().into_iter().map(edit).partition_result();
    if !misread.is_empty() {
        return Err(format!(
            "Nothing is migrated, since the editor may damage what is not UTF-8: {}. Open each \
             such file with its own encoding first, or run `cumigrate --fix`.",
            misread.join(", ")
        ));
    }
    Ok(Planned {
        edits,
        notes: batch.projects.iter().flat_map(|it| notes(it, &settings)).collect(),
    })
}

fn refusals(batch: &Batch, settings: &Settings) -> Vec<String> {
    let own = batch.projects.iter().flat_map(|project| match &project.outcome {
        Outcome::Refused(reasons) => {
            reasons.iter().map(|it| located(it, project, settings)).collect()
        }
        Outcome::Migrated(_) | Outcome::NothingToDo => Vec::new(),
    });
    let shared = batch.obstacles.iter().map(|it| {
        format!("{} cannot be edited: {}\nhelp: {}", settings.show(&it.file), it.reason, it.help)
    });
    own.chain(shared).collect()
}

fn notes(project: &Analysis, settings: &Settings) -> Vec<String> {
    let all = project.migration().into_iter().flat_map(|migration| {
        migration.notes.iter().chain(migration.comparison.iter().flat_map(|it| &it.doubts))
    });
    all.filter(|note| settings.selects(note)).map(|note| located(note, project, settings)).collect()
}

fn located(finding: &Finding, project: &Analysis, settings: &Settings) -> String {
    let before = project.sources.get(&finding.path).and_then(|it| it.get(..finding.span.start));
    let line = before.unwrap_or_default().split(|&byte| byte == b'\n').count();
    format!("{}:{line}: {}", settings.show(&finding.path), full_text(finding))
}

/// Only the lines that change, so that the cursor and marks elsewhere stay.
fn edit_of(
    FileChange { path, before, after }: &FileChange,
    snapshot: &Snapshot,
) -> Option<FileEdit> {
    let [old, new] = [before, after].map(|bytes| snapshot.lines(path, bytes));
    let operations = capture_diff_slices(Algorithm::Myers, &old.all(), &new.all());
    let changed = operations.iter().filter(|it| it.tag() != DiffTag::Equal).map(|it| {
        let (from, to) = (it.old_range(), it.new_range());
        let span = Span::new(old.start(from.start), old.start(from.end));
        (span, &after[new.start(to.start)..new.start(to.end)])
    });
    snapshot.edit(path, before, changed)
}
