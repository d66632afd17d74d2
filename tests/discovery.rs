//! Which project a path points to, and which files are reported.

use std::path::Path;

use crate::support::{CONCISE, FIX, LEGACY, Sandbox};

const NESTED: &[(&str, &str)] = &[
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(top CXX)\nfind_package(CUDA REQUIRED)\nadd_subdirectory(gpu)\n",
    ),
    ("gpu/CMakeLists.txt", "cuda_add_library(gpu gpu.cu)\n"),
];

#[test]
fn findings_are_limited_to_the_paths_given() {
    for sandbox in [Sandbox::new(NESTED), Sandbox::checkout(NESTED)] {
        for path in ["gpu", "gpu/CMakeLists.txt"] {
            let run = sandbox.run(&[CONCISE, path]);
            assert_eq!(run.exits(1).places(), ["gpu/CMakeLists.txt:1:1: legacy-target"]);
        }
        assert_eq!(sandbox.run(&[CONCISE, ".", "gpu", "gpu/"]).places().len(), 2);
    }
}

#[test]
fn a_fix_covers_the_whole_project() {
    for sandbox in [Sandbox::new(NESTED), Sandbox::checkout(NESTED)] {
        sandbox.run_in("gpu", FIX).exits(0);
        sandbox.run(&[]).exits(0).says("1 project:");
    }
}

#[test]
fn a_folder_that_its_parent_does_not_add_is_a_project() {
    let sandbox =
        Sandbox::checkout(&[("CMakeLists.txt", LEGACY), ("extra/CMakeLists.txt", LEGACY)]);
    sandbox.run(&[]).exits(1).says("2 projects");
    sandbox.run(&["--fix", "--verify=none", "extra"]).exits(0);
    assert_eq!(sandbox.run(&[CONCISE]).reported_files(), ["CMakeLists.txt"]);
}

