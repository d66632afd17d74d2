//! Writes a set of files, all of them or none.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cumigrate_migrate::FileChange;
use tempfile::{Builder, TempPath};

/// Both versions wait beside the file, so that going either way is a rename, which needs no
/// room on the disk.
struct Staged<'change> {
    path: &'change Path,
    before: TempPath,
    after: TempPath,
}

pub fn all_or_none(changes: &[&FileChange]) -> Result<()> {
    let staged = changes.iter().map(|change| stage(change)).collect::<Result<_>>()?;
    // Verification can take hours, and people keep working meanwhile.
    for change in changes {
        let path = change.path.display();
        let current = fs::read(&change.path).with_context(|| format!("cannot read {path}"))?;
        ensure!(
            current == change.before,
            "{path} has changed since it was read; run cumigrate again"
        );
    }
    swap(staged)
}

fn stage(change: &FileChange) -> Result<Staged<'_>> {
    let path = &*change.path;
    let beside = |bytes| {
        write_beside(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    };
    Ok(Staged { path, before: beside(&change.before)?, after: beside(&change.after)? })
}

fn write_beside(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let original = fs::metadata(path)?;
    let mut file =
        Builder::new().prefix(".cumigrate-").tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    keep_owner(file.as_file(), &original);
    file.as_file().set_permissions(original.permissions())?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

/// Only root may give a file away. For others this fails, and the file becomes theirs, as it
/// would with most editors.
#[cfg(unix)]
fn keep_owner(file: &fs::File, original: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, None, Some(original.gid()));
    let _ = fchown(file, Some(original.uid()), None);
}

#[cfg(not(unix))]
fn keep_owner(_file: &fs::File, _original: &Metadata) {}

fn swap(staged: Vec<Staged>) -> Result<()> {
    let mut replaced = Vec::new();
    for Staged { path, before, after } in staged {
        if let Err(failure) = after.persist(path) {
            let error = anyhow::Error::new(failure.error)
                .context(format!("cannot replace {}", path.display()));
            return Err(replaced.into_iter().fold(error, restore));
        }
        replaced.push((path, before));
    }
    Ok(())
}

/// Puts one original back. If even that fails, it is kept, and the error says where.
fn restore(error: anyhow::Error, (path, original): (&Path, TempPath)) -> anyhow::Error {
    let Err(mut failure) = original.persist(path) else {
        return error;
    };
    failure.path.disable_cleanup(true);
    error.context(format!(
        "{} is migrated, and its original is in {}",
        path.display(),
        failure.path.display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_changes(folder: &Path) -> [FileChange; 2] {
        ["first", "second"].map(|name| {
            let path = folder.join(name);
            fs::write(&path, "old").unwrap();
            FileChange { path, before: b"old".to_vec(), after: b"new".to_vec() }
        })
    }

    #[test]
    fn a_file_edited_meanwhile_stops_all() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = two_changes(folder.path());
        fs::write(&second.path, "edited").unwrap();

        let error = all_or_none(&[&first, &second]).unwrap_err();

        assert!(error.to_string().contains("second has changed"), "{error}");
        assert_eq!(fs::read(&first.path).unwrap(), b"old");
        assert_eq!(fs::read(&second.path).unwrap(), b"edited");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_failed_rename_undoes_the_earlier_ones() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = two_changes(folder.path());
        let staged = vec![stage(&first).unwrap(), stage(&second).unwrap()];
        fs::remove_file(&second.path).unwrap();
        fs::create_dir(&second.path).unwrap();

        let error = swap(staged).unwrap_err();

        assert!(error.to_string().contains("cannot replace"), "{error}");
        assert_eq!(fs::read(&first.path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
