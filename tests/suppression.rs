//! Comments and baselines that set findings aside, and folders that are left alone.

use crate::support::{CONCISE, FIX, LEGACY, Sandbox};

const HEAD: &str = "project(demo CXX)\nfind_package(CUDA) # cumigrate: ignore[find-package-cuda]\n";

fn after_head(script: &str) -> Sandbox {
    Sandbox::new(&[("CMakeLists.txt", &format!("{HEAD}{script}"))])
}

#[test]
fn a_comment_is_for_the_command_that_it_stands_in_behind_or_above() {
    let scripts = [
        "cuda_add_library(a a.cu) # cumigrate: ignore[legacy-target]",
        "cuda_add_library(a\n  a.cu\n) #cumigrate:ignore [legacy-target] until the driver is updated\r\n",
        "cuda_add_library(a # why # cumigrate: ignore\n  a.cu)\n",
        "# cumigrate: ignore[legacy-target, legacy-output]\n# Why.\ncuda_add_library(a\n ${CUDA_VERSION}.cu)\n",
        "cuda_add_library(a a.cu)\n\n# cumigrate: ignore-file[legacy-target]\n",
    ];
    for script in scripts {
        after_head(script).run(&[]).exits(0).says("no findings");
    }
}

#[test]
fn a_comment_reaches_no_further() {
    let scripts = [
        "cuda_add_library(b b.cu) # cumigrate: ignore\ncuda_add_library(a a.cu)",
        "# cumigrate: ignore\n\ncuda_add_library(a a.cu)",
        "# cumigrate: ignore[legacy-input]\ncuda_add_library(a a.cu)",
        "# cumigrate: ignore legacy-input\ncuda_add_library(a a.cu)",
        "#[[ # cumigrate: ignore[legacy-target] ]]\ncuda_add_library(a a.cu)",
        "cuda_add_library(a a.cu \"# cumigrate: ignore[legacy-target]\")",
    ];
    for script in scripts {
        let run = after_head(script).run(&[CONCISE, "--select=legacy-target"]);
        assert_eq!(run.places().len(), 1, "{script}");
    }
}

#[test]
fn unused_comments_are_reported_and_removed_without_a_build() {
    let sandbox = after_head(
        "# cumigrate: ignore-file[wrap-cuda]\n\
         message(a) # Why. # cumigrate: ignore\n\
         cuda_add_library(a a.cu) # cumigrate: ignore[legacy-input, legacy-target] why\n\
         message(b) # cumigrate: ignore[legacy-input, unused-suppression]\n",
    );
    let unused =
        ["3:1", "4:19", "5:26"].map(|at| format!("CMakeLists.txt:{at}: unused-suppression"));
    assert_eq!(sandbox.run(&[CONCISE]).exits(1).places(), unused);

    assert!(!sandbox.run(&["--fix"]).exits(0).all().contains("verdict"));
    let expected = "message(a) # Why.\n\
         cuda_add_library(a a.cu) # cumigrate: ignore[legacy-target] why\n\
         message(b) # cumigrate: ignore[legacy-input, unused-suppression]\n";
    assert_eq!(sandbox.read("CMakeLists.txt"), format!("{HEAD}{expected}"));
}

#[test]
fn removing_a_comment_takes_no_other_text_along() {
    let sandbox = after_head("message(a) # cumigrate: ignore # other-tool: off\n");
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("CMakeLists.txt"), format!("{HEAD}message(a) # other-tool: off\n"));

    after_head("# cumigrate: ignore[wrap-cuda]\rmessage(a)\r").look(FIX).exits(0);
}

#[test]
fn a_bad_comment_is_named_and_kept() {
    let cases = [
        ("ignore[legacy-targt]", "did you mean `legacy-target`?"),
        ("ignore[legacy-target", "malformed"),
        ("ignore[]", "malformed"),
    ];
    for (comment, cause) in cases {
        after_head(&format!("message(a) # cumigrate: {comment}\n")).look(FIX).exits(1).says(cause);
    }
}

#[test]
fn a_comment_that_another_project_may_need_is_not_called_unused() {
    let sandbox = Sandbox::checkout(&[
        ("shared.cmake", "message(cuda) # cumigrate: ignore[legacy-output]\n"),
        ("a/CMakeLists.txt", "project(a)\ninclude(../shared.cmake)\n"),
    ]);
    sandbox.run(&[]).exits(0);
    sandbox.run(&["shared.cmake"]).exits(0);
}

#[test]
fn a_migration_is_whole_or_set_aside_whole() {
    let quiet = format!("# cumigrate: ignore-file\n{LEGACY}");
    Sandbox::new(&[("CMakeLists.txt", &quiet)]).look(FIX).exits(0);

    let partly = LEGACY.replace("demo.cu)", "demo.cu) # cumigrate: ignore[legacy-target]");
    let sandbox = Sandbox::new(&[("CMakeLists.txt", &partly)]);
    sandbox.run(FIX).exits(0);
    assert!(sandbox.read("CMakeLists.txt").contains("\nadd_executable(demo demo.cu)\n"));
}

#[test]
fn a_project_that_is_set_aside_still_guards_the_files_it_shares() {
    let top = "cmake_minimum_required(VERSION 3.10)\nproject(x CXX)\ninclude(../cuda.cmake)\ncuda_add_library(x x.cu)\n";
    let sandbox = Sandbox::checkout(&[
        ("cuda.cmake", "# cumigrate: ignore-file\nfind_package(CUDA REQUIRED)\n"),
        ("a/CMakeLists.txt", top),
        ("b/CMakeLists.txt", &format!("# cumigrate: ignore-file\n{top}")),
    ]);
    sandbox.look(FIX).exits(1).says("do not need the same edit");
}

