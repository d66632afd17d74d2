//! Splits the projects of a run among shards, and keeps those that share a file together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cumigrate_rules::Severity;
use itertools::Itertools;

use crate::analysis::Analysis;
use crate::discovery::Discovery;
use crate::settings::Settings;
use crate::{paths, sharing};

/// Drops the projects of the other shards.
pub fn keep_own(found: &mut Discovery, settings: &Settings) {
    let Some(shard) = settings.request.shard else {
        return;
    };
    let projects = &found.projects;
    let mut groups = sharing::groups(projects.len(), readers_of_files_at_issue(projects).values());
    groups.retain(|group| {
        let name =
            |&index: &usize| paths::relative(&projects[index].entry, &settings.working_folder);
        group.first().map(name).is_some_and(|name| shard.holds(&name))
    });
    let own: BTreeSet<usize> = groups.into_iter().flatten().collect();
    let all = std::mem::take(&mut found.projects).into_iter().enumerate();
    found.projects = all.filter(|(index, _)| own.contains(index)).map(|(_, it)| it).collect();
    if shard.number > 1 {
        found.without_cuda = 0;
    }
}

/// Only a file that is to be edited or has a warning ties its readers together. A prelude that
/// every project includes would leave nothing to split.
fn readers_of_files_at_issue(projects: &[Analysis]) -> BTreeMap<PathBuf, BTreeSet<usize>> {
    let mut readers = BTreeMap::<PathBuf, BTreeSet<usize>>::new();
    for (index, project) in projects.iter().enumerate() {
        let warnings = project.findings.iter().filter(|it| it.severity > Severity::Note);
        let edited = project.changes().iter().map(|change| &change.path);
        for file in warnings.map(|finding| &finding.path).chain(edited).dedup() {
            readers.entry(paths::real_path(file)).or_default().insert(index);
        }
    }
    for (index, project) in projects.iter().enumerate() {
        for file in &project.files {
            if let Some(readers) = readers.get_mut(file) {
                readers.insert(index);
            }
        }
    }
    readers
}
