//! What a trace of a project has shown, as the model asks for it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, Observed, Tree};
use itertools::Itertools;

use crate::disk::Repository;
use crate::memo::Memo;

#[derive(Clone, Debug, Default)]
pub struct Observations {
    /// The settings of each configuration that was traced.
    pub configurations: Vec<Vec<String>>,
    /// By script, and by the command as it is written, which outlasts edits around it.
    by_command: BTreeMap<PathBuf, BTreeMap<Vec<u8>, Vec<Observed>>>,
}

impl Observations {
    /// `seen` has the script and the first line of each command.
    pub fn new(
        tree: &dyn Tree,
        configurations: Vec<Vec<String>>,
        seen: impl Iterator<Item = (PathBuf, (usize, Observed))>,
    ) -> Self {
        let of_script = |(script, seen): (PathBuf, Vec<(usize, Observed)>)| {
            let bytes = tree.read(&script).unwrap_or_default();
            let breaks = memchr::memchr_iter(b'\n', &bytes).collect_vec();
            let commands = cumigrate_syntax::parse(&bytes).commands;
            let mut by_command = BTreeMap::<_, Vec<_>>::new();
            for (line, observed) in seen {
                let starts_there = |it: &&cumigrate_syntax::Command| {
                    breaks.partition_point(|&at| at < it.span.start) + 1 == line
                };
                if let Some(command) = commands.iter().find(starts_there) {
                    by_command
                        .entry(bytes[command.span.range()].to_vec())
                        .or_default()
                        .push(observed);
                }
            }
            (script, by_command)
        };
        Self {
            configurations,
            by_command: seen.into_group_map().into_iter().map(of_script).collect(),
        }
    }
}

/// The disk for one analysis, with what is known of its scripts. Each of the many walks lists the
/// same folders, so that is done once.
pub struct Observing<'a> {
    disk: &'a Repository,
    observations: &'a Observations,
    entries: Memo<Vec<(PathBuf, EntryKind)>>,
    files: Memo<Vec<PathBuf>>,
}

impl<'a> Observing<'a> {
    pub fn new(disk: &'a Repository, observations: &'a Observations) -> Self {
        Self { disk, observations, entries: Memo::default(), files: Memo::default() }
    }
}

impl Tree for Observing<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.disk.read(path)
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.disk.kind(path)
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        self.entries.get(folder, || self.disk.list(folder))
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        self.files.get(folder, || self.disk.files_below(folder))
    }

    fn observed(&self, script: &Path, command: &[u8]) -> Vec<Observed> {
        self.observations
            .by_command
            .get(script)
            .and_then(|it| it.get(command))
            .cloned()
            .unwrap_or_default()
    }
}
