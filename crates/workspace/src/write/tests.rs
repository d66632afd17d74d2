//! Stops a write at each step, as a kill would.

use std::io;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;

struct TwoFiles {
    top: PathBuf,
    changes: [FileChange; 2],
    _folder: TempDir,
}

impl TwoFiles {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = crate::paths::canonical(folder.path()).unwrap();
        let changes = ["first", "second"].map(|name| {
            fs::write(top.join(name), "old").unwrap();
            FileChange { path: top.join(name), before: b"old".to_vec(), after: b"new".to_vec() }
        });
        Self { top, changes, _folder: folder }
    }

    /// As a kill between the two renames leaves them.
    fn half_written() -> Self {
        let files = Self::new();
        let lock = Lock::acquire(&files.top).unwrap();
        let mut journal = Journal::begin(&lock, &files.changes.each_ref()).unwrap();
        journal.stage(&files.changes.each_ref()).unwrap();
        journal.commit().unwrap();
        let staged = files.top.join(format!(".cumigrate-{}-0.new", std::process::id()));
        fs::rename(staged, files.top.join("first")).unwrap();
        files
    }

    fn edit(&self, name: &str, text: &str) {
        fs::write(self.top.join(name), text).unwrap();
    }

    /// Of every file in the folder, so that leftovers show.
    fn contents(&self) -> Vec<String> {
        let paths = fs::read_dir(&self.top).unwrap().map(|entry| entry.unwrap().path()).sorted();
        paths.map(|path| fs::read_to_string(path).unwrap_or_default()).collect()
    }
}

#[test]
fn a_file_edited_meanwhile_stops_all() {
    let files = TwoFiles::new();
    files.edit("second", "edited");
    let error = Writer::new(|_| {}).all_or_none(&files.top, &files.changes.each_ref(), &[]);
    assert!(error.unwrap_err().to_string().contains("second has changed"));
    assert_eq!(files.contents(), ["old", "edited"]);
}

#[test]
fn a_kill_before_the_commit_is_undone() {
    let files = TwoFiles::new();
    let lock = Lock::acquire(&files.top).unwrap();
    let changes = files.changes.each_ref();
    Journal::begin(&lock, &changes).unwrap().stage(&changes).unwrap();
    recover(&files.top, |_| {}).unwrap();
    assert_eq!(files.contents().len(), 7, "a run that is alive is left alone");

    drop(lock);
    recover(&files.top, |_| {}).unwrap();
    assert_eq!(files.contents(), ["old", "old"]);
}

#[test]
fn a_kill_between_two_renames_is_settled_without_losing_an_edit() {
    let cases = [
        (None, ["new", "new"]),
        (Some(("first", "edited")), ["edited", "new"]),
        (Some(("second", "edited")), ["old", "edited"]),
        (Some(("first", "old")), ["old", "old"]),
    ];
    for (edit, expected) in cases {
        let files = TwoFiles::half_written();
        edit.inspect(|(name, text)| files.edit(name, text));
        recover(&files.top, |_| {}).unwrap();
        assert_eq!(files.contents(), expected);
    }
}

#[test]
fn edits_on_both_sides_of_a_kill_are_left_to_their_author() {
    let files = TwoFiles::half_written();
    files.edit("first", "edited");
    files.edit("second", "edited");
    let left = files.contents();
    assert!(
        format!("{:#}", recover(&files.top, |_| {}).unwrap_err()).contains("mend them by hand")
    );
    assert_eq!(files.contents(), left);
}

#[test]
fn a_journal_cannot_name_a_file_outside() {
    let files = TwoFiles::new();
    let inner = files.top.join("inner");
    fs::create_dir(&inner).unwrap();
    files.edit(".cumigrate-1-0.new", "planted");
    let listed = r#"{"path":"../first","before":"","after":""}"#;
    let journal = format!("{{\"version\":1,\"process\":1,\"files\":[{listed}]}}\ncommit\n");
    fs::write(Lock::path(&inner), journal).unwrap();
    assert!(format!("{:#}", recover(&inner, |_| {}).unwrap_err()).contains("leads out of"));
    assert_eq!(files.contents(), ["planted", "old", "", "old"]);
}

#[test]
fn a_read_only_file_is_replaced_and_stays_read_only() {
    let files = TwoFiles::new();
    let second = files.top.join("second");
    let mut permissions = fs::metadata(&second).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&second, permissions).unwrap();
    Writer::new(|_| {}).all_or_none(&files.top, &files.changes.each_ref(), &[]).unwrap();
    assert_eq!(files.contents(), ["new", "new"]);
    assert!(fs::metadata(&second).unwrap().permissions().readonly());
}

#[test]
fn a_busy_file_is_tried_again_but_not_for_ever() {
    use io::ErrorKind::{NotFound, PermissionDenied};
    for (kind, failures, expected) in [
        (PermissionDenied, 2, (true, 3)),
        (PermissionDenied, 9, (false, 4)),
        (NotFound, 2, (false, 1)),
    ] {
        let mut attempts = 0;
        let result = busy::retry(3, || {
            attempts += 1;
            if attempts > failures { Ok(()) } else { Err(kind.into()) }
        });
        assert_eq!((result.is_ok(), attempts), expected);
    }
}
