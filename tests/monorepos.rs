//! Many projects in one run: which are modelled, and shards and patches.

use std::fs;

use serde_json::Value;

use crate::support::{FIX, LEGACY, Run, Sandbox, stored_sample};

const PLAIN: &str = "cmake_minimum_required(VERSION 3.18)\nproject(plain CXX)\n";
const GPU_MODULE: &str = "\
find_package(CUDA REQUIRED)
macro(add_gpu_program name)
  cuda_add_executable(${name} ${name}.cu)
endmacro()
";

fn paths(report: &Value) -> Vec<&str> {
    let projects = report["projects"].as_array().unwrap();
    projects.iter().map(|project| project["path"].as_str().unwrap()).collect()
}

/// Twelve projects on their own, three that share a module, one refused, and two without CUDA.
pub fn monorepo() -> Sandbox {
    let sandbox = Sandbox::checkout(&[
        ("cmake/Gpu.cmake", GPU_MODULE),
        ("broken/CMakeLists.txt", &format!("{LEGACY}if(\n")),
        ("plain/a/CMakeLists.txt", PLAIN),
        ("plain/b/CMakeLists.txt", PLAIN),
    ]);
    for number in 0..12 {
        sandbox.write(format!("apps/p{number}/CMakeLists.txt"), LEGACY);
    }
    for name in ["x", "y", "z"] {
        let script = format!("{PLAIN}include(../../cmake/Gpu.cmake)\nadd_gpu_program(app)\n");
        sandbox.write(format!("tied/{name}/CMakeLists.txt"), script);
    }
    sandbox
}

#[test]
fn a_project_without_cuda_is_only_parsed_if_it_is_named() {
    let sandbox = Sandbox::checkout(&[("a/CMakeLists.txt", "if(\n"), ("b/CMakeLists.txt", PLAIN)]);
    sandbox.run(&[]).exits(0).says("Skipped 2 projects without CUDA");
    sandbox.run(&["--diff"]).exits(0).says("Nothing to migrate");
    for path in ["a", "a/CMakeLists.txt"] {
        sandbox.run(&[path]).exits(1).says("syntax-error");
    }
}

#[test]
fn a_project_that_only_reaches_cuda_is_migrated_with_the_file_it_reaches() {
    let ways = [
        "include(../shared/Gpu.cmake)",
        "set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/../shared)\nINCLUDE ( Gpu )",
        "list(APPEND CMAKE_MODULE_PATH ../shared)\nfind_package(Device)",
        "get_filename_component(up ${CMAKE_SOURCE_DIR} DIRECTORY)\ninclude(\"${up}/shared/Gpu.cmake\")",
        "file(GLOB modules ../shared/G*.cmake)\nforeach(m ${modules})\ninclude(${m})\nendforeach()",
        "include(../shared/Prelude.cmake)\ninclude(Gpu)",
        "include(.hidden/setup.cmake)",
        "include(setup.txt)",
        "add_subdirectory(../library library)",
    ];
    for way in ways {
        let sandbox = Sandbox::checkout(&[
            ("shared/Gpu.cmake", GPU_MODULE),
            ("shared/FindDevice.cmake", "include(${CMAKE_CURRENT_LIST_DIR}/Gpu.cmake)\n"),
            ("shared/Prelude.cmake", "set(CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})\n"),
            ("library/CMakeLists.txt", "include(../shared/Gpu.cmake)\n"),
            ("named/CMakeLists.txt", &format!("{PLAIN}{}\nadd_gpu_program(a)\n", ways[0])),
            ("user/.hidden/setup.cmake", ways[0]),
            ("user/setup.txt", ways[0]),
            ("user/CMakeLists.txt", &format!("{PLAIN}{way}\nadd_gpu_program(a)\n")),
        ]);
        for path in [".", "named"] {
            let report = sandbox.run(&["--diff", "--format=json", path]).json();
            assert!(paths(&report).contains(&"user"), "{way} from {path}: {report:#}");
        }
    }
}

/// Runs each shard, and returns the files with their reports.
fn run_shards(sandbox: &Sandbox, arguments: &[&str], count: usize) -> Vec<String> {
    let shard = |number| {
        let shard = format!("--shard={number}/{count}");
        let run = sandbox.run(&[arguments, &["--format=json", &shard]].concat());
        sandbox.write(format!("{number}.json"), run.stdout());
        format!("{number}.json")
    };
    (1..=count).map(shard).collect()
}

fn merge(sandbox: &Sandbox, arguments: &[String]) -> Run {
    Run(sandbox.command(".", &["merge"]).args(arguments).output().unwrap())
}

