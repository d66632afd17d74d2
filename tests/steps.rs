//! `--only` and `--partial`.

use crate::support::{CONFIGURE, FIX, RELEASE_ONLY, Run, Sandbox};

const PROJECT: &str = r#"cmake_minimum_required(VERSION 3.10)
project(demo CXX)
find_package(CUDA REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -Wall")
add_compile_options(-Wextra)
list(APPEND CUDA_NVCC_FLAGS --use_fast_math -gencode arch=compute_80,code=sm_80)
macro(kernels name)
  cuda_add_library(${name} STATIC ${ARGN})
endmacro()
add_subdirectory(blur)
add_subdirectory(mesh)
add_subdirectory(app)
-- blur/CMakeLists.txt --
kernels(blur blur.cu)
-- blur/blur.cu --
-- mesh/CMakeLists.txt --
kernels(mesh mesh.cu)
-- mesh/mesh.cu --
-- app/CMakeLists.txt --
cuda_add_executable(app main.cu OPTIONS -lineinfo)
target_link_libraries(app blur mesh)
-- app/main.cu --
int main() {}
"#;

const MARK: &str = "# FindCUDA bridge";

fn step(sandbox: &Sandbox, folder: &str) -> Run {
    sandbox.run(&[FIX, &["--only", folder]].concat())
}

#[test]
fn the_last_step_ends_where_one_whole_migration_would() {
    let saved_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let without_last_break = |text: &str| text.trim_end().to_owned();
    let savers: [&dyn Fn(&str) -> String; 3] =
        [&str::to_owned, &saved_on_windows, &without_last_break];
    for save in savers {
        let project = || {
            let sandbox = Sandbox::from_fixture(PROJECT);
            for folder in [".", "blur", "mesh", "app"] {
                let script = format!("{folder}/CMakeLists.txt");
                sandbox.write(&script, save(&sandbox.read(&script)));
            }
            sandbox
        };
        let whole = project();
        whole.run(FIX).exits(0);
        for folders in [["blur", "mesh", "app"], ["app", "blur", "mesh"], ["mesh", "app", "blur"]] {
            let sandbox = project();
            for folder in &folders[..2] {
                step(&sandbox, folder).exits(0);
                assert!(sandbox.read("CMakeLists.txt").contains("\nfind_package(CUDA REQUIRED)"));
                sandbox.look(&["--diff", "--only", folder]).exits(0);
            }
            step(&sandbox, folders[2]).exits(0);
            assert!(sandbox.files() == whole.files(), "{folders:?}");
        }
    }
}

#[test]
fn nvcc_builds_the_same_after_each_step() {
    let sandbox = Sandbox::from_fixture(PROJECT);
    for folder in ["blur", "app", "mesh"] {
        sandbox
            .run(&["--fix", CONFIGURE, RELEASE_ONLY, "--only", folder])
            .exits(0)
            .says("same-commands");
    }
}

#[test]
fn a_partial_migration_leaves_only_what_is_blocked() {
    let call = "cuda_add_executable(app main.cu OPTIONS -lineinfo)";
    let blocked = "set(program app main.cu)\ncuda_add_executable(${program})";
    let sandbox = Sandbox::from_fixture(&PROJECT.replace(call, blocked));
    sandbox.look(FIX).exits(1).says("name-in-list");
    sandbox.run(&[FIX, &["--partial"]].concat()).exits(0).says("FindCUDA stays for now");
    assert!(sandbox.read("CMakeLists.txt").contains("\n  add_library(${name} STATIC"));
    assert!(sandbox.read("app/CMakeLists.txt").contains(blocked));

    sandbox.write("app/CMakeLists.txt", sandbox.read("app/CMakeLists.txt").replace(blocked, call));
    let whole = Sandbox::from_fixture(PROJECT);
    for sandbox in [&sandbox, &whole] {
        sandbox.run(FIX).exits(0);
    }
    assert!(sandbox.files() == whole.files());
}

#[test]
fn an_edit_within_the_bridge_is_kept() {
    let sandbox = Sandbox::from_fixture(PROJECT);
    step(&sandbox, "app").exits(0);
    let edited = sandbox.read("app/CMakeLists.txt").replace("nvcc's host", "NVCC's host");
    sandbox.write("app/CMakeLists.txt", edited);
    sandbox.run(FIX).exits(0).says("has been edited");
    assert!(sandbox.read("app/CMakeLists.txt").contains("NVCC's host"));
    assert!(!sandbox.read("CMakeLists.txt").contains(MARK));
}

#[test]
fn a_path_that_is_not_there_is_an_error() {
    let sandbox = Sandbox::from_fixture(PROJECT);
    sandbox.look(&["--diff", "--only", "absent"]).exits(2).says("absent");
    sandbox.look(&["--diff", "--only", "app/main.cu"]).exits(0).says("No FindCUDA call is left");
}
