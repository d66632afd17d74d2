//! `--fix` and `--diff` on several projects: side by side, each with its own options, and once.

use std::os::unix::fs::symlink;

use crate::compatibility::assert_has_fields_of;
use crate::support::{CONFIGURE, Run, Sandbox, stored_sample};

const KEPT: &str = "an earlier run gave this verdict";

/// Uses the toolkit without nvcc, which makes it quick to configure.
fn project(more: &str) -> String {
    format!(
        "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\nfind_package(CUDA REQUIRED)\n\
         add_executable(app main.cpp)\ntarget_link_libraries(app ${{CUDA_LIBRARIES}})\n{more}\n"
    )
}

fn repository(projects: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::checkout(&[]);
    for (name, more) in projects {
        sandbox.write(format!("{name}/CMakeLists.txt"), project(more));
        sandbox.write(format!("{name}/main.cpp"), "int main() {}\n");
    }
    sandbox
}

/// With the logs of failures in a folder that goes away.
fn run(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let scratch = tempfile::tempdir().unwrap();
    Run(sandbox.command(".", arguments).env("TMPDIR", scratch.path()).output().unwrap())
}

#[test]
fn each_project_has_its_own_options_and_fate_and_is_verified_once() {
    let needs_key = "if(NOT KEY)\n  message(FATAL_ERROR \"no key\")\nendif()";
    let sandbox = repository(&[("keyed", needs_key), ("locked", needs_key), ("plain", "")]);
    sandbox.write("keyed/cumigrate.toml", "[verify.definitions]\nKEY = true\n");
    let first = run(&sandbox, &["--diff", CONFIGURE, "--jobs=2"]);
    first.exits(4).says("Verifying 3 projects with 2 jobs").says(" left)").says("[3/3] ");
    assert!(!first.all().contains(KEPT));

    sandbox.write("plain/main.cpp", "int main() { return 0; }\n");
    sandbox.write("unrelated/notes.txt", "");
    let second = run(&sandbox, &["--fix", CONFIGURE, "--format=json"]);
    let report = second.exits(4).json();
    let fates = report["projects"].as_array().unwrap().iter().map(|project| {
        (project["status"].as_str().unwrap(), project["verification"].to_string().contains(KEPT))
    });
    let expected = [("fixed", true), ("unverified", false), ("fixed", false)];
    assert_eq!(fates.collect::<Vec<_>>(), expected);
    assert_eq!(sandbox.read("locked/CMakeLists.txt"), project(needs_key));
}

#[test]
fn a_verdict_is_not_taken_for_other_options_or_tools() {
    let sandbox = repository(&[("app", "")]);
    let is_kept = |more: &[&str], flags: &str| {
        let mut command = sandbox.command(".", &[&["--diff", CONFIGURE], more].concat());
        Run(command.env("LDFLAGS", flags).output().unwrap()).exits(1).all().contains(KEPT)
    };
    assert!(!is_kept(&[], "") && is_kept(&["--jobs=1"], ""));
    assert!(!is_kept(&["-DA=1"], "") && !is_kept(&[], "-s") && !is_kept(&["--no-cache"], ""));
}

#[test]
fn a_cache_inside_the_project_is_no_part_of_the_key() {
    let sandbox = repository(&[(".", "")]);
    let arguments = ["--diff", CONFIGURE, "--cache-dir=cache"];
    run(&sandbox, &arguments).exits(1);
    run(&sandbox, &arguments).exits(1).says(KEPT);
}

#[test]
fn a_kept_verdict_of_version_1_gives_its_evidence() {
    let sandbox = repository(&[("app", "")]);
    let arguments = ["--diff", CONFIGURE, "--cache-dir=cache", "--format=json"];
    run(&sandbox, &arguments).exits(1);
    let mut files = sandbox.files().into_keys();
    let kept = files.find(|path| path.extension().is_some_and(|it| it == "json")).unwrap();

    sandbox.write(&kept, stored_sample("verdict-1.json"));
    let report = run(&sandbox, &arguments).exits(3).says(KEPT).json();
    let sample: serde_json::Value = stored_sample("report-1.json").parse().unwrap();
    assert_has_fields_of(&report["projects"][0], &sample["projects"][1]);

    sandbox.write(&kept, "{");
    run(&sandbox, &arguments).exits(1);
}

