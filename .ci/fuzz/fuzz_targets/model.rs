//! Any project is walked, linted and planned, and a migrated one has nothing left to migrate.

#![no_main]

use std::path::Path;

use cumigrate_migrate::{Options, Outcome, plan};
use cumigrate_model::{MemoryTree, Project};

fn check(tree: &MemoryTree) -> Outcome {
    let entry = Path::new("/CMakeLists.txt");
    let project = Project::load(tree, entry);
    for finding in cumigrate_lint::check_all(&project, tree, None) {
        let source = tree.0.get(&finding.path).map_or(&[][..], Vec::as_slice);
        assert!(source.get(finding.span.range()).is_some(), "{finding:?}");
    }
    plan(&project, tree, &Options::default())
}

libfuzzer_sys::fuzz_target!(|fixture: &[u8]| {
    let mut tree = MemoryTree::from_fixture(&String::from_utf8_lossy(fixture));
    if let Outcome::Migrated(migration) = check(&tree) {
        tree.0.extend(migration.changes.into_iter().map(|change| (change.path, change.after)));
        assert!(matches!(check(&tree), Outcome::NothingToDo));
    }
});
