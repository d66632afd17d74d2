//! `--diff` and `--fix`: the same bytes either way, and all of a project or none.

use crate::support::{FIX, LEGACY, Run, Sandbox};

#[test]
fn git_applies_the_diff_to_what_fix_writes() {
    let padded = LEGACY
        .replace("find_", &("#\n".repeat(9) + "find_"))
        .replace("cuda_", &("#\n".repeat(9) + "cuda_"));
    let mut cases: Vec<(&str, Vec<u8>)> = vec![
        ("two-hunks", padded.into()),
        ("crlf", LEGACY.replace('\n', "\r\n").into()),
        ("lone-cr", format!("# a\rb\n{LEGACY}").into()),
        ("latin-1", [b"# gr\xF6\xDFe\n", LEGACY.as_bytes()].concat()),
        ("bom", format!("\u{feff}{LEGACY}").into()),
        ("no-final-newline", LEGACY.trim_end().into()),
        ("with space/größe", LEGACY.into()),
    ];
    if cfg!(unix) {
        cases.push(("odd\t\"name\"", LEGACY.into()));
    }
    let [patched, fixed] = [(); 2].map(|()| Sandbox::checkout(&[]));
    for (folder, source) in &cases {
        patched.write(format!("{folder}/CMakeLists.txt"), source);
        fixed.write(format!("{folder}/CMakeLists.txt"), source);
    }

    let diff = patched.look(&["--diff"]);
    patched.apply(".", &diff.exits(1).0.stdout);
    fixed.run(FIX).exits(0);

    assert_eq!(patched.files(), fixed.files());
    assert_eq!(fixed.look(&["--diff"]).exits(0).stdout(), "");
    assert!(fixed.read("bom/CMakeLists.txt").starts_with('\u{feff}'));
    assert!(
        fixed.files()[std::path::Path::new("latin-1/CMakeLists.txt")]
            .starts_with(b"# gr\xF6\xDFe\n")
    );
}

