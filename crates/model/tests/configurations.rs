//! Which configurations are chosen for a project.

use std::path::Path;

use cumigrate_model::{Configurations, MemoryTree, Project, ProjectVersion};

const HEAD: &str = "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\nfind_package(CUDA)\n";

fn choose(script: &str, given: &[&str]) -> Configurations {
    let tree = MemoryTree::from_fixture(&format!("{HEAD}{script}"));
    let project = Project::load(&tree, Path::new("/CMakeLists.txt"));
    let version = ProjectVersion { project: &project, tree: &tree, is_edited: &|_| false };
    Configurations::choose(&[version], &given.iter().map(|&it| it.to_owned()).collect::<Vec<_>>())
}

/// Each configuration as its settings in a row.
fn settings(script: &str, given: &[&str]) -> Vec<String> {
    let spell = |groups: Vec<Vec<String>>| {
        let mut all = groups.concat();
        all.sort();
        all.dedup();
        all.join(" ")
    };
    choose(script, given).settings.into_iter().map(spell).collect()
}

#[test]
fn a_setting_that_a_test_spells_out_turns_cuda_on_first() {
    let script = "set(BACKEND cpu CACHE STRING \"\")\nstring(TOLOWER ${BACKEND} BACKEND)\n\
                  if(BACKEND MATCHES \"^[Cc]uda$\" AND WITH_GPU)\n cuda_add_executable(a a.cu)\nendif()\n";
    assert_eq!(settings(script, &[])[0], "BACKEND=Cuda WITH_GPU=ON");
}

#[test]
fn switches_that_go_together_share_a_configuration() {
    let script = "option(A \"\" OFF)\noption(B \"\" ON)\noption(TOOLS \"\" ON)\ncuda_add_executable(a a.cu)\n\
                  if(A)\n add_definitions(-DA)\nendif()\nif(NOT B)\n add_definitions(-DB)\nendif()\n\
                  if(LEVEL GREATER 2)\n add_definitions(-DC)\nendif()\n\
                  if(TOOLS)\n add_executable(tool t.cpp)\nendif()\n";
    assert_eq!(settings(script, &[]), ["A=ON B=OFF LEVEL=3", "TOOLS=OFF"]);
    assert_eq!(settings(script, &["A=OFF", "TOOLS:BOOL=ON"]), ["B=OFF LEVEL=3"]);
}

#[test]
fn errors_downloads_results_and_other_platforms_are_kept_clear_of() {
    let script = "cuda_add_executable(a a.cu)\nfind_package(Other)\ncheck_include_file(a.h GOT_A)\n\
                  if(WIN32 AND W)\n add_definitions(-DW)\nendif()\n\
                  if(OTHER_FAST OR GOT_A)\n add_definitions(-DO)\nendif()\n\
                  if(FETCH)\n file(DOWNLOAD url file)\n add_definitions(-DF)\nendif()\n\
                  if(X)\n add_definitions(-DX)\nendif()\nif(Z)\n add_definitions(-DZ)\nendif()\n\
                  if(X AND Z)\n message(FATAL_ERROR \"one of them\")\nendif()\n";
    assert_eq!(settings(script, &[]), ["X=ON", "Z=ON"]);
}

#[test]
fn each_script_that_a_setting_chooses_is_tried() {
    let script = "set(MACHINE laptop CACHE STRING \"\")\ninclude(machines/${MACHINE}.cmake)\n\
                  -- machines/laptop.cmake --\n-- machines/cluster.cmake --\n-- machines/board.cmake --\n\
                  -- other.cmake --\n";
    assert_eq!(settings(script, &[]), ["MACHINE=board", "MACHINE=cluster"]);
}

#[test]
fn the_build_types_are_those_that_the_scripts_name() {
    let script = "set(CUDA_NVCC_FLAGS_PROFILE -lineinfo)\nadd_compile_options($<$<CONFIG:relwithdebinfo>:-g>)\n\
                  if(CMAKE_BUILD_TYPE STREQUAL \"Profile\")\nendif()\n";
    assert_eq!(choose(script, &[]).build_types, ["RelWithDebInfo", "Profile"]);
}

#[test]
fn each_value_that_a_pattern_spells_out_is_tried() {
    let script = "set(KIND low CACHE STRING \"\")\ncuda_add_executable(a a.cu)\n\
                  if(KIND MATCHES \"^(high|mixed)$\")\n add_definitions(-DWIDE)\nendif()\n";
    assert_eq!(settings(script, &[]), ["KIND=high", "KIND=mixed"]);
}

#[test]
fn no_value_is_made_up_for_a_setting_whose_text_is_used() {
    let script = "set(CPU native CACHE STRING \"\")\ncuda_add_executable(a a.cu)\n\
                  if(NOT CPU STREQUAL native)\n add_definitions(-DOTHER)\nendif()\n";
    assert_eq!(settings(script, &[]), ["CPU=NATIVE"]);
    assert!(settings(&format!("{script}add_compile_options(-march=${{CPU}})\n"), &[]).is_empty());
}
