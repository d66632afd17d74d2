//! What each style keeps, as real CMake and nvcc see it.

use std::process::Command;

use crate::support::{FIX, Run, Sandbox};

const PROJECT: &str = "\
cmake_minimum_required(VERSION 3.10)
project(demo CXX)
find_package(CUDA REQUIRED)
set(CUDA_PROPAGATE_HOST_FLAGS OFF)
list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80)
cuda_add_executable(app main.cu)
";

const KERNELS: &str = "\
#include <cassert>
extern \"C\" __global__ void checked(int *x) { assert(*x > 0); *x = 1; }
extern \"C\" __global__ void unchecked(int *x) { *x = 1; }
int main() {}
";

fn project() -> Sandbox {
    Sandbox::checkout(&[("CMakeLists.txt", PROJECT), ("main.cu", KERNELS)])
}

#[test]
fn the_modern_style_lists_its_changes_and_names_the_kernels_that_they_touch() {
    let sandbox = project();
    let run = sandbox.run(&["--fix", "--style=modern"]);
    run.exits(0).says("Changed on purpose by the modern style").says("-O3 -DNDEBUG");
    let output = run.stdout();
    let kernels = output.lines().find(|line| line.contains("changes the machine code of")).unwrap();
    assert!(kernels.contains("`checked`") && !kernels.contains("`unchecked`"), "{kernels}");
    assert!(!sandbox.read("CMakeLists.txt").contains("CMAKE_CUDA_FLAGS_RELEASE"));
}

#[test]
fn builders_replace_the_architectures() {
    let sandbox = project();
    sandbox.run(FIX).exits(0);
    let commands = |folder: &str, options: &[&str], environment: &[(&str, &str)]| {
        let mut cmake = Command::new("cmake");
        cmake.args(["-B", folder, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]).args(options);
        cmake.current_dir(sandbox.path(".")).envs(environment.iter().copied());
        Run(cmake.output().expect("the tests need cmake")).exits(0);
        sandbox.read(&format!("{folder}/compile_commands.json"))
    };
    let by_option = commands("option", &["-DCMAKE_CUDA_ARCHITECTURES=86"], &[]);
    let by_environment = commands("environment", &[], &[("CUDAARCHS", "86")]);
    for commands in [by_option, by_environment] {
        assert!(commands.contains("sm_86") && !commands.contains("sm_80"), "{commands}");
    }
}