#[test]
fn a_diff_applies_where_it_was_made_or_says_where() {
    let sandbox = Sandbox::checkout(&[("a/CMakeLists.txt", LEGACY), ("b/CMakeLists.txt", LEGACY)]);
    let outside = sandbox.run_in("a", &["--diff", "../b"]);
    sandbox.apply(".", &outside.says("Apply the diff in").0.stdout);
    sandbox.apply("a", &sandbox.run_in("a", &["--diff"]).0.stdout);
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_refusal_keeps_stdout_clear_of_all_but_the_diff() {
    let sandbox = Sandbox::new(&[("CMakeLists.txt", &format!("{LEGACY}if(\n"))]);
    assert_eq!(sandbox.look(&["--diff"]).exits(1).says("syntax-error").stdout(), "");
}

#[test]
fn fix_writes_nothing_that_it_could_not_verify() {
    let sandbox = Sandbox::new(&[("CMakeLists.txt", LEGACY), ("demo.cu", "int main() {}\n")]);
    let (before, scratch) = (sandbox.files(), tempfile::tempdir().unwrap());
    let mut without_tools = sandbox.command(".", &["--fix"]);
    without_tools.env("PATH", scratch.path()).env("TMPDIR", scratch.path());
    Run(without_tools.output().unwrap()).exits(4).says("--verify=none");
    assert_eq!(sandbox.files(), before);
}

#[test]
fn fix_finishes_though_its_reader_has_left() {
    let sandbox = Sandbox::new(&[("CMakeLists.txt", LEGACY)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut fix = sandbox.command(".", FIX);
    assert!(fix.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    sandbox.run(&[]).exits(0);
}

/// Projects `a` and `b`, which both include `common.cmake` between their own lines.
fn sharing(common: &str, a: [&str; 2], b: [&str; 2]) -> Sandbox {
    let lists = |[first, last]: [&str; 2]| {
        format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\n{first}\ninclude(../common.cmake)\n{last}\n"
        )
    };
    Sandbox::checkout(&[
        ("common.cmake", common),
        ("a/CMakeLists.txt", &lists(a)),
        ("b/CMakeLists.txt", &lists(b)),
    ])
}

#[test]
fn projects_that_agree_on_a_shared_file_are_written_together() {
    let user = ["", "cuda_add_executable(app app.cu)"];
    let sandbox = sharing("find_package(CUDA REQUIRED)\n", user, user);
    assert_eq!(sandbox.run(&["--format=concise"]).places().len(), 3);
    assert_eq!(sandbox.run(&["--diff"]).stdout().matches("+++ b/common.cmake").count(), 1);

    sandbox.run(&["--fix", "--verify=none", "a"]).exits(0).says("Migrated a and b");
    sandbox.run(&[]).exits(0);
}

#[test]
fn projects_that_disagree_on_a_shared_file_are_both_refused() {
    let sandbox = sharing(
        "set(RUNTIME ${CUDA_LIBRARIES})\nadd_executable(app app.cpp)\ntarget_link_libraries(app ${RUNTIME})\n",
        ["find_package(CUDA REQUIRED)", ""],
        ["set(CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE BOOL \"\")\nfind_package(CUDA REQUIRED)", ""],
    );
    sandbox.look(FIX).exits(1).says("cannot edit common.cmake").says("Left a and b unchanged");
}

#[test]
fn without_git_only_the_named_folder_is_written() {
    let lists = LEGACY.replace("find_package(CUDA REQUIRED)", "include(../common.cmake)");
    let sandbox = Sandbox::new(&[
        ("app/CMakeLists.txt", &lists),
        ("common.cmake", "find_package(CUDA REQUIRED)\n"),
    ]);
    sandbox
        .look(&["--fix", "--verify=none", "app"])
        .exits(1)
        .says("cannot edit common.cmake: it lies outside");
    sandbox.run(FIX).exits(0);
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_project_that_needs_a_script_outside_its_checkout_edited_is_refused() {
    for way in ["include(../outer/CMakeLists.txt)", "add_subdirectory(../outer outer)"] {
        let sandbox = Sandbox::new(&[
            ("app/CMakeLists.txt", &format!("{LEGACY}{way}\n")),
            ("outer/CMakeLists.txt", "cuda_add_library(outer outer.cu)\n"),
        ]);
        sandbox.git("app", &["init", "--quiet"]);
        sandbox.look(&[FIX, &["app"]].concat()).exits(1).says("it lies outside");
    }
}

#[test]
fn nothing_in_gits_own_folder_is_edited() {
    let sandbox = Sandbox::checkout(&[
        ("CMakeLists.txt", &format!("{LEGACY}include(.git/more.cmake)\n")),
        (".git/more.cmake", "cuda_add_library(more more.cu)\n"),
    ]);
    sandbox.look(FIX).exits(1).says("git's own folder");
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn modes_and_links_survive() {
        let sandbox = Sandbox::checkout(&[("recipes/demo.txt", LEGACY)]);
        let (file, link) = (sandbox.path("recipes/demo.txt"), sandbox.path("CMakeLists.txt"));
        fs::set_permissions(&file, Permissions::from_mode(0o754)).unwrap();
        symlink("recipes/demo.txt", &link).unwrap();
        sandbox.run(&["--diff"]).says("+++ b/recipes/demo.txt");

        sandbox.run(FIX).exits(0);

        sandbox.run(&[]).exits(0);
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o754);
        assert_eq!(sandbox.files().len(), 1);
    }

    #[test]
    fn what_a_project_reaches_through_a_link_is_no_project_of_its_own() {
        let top = LEGACY.replace("find_package(CUDA REQUIRED)", "include(Gpu.cmake)");
        let sandbox = Sandbox::checkout(&[
            ("CMakeLists.txt", &format!("{top}add_subdirectory(part)\n")),
            ("shared/Gpu.cmake", "find_package(CUDA REQUIRED)\n"),
            ("real/CMakeLists.txt", "cuda_add_library(part part.cu)\n"),
        ]);
        symlink("shared/Gpu.cmake", sandbox.path("Gpu.cmake")).unwrap();
        symlink("real", sandbox.path("part")).unwrap();
        sandbox.run(&["real/CMakeLists.txt"]).exits(1).says("legacy-target").says("1 project:");
        sandbox.run(FIX).exits(0).says("wrote 3 files");
        sandbox.run(&[]).exits(0);
    }

    #[test]
    fn a_baseline_keeps_its_mode_and_its_link_unless_that_leads_out() {
        let sandbox = Sandbox::checkout(&[("CMakeLists.txt", LEGACY)]);
        let (file, link) = (sandbox.path("known.json"), sandbox.path("cumigrate-baseline.json"));
        sandbox.run(&["--write-baseline", "--baseline=known.json"]).exits(0);
        fs::set_permissions(&file, Permissions::from_mode(0o660)).unwrap();
        symlink("known.json", &link).unwrap();
        sandbox.run(&["--write-baseline"]).exits(0);
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o660);

        let outside = Sandbox::new(&[]);
        symlink(outside.path("."), sandbox.path("out")).unwrap();
        sandbox.write("cumigrate.toml", "baseline = 'out/known.json'");
        sandbox.run(&["--write-baseline"]).exits(2).says("a link leads it out");
        assert!(outside.files().is_empty());
    }

    #[test]
    fn a_link_does_not_lead_a_write_out_of_the_repository() {
        let outside = Sandbox::new(&[("lists.txt", LEGACY)]);
        let sandbox = Sandbox::checkout(&[]);
        symlink(outside.path("lists.txt"), sandbox.path("CMakeLists.txt")).unwrap();
        sandbox.look(FIX).exits(1).says("lies outside");
        assert_eq!(outside.read("lists.txt"), LEGACY);
    }
}

#[test]
fn projects_whose_cleanest_edits_to_a_shared_file_differ_get_the_literal_ones() {
    let project = |calls: &str| {
        format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nfind_package(CUDA REQUIRED)\n\
             {calls}\n"
        )
    };
    let plain = project("include(../flags.cmake)\ncuda_add_executable(app main.cu)");
    let separable = plain.replace("include(", "set(CUDA_SEPARABLE_COMPILATION ON)\ninclude(");
    let sandbox = Sandbox::checkout(&[
        ("flags.cmake", "list(APPEND CUDA_NVCC_FLAGS -UNDEBUG -G)\n"),
        ("one/CMakeLists.txt", &plain),
        ("two/CMakeLists.txt", &separable),
    ]);
    let alone = |root: &str| {
        sandbox.look(&["--diff", "--root", root]).stdout().contains("APPEND NVCC_FLAGS")
    };
    assert_ne!(alone("one"), alone("two"));
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("flags.cmake"), "list(APPEND NVCC_FLAGS -UNDEBUG -G)\n");
}