#[test]
fn merged_shards_give_the_report_of_one_whole_run() {
    for (arguments, count) in [(&[][..], 2), (&["--diff"], 2), (&["--diff"], 5)] {
        let sandbox = monorepo();
        let files = run_shards(&sandbox, arguments, count);
        let reports = files.iter().map(|file| sandbox.read(file).parse().unwrap());
        let reports: Vec<Value> = reports.collect();
        let holders = |start: &str| {
            let holds = |it: &&Value| paths(it).iter().any(|path| path.starts_with(start));
            reports.iter().filter(holds).count()
        };
        assert!(holders("apps/") > count / 2, "most shards have work");
        assert_eq!(holders("tied/"), 1, "projects that share a file stay together");
        let mut listed: Vec<_> = reports.iter().flat_map(paths).collect();
        listed.sort_unstable();
        let whole = sandbox.run(&[arguments, &["--format=json"]].concat()).json();
        assert_eq!(listed, paths(&whole), "each project is in one shard");

        for format in ["--format=json", "--format=html", "--format=sarif"] {
            let whole = sandbox.run(&[arguments, &[format]].concat());
            let merged = merge(&sandbox, &[files.as_slice(), &[format.to_owned()]].concat());
            assert_eq!(merged.exits(1).stdout(), whole.stdout());
        }
    }
}

#[test]
fn shards_that_fix_one_tree_in_turn_give_the_same_as_one_run() {
    let (sharded, whole) = (monorepo(), monorepo());
    let files = run_shards(&sharded, FIX, 4);
    let expected = whole.run(&["--fix", "--verify=none", "--format=json"]);
    expected.exits(1).says("18 projects: 15 fixed, 1 refused, 2 without CUDA.");
    assert_eq!(merge(&sharded, &files).json(), expected.json());
}

#[test]
fn a_project_stays_in_its_shard_when_others_go() {
    let sandbox = monorepo();
    let shard = || sandbox.run(&["--format=json", "--shard=2/3"]).json();
    let before = shard();
    fs::remove_dir_all(sandbox.path(paths(&before)[0])).unwrap();
    assert_eq!(paths(&shard()), paths(&before)[1..]);
}

#[test]
fn merge_names_what_is_missing_or_does_not_belong() {
    let sandbox = monorepo();
    run_shards(&sandbox, &[], 3);
    sandbox.write("2.json", &sandbox.read("2.json")[..100]);
    let partial = sandbox.run(&["merge", "1.json", "2.json", "3.json"]);
    partial.exits(2).says("cannot read the report 2.json").says("shard 2/3 is missing");
    assert!(!paths(&partial.json()).is_empty());

    sandbox.write("rejected.json", stored_sample("report-1.json").replace("1/1", "1/2"));
    sandbox.run(&["merge", "rejected.json"]).exits(2).says("shard 2/2 is missing");

    sandbox.run(&["merge", "1.json", "1.json"]).exits(2).says("both shard 1/3");
    run_shards(&sandbox, &["--diff"], 2);
    sandbox.run(&["merge", "1.json", "3.json"]).exits(2).says("not of one run");
    sandbox.run(&["--shard=4/3"]).exits(2).says("expected K/N");
    sandbox.run(&["merge", "1.json", "--format=full"]).exits(2).says("json, sarif");
}

#[test]
fn each_project_gets_a_patch_that_applies_on_its_own() {
    let (patched, fixed, out) = (monorepo(), monorepo(), Sandbox::new(&[]));
    let patches = format!("--patches={}", out.path("review").display());
    assert_eq!(patched.look(&["--diff", &patches]).exits(1).stdout(), "");
    fixed.run(FIX).exits(1);

    let files = out.files();
    let patches = files.iter().filter(|(path, _)| path.extension().unwrap() == "patch");
    assert_eq!(patches.clone().count(), 13, "the projects that share a file share a patch");
    patches.rev().for_each(|(_, patch)| patched.apply(".", patch));
    assert_eq!(patched.files(), fixed.files());
    assert!(out.read("review/apps--p3.patch").starts_with("--- a/apps/p3/CMakeLists.txt\n"));
    assert!(out.read("review/apps--p3.md").contains("FindCUDA"));
}

#[test]
fn an_earlier_patch_goes_if_its_project_no_longer_passes() {
    let sandbox = Sandbox::checkout(&[("a/CMakeLists.txt", LEGACY), ("b/CMakeLists.txt", LEGACY)]);
    sandbox.run(&[FIX, &["--patches=review"]].concat()).exits(0).says("its patch in review");
    sandbox.write("b/CMakeLists.txt", format!("{LEGACY}if(\n"));
    sandbox.run(&[FIX, &["--patches=review"]].concat()).exits(1);
    let left = ["a.patch", "a.md", "b.patch", "b.md"]
        .map(|name| sandbox.path("review").join(name).exists());
    assert_eq!(left, [true, true, false, false]);
}
