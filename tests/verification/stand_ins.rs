//! A verdict on a machine that lacks what the project needs.

use super::{HOST_ONLY, Pair, cmake_is_at_least};
use crate::support::{CONFIGURE, Run, Sandbox};

const NEEDY: &str = "\
find_package(Absent 2.1 REQUIRED COMPONENTS core)
find_package(catkin REQUIRED)
catkin_package(LIBRARIES app)
add_dependencies(app ${catkin_EXPORTED_TARGETS})
catkin_add_gtest(checks main.cpp)
target_link_libraries(checks Absent::core)
add_subdirectory(extern/empty)
include(extern/Helpers.cmake)
find_library(LONE_LIBRARY lone)
if(NOT SDK_ROOT)
  message(FATAL_ERROR \"Set SDK_ROOT\")
endif()
if(NOT EXISTS ${SDK_ROOT}/licence)
  message(FATAL_ERROR \"Accept the licence in ${SDK_ROOT}\")
endif()
target_sources(app PRIVATE \"extern/not here.cpp\")
target_link_libraries(app ${Absent_LIBRARIES} ${LONE_LIBRARY})
";

#[test]
fn both_sides_get_the_same_and_each_is_named() {
    let script = format!("{HOST_ONLY}{NEEDY}");
    let pair = Pair::new(&script, &script);
    let files = pair.0.files();
    let run = pair.verify(&["--stand-ins"]);
    if !cmake_is_at_least(3, 24) {
        run.exits(4).says("install 3.24 or newer");
        return;
    }
    run.exits(0).says("verdict: same-commands");
    for stand_in in [
        "the package Absent",
        "the package catkin",
        "the target Absent::core",
        "the command catkin_package",
        "the command catkin_add_gtest",
        "the setting LONE_LIBRARY",
        "the setting SDK_ROOT",
        "the folder extern/empty",
        "the script extern/Helpers.cmake",
        "the file extern/not here.cpp",
        "what the project asks for with \"Accept the licence in SDK_ROOT\"",
    ] {
        run.says(&format!("stand-in: for {stand_in}\n"));
    }
    assert!(pair.0.files() == files);

    pair.edit("${Absent_LIBRARIES} ", "");
    pair.edit("LIBRARIES app", "LIBRARIES other");
    pair.edit(" COMPONENTS core", "");
    let run = pair.verify(&["--stand-ins"]);
    run.exits(3).says("libAbsent.so").says("`catkin_package(LIBRARIES app)` became");
    run.says("searches-for-stand-ins/Absent.core");

    pair.edit(
        "include(extern",
        "message(FATAL_ERROR \"Accept the licence in /other\")\ninclude(extern",
    );
    pair.verify(&["--stand-ins"]).exits(3).says("verdict: broken");
}

#[test]
fn they_are_offered_where_something_is_missing_and_taken_from_the_settings_file() {
    let script = "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\nfind_package(CUDA REQUIRED)\n\
                  find_package(Absent REQUIRED)\nadd_executable(app main.cpp)\n\
                  target_link_libraries(app ${CUDA_LIBRARIES})\n";
    let sandbox = Sandbox::checkout(&[("CMakeLists.txt", script), ("main.cpp", "")]);
    let scratch = tempfile::tempdir().unwrap();
    let summary = |code| {
        let mut command = sandbox.command(".", &["--diff", CONFIGURE, "--format=json"]);
        let report =
            Run(command.env("TMPDIR", scratch.path()).output().unwrap()).exits(code).json();
        report["projects"][0]["summary"].as_str().unwrap().to_owned()
    };
    let unverified = summary(4);
    assert!(unverified.contains("for want of the package Absent"), "{unverified}");
    assert!(unverified.contains("pass --stand-ins"), "{unverified}");
    // The end of CMake's long message, which says what to do.
    assert!(unverified.contains("be sure it has been installed"), "{unverified}");

    sandbox.write("cumigrate.toml", "[verify]\nstand-ins = true\n");
    if cmake_is_at_least(3, 24) {
        assert!(summary(1).contains("- Stand-in for the package Absent."));
    }
}
