//! Sorts projects into batches that must be written together, because they share an edited file or
//! one configures another.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use cumigrate_migrate::{FileChange, Outcome};
use itertools::Itertools;
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::paths::real_path;
use crate::settings::Settings;
use crate::text::list;

/// Two links to one file give it two changes.
type ChangesByFile<'run> = HashMap<&'run Path, Vec<&'run FileChange>>;

pub struct Batch<'run> {
    pub projects: Vec<&'run Analysis>,
    /// Why none of them may be written, apart from their own refusals.
    pub obstacles: BTreeSet<Obstacle>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    pub file: PathBuf,
    pub reason: String,
    pub help: &'static str,
}

impl Batch<'_> {
    /// The outermost repository, where a project shares a file with one in a submodule.
    pub fn top(&self) -> &Path {
        let tops = self.projects.iter().map(|project| project.repository.top.as_path());
        tops.min_by_key(|top| top.as_os_str().len()).expect("a batch has a project")
    }

    /// Each edited file once.
    pub fn changes(&self) -> Vec<&FileChange> {
        let all = self.projects.iter().flat_map(|project| project.changes());
        all.unique_by(|change| &change.path).collect()
    }
}

/// Projects that each found another clean form for a shared file fall back on their literal results.
pub fn reconcile(projects: &mut [Analysis], settings: &Settings) {
    follow_links(projects);
    let disagrees = |(file, readers): &(&Path, BTreeSet<usize>)| {
        let result = |&index: &usize| {
            projects[index].changes().iter().find(|it| it.path == *file).map(|it| &it.after)
        };
        readers.iter().all(|&index| projects[index].migration().is_some())
            && !readers.iter().map(result).all_equal()
    };
    let readers = readers_of_edited_files(projects).into_iter().filter(|it| it.1.len() > 1);
    let contesting: BTreeSet<_> = readers.filter(disagrees).flat_map(|it| it.1).collect();
    let contesting = projects.par_iter_mut().enumerate().filter(|(at, _)| contesting.contains(at));
    contesting.for_each(|(_, project)| {
        *project = project.literal(settings);
        follow_links(std::slice::from_mut(project));
    });
}

/// Points each change at the file itself, so that two links to it count as one, and stay links.
fn follow_links(projects: &mut [Analysis]) {
    for project in projects {
        if let Outcome::Migrated(migration) = &mut project.outcome {
            let earlier = project.fixes.before_unsafe.iter_mut().flatten();
            let plain = migration.modernisation.iter_mut().flat_map(|it| &mut it.plain);
            for change in migration.changes.iter_mut().chain(earlier).chain(plain) {
                change.path = real_path(&change.path);
            }
        }
    }
}

pub fn batches<'run>(projects: &'run [Analysis], settings: &Settings) -> Vec<Batch<'run>> {
    let readers = readers_of_edited_files(projects);
    let by_file = |project: &'run Analysis| {
        project.changes().iter().into_group_map_by(|it| it.path.as_path())
    };
    let by_file = projects.iter().map(by_file).collect_vec();
    let batch = |members: BTreeSet<usize>| {
        let members: Vec<_> = members.into_iter().map(|index| &projects[index]).collect();
        let mut batch = Batch { projects: members, obstacles: BTreeSet::new() };
        let outside = batch.projects.iter().flat_map(|project| {
            project.changes().iter().filter_map(|it| out_of_bounds(project, &it.path, settings))
        });
        let contested = batch.changes().into_iter().filter_map(|change| {
            let others = readers[change.path.as_path()].iter();
            let others = others.map(|&index| (&projects[index], &by_file[index]));
            disagreement(others, change, settings)
        });
        batch.obstacles = outside.chain(contested).collect();
        batch
    };
    groups(projects.len(), readers.values().chain(&callers_of_edited(projects)))
        .into_iter()
        .map(batch)
        .collect()
}

