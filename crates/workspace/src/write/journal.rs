//! One write of several files, in steps that the next run can finish or undo.
//!
//! The journal first names the files. Then both versions of each are put beside it, so that going
//! either way is a rename, which needs no room on the disk. Only after the word `commit` is any
//! file replaced.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cumigrate_migrate::FileChange;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::busy;
use super::lock::Lock;
use crate::paths::canonical;

const FORMAT_VERSION: u32 = 1;
const COMMIT: &[u8] = b"commit\n";

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    process: u32,
    files: Vec<Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    path: Spelling,
    before: String,
    after: String,
}

/// JSON's strings cannot hold every path.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Native(OsString),
}

pub struct Journal<'lock> {
    lock: &'lock Lock,
    header_length: usize,
    is_committed: bool,
    entries: Vec<Entry>,
}

struct Entry {
    path: PathBuf,
    before: Version,
    after: Version,
}

struct Version {
    staged: PathBuf,
    digest: String,
}

impl Entry {
    fn holds(&self, version: &Version) -> bool {
        self.path.is_file() && fs::read(&self.path).is_ok_and(|now| digest(&now) == version.digest)
    }

    fn is_replaced(&self) -> bool {
        !self.after.staged.exists()
    }

    fn put(&self, version: &Version) -> Result<()> {
        busy::replace(&self.path, &version.staged)
            .with_context(|| format!("cannot replace {}", self.path.display()))
    }
}

impl<'lock> Journal<'lock> {
    /// Says which files are about to change.
    pub fn begin(lock: &'lock Lock, changes: &[&FileChange]) -> Result<Self> {
        let listed = |change: &&FileChange| {
            let path = change.path.strip_prefix(&lock.folder).unwrap_or(&change.path);
            // A write that began on Windows may be settled from WSL.
            let path = path.as_os_str().to_owned().into_string();
            let path = path.map(|text| text.replace(MAIN_SEPARATOR, "/"));
            Listed {
                path: path.map_or_else(Spelling::Native, Spelling::Text),
                before: digest(&change.before),
                after: digest(&change.after),
            }
        };
        let files = changes.iter().map(listed).collect();
        let header = Header { version: FORMAT_VERSION, process: std::process::id(), files };
        let line = serde_json::to_string(&header)? + "\n";
        let journal = Self::new(lock, header, line.len())?;
        if let Err(error) = lock.append(line.as_bytes()) {
            lock.truncate(0)?;
            return Err(error).context(cannot_write(&Lock::path(&lock.folder)));
        }
        Ok(journal)
    }

    /// The write that a killed run began, if it did.
    pub fn resume(lock: &'lock Lock) -> Result<Option<Self>> {
        let bytes = lock.read()?;
        let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else {
            if !bytes.is_empty() {
                lock.truncate(0)?;
            }
            return Ok(None);
        };
        let (line, rest) = bytes.split_at(end + 1);
        let header = serde_json::from_slice::<Header>(line).ok();
        let header = header.filter(|header| header.version == FORMAT_VERSION);
        let header = header.context("it is damaged, or another version of cumigrate wrote it")?;
        Ok(Some(Self { is_committed: rest == COMMIT, ..Self::new(lock, header, line.len())? }))
    }

    fn new(lock: &'lock Lock, header: Header, header_length: usize) -> Result<Self> {
        let entries = header.files.into_iter().enumerate().map(|(index, listed)| {
            let path = match listed.path {
                Spelling::Text(path) => lock.folder.join(path),
                Spelling::Native(path) => lock.folder.join(path),
            };
            // A link may have come since the file was read, and anyone can commit a journal.
            let real = path.ancestors().find_map(|step| canonical(step).ok());
            ensure!(
                real.is_some_and(|real| real.starts_with(&lock.folder))
                    && path.iter().all(|part| part != ".."),
                "{} leads out of {}",
                path.display(),
                lock.folder.display()
            );
            let version = |digest, side: &str| Version {
                staged: path
                    .with_file_name(format!(".cumigrate-{}-{index}.{side}", header.process)),
                digest,
            };
            let (before, after) = (version(listed.before, "old"), version(listed.after, "new"));
            Ok(Entry { path, before, after })
        });
        Ok(Self { lock, header_length, is_committed: false, entries: entries.try_collect()? })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().map(|entry| entry.path.as_path())
    }

    pub fn stage(&self, changes: &[&FileChange]) -> Result<()> {
        for (Entry { path, before, after }, change) in self.entries.iter().zip(changes) {
            write_like(path, &before.staged, &change.before)
                .and_then(|()| write_like(path, &after.staged, &change.after))
                .with_context(|| cannot_write(path))?;
        }
        self.sync_folders();
        Ok(())
    }

    /// From here on, a kill no longer stops the write.
    pub fn commit(&mut self) -> Result<()> {
        self.lock.append(COMMIT).with_context(|| cannot_write(&Lock::path(&self.lock.folder)))?;
        self.is_committed = true;
        Ok(())
    }

    /// Whether the write was committed, and nobody has since edited a file that it has yet to
    /// replace or taken back one that it did replace.
    pub fn can_finish(&self) -> bool {
        self.is_committed
            && self.entries.iter().all(|entry| entry.is_replaced() != entry.holds(&entry.before))
    }

    pub fn finish(&self) -> Result<()> {
        let mut waiting = self.entries.iter().filter(|entry| !entry.is_replaced());
        waiting.try_for_each(|entry| entry.put(&entry.after))
    }

    /// Changes nothing if that would lose someone's edit.
    pub fn undo(&self) -> Result<()> {
        let replaced = self.entries.iter().filter(|entry| self.is_committed && entry.is_replaced());
        let replaced = replaced.filter(|entry| !entry.holds(&entry.before)).collect_vec();
        if let Some(edited) = replaced.iter().find(|entry| !entry.holds(&entry.after)) {
            bail!(
                "{} was edited in its migrated form, and another file before its own migration; \
                 both versions of each lie beside it as .cumigrate-*, so mend them by hand and \
                 remove the journal",
                edited.path.display()
            );
        }
        replaced.iter().try_for_each(|entry| entry.put(&entry.before))
    }

    /// Removes every trace, once the files are all old or all new.
    pub fn close(self) -> Result<()> {
        self.sync_folders();
        // A staged file that is gone would otherwise count as renamed.
        self.lock.truncate(self.header_length)?;
        for version in self.entries.iter().flat_map(|entry| [&entry.before, &entry.after]) {
            if version.staged.exists() {
                busy::remove(&version.staged).with_context(|| cannot_write(&version.staged))?;
            }
        }
        Ok(self.lock.truncate(0)?)
    }

    /// Keeps the order of the steps through a loss of power, where the system can.
    fn sync_folders(&self) {
        for folder in self.paths().filter_map(Path::parent).chain([&*self.lock.folder]).unique() {
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Makes a new file with the mode and owner of `model`.
fn write_like(model: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let original = fs::metadata(model)?;
    let mut file = File::create_new(path)?;
    keep_owner(&file, &original);
    file.set_permissions(original.permissions())?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Only root may give a file away. For others this fails, and the file becomes theirs, as it
/// would with most editors.
#[cfg(unix)]
fn keep_owner(file: &File, original: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, None, Some(original.gid()));
    let _ = fchown(file, Some(original.uid()), None);
}

#[cfg(not(unix))]
fn keep_owner(_file: &File, _original: &Metadata) {}
