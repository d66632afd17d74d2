//! The file that lets one run at a time write a repository, and holds its journal meanwhile.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::busy::patiently;

const NAME: &str = ".cumigrate-journal";

/// The system lifts the lock when its holder dies. The file goes as soon as it is empty and free.
pub struct Lock {
    pub folder: PathBuf,
    file: File,
}

impl Lock {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join(NAME)
    }

    /// Waits for other runs.
    pub fn acquire(folder: &Path) -> io::Result<Self> {
        loop {
            let file = open(folder, true)?;
            file.lock()?;
            if let Some(lock) = Self::unless_removed(folder, file)? {
                return Ok(lock);
            }
        }
    }

    /// The lock that a killed run left in this folder, if any.
    pub fn abandoned(folder: &Path) -> io::Result<Option<Self>> {
        let file = match open(folder, false) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        match file.try_lock() {
            Ok(()) => Self::unless_removed(folder, file),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The last holder removes the file, and a lock on a removed file keeps nobody out.
    fn unless_removed(folder: &Path, file: File) -> io::Result<Option<Self>> {
        let held = Handle::from_file(file.try_clone()?)?;
        let is_current = Handle::from_path(Self::path(folder)).is_ok_and(|current| current == held);
        Ok(is_current.then(|| Self { folder: folder.to_owned(), file }))
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.file;
        file.seek(io::SeekFrom::End(0))?;
        file.write_all(bytes)?;
        file.sync_data()
    }

    pub fn truncate(&self, length: usize) -> io::Result<()> {
        self.file.set_len(length as u64)?;
        self.file.sync_data()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            // If this fails, the next run removes it.
            let _ = fs::remove_file(Self::path(&self.folder));
        }
    }
}

fn open(folder: &Path, create: bool) -> io::Result<File> {
    let path = Lock::path(folder);
    if fs::symlink_metadata(&path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is no regular file; remove it"));
    }
    // On Windows, a removed file may keep its name until each run that waited for it lets go.
    patiently(|| File::options().read(true).write(true).create(create).truncate(false).open(&path))
}
