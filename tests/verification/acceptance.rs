//! Differences that `cumigrate.toml` accepts.

use crate::support::{CONFIGURE, RELEASE_ONLY, Sandbox};

/// The migration cannot know that a program of the project's own looks for the old command.
const PROJECT: &str = r#"cmake_minimum_required(VERSION 3.18)
project(demo CXX)
find_package(CUDA REQUIRED)
execute_process(COMMAND grep -c "^cuda_add" ${CMAKE_CURRENT_LIST_FILE}
  OUTPUT_VARIABLE calls OUTPUT_STRIP_TRAILING_WHITESPACE)
add_definitions(-DCALLS=${calls})
cuda_add_executable(app main.cu)
-- main.cu --
int main() {}
"#;

#[test]
fn an_accepted_difference_is_listed_with_its_reason() {
    let sandbox = Sandbox::from_fixture(PROJECT);
    let report = sandbox.look(&["--fix", CONFIGURE, RELEASE_ONLY, "--format=json"]).exits(3).json();
    let differences = report["projects"][0]["verification"]["differences"].as_array().unwrap();
    let accept = |target: &str| {
        let entries = differences.iter().map(|it| {
            let name = &it["name"];
            format!("[[verify.accept]]\ndifference = {name}\ntarget = '{target}'\nreason = 'Only printed'\n")
        });
        sandbox.write("cumigrate.toml", entries.collect::<Vec<_>>().concat());
    };
    accept("other");
    sandbox.look(&["--fix", CONFIGURE, RELEASE_ONLY]).exits(3).says("[[verify.accept]]");
    accept("app");
    let run = sandbox.run(&["--fix", CONFIGURE, RELEASE_ONLY]);
    run.exits(0).says("same-commands");
    assert!(run.stdout().contains("Only printed"), "{}", run.all());

    let before = Sandbox::from_fixture(PROJECT);
    let before_path = before.path("").display().to_string();
    let by_hand = sandbox.look(&["verify", &before_path, ".", CONFIGURE, RELEASE_ONLY]);
    by_hand.exits(0).says("Only printed");
}

#[test]
fn an_acceptance_needs_a_reason() {
    let sandbox = Sandbox::from_fixture(PROJECT);
    sandbox.write("cumigrate.toml", "[[verify.accept]]\ndifference = 'lost definition A'\n");
    sandbox.look(&["--diff"]).exits(2).says("cumigrate.toml").says("reason");
}

#[test]
fn a_refusal_that_is_accepted_for_one_target_still_holds_for_another() {
    let sandbox = Sandbox::from_fixture(
        "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\nfind_package(CUDA REQUIRED)\n\
         include_directories(SYSTEM vendor)\ninclude_directories(include)\n\
         cuda_add_library(blur blur.cu)\ncuda_add_library(mesh mesh.cu)\n\
         -- blur.cu --\n#include <tile.h>\n-- mesh.cu --\n#include <tile.h>\n\
         -- vendor/tile.h --\n// 16\n-- include/tile.h --\n// 32\n",
    );
    let mut settings = String::new();
    for target in ["blur", "mesh"] {
        let run = sandbox.look(&["--diff"]);
        let output = run.says("changed-build").says(&format!("for `{target}`")).all();
        let name = output.split("[[verify.accept]] is ").nth(1).unwrap().lines().next().unwrap();
        settings += &["[[verify.accept]]\nreason = 'Alike'\ndifference = ", name, "\n"].concat();
        sandbox.write("cumigrate.toml", &settings);
    }
    sandbox.look(&["--diff"]).says("+add_library(mesh").says("which is accepted");
}