fn with_baseline() -> Sandbox {
    let sandbox = Sandbox::checkout(&[
        ("cumigrate.toml", "baseline = 'known.json'"),
        ("a/CMakeLists.txt", LEGACY),
        ("b/CMakeLists.txt", LEGACY),
    ]);
    sandbox.run(&["--write-baseline"]).exits(0).says("Wrote 4 findings to known.json");
    sandbox
}

#[test]
fn only_findings_that_the_baseline_lacks_fail() {
    let sandbox = with_baseline();
    sandbox.run(&[]).exits(0).says("sets 4 known findings aside");
    sandbox.run_in("a", &[]).exits(0);
    sandbox.run(&["--no-baseline"]).exits(1);

    let moved = format!(
        "\n\n{}",
        LEGACY.replace("cuda_add_executable(demo", "  cuda_add_executable(demo more.cu")
    );
    sandbox.write("a/CMakeLists.txt", moved.replace('\n', "\r\n"));
    sandbox.run(&[]).exits(0);

    sandbox.write(
        "b/CMakeLists.txt",
        LEGACY.replace("cuda_add", "cuda_add_executable(new new.cu)\ncuda_add"),
    );
    assert_eq!(sandbox.run(&[CONCISE]).exits(1).places(), ["b/CMakeLists.txt:4:1: legacy-target"]);
}

#[test]
fn writing_part_of_a_baseline_keeps_the_rest() {
    let sandbox = with_baseline();
    sandbox.look(FIX).exits(0).says("--no-baseline");
    sandbox.run(&["--fix", "--verify=none", "--no-baseline", "a"]).exits(0);
    sandbox.run(&["--write-baseline", "a"]).exits(0).says("Wrote 2 findings");
    sandbox.look(&["--write-baseline", "--select=legacy-target"]).exits(0);
    sandbox.write("a/CMakeLists.txt", LEGACY);
    assert_eq!(sandbox.run(&[CONCISE]).reported_files(), ["a/CMakeLists.txt"]);
}

#[test]
fn a_bad_baseline_is_an_error_and_nothing_is_written() {
    let sandbox = with_baseline();
    for (text, cause) in [
        ("<<<<<<< HEAD", "line 1 column 1"),
        (r#"{"version": 2}"#, "version is 2"),
        ("{\"version\": 1\n}", "`files` at line 2"),
    ] {
        sandbox.write("known.json", text);
        for arguments in [&[][..], FIX, &["--write-baseline"]] {
            let run = sandbox.look(arguments);
            run.exits(2).says("baseline known.json").says(cause);
            assert!(!run.all().contains("findings"), "{}", run.all());
        }
    }
    sandbox.run(&["--baseline=gone.json"]).exits(2).says("cannot read the baseline gone.json");
}

fn with_foreign_folders() -> Sandbox {
    let sandbox = Sandbox::checkout(&[
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.10)\nproject(top CXX)\nadd_subdirectory(ext/sub)\n",
        ),
        (".gitmodules", "[submodule \"sub\"]\n\tpath = ext/sub\n"),
        ("ext/sub/CMakeLists.txt", LEGACY),
        ("ext/clone/CMakeLists.txt", LEGACY),
        ("_deps/x-src/CMakeLists.txt", LEGACY),
        ("out/CMakeCache.txt", ""),
        ("out/x/CMakeLists.txt", LEGACY),
    ]);
    sandbox.git("ext/clone", &["init", "--quiet"]);
    sandbox
}

#[test]
fn what_belongs_to_others_is_left_alone_unless_named() {
    let sandbox = with_foreign_folders();
    sandbox.look(&[]).exits(0);
    sandbox.look(FIX).exits(0);
    for folder in ["ext/sub", "ext/clone", "_deps/x-src", "out/x"] {
        let file = format!("{folder}/CMakeLists.txt");
        sandbox.look(&["--fix", "--verify=none", "--force-exclude", &file]).exits(0);
        sandbox.run_in(folder, &["--force-exclude"]).exits(1);
        assert_eq!(sandbox.run(&[CONCISE, folder]).reported_files(), [file]);
    }
}

#[test]
fn a_project_that_needs_a_submodule_edited_is_refused_until_it_is_included() {
    let sandbox = with_foreign_folders();
    sandbox.write("CMakeLists.txt", format!("{LEGACY}add_subdirectory(ext/sub)\n"));
    sandbox.write("ext/sub/CMakeLists.txt", "cuda_add_library(sub sub.cu)\n");
    sandbox.look(FIX).exits(1).says("ext/sub is a git submodule");

    sandbox.write("cumigrate.toml", "include = ['ext/sub']");
    sandbox.run(FIX).exits(0);
    assert!(sandbox.read("ext/sub/CMakeLists.txt").starts_with("add_library(sub sub.cu)\n"));
}

#[test]
fn checkouts_side_by_side_are_all_the_users_own() {
    let sandbox = Sandbox::checkout(&[("a/CMakeLists.txt", LEGACY), ("b/CMakeLists.txt", LEGACY)]);
    sandbox.git("a", &["init", "--quiet"]);
    sandbox.run(&[]).exits(1).says("2 projects");
}
