//! Cubin and fatbin files for a CMake before 3.27.

use crate::support::{RELEASE_ONLY, Sandbox};

#[test]
fn a_custom_command_makes_the_same_files() {
    let sandbox = Sandbox::from_fixture(
        r#"cmake_minimum_required(VERSION 3.18)
project(demo CXX)
find_package(CUDA REQUIRED)
set(CMAKE_CXX_FLAGS "-Wall -std=c++11")
set(CUDA_NVCC_FLAGS "-arch=sm_80 --use_fast_math")
add_definitions(-DTILE=16)
cuda_compile_cubin(cubins blur.cu OPTIONS -DOFFSET=2)
add_custom_target(kernels ALL DEPENDS ${cubins})
-- blur.cu --
__global__ void blur(float *x) { x[OFFSET] /= TILE; }
"#,
    );
    sandbox
        .run(&["--fix", RELEASE_ONLY, "--cmake-minimum=3.18"])
        .exits(0)
        .says("verdict: identical");
    assert!(sandbox.read("CMakeLists.txt").starts_with("cmake_minimum_required(VERSION 3.18)"));
}
