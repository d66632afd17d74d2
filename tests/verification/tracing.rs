//! What a trace of the old project settles.

use crate::support::{CONFIGURE, Sandbox};

const OPENING: &str = "\
cmake_minimum_required(VERSION 3.18)
project(demo CXX)
find_package(CUDA REQUIRED)
";

#[test]
fn a_computed_include_and_a_computed_command_are_followed() {
    let sandbox = Sandbox::from_fixture(&format!(
        "{OPENING}file(STRINGS backend.txt backend)\ninclude(${{backend}})\n\
         -- backend.txt --\ngpu/targets.cmake\n-- kind.txt --\nlibrary\n-- solver.cu --\n\
         -- gpu/targets.cmake --\nfile(STRINGS kind.txt kind)\n\
         cmake_language(CALL cuda_add_${{kind}} solver solver.cu)\n"
    ));
    sandbox.look(&["--diff"]).exits(1).says("computed-path");
    let run = sandbox.run(&["--fix", CONFIGURE]);
    run.exits(0).says("same-commands").says("Learned from a trace");
    run.says("runs `gpu/targets.cmake`").says("calls `cuda_add_library`");
    assert!(!sandbox.read("gpu/targets.cmake").contains("cuda_add_"));
}

#[test]
fn the_options_of_a_packages_macro_are_kept_from_nvcc() {
    let package = Sandbox::new(&[(
        "StrictConfig.cmake",
        "macro(strict_package)\n  add_compile_options(-Wall -Werror)\nendmacro()\n",
    )]);
    let sandbox = Sandbox::from_fixture(&format!(
        "{OPENING}find_package(Strict REQUIRED)\nstrict_package()\n\
         cuda_add_library(solver solver.cu api.cpp)\n-- solver.cu --\n-- api.cpp --\n"
    ));
    let folder = format!("-DStrict_DIR={}", package.path("").display());
    let run = sandbox.run(&["--fix", CONFIGURE, &folder]);
    run.exits(0).says("same-commands").says("adds `-Wall -Werror`, which nvcc did not get");
}
