//! The hooks of `.pre-commit-hooks.yaml`, run by the real pre-commit.

#[cfg(unix)]
mod release;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{FIX, LEGACY, Run, Sandbox, checkout_file};

fn pre_commit(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    pre_commit_with(sandbox, arguments, &[])
}

fn pre_commit_with(sandbox: &Sandbox, arguments: &[&str], variables: &[(&str, &OsStr)]) -> Run {
    sandbox.git(".", &["add", "--all"]);
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new("pre-commit");
    command.args(arguments).current_dir(sandbox.path(".")).env("PRE_COMMIT_HOME", home.path());
    // What is tested is that the hook installs, not how fast it then is.
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").envs(variables.iter().copied());
    command.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("hook"));
    Run(command.output().expect("the tests need pre-commit; scripts/test installs it"))
}

/// Sets up the same hooks to run the program under test, which saves building it again.
fn use_built_program(sandbox: &Sandbox, in_parallel: bool) {
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_cumigrate")).unwrap();
    let hooks = fs::read_to_string(checkout_file(".pre-commit-hooks.yaml"))
        .unwrap()
        .replace("entry: cumigrate", &format!("entry: >\n    {program}"))
        .replace("language: python", "language: system")
        .replace("require_serial: true", &format!("require_serial: {}", !in_parallel))
        .replace('\n', "\n  ");
    sandbox.write(".pre-commit-config.yaml", format!("repos:\n- repo: local\n  hooks:\n  {hooks}"));
}

/// A project whose top only loads FindCUDA, with a target in each of its folders.
fn add_project(sandbox: &Sandbox, name: &str, folders: usize) {
    let mut top = LEGACY.replace("cuda_add_executable(demo demo.cu)\n", "");
    for folder in (0..folders).map(|index| format!("part{index}")) {
        top.extend(["add_subdirectory(", &folder, ")\n"]);
        let script = format!("cuda_add_library({folder} part.cu)\n");
        sandbox.write(format!("{name}/{folder}/CMakeLists.txt"), script);
    }
    sandbox.write(format!("{name}/CMakeLists.txt"), top);
}

#[test]
#[ignore = "compiles the program once more; scripts/check-installs runs it"]
fn try_repo_installs_and_runs_both() {
    let sandbox = Sandbox::checkout(&[]);
    add_project(&sandbox, "app", 2);
    let checkout = checkout_file("");
    let run = pre_commit(&sandbox, &["try-repo", checkout.to_str().unwrap(), "--all-files"]);
    run.exits(1).says("- hook id: cumigrate\n- exit code: 1").says("warning[legacy-target]");
    run.says("- hook id: cumigrate-fix\n- files were modified by this hook");
    run.says("Migrated app without verifying");
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_changed_file_limits_the_findings_but_not_the_fix() {
    let sandbox = Sandbox::checkout(&[("other/CMakeLists.txt", LEGACY)]);
    add_project(&sandbox, "app", 2);
    use_built_program(&sandbox, false);
    let run = |hook| pre_commit(&sandbox, &["run", hook, "--files", "app/part1/CMakeLists.txt"]);

    run("cumigrate").exits(1).says("app/part1/CMakeLists.txt:1:1").says(": 1 warning.");
    run("cumigrate-fix").exits(1).says("wrote 3 files");
    assert_eq!(sandbox.read("other/CMakeLists.txt"), LEGACY);
    run("cumigrate").exits(0);
    run("cumigrate-fix").exits(0);
}

#[test]
fn a_changed_build_script_is_checked_with_its_project() {
    let sandbox = Sandbox::checkout(&[
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(demo CUDA)\n"),
        (".github/workflows/ci.yml", "run: cmake -DCUDA_TOOLKIT_ROOT_DIR=/opt/cuda\n"),
    ]);
    use_built_program(&sandbox, false);
    let run = pre_commit(&sandbox, &["run", "cumigrate", "--files", ".github/workflows/ci.yml"]);
    run.exits(1).says("stale-setting");
}

#[test]
fn excluded_and_unrelated_files_pass() {
    let sandbox = Sandbox::checkout(&[
        ("cumigrate.toml", "exclude = ['vendor']"),
        ("vendor/CMakeLists.txt", LEGACY),
        ("_deps/x-src/CMakeLists.txt", LEGACY),
        ("config.h.cmake", "#cmakedefine HAVE_CUDA\nint x;\n"),
        ("Dockerfile", "FROM scratch\n"),
    ]);
    use_built_program(&sandbox, false);
    pre_commit(&sandbox, &["run", "--all-files"]).exits(0);
}

#[test]
fn parallel_batches_give_the_result_of_one_run() {
    let [batched, whole] = [(); 2].map(|()| {
        let sandbox = Sandbox::checkout(&[]);
        for name in ["a", "b", "c"] {
            add_project(&sandbox, name, 20);
        }
        use_built_program(&sandbox, true);
        sandbox
    });
    let run = pre_commit(&batched, &["run", "cumigrate-fix", "--all-files"]);
    whole.run(FIX).exits(0);
    assert!(batched.files() == whole.files(), "{}", run.all());
    assert!(!run.says("files were modified").all().contains("exit code"), "{}", run.all());
}