#[test]
fn a_file_edited_during_verification_is_not_overwritten() {
    let sandbox = repository(&[("app", "")]);
    let script = sandbox.path("app/CMakeLists.txt");
    // Stands in for a person with an editor.
    let edit = format!("file(APPEND \"{}\" \"# edited\\n\")", script.display());
    sandbox.write("app/CMakeLists.txt", project(&edit));
    run(&sandbox, &["--fix", CONFIGURE]).exits(2).says("has changed since it was read");
    assert!(sandbox.read("app/CMakeLists.txt").starts_with(&(project(&edit) + "# edited\n")));
}

#[test]
fn the_copy_holds_what_the_project_needs_and_no_way_out() {
    let checks = "\
foreach(file ../data/named.txt linked/seen.txt)
  file(READ ${CMAKE_SOURCE_DIR}/${file} text)
  file(WRITE ${CMAKE_SOURCE_DIR}/${file} changed)
endforeach()
execute_process(COMMAND ls WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/linked/back OUTPUT_QUIET)
execute_process(COMMAND sh -c \"cd .. && ls\" OUTPUT_VARIABLE all WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
if(all MATCHES other OR NOT all MATCHES headers)
  message(FATAL_ERROR \"the copy holds ${all}\")
endif()";
    let (sandbox, outside) =
        (repository(&[("app", checks)]), Sandbox::new(&[("seen.txt", "kept")]));
    sandbox.write("app/main.cpp", "#include \"../headers/a.h\"\nint main() {}\n");
    for file in ["data/named.txt", "headers/a.h", "other/file.txt"] {
        sandbox.write(file, "// kept\n");
    }
    symlink(outside.path("."), sandbox.path("app/linked")).unwrap();
    symlink(sandbox.path("app"), outside.path("back")).unwrap();

    run(&sandbox, &["--fix", CONFIGURE]).exits(0).says("verdict: same-commands");
    assert_eq!([sandbox.read("data/named.txt"), outside.read("seen.txt")], ["// kept\n", "kept"]);
}

#[test]
fn a_file_that_no_script_names_is_found_in_a_copy_of_the_whole_repository() {
    let unseen = "file(STRINGS where.txt place)\nfile(READ ${place} text)";
    let sandbox = repository(&[("app", unseen)]);
    sandbox.write("app/where.txt", "../data/table.txt\n");
    sandbox.write("data/table.txt", "");
    run(&sandbox, &["--fix", CONFIGURE]).exits(0).says("verdict: same-commands");
}

/// A project, and in `probe` another that it configures.
fn with_a_probe(caller: &str) -> Sandbox {
    let sandbox = repository(&[("probe", "")]);
    let call = "try_compile(works ${PROJECT_BINARY_DIR}/probe ${PROJECT_SOURCE_DIR}/probe demo)\n";
    sandbox.write("CMakeLists.txt", format!("{caller}{call}add_definitions(-DWORKS=${{works}})\n"));
    sandbox.write("main.cpp", "int main() {}\n");
    sandbox
}

#[test]
fn a_probe_is_verified_with_its_caller_and_shares_its_fate() {
    let plain =
        "cmake_minimum_required(VERSION 3.18)\nproject(top CXX)\nadd_executable(app main.cpp)\n";
    let sandbox = with_a_probe(plain);
    run(&sandbox, &["--diff", CONFIGURE]).exits(1).says("Verifying 2 projects");

    // A probe cannot enable a language that its caller has not.
    sandbox.write("probe/CMakeLists.txt", project("cuda_add_library(kernels k.cu)"));
    sandbox.write("probe/k.cu", "");
    let files = sandbox.files();
    run(&sandbox, &["--fix", CONFIGURE]).exits(3).says("verdict: broken");
    assert!(sandbox.files() == files);

    let sandbox = with_a_probe(&project("cuda_parse_nvcc_options(flags -O3)"));
    sandbox
        .look(&["--fix", "--verify=none"])
        .exits(1)
        .says("Left this project and probe unchanged");
}
