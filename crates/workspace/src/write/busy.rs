//! Windows refuses to replace or remove a file that is read-only, or that a virus scanner, an
//! indexer or another run has open for a moment.

use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

/// The pauses double from a millisecond, and add up to two seconds.
const RETRIES: u32 = 11;
const SHARING_VIOLATION: i32 = 32;
const DELETE_PENDING: i32 = 303;

pub fn patiently<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry(if cfg!(windows) { RETRIES } else { 0 }, attempt)
}

pub(super) fn retry<T>(retries: u32, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for round in 0..retries {
        match attempt() {
            Err(error) if may_pass(&error) => thread::sleep(Duration::from_millis(1 << round)),
            result => return result,
        }
    }
    attempt()
}

fn may_pass(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
        || matches!(error.raw_os_error(), Some(SHARING_VIOLATION | DELETE_PENDING))
}

pub fn replace(file: &Path, with: &Path) -> io::Result<()> {
    while_writable(file, || fs::rename(with, file))
}

pub fn remove(file: &Path) -> io::Result<()> {
    while_writable(file, || fs::remove_file(file))
}

fn while_writable(file: &Path, get_rid_of_it: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let permissions = cfg!(windows).then(|| fs::metadata(file).ok()).flatten();
    let Some(read_only) = permissions.map(|it| it.permissions()).filter(fs::Permissions::readonly)
    else {
        return patiently(get_rid_of_it);
    };
    let mut writable = read_only.clone();
    #[expect(clippy::permissions_set_readonly_false, reason = "on Windows it is one attribute")]
    writable.set_readonly(false);
    fs::set_permissions(file, writable)?;
    patiently(get_rid_of_it).inspect_err(|_| drop(fs::set_permissions(file, read_only)))
}