/// Each project that is edited, paired with one that configures it.
fn callers_of_edited(projects: &[Analysis]) -> Vec<BTreeSet<usize>> {
    let by_entry: HashMap<_, _> =
        projects.iter().enumerate().map(|(index, it)| (&it.entry, index)).collect();
    let calls = projects.iter().enumerate().flat_map(|(caller, project)| {
        let called = project.subprojects.iter().filter_map(|entry| by_entry.get(entry));
        called.map(move |&called| (caller, called))
    });
    let edited = calls.filter(|&(_, called)| !projects[called].changes().is_empty());
    edited.map(|(caller, called)| [caller, called].into()).collect()
}

/// Splits `0..count` so that each of the `linked` sets lies within one group.
pub fn groups<'a>(
    count: usize,
    linked: impl Iterator<Item = &'a BTreeSet<usize>>,
) -> Vec<BTreeSet<usize>> {
    let mut neighbours: HashMap<usize, Vec<usize>> = HashMap::new();
    for (&one, &next) in linked.flat_map(|set| set.iter().tuple_windows()) {
        neighbours.entry(one).or_default().push(next);
        neighbours.entry(next).or_default().push(one);
    }
    let mut unsorted: BTreeSet<usize> = (0..count).collect();
    let mut groups = Vec::new();
    while let Some(first) = unsorted.pop_first() {
        let mut members = BTreeSet::new();
        let mut pending = vec![first];
        while let Some(index) = pending.pop() {
            members.insert(index);
            let linked = neighbours.get(&index).into_iter().flatten();
            pending.extend(linked.filter(|other| unsorted.remove(other)));
        }
        groups.push(members);
    }
    groups
}

/// For each file that a migration edits, the projects whose fate depends on it. One that has no
/// use for FindCUDA does not mind that, but the fix of a rule is right only where the rule applies.
fn readers_of_edited_files(projects: &[Analysis]) -> BTreeMap<&Path, BTreeSet<usize>> {
    let mut readers: BTreeMap<&Path, BTreeSet<usize>> = BTreeMap::new();
    for (index, project) in projects.iter().enumerate() {
        for change in project.changes() {
            readers.entry(&change.path).or_default().insert(index);
        }
    }
    let fixed: BTreeSet<_> =
        projects.iter().flat_map(|it| &it.fixes.files).map(|file| real_path(file)).collect();
    for (index, project) in projects.iter().enumerate() {
        if project.minds_migration() || !fixed.is_empty() {
            for file in &project.files {
                let minds = project.minds_migration() || fixed.contains(file);
                if let Some(readers) = readers.get_mut(file.as_path()).filter(|_| minds) {
                    readers.insert(index);
                }
            }
        }
    }
    readers
}

fn out_of_bounds(project: &Analysis, file: &Path, settings: &Settings) -> Option<Obstacle> {
    let (reason, help) = if !file.starts_with(&project.repository.top) {
        (
            format!("it lies outside {}", project.repository.top.display()),
            "nothing outside the repository is written; without git, name a folder that holds both",
        )
    } else if let Some(reason) = settings.exclusion(file) {
        (reason, "a project is migrated whole or not at all")
    } else {
        return None;
    };
    Some(Obstacle { file: file.to_owned(), reason, help })
}

fn disagreement<'run>(
    readers: impl Iterator<Item = (&'run Analysis, &'run ChangesByFile<'run>)> + Clone,
    change: &FileChange,
    settings: &Settings,
) -> Option<Obstacle> {
    let agrees = |(_, own): (_, &ChangesByFile)| {
        let results = own.get(change.path.as_path());
        results.is_some_and(|results| results.iter().all(|other| other.after == change.after))
    };
    if readers.clone().all(agrees) {
        return None;
    }
    let names = list(readers.map(|(reader, _)| settings.show(&reader.entry)).collect());
    Some(Obstacle {
        file: change.path.clone(),
        reason: format!("{names} share it, and do not need the same edit"),
        help: "give each project its own copy of the file, or pick one project with --root",
    })
}
