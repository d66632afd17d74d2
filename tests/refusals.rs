//! The way on from each refusal, and the reference that is made of them.

use std::fmt::Write;

use cumigrate_rules::blockers::{Blocker, blockers};
use itertools::Itertools;
use serde_json::Value;

use crate::support::{
    CONCISE, FIX, LEGACY, Sandbox, assert_doc_is_current, checkout_file, files_below,
};

/// The example without the lines that start with `sign`.
fn project(blocker: &Blocker, sign: char) -> Sandbox {
    let lines = blocker.example.split_inclusive('\n').filter(|line| !line.starts_with(sign));
    let script: String = lines.map(|line| &line[1..]).collect();
    let opening = if script.contains("project(solver") {
        ""
    } else {
        "project(solver C CXX)\nfind_package(CUDA REQUIRED)\n"
    };
    Sandbox::from_fixture(&format!("cmake_minimum_required(VERSION 3.18)\n{opening}{script}"))
}

fn of_projects<'r>(report: &'r Value, field: &'r str) -> impl Iterator<Item = &'r Value> {
    report["projects"].as_array().unwrap().iter().map(move |project| &project[field])
}

fn blockers_in(report: &Value) -> Vec<&str> {
    let findings = of_projects(report, "findings").flat_map(|it| it.as_array().unwrap());
    findings.filter_map(|finding| finding["blocker"].as_str()).collect()
}

#[test]
fn following_each_advice_ends_in_a_migration() {
    for blocker in blockers().iter().filter(|blocker| !blocker.example.is_empty()) {
        let options = blocker.options.iter().map(String::as_str);
        let options = options.chain(["--diff", "--format=json"]).collect_vec();
        let report = project(blocker, '+').run(&options).json();
        assert!(blockers_in(&report).contains(&&*blocker.name), "{}: {report:#}", blocker.name);
        let report = project(blocker, '-').run(&options).json();
        let statuses = of_projects(&report, "status").collect_vec();
        assert_eq!(statuses, ["pending"], "{}: {report:#}", blocker.name);
    }
}

#[test]
fn each_blocker_is_one_that_the_code_names() {
    let code = files_below(&checkout_file("crates/migrate/src")).into_values().concat();
    let code = String::from_utf8(code).unwrap();
    let names = blockers().iter().map(|blocker| &blocker.name);
    let unused = names.filter(|name| !code.contains(&format!("\"{name}\""))).collect_vec();
    assert!(unused.is_empty(), "{unused:?}");
}

#[test]
fn one_run_lists_all_blockers() {
    let script = "set(CUDA_BUILD_EMULATION ON)\n\
                  cuda_add_library(solver solver.cu)\n\
                  set(library mesh mesh.cu)\n\
                  cuda_add_library(${library})\n\
                  add_subdirectory(extern/absent)\n";
    let sandbox = Sandbox::new(&[("CMakeLists.txt", &format!("{LEGACY}{script}"))]);
    let report = sandbox.look(&["--diff", "--format=json"]).exits(1).json();
    let found = blockers_in(&report).into_iter().sorted().dedup().collect_vec();
    assert_eq!(found, ["absent-script", "name-in-list", "obsolete-switch"]);
    sandbox.look(FIX).exits(1).says("cumigrate explain name-in-list");
    sandbox.run(&["explain", "name-in-list"]).exits(0).says("+cuda_add_library(solver ${sources})");
}

#[test]
fn a_script_that_no_project_uses_does_not_decide_the_run() {
    let sandbox = Sandbox::checkout(&[
        ("CMakeLists.txt", LEGACY),
        ("attic/Gpu.cmake", "find_package(CUDA)\ncuda_add_library(old old.cu)\n"),
        ("third_party/fft/CMakeLists.txt", &format!("{LEGACY}cuda_parse_nvcc_options(options)\n")),
    ]);
    sandbox.run(&[FIX, &[CONCISE]].concat()).exits(0).says("no project is seen to use this script");
    assert!(!sandbox.read("CMakeLists.txt").contains("cuda_add_executable"));
    sandbox.look(&["--diff", "third_party/fft"]).exits(1).says("cuda_parse_nvcc_options");
}

const INTRODUCTION: &str = "\
# Refusals

<!-- Made from rules/data/blockers.toml by `UPDATE_DOCS=1 cargo test --test program refusals::`. -->

A refusal names one of the blockers below, and `cumigrate explain NAME` prints its entry. Each example is a
project that is refused, with the edit after which it migrates. [Migration](migration.md#refusals) lists
what else you can do about a refusal.

An example without `project()` stands below `project(solver C CXX)` and `find_package(CUDA REQUIRED)`. A line
`-- path --` begins another file. A blocker has no example if no project is known to reach it, so please
report one that does.
";

#[test]
fn the_reference_is_current() {
    let mut text = INTRODUCTION.to_owned();
    for Blocker { name, advice, example, .. } in blockers() {
        let (first, rest) = advice.split_at(1);
        write!(text, "\n## {name}\n\n{}{rest}.\n", first.to_uppercase()).unwrap();
        if !example.is_empty() {
            write!(text, "\n```diff\n{example}```\n").unwrap();
        }
    }
    assert_doc_is_current("docs/refusals.md", &text);
}
