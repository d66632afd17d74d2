//! One pass of fixes over the text that their findings were made from.

use cumigrate_lint::{Edit, Finding};
use cumigrate_migrate::FileChange;
use itertools::Itertools;

use crate::checks::Sources;

/// Those whose fixes change something and keep clear of each other. The rest wait for the next
/// pass, which finds them again if they are still needed.
pub fn choose<'found>(
    findings: impl Iterator<Item = &'found Finding>,
    sources: &Sources,
) -> Vec<&'found Finding> {
    let changes_text = |edit: &Edit| sources[&edit.path].get(edit.span.range()) != Some(&edit.text);
    // A file that is edited while it is linted may have become shorter.
    let fits = |edit: &Edit| sources[&edit.path].get(edit.span.range()).is_some();
    let findings = findings.filter(|finding| edits(finding).iter().all(fits));
    let mut chosen: Vec<&Finding> = Vec::new();
    for finding in findings.filter(|finding| edits(finding).iter().any(changes_text)) {
        let mut taken = chosen.iter().flat_map(|earlier| edits(earlier));
        if !taken.any(|one| edits(finding).iter().any(|other| collide(one, other))) {
            chosen.push(finding);
        }
    }
    chosen
}

/// Adds the fixes to `changes`, whose results are the `sources` of the files that they cover.
pub fn apply(chosen: &[&Finding], sources: &Sources, changes: &mut Vec<FileChange>) {
    let all = chosen.iter().flat_map(|finding| edits(finding));
    let sorted: Vec<_> = all.sorted_by_key(|edit| (&edit.path, edit.span)).collect();
    for of_one_file in sorted.chunk_by(|one, next| one.path == next.path) {
        let path = &of_one_file[0].path;
        let mut after = sources[path].clone();
        for edit in of_one_file.iter().rev() {
            after.splice(edit.span.range(), edit.text.iter().copied());
        }
        match changes.iter_mut().find(|change| change.path == *path) {
            Some(change) => change.after = after,
            None => changes.push(FileChange {
                path: path.clone(),
                before: sources[path].clone(),
                after,
            }),
        }
    }
    changes.retain(|change| change.before != change.after);
}

pub fn edits(finding: &Finding) -> &[Edit] {
    finding.fix.as_ref().map_or(&[], |fix| &fix.edits)
}

/// An insertion also collides with what it touches, since their order would be a guess.
fn collide(one: &Edit, other: &Edit) -> bool {
    let (start, end) = (one.span.start.max(other.span.start), one.span.end.min(other.span.end));
    let inserts = |edit: &Edit| edit.span.start == edit.span.end;
    one.path == other.path && (start < end || (start == end && (inserts(one) || inserts(other))))
}
