//! Made-up repositories and projects of any size.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

const PRELUDE: &str = "\
# Settings that every project shares.
include_guard()
include(GNUInstallDirs)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
";

const TOP: &str = "\
cmake_minimum_required(VERSION 3.18)
project(NAME VERSION 1.4.0 LANGUAGES CXX)

include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/Prelude.cmake)
option(NAME_BUILD_TESTS \"Build the tests\" ON)
option(NAME_WARNINGS_AS_ERRORS \"Treat warnings as errors\" OFF)
find_package(Threads REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING \"The kind of build\" FORCE)
endif()
";

const LEGACY_SETTINGS: &str = "
find_package(CUDA REQUIRED)
list(APPEND CUDA_NVCC_FLAGS --use_fast_math -gencode arch=compute_80,code=sm_80)
include_directories(${CUDA_INCLUDE_DIRS})
";

const LIBRARY: &str = "
add_library(NAME STATIC core.cpp io.cpp)
target_include_directories(NAME PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(NAME Threads::Threads)
if(NAME_WARNINGS_AS_ERRORS)
  target_compile_definitions(NAME PRIVATE STRICT)
endif()
install(TARGETS NAME ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
";

const TESTS: &str = "
if(NAME_BUILD_TESTS)
  enable_testing()
  foreach(part core io)
    add_executable(test_${part} test_${part}.cpp)
    target_link_libraries(test_${part} PRIVATE NAME)
    add_test(${part} test_${part})
  endforeach()
endif()
";

const LEGACY_TOP: &str =
    "cmake_minimum_required(VERSION 3.18)\nproject(large CXX)\nfind_package(CUDA REQUIRED)\n";

/// The first project of every repository. It uses FindCUDA.
pub const FIRST_PROJECT: &str = "team0/p0";

#[derive(Clone, Copy)]
pub enum Layout {
    /// A project is a folder with one script in it.
    Flat,
    /// It has a script of its own and one each in `src` and `tests`, beside four sources.
    Nested,
}

/// One git repository, in which every 50th project uses FindCUDA and all include one prelude.
pub fn repository(top: &Path, projects: usize, layout: Layout) -> Result<()> {
    fs::create_dir_all(top.join(".git"))?;
    write(&top.join("cmake/Prelude.cmake"), PRELUDE)?;
    for number in 0..projects {
        let folder = top.join(format!("team{}/p{number}", number / 100));
        let put = |file: &str, text: &str| {
            write(&folder.join(file), &text.replace("NAME", &format!("p{number}")))
        };
        let (settings, library) = if number % 50 == 0 {
            (LEGACY_SETTINGS, LIBRARY.replace("add_l", "cuda_add_l").replace("io.cpp", "io.cu"))
        } else {
            ("", LIBRARY.to_owned())
        };
        if let Layout::Flat = layout {
            put("CMakeLists.txt", &[TOP, settings, &library, TESTS].concat())?;
            continue;
        }
        let parts = "\nadd_subdirectory(src)\nadd_subdirectory(tests)\n";
        put("CMakeLists.txt", &[TOP, settings, parts].concat())?;
        put("src/CMakeLists.txt", &library)?;
        put("tests/CMakeLists.txt", TESTS)?;
        for source in ["src/core.cpp", "src/io.cpp", "tests/test_core.cpp", "tests/test_io.cpp"] {
            put(source, "")?;
        }
    }
    Ok(())
}

/// One project with a CUDA library in each of many folders.
pub fn many_folders(top: &Path, size: usize) -> Result<()> {
    let mut script = LEGACY_TOP.to_owned();
    for number in 0..size {
        writeln!(script, "add_subdirectory(part{number})")?;
        write(&top.join(format!("part{number}/CMakeLists.txt")), &library(number))?;
    }
    write(&top.join("CMakeLists.txt"), &script)
}

/// The same libraries in one script.
pub fn many_targets(top: &Path, size: usize) -> Result<()> {
    let libraries: String = (0..size).map(library).collect();
    write(&top.join("CMakeLists.txt"), &format!("{LEGACY_TOP}{libraries}"))
}

/// Independent options that each set something of their own.
pub fn many_options(top: &Path, size: usize) -> Result<()> {
    options(top, size, "set(LEVEL_# 2)\n  add_definitions(-DFEATURE_#=${LEVEL_#})")
}

/// Independent options that all add to nvcc's flags.
pub fn many_flags(top: &Path, size: usize) -> Result<()> {
    options(top, size, "list(APPEND CUDA_NVCC_FLAGS -DFEATURE_#)")
}

/// One list of sources, built up with `list(APPEND)`.
pub fn many_appends(top: &Path, size: usize) -> Result<()> {
    appends(top, size, "list(APPEND SOURCES unit#.cpp)\n")
}

/// The same in the older way.
pub fn many_sets(top: &Path, size: usize) -> Result<()> {
    appends(top, size, "set(SOURCES ${SOURCES} unit#.cpp)\n")
}

/// The same with an option for each source.
pub fn many_optional_appends(top: &Path, size: usize) -> Result<()> {
    appends(top, size, "if(WITH_#)\n  list(APPEND SOURCES unit#.cpp)\nendif()\n")
}

fn appends(top: &Path, size: usize, append: &str) -> Result<()> {
    let library = "cuda_add_library(core kernel.cu ${SOURCES})\n";
    write(&top.join("CMakeLists.txt"), &[LEGACY_TOP, &numbered(size, append), library].concat())
}

/// Each library gets one flag more than the one before it.
pub fn growing_flags(top: &Path, size: usize) -> Result<()> {
    let part = "list(APPEND CUDA_NVCC_FLAGS -DPART_#)\ncuda_add_library(part# kernel#.cu)\n";
    write(&top.join("CMakeLists.txt"), &[LEGACY_TOP, &numbered(size, part)].concat())
}

/// Each library links the one before it.
pub fn chain_of_libraries(top: &Path, size: usize) -> Result<()> {
    let mut script = LEGACY_TOP.to_owned() + &library(0);
    for number in 1..size {
        script += &library(number);
        writeln!(script, "target_link_libraries(part{number} part{})", number - 1)?;
    }
    write(&top.join("CMakeLists.txt"), &script)
}

/// The text again and again, with a number for each `#`.
fn numbered(size: usize, text: &str) -> String {
    (0..size).map(|number| text.replace('#', &number.to_string())).collect()
}

fn options(top: &Path, size: usize, body: &str) -> Result<()> {
    let block = format!("option(WITH_# \"\" OFF)\nif(WITH_#)\n  {body}\nendif()\n");
    let blocks = numbered(size, &block);
    write(&top.join("CMakeLists.txt"), &format!("{LEGACY_TOP}{blocks}{}", library(0)))
}

fn library(number: usize) -> String {
    format!(
        "set(SOURCES kernel{number}.cu host{number}.cpp)\n\
         cuda_add_library(part{number} ${{SOURCES}})\n\
         target_link_libraries(part{number} ${{CUDA_curand_LIBRARY}})\n"
    )
}

fn write(file: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    Ok(fs::write(file, text)?)
}
