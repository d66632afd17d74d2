//! Writes a set of files, all of them or none, whatever happens meanwhile.

mod busy;
mod journal;
mod lock;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cumigrate_migrate::FileChange;
use itertools::Itertools;

use journal::Journal;
use lock::Lock;

/// A file as it was when a change was planned.
pub type Premise<'run> = (&'run Path, &'run [u8]);

/// Tells the user at once what was done about an interrupted write.
pub type Announce = fn(&str);

pub struct Writer {
    /// Never more than one, so that no two runs can wait for each other.
    held: Option<Lock>,
    announce: Announce,
}

impl Writer {
    pub fn new(announce: Announce) -> Self {
        Self { held: None, announce }
    }

    /// Keeps other runs from writing this repository, until another is held or the writer goes.
    pub fn hold(&mut self, top: &Path) -> Result<&Lock> {
        let lock = match self.held.take().filter(|lock| lock.folder == top) {
            Some(lock) => lock,
            None => Lock::acquire(top)
                .with_context(|| format!("cannot write {}", Lock::path(top).display()))?,
        };
        settle(&lock, self.announce)?;
        Ok(self.held.insert(lock))
    }

    pub fn release(&mut self) {
        self.held = None;
    }

    /// Writes nothing unless the changed files and the `premises` are still as they were read.
    pub fn all_or_none(
        &mut self,
        top: &Path,
        changes: &[&FileChange],
        premises: &[Premise],
    ) -> Result<()> {
        let mut journal = Journal::begin(self.hold(top)?, changes)?;
        let written = (|| {
            journal.stage(changes)?;
            let changed = changes.iter().map(|change| (&*change.path, &*change.before));
            changed.chain(premises.iter().copied()).try_for_each(ensure_unchanged)?;
            journal.commit()?;
            journal.finish()
        })();
        if let Err(cause) = &written {
            journal.undo().with_context(|| format!("{cause:#}; the next run will try again"))?;
        }
        written.and(journal.close())
    }
}

/// Verification can take hours, and people keep working meanwhile.
fn ensure_unchanged((path, expected): Premise) -> Result<()> {
    let current = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        current == expected,
        "{} has changed since it was read; run cumigrate again",
        path.display()
    );
    Ok(())
}

/// Finishes or undoes the write that a killed run began in this folder, if there is one.
pub fn recover(folder: &Path, announce: Announce) -> Result<()> {
    if !Lock::path(folder).is_file() {
        return Ok(());
    }
    let lock = Lock::abandoned(folder).with_context(|| cannot_recover(folder))?;
    lock.map_or(Ok(()), |lock| settle(&lock, announce))
}

fn settle(lock: &Lock, announce: Announce) -> Result<()> {
    let attempt = || {
        let Some(journal) = Journal::resume(lock)? else {
            return anyhow::Ok(());
        };
        let files = journal.paths().map(Path::display).join(", ");
        let done = if journal.can_finish() {
            journal.finish().map(|()| "Finished")
        } else {
            journal.undo().map(|()| "Undid")
        };
        announce(&format!("{} an interrupted write of {files}.", done?));
        journal.close()
    };
    attempt().with_context(|| cannot_recover(&lock.folder))
}

fn cannot_recover(folder: &Path) -> String {
    format!("cannot settle the interrupted write in {}", Lock::path(folder).display())
}