#[test]
fn a_folder_added_from_beside_is_no_project() {
    let top = NESTED[0].1.replace("(gpu)", "(../gpu gpu)");
    let sandbox = Sandbox::checkout(&[("app/CMakeLists.txt", &top), NESTED[1]]);
    sandbox.run(&[]).exits(1).says("1 project:");
    sandbox.run(FIX).exits(0);
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_named_module_points_to_a_project_beside_it() {
    let top = "cmake_minimum_required(VERSION 3.18)\nproject(app CXX)\ninclude(../cmake/Gpu.cmake)\n\
               cuda_add_library(gpu gpu.cu)\n";
    let module = ("cmake/Gpu.cmake", "find_package(CUDA REQUIRED)\n");
    let sandbox = Sandbox::checkout(&[("app/CMakeLists.txt", top), module]);
    assert_eq!(sandbox.run(&[CONCISE, module.0]).exits(1).reported_files(), [module.0]);
    sandbox.run(&["--fix", "--verify=none", module.0]).exits(0);
    sandbox.run(&[]).exits(0);
}

#[test]
fn the_search_ends_at_the_top_of_the_repository() {
    let sandbox = Sandbox::new(&[NESTED[0], ("gpu/CMakeLists.txt", LEGACY)]);
    sandbox.git("gpu", &["init", "--quiet"]);
    sandbox.run_in("gpu", FIX).exits(0);
    assert_eq!(sandbox.run(&[CONCISE]).reported_files(), ["CMakeLists.txt"]);
}

#[test]
fn root_names_the_one_project() {
    let sandbox = Sandbox::checkout(&[NESTED[0], ("gpu/CMakeLists.txt", LEGACY)]);
    sandbox.run(&["--fix", "--verify=none", "--root=gpu"]).exits(0);
    assert_eq!(sandbox.run(&[CONCISE]).reported_files(), ["CMakeLists.txt"]);
}

#[test]
fn build_folders_and_ignored_files_are_skipped() {
    let sandbox = Sandbox::checkout(&[
        (".gitignore", "/downloads\n"),
        ("downloads/CMakeLists.txt", LEGACY),
        ("out/CMakeCache.txt", ""),
        ("out/_deps/x/CMakeLists.txt", LEGACY),
        ("built-in-place/CMakeCache.txt", ""),
        ("built-in-place/CMakeLists.txt", LEGACY),
        ("built-in-place/CMakeFiles/x.cmake", LEGACY),
    ]);
    assert_eq!(sandbox.run(&[CONCISE]).reported_files(), ["built-in-place/CMakeLists.txt"]);
    assert_eq!(sandbox.run(&[CONCISE, "downloads"]).reported_files(), ["downloads/CMakeLists.txt"]);
}

#[test]
fn what_git_tracks_is_not_ignored() {
    let sandbox = Sandbox::new(&[
        ("clone/.gitignore", "*.txt\nthird_party/\n"),
        ("clone/app/CMakeLists.txt", LEGACY),
        ("clone/third_party/x/CMakeLists.txt", LEGACY),
        ("clone/deleted/CMakeLists.txt", LEGACY),
        ("clone/.hidden/CMakeLists.txt", LEGACY),
        ("clone/out/CMakeCache.txt", ""),
        ("clone/out/_deps/x/CMakeLists.txt", LEGACY),
    ]);
    sandbox.git("clone", &["init", "--quiet"]);
    sandbox.git("clone", &["add", "--force", "."]);
    sandbox.write("clone/untracked/CMakeLists.txt", LEGACY);
    std::fs::remove_file(sandbox.path("clone/deleted/CMakeLists.txt")).unwrap();

    let tracked = ["clone/app/CMakeLists.txt", "clone/third_party/x/CMakeLists.txt"];
    for (path, expected) in [(".", &tracked[..]), ("clone", &tracked), ("clone/app", &tracked[..1])]
    {
        assert_eq!(sandbox.run(&[CONCISE, path]).exits(1).reported_files(), expected);
    }
}

#[test]
fn a_migration_reads_the_sources_that_git_tracks() {
    let sandbox = Sandbox::checkout(&[
        (".gitignore", "*.h\n"),
        ("CMakeLists.txt", LEGACY),
        ("demo.cu", "#include <config.h>\n"),
        ("include/config.h", "#ifdef NVCC\n#endif\n"),
    ]);
    let keeps_the_macro = || sandbox.run(&["--diff"]).exits(1).stdout().contains("NVCC");
    assert!(!keeps_the_macro());
    sandbox.git(".", &["add", "--force", "."]);
    assert!(keeps_the_macro());
}

#[test]
fn loose_scripts_count_only_if_they_use_findcuda_or_are_named() {
    let sandbox = Sandbox::new(&[
        ("config.h.cmake", "#cmakedefine HAVE_CUDA\nint x;\n"),
        ("unused.cmake", "find_package(CUDA)\n"),
    ]);
    assert_eq!(sandbox.run(&[CONCISE]).reported_files(), ["unused.cmake"]);
    assert_eq!(
        sandbox.run(&[CONCISE, "config.h.cmake"]).exits(1).places(),
        ["config.h.cmake:2:1: syntax-error"]
    );
}

#[test]
fn excluded_paths_are_neither_reported_nor_edited() {
    let sandbox = Sandbox::checkout(&[NESTED[0], NESTED[1], ("vendor/x/CMakeLists.txt", LEGACY)]);
    let run = sandbox.run(&[CONCISE, "--exclude=./vendor/", "--exclude=g*"]);
    assert_eq!(run.reported_files(), ["CMakeLists.txt"]);
    sandbox.run(&["--exclude=vendor", "vendor/x/CMakeLists.txt"]).exits(0);
    let run = sandbox.run(&[CONCISE, "--exclude=/*", "--exclude=!/CMakeLists.txt"]);
    assert_eq!(run.reported_files(), ["CMakeLists.txt"]);
    let vendor = sandbox.path("vendor");
    let all = format!("--exclude={}/./*", sandbox.path("").display());
    let run = sandbox.run(&[CONCISE, &all, "--exclude=!./CMakeLists.txt"]);
    assert_eq!(run.reported_files(), ["CMakeLists.txt"]);
    let beside = vendor.strip_prefix(vendor.ancestors().nth(2).unwrap()).unwrap();
    for path in [vendor.clone(), Path::new("..").join(beside)] {
        let option = format!("--exclude={}", path.display());
        sandbox.run(&[&option, "vendor/x/CMakeLists.txt"]).exits(0);
    }

    let fix = sandbox.look(&["--fix", "--verify=none", "--exclude=vendor", "--exclude=gpu"]);
    fix.exits(1).says("cannot edit gpu/CMakeLists.txt: --exclude matches it");
}
