//! What a trace of the old project settles.

use crate::support::{CONFIGURE, RELEASE_ONLY, Sandbox};

const OPENING: &str = "\
cmake_minimum_required(VERSION 3.18)
project(demo CXX)
find_package(CUDA REQUIRED)
";

#[test]
fn a_computed_include_and_a_computed_command_are_followed() {
    let sandbox = Sandbox::from_fixture(&format!(
        "{OPENING}file(STRINGS backend.txt backend)\ninclude(${{backend}})\n\
         -- backend.txt --\ngpu/targets.cmake\n-- kind.txt --\nLIBRARY\n-- solver.cu --\n\
         -- gpu/targets.cmake --\nfile(STRINGS kind.txt kind)\n\
         cmake_language(CALL cuda_add_${{kind}} solver solver.cu)\n"
    ));
    sandbox.look(&["--diff"]).exits(1).says("computed-path");
    let run = sandbox.run(&["--fix", CONFIGURE, RELEASE_ONLY]);
    run.exits(0).says("same-commands").says("Learned from a trace");
    run.says("runs `gpu/targets.cmake`").says("calls `cuda_add_LIBRARY`");
    assert!(!sandbox.read("gpu/targets.cmake").contains("cuda_add_"));
}

#[test]
fn the_options_of_a_packages_macro_are_kept_from_nvcc() {
    let package = Sandbox::new(&[(
        "StrictConfig.cmake",
        "macro(strict_package)\n  add_compile_options(-Wall -Werror)\nendmacro()\n\
         macro(strict_target name)\n  target_compile_options(${name} PRIVATE -Wshadow)\nendmacro()\n",
    )]);
    let sandbox = Sandbox::from_fixture(&format!(
        "{OPENING}find_package(Strict REQUIRED)\nstrict_package()\n\
         cuda_add_library(solver solver.cu api.cpp OPTIONS --use_fast_math)\nstrict_target(solver)\n\
         cuda_add_library(mesh mesh.cu)\n-- mesh.cu --\n-- solver.cu --\n-- api.cpp --\n"
    ));
    let folder = format!("-DStrict_DIR={}", package.path("").display());
    let run = sandbox.run(&["--fix", CONFIGURE, RELEASE_ONLY, &folder]);
    run.exits(0).says("same-commands").says("adds `-Wall -Werror`, which nvcc did not get");
}

#[test]
fn a_step_leaves_no_second_guard() {
    let package = Sandbox::new(&[("StrictConfig.cmake", "add_compile_options(-Wall)\n")]);
    let sandbox = Sandbox::from_fixture(&format!(
        "{OPENING}find_package(Strict REQUIRED)\nadd_subdirectory(mesh)\n\
         cuda_add_library(solver solver.cu)\n-- solver.cu --\n-- mesh/mesh.cu --\n\
         -- mesh/CMakeLists.txt --\ncuda_add_library(mesh mesh.cu)\n"
    ));
    let folder = format!("-DStrict_DIR={}", package.path("").display());
    let fix = ["--fix", CONFIGURE, RELEASE_ONLY, &folder];
    sandbox.run(&[&fix[..], &["--only", "mesh"]].concat()).exits(0);
    sandbox.run(&fix).exits(0);
    assert_eq!(sandbox.read("CMakeLists.txt").matches("The package's compile options").count(), 1);
}
