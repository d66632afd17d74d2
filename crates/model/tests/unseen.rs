//! What the walk cannot see is unknown, and is listed.

use std::path::Path;

use cumigrate_model::{Cause, Condition, MemoryTree, Project};

fn load(fixture: &str) -> Project {
    Project::load(&MemoryTree::from_fixture(fixture), Path::new("/CMakeLists.txt"))
}

/// The argument of each `message()` that may run.
fn messages(fixture: &str) -> Vec<String> {
    let project = load(fixture);
    let steps = project.steps_named(&["message"]);
    let live = steps.filter(|step| project.logic.reachable(step.when) != Condition::NEVER);
    live.map(|step| step.items[0].value.outline()).collect()
}

#[test]
fn a_variable_is_unknown_once_unseen_code_may_have_set_it() {
    let setters = [
        "ProcessorCount(x_FOUND)",
        "other_packages_macro(RESULT x_FOUND)",
        "cmake_host_system_information(RESULT x_FOUND QUERY HAS_SSE2)",
        "cmake_policy(GET CMP0146 x_FOUND)",
        "cmake_language(EVAL CODE \"set(x_FOUND 1)\")",
        "cmake_path(SET x_FOUND NORMALIZE a/b)",
        "file(DOWNLOAD url file STATUS x_FOUND)",
        "include(Other OPTIONAL RESULT_VARIABLE x_FOUND)",
        "pkg_check_modules(x zlib)",
        "find_package(X)",
        "set(${UNKNOWN}_FOUND 1)",
        "list(${UNKNOWN} x_FOUND 1)",
        "set(name y)\nif(A)\nset(name x_FOUND)\nendif()\nlist(APPEND ${name} 1)",
        "set(name y)\nif(A)\nset(name x_FOUND)\nendif()\nstring(APPEND ${name} 1)",
    ];
    let test = "if(x_FOUND)\nmessage(yes)\nendif()";
    for setter in setters {
        assert_eq!(messages(&format!("set(x_FOUND 0)\n{setter}\n{test}")), ["yes"], "{setter}");
    }
    assert_eq!(messages(&format!("set(x_FOUND 0)\nadd_library(x_FOUND)\n{test}")), [""; 0]);
}

#[test]
fn a_check_in_a_function_leaves_its_result_in_the_cache() {
    let script = "unset(x CACHE)\nfunction(f)\ncheck_include_file(a.h x)\nendfunction()\nf()\n\
                  if(x)\nmessage(yes)\nendif()";
    assert_eq!(messages(script), ["yes"]);
}

#[test]
fn a_test_above_an_unseen_command_says_nothing_below_it() {
    let script = "if(NOT x)\nsearch(x)\nif(x)\nmessage(yes)\nendif()\nendif()";
    assert_eq!(messages(script), ["yes"]);
}

#[test]
fn a_loop_over_an_unknown_list_may_have_run_before() {
    let script = "set(first ON)\nforeach(x ${LIST})\nif(first)\nset(first OFF)\nmessage(first)\n\
                  else()\nmessage(later)\nendif()\nendforeach()";
    assert_eq!(messages(script), ["first", "later"]);
}

#[test]
fn tests_of_one_value_against_different_texts_exclude_each_other() {
    let both = |one: &str, other: &str| {
        !messages(&format!("if({one})\nif({other})\nmessage(both)\nendif()\nendif()")).is_empty()
    };
    assert!(!both("MODE STREQUAL a", "MODE STREQUAL b"));
    assert!(!both("MODE STREQUAL a", "\"b\" STREQUAL \"${MODE}\""));
    assert!(!both("MODE STREQUAL a", "NOT \"a\" STREQUAL \"${MODE}\""));
    assert!(!both("BITS EQUAL 32", "BITS EQUAL 64"));
    assert!(!both("V VERSION_EQUAL 1.2", "V VERSION_EQUAL 1.3"));
    assert!(both("V VERSION_EQUAL 1.2", "V VERSION_EQUAL 1.2.0"));
    assert!(both("MODE STREQUAL a", "KIND STREQUAL b"));
    let elements = "foreach(x ${LIST})\nif(x STREQUAL a)\nset(A 1)\nendif()\nif(x STREQUAL b)\n\
                    set(B 1)\nendif()\nendforeach()\nif(A AND B)\nmessage(both)\nendif()";
    assert_eq!(messages(&format!("set(A 0)\nset(B 0)\n{elements}")), ["both"]);
}

#[test]
fn a_comparison_reads_a_variable_that_is_named_like_a_constant() {
    assert_eq!(messages("set(n 3)\nif(n STREQUAL 3)\nmessage(three)\nendif()"), ["three"]);
}

#[test]
fn each_script_that_a_setting_can_choose_runs_under_its_value() {
    let files = "-- in/a.cmake --\nmessage(a)\n-- in/b.cmake --\nmessage(b cuda)\n\
                 -- in/a/CMakeLists.txt --\nmessage(a)\n-- in/b/CMakeLists.txt --\nmessage(b)\n";
    let choices = [
        ("a", "include(in/${X}.cmake)"),
        ("a", "add_subdirectory(${CMAKE_SOURCE_DIR}/in/${X})"),
        ("a", "set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/in)\ninclude(${X})"),
        ("in/a.cmake", "include(${X})"),
    ];
    for (default, choice) in choices {
        let project = load(&format!("set(X {default} CACHE STRING \"\")\n{choice}\n{files}"));
        let runs: Vec<_> = project.steps_named(&["message"]).map(|step| step.when).collect();
        assert_eq!(runs.len(), 2, "{choice}");
        assert_eq!(runs[0], project.logic.not(runs[1]), "{choice}");
    }
}

#[test]
fn what_was_not_followed_is_listed_with_its_cause() {
    let cases = [
        ("catkin_package()", Cause::Command),
        ("function(f)\nf()\nendfunction()\nf()", Cause::SkippedCall),
        ("cmake_language(DEFER CALL g)", Cause::SkippedCall),
        ("include(${OTHER_USE_FILE})", Cause::ComputedPath),
        ("add_subdirectory(tools)", Cause::Absent("/tools".into())),
        ("include(flags.cmake)", Cause::Absent("/flags.cmake".into())),
        ("include(Catch)", Cause::Module),
        ("set(${NAME} 1)", Cause::ComputedName),
        ("set(x a b)\nlist(REVERSE x)", Cause::InexactList),
        ("foreach(x ${LIST})\nendforeach()", Cause::Rounds),
        ("string(REPLACE a b x ${TEXT})", Cause::Operation),
    ];
    for (script, cause) in cases {
        let causes: Vec<_> = load(script).unseen.into_iter().map(|it| it.cause).collect();
        assert_eq!(causes, [cause], "{script}");
    }
    let seen = "include(GNUInstallDirs)\nset(x a b)\nlist(REMOVE_ITEM x a)\nadd_library(${x} a.c)";
    assert_eq!(load(seen).unseen, []);
}

#[test]
fn a_costly_loop_is_only_followed_if_it_reaches_cuda() {
    let costly = "set(x start)\nforeach(a RANGE 40)\nforeach(b RANGE 40)\nforeach(c RANGE 40)\n\
                  set(x ${a})\nendforeach()\nendforeach()\nendforeach()\nset(y ${x})\n";
    assert_eq!(messages(&format!("{costly}message(${{y}})")), ["?"]);
    assert_eq!(messages(&format!("{costly}message(${{y}})\nset(CUDA_NVCC_FLAGS ${{y}})")), ["40"]);
}
