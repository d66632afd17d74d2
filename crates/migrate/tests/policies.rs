//! A policy that would change a project is kept, and only such a one.

use std::path::Path;

use cumigrate_migrate::{Options, Outcome, plan};
use cumigrate_model::{MemoryTree, Project};
use regex::regex;

/// The policy that the migration of a project with this code keeps.
fn kept(minimum: &str, code: &str) -> Option<u32> {
    let tree = MemoryTree::from_fixture(&format!(
        "cmake_minimum_required(VERSION {minimum})\nproject(p CXX)\nfind_package(CUDA REQUIRED)\n\
         cuda_add_executable(app main.cu)\nadd_library(a a.cpp)\n{code}\n"
    ));
    let project = Project::load(&tree, Path::new("/CMakeLists.txt"));
    let Outcome::Migrated(migration) = plan(&project, &tree, &Options::default()) else {
        panic!("not migrated: {code}");
    };
    let result = String::from_utf8_lossy(&migration.changes[0].after).into_owned();
    let pin = regex!(r"# CMP(\d{4}) would|SET CMP(\d{4}) OLD").captures(&result)?;
    pin.get(1).or(pin.get(2)).map(|id| id.as_str().parse().unwrap())
}

/// A policy, a minimum without it, code that it changes, and a look-alike that it leaves alone.
#[rustfmt::skip]
const SAMPLES: &[(u32, &str, &str, &str)] = &[
    (3, "2.4", "target_link_libraries(a /opt/x/libx.so y)", "target_link_libraries(a /opt/x/libx.so m)"),
    (6, "2.4", "add_executable(b MACOSX_BUNDLE b.cpp)\ninstall(TARGETS b RUNTIME DESTINATION bin)", "add_executable(b MACOSX_BUNDLE b.cpp)\ninstall(TARGETS app RUNTIME DESTINATION bin)"),
    (11, "2.6", "include(x.cmake)\n-- x.cmake --\ncmake_policy(SET CMP0015 NEW)", "include(x.cmake)\n-- x.cmake --\nset(x 1)"),
    (13, "2.6", "add_subdirectory(x out)\nadd_subdirectory(y out)\n-- x/CMakeLists.txt --\n-- y/CMakeLists.txt --", "add_subdirectory(x)\nadd_subdirectory(y)\n-- x/CMakeLists.txt --\n-- y/CMakeLists.txt --"),
    (15, "2.8", "link_directories(lib)", "link_directories(${CMAKE_SOURCE_DIR}/lib)"),
    (16, "2.8", "target_link_libraries(gone)", "target_link_libraries(a)"),
    (17, "2.8", "set(CMAKE_MODULE_PATH /m)\nfind_package(PNG)\n-- m/FindZLIB.cmake --", "set(CMAKE_MODULE_PATH /m)\n-- m/FindZLIB.cmake --"),
    (21, "2.8", "set_property(TARGET a APPEND PROPERTY INCLUDE_DIRECTORIES include)", "target_include_directories(a PRIVATE include)"),
    (21, "2.8", "include_directories($<$<CONFIG:Debug>:debug>)", "include_directories($<$<CONFIG:Debug>:${CMAKE_SOURCE_DIR}/debug>)"),
    (28, "2.8", "target_link_libraries(a Gone::gone)", "find_package(ZLIB REQUIRED)\ntarget_link_libraries(a ZLIB::ZLIB)"),
    (39, "2.8", "add_custom_target(docs)\ntarget_link_libraries(docs a)", "add_custom_target(docs)\nadd_dependencies(docs a)"),
    (40, "2.8", "add_subdirectory(x)\n-- x/CMakeLists.txt --\nadd_custom_command(TARGET a POST_BUILD COMMAND true)", "add_custom_command(TARGET a POST_BUILD COMMAND true)"),
    (44, "2.8", "add_definitions(-DX=$<CXX_COMPILER_ID:gnu>)", "add_definitions(-DX=$<CXX_COMPILER_ID:GNU>)"),
    (45, "2.8", "get_target_property(type gone TYPE)", "get_target_property(type a TYPE)"),
    (46, "2.8", "set(needed gone)\nadd_dependencies(a ${needed})", "add_jar(bindings A.java)\nadd_dependencies(a bindings)"),
    (53, "3.0", "set(RELEASE 3)\nmessage(\"@RELEASE@\")", "message(\"me@example.org, you@example.org\")"),
    (53, "3.0", "message(\"$ENV{ProgramFiles(x86)}\")", "message(\"$ENV{ProgramFiles} (x86)\")"),
    (55, "3.1", "if(DONE)\nbreak()\nendif()", "foreach(x a b)\nbreak()\nendforeach()"),
    (58, "3.2", "add_custom_target(use DEPENDS ${CMAKE_BINARY_DIR}/x)", "add_custom_command(OUTPUT x COMMAND true)\nadd_custom_target(use DEPENDS ${CMAKE_BINARY_DIR}/x)"),
    (62, "3.2", "export(TARGETS a FILE a.cmake)\ninstall(FILES ${CMAKE_BINARY_DIR}/a.cmake DESTINATION lib)", "export(TARGETS a FILE a.cmake)\ninstall(FILES b.cmake DESTINATION lib)"),
    (64, "3.3", "if(TEST AND UNIX)\nendif()", "if(UNIX AND TEST)\nendif()"),
    (66, "3.5", "set(CMAKE_CXX_FLAGS_DEBUG \"-g -Werror\")\ncheck_cxx_compiler_flag(-mavx AVX)", "set(CMAKE_CXX_FLAGS_DEBUG \"-g -O0\")\ncheck_cxx_compiler_flag(-mavx AVX)"),
    (79, "3.10", "add_subdirectory(x)\n-- x/CMakeLists.txt --\ntarget_link_libraries(a INTERFACE m)", "target_link_libraries(a INTERFACE m)"),
    (82, "3.10", "add_subdirectory(x)\ninstall(CODE \"message(x)\")\n-- x/CMakeLists.txt --\ninstall(FILES x DESTINATION .)", "install(CODE \"message(x)\")\nadd_subdirectory(x)\n-- x/CMakeLists.txt --\ninstall(FILES x DESTINATION .)"),
    (102, "3.10", "set(Z /z)\nmark_as_advanced(Z)\nfind_path(Z z.h)", "find_path(Z z.h)\nmark_as_advanced(Z)"),
    (103, "3.17", "export(TARGETS a FILE a.cmake)\nexport(TARGETS a FILE a.cmake)", "export(TARGETS a FILE a.cmake)\nexport(TARGETS a APPEND FILE a.cmake)"),
    (107, "3.17", "add_library(b b.cpp)\nadd_library(b ALIAS a)", "add_library(b ALIAS a)"),
    (108, "3.17", "add_library(b ALIAS a)\ntarget_link_libraries(a b)", "add_library(b ALIAS a)\ntarget_link_libraries(app b)"),
];

#[test]
fn each_trigger_tells_its_sample_from_a_look_alike() {
    let found: Vec<_> =
        SAMPLES.iter().map(|(_, old, code, alike)| (kept(old, code), kept(old, alike))).collect();
    let expected: Vec<_> = SAMPLES.iter().map(|&(policy, ..)| (Some(policy), None)).collect();
    assert_eq!(found, expected);
}
