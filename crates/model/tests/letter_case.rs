//! On a disk that ignores letter case, each file is known by the name that its folder lists.

use std::io;
use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, MemoryTree, Project, Tree};

/// Finds a path in any letter case, and lists names as they were made.
struct CaseBlind(MemoryTree);

impl CaseBlind {
    fn stored<'a>(&'a self, path: &'a Path) -> &'a Path {
        let mut paths = self.0.0.keys().flat_map(|file| file.ancestors());
        paths.find(|it| it.as_os_str().eq_ignore_ascii_case(path)).unwrap_or(path)
    }
}

impl Tree for CaseBlind {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.read(self.stored(path))
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.0.kind(self.stored(path))
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        self.0.list(self.stored(folder))
    }

    fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        self.0.files_below(self.stored(folder))
    }
}

const FIXTURE: &str = "\
list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/CMAKE)
include(cmake/flags.cmake)
include(CMake/Flags.cmake)
include(FLAGS)
find_package(zlib)
configure_file(Version.h.in version.h)
add_subdirectory(SRC)
file(GLOB kernels src/*.cu)
message(\"${kernels}\")
-- cmake/flags.cmake --
-- cmake/FindZLIB.cmake --
-- version.h.in --
-- src/CMakeLists.txt --
-- src/a.cu --
-- src/B.CU --
";

/// The files that the project reaches, and what its glob finds.
fn seen(tree: &dyn Tree) -> (Vec<PathBuf>, String) {
    let project = Project::load(tree, Path::new("/CMakeLists.txt"));
    let message = project.steps_named(&["message"]).next().unwrap();
    (project.files().iter().map(|it| it.path.clone()).collect(), message.items[0].value.outline())
}

#[test]
fn every_spelling_leads_to_the_one_file() {
    let (files, kernels) = seen(&CaseBlind(MemoryTree::from_fixture(FIXTURE)));
    let expected = [
        "/CMakeLists.txt",
        "/cmake/flags.cmake",
        "/cmake/FindZLIB.cmake",
        "/version.h.in",
        "/src/CMakeLists.txt",
    ];
    assert_eq!(files, expected.map(PathBuf::from));
    assert_eq!(kernels, "/src/B.CU;/src/a.cu");
}

#[test]
fn on_other_disks_another_spelling_is_another_file() {
    let (files, kernels) = seen(&MemoryTree::from_fixture(FIXTURE));
    assert_eq!(files, ["/CMakeLists.txt", "/cmake/flags.cmake"].map(PathBuf::from));
    assert_eq!(kernels, "/src/a.cu");
}
