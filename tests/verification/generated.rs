//! What a configure generates beside compiles and links. Each pair holds several changes, since
//! most of its cost is CMake's.

use super::{HOST_ONLY, NEW, OLD, Pair};
use crate::support::CONFIGURE;

/// Both sides get the script; the later one with each first text replaced by the second.
fn edited(script: &str, edits: &[(&str, &str)]) -> Pair {
    let script = format!("{HOST_ONLY}{script}");
    let pair = Pair::new(&script, &script);
    for (from, to) in edits {
        pair.edit(from, to);
    }
    pair
}

/// Each change is an edit, and what the report must say of it.
#[track_caller]
fn assert_shows(script: &str, changes: &[(&str, &str, &str)], options: &[&str]) {
    let edits: Vec<_> = changes.iter().map(|&(from, to, _)| (from, to)).collect();
    let pair = edited(script, &edits).with("data.txt", "@SIZE@\n").with("part.cpp", "");
    let run = pair.verify(&[&[CONFIGURE], options].concat());
    for (.., report) in changes {
        run.exits(3).says(report);
    }
}

#[test]
fn the_graph_is_compared_with_its_order_and_working_folders() {
    let script = "\
add_custom_target(table COMMAND make-table)
add_dependencies(app table)
add_custom_target(docs ALL COMMAND make-docs)
add_custom_target(lint COMMAND run-lint WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_custom_target(old-name)
add_custom_command(OUTPUT a.h COMMAND ${CMAKE_COMMAND} -E echo one > a.h)
add_custom_command(OUTPUT b.h COMMAND make-b DEPENDS data.txt)
add_custom_command(OUTPUT c.h COMMAND first COMMAND second)
add_library(part part.cpp a.h b.h c.h)
add_custom_command(TARGET app POST_BUILD COMMAND sign)
";
    let changes = [
        ("add_dependencies(app table)", "", "lost dependency on `make-table`\n  in app"),
        ("docs ALL", "docs", "lost build goal `make-docs`\n  in all"),
        (
            " WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}",
            "",
            "lost custom command cd <source> && run-lint",
        ),
        ("old-name", "new-name", "lost build goal old-name"),
        ("echo one", "echo two", "echo two > a.h"),
        (" DEPENDS data.txt", "", "lost dependency on changes to data.txt"),
        ("first COMMAND second", "second COMMAND first", "gained custom command second && first"),
        ("POST_BUILD", "PRE_LINK", "gained custom command sign && <link of <build>/app>"),
    ];
    assert_shows(script, &changes, &[]);
    assert_shows(script, &changes, &["--generator=Unix Makefiles"]);
}

#[test]
fn install_and_test_scripts_are_compared_in_detail() {
    let script = "\
set_target_properties(app PROPERTIES INSTALL_RPATH \"$ORIGIN/../lib\")
install(TARGETS app)
install(PROGRAMS data.txt DESTINATION bin)
install(FILES part.cpp DESTINATION share COMPONENT sources)
install(DIRECTORY . DESTINATION all PATTERN *.txt EXCLUDE)
install(CODE \"execute_process(COMMAND ldconfig)\")
enable_testing()
add_test(NAME runs COMMAND app)
set_tests_properties(runs PROPERTIES TIMEOUT 5)
";
    let changes = [
        ("$ORIGIN/../lib", "lib", "lost install rule run path $ORIGIN/../lib"),
        ("PROGRAMS", "FILES", "<prefix>/bin/data.txt from data.txt (TYPE PROGRAM)"),
        (" COMPONENT sources", "", "in component sources"),
        ("*.txt", "*.md", r"md$ EXCLUDE"),
        ("ldconfig", "true", "lost install rule execute_process(COMMAND ldconfig)"),
        ("TIMEOUT 5", "TIMEOUT 6", "TIMEOUT=5 became TIMEOUT=6\n  in runs"),
    ];
    assert_shows(script, &changes, &[]);
}

#[test]
fn generated_files_exports_and_cache_entries_are_compared() {
    let script = "\
set(SIZE 1)
configure_file(data.txt demo.pc)
file(WRITE ${CMAKE_BINARY_DIR}/settings.ini text)
add_library(part part.cpp)
target_compile_definitions(part PUBLIC REAL=double)
install(TARGETS part EXPORT part)
install(EXPORT part DESTINATION ${CMAKE_SOURCE_DIR}/installed)
set(DATA_FOLDER /data CACHE PATH \"\")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(LATE)
  target_compile_definitions(app PRIVATE LATE)
endif()
";
    let changes = [
        ("SIZE 1", "SIZE 2", "generated file `1` became `2`\n  in <build>/demo.pc"),
        (
            "file(WRITE ${CMAKE_BINARY_DIR}/settings.ini text)",
            "",
            "lost generated file <build>/settings.ini",
        ),
        ("PUBLIC", "PRIVATE", "lost package INTERFACE_COMPILE_DEFINITIONS REAL=double"),
        ("/data", "/other", "DATA_FOLDER:PATH=/data became DATA_FOLDER:PATH=/other"),
        (
            "  set(CMAKE_BUILD_TYPE Release)\n",
            "",
            "CMAKE_BUILD_TYPE=Release became CMAKE_BUILD_TYPE=\n",
        ),
        (
            "LATE)\nendif()\n",
            "LATE)\nendif()\nset(LATE ON CACHE INTERNAL \"\")",
            "a second one changes, in -DLATE",
        ),
    ];
    assert_shows(script, &changes, &[]);
}

#[test]
fn the_order_of_options_counts_where_it_changes_their_effect() {
    let script = "\
target_compile_options(app PRIVATE -fwrapv -ftrapv)
target_link_options(app PRIVATE LINKER:-z,lazy,-z,now LINKER:-rpath,/one:/two)
add_library(part part.cpp)
target_compile_options(part PRIVATE -DSIZE=1)
";
    let changes = [
        (
            "-fwrapv -ftrapv",
            "-ftrapv -fwrapv",
            "order -fwrapv -ftrapv became order -ftrapv -fwrapv",
        ),
        ("lazy,-z,now", "now,-z,lazy", "-Wl,-z,now became -Wl,-z,lazy"),
        ("/one:/two", "/two:/one", "became order -Wl,-rpath,/two, -Wl,-rpath,/one"),
    ];
    assert_shows(script, &changes, &[]);

    let flags =
        ("add_executable", "set(CMAKE_CXX_FLAGS \"-isystem /usr/include;/opt\")\nadd_executable");
    edited("", &[flags]).verify(&[CONFIGURE]).exits(3).says("lost compilation");
}

#[test]
fn other_spellings_paths_and_unread_files_are_no_difference() {
    let script = "\
target_compile_options(app PRIVATE -fno-rtti -fopenmp -Wall)
target_link_libraries(app \"-z now\" -Wl,--no-undefined)
configure_file(size.h first/size.h COPYONLY)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR}/first)
file(WRITE ${CMAKE_BINARY_DIR}/probe.cu text)
install(FILES main.cpp main.cu DESTINATION share)
option(FAST \"\" TRUE)
";
    let pair = edited(
        script,
        &[
            ("-fno-rtti -fopenmp -Wall", "-Wall -fopenmp -fno-rtti"),
            ("\"-z now\" -Wl,--no-undefined", "-Wl,-z,defs -Wl,-znow"),
            ("size.h first/", "size.h second/"),
            ("}/first)", "}/second)"),
            ("file(WRITE ${CMAKE_BINARY_DIR}/probe.cu text)", ""),
            ("main.cpp main.cu", "main.cu DESTINATION share)\ninstall(FILES main.cpp"),
            ("TRUE", "ON"),
        ],
    );
    let source = "#include <size.h>\nauto file = \"table.bin\";\n";
    let pair = pair.with("main.cpp", source).with("size.h", "").with("table.bin", "1");
    pair.0.write("after/docs/example.cpp", "// New.\n");
    pair.verify(&[CONFIGURE]).exits(0);

    pair.0.write("after/table.bin", "2");
    pair.verify(&[CONFIGURE]).exits(3).says("`1` became `2`\n  in table.bin");
}

#[test]
fn a_stamp_is_noise_and_what_stands_beside_it_is_not() {
    let script = "\
execute_process(COMMAND date +%s%N OUTPUT_VARIABLE stamp OUTPUT_STRIP_TRAILING_WHITESPACE)
target_compile_definitions(app PRIVATE STAMP=${stamp})
add_custom_target(show COMMAND show ${stamp})
file(WRITE ${CMAKE_BINARY_DIR}/version.txt \"gpu ${stamp}\")
";
    let pair = edited(script, &[]);
    pair.verify(&[CONFIGURE]).exits(0).says("differs from itself");
    pair.edit("gpu", "cpu");
    let run = pair.verify(&[CONFIGURE]);
    assert!(!run.exits(3).says("became `cpu ").all().contains("STAMP"));
}

#[test]
fn a_build_file_that_ninja_cannot_read_is_broken() {
    let flags = ("add_executable", "set(CMAKE_CXX_FLAGS $<$<CONFIG:Debug>:-g>)\nadd_executable");
    edited("", &[flags]).verify(&[CONFIGURE]).exits(3).says("verdict: broken").says("bad $-escape");

    let for_make = edited("add_custom_target(inner COMMAND echo a COMMAND \"$(MAKE)\")\n", &[]);
    for_make.verify(&[CONFIGURE]).exits(4).says("pass --generator \"Unix Makefiles\"");
}

#[test]
fn a_package_may_only_ask_for_the_toolkit_if_its_targets_name_it() {
    let script = "\
add_library(part SHARED part.cpp)
target_link_libraries(part PRIVATE CUDA::cudart)
install(TARGETS part EXPORT part)
install(EXPORT part DESTINATION lib)
install(FILES partConfig.cmake DESTINATION lib)
";
    let config = "include(${CMAKE_CURRENT_LIST_DIR}/part.cmake)\n";
    let pair = edited(script, &[]).with("part.cpp", "").with("partConfig.cmake", config);
    pair.0.write("after/partConfig.cmake", format!("find_dependency(CUDAToolkit)\n{config}"));
    pair.verify(&[CONFIGURE]).exits(3).says("demand that all its users have the toolkit");
}

#[test]
fn verifying_leaves_a_projects_policies_as_they_are() {
    // Only CMP0077 lets the variable outrank the option.
    let script = |version| {
        let start = HOST_ONLY.replace("3.18", version);
        format!(
            "{start}set(FAST ON)\noption(FAST \"\" OFF)\nfile(APPEND ${{CMAKE_BINARY_DIR}}/runs.txt ${{FAST}})\n"
        )
    };
    let pair = Pair::new(&script("3.12"), &script("3.13"));
    pair.verify(&[CONFIGURE]).exits(3).says("`OFFON` became `ONON`");
}

#[cfg(unix)]
#[test]
fn nvcc_keeps_its_host_compiler() {
    use std::os::unix::fs::PermissionsExt;

    let pair = Pair::new(&OLD.replace("demo CXX", "demo C CXX"), NEW);
    let verify = |wrapper: &str, options: &[&str]| {
        pair.0.write("site-gcc", format!("#!/bin/sh\nexec gcc {wrapper} \"$@\"\n"));
        let program = pair.0.path("site-gcc");
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
        pair.verify(&[&[&*format!("-DCMAKE_C_COMPILER={}", program.display())], options].concat())
    };
    verify("", &[CONFIGURE]).exits(0).says("is the same compiler");
    verify("-fno-ident", &[])
        .exits(3)
        .says("difference: host compiler ")
        .says("by an unnamed compiler became for ")
        .says("name the old compiler in CUDAHOSTCXX");
}

#[test]
fn a_file_or_rule_is_not_taken_for_one_of_cmakes_by_its_name() {
    let script = r#"
file(WRITE ${CMAKE_BINARY_DIR}/examples/Makefile NVCC=one)
file(WRITE ${CMAKE_BINARY_DIR}/CMakeFiles/step.cmake "set(ARCH 80)\nset(FLAGS \"-a;-b\")")
add_custom_target(step COMMAND ${CMAKE_COMMAND} -P CMakeFiles/step.cmake)
install(CODE "if(NOT CMAKE_CROSSCOMPILING)\nexecute_process(COMMAND ldconfig)\nendif()")
enable_testing()
add_test(NAME words COMMAND app "a b")
"#;
    let changes = [
        ("NVCC=one", "NVCC=two", "`NVCC=one` became `NVCC=two`"),
        ("ARCH 80", "ARCH 52", "set(ARCH 52)"),
        ("-a;-b", "-a -b", "set(FLAGS \"-a -b\")"),
        ("ldconfig", "true", "lost install rule execute_process(COMMAND ldconfig)"),
        ("\"a b\"", "a b", "lost test command words <build>/app \"a b\""),
    ];
    assert_shows(script, &changes, &[]);
}

#[test]
fn a_package_keeps_what_it_hands_to_its_users() {
    let script = "\
add_library(part STATIC part.cpp)
target_link_libraries(part PUBLIC CUDA::cudart)
install(TARGETS part EXPORT part)
install(EXPORT part DESTINATION lib)
install(FILES partConfig.cmake DESTINATION lib)
";
    let config = "find_package(CUDA 11.0 REQUIRED)\nset(part_LIBRARIES ${CUDA_LIBRARIES})\n";
    let pair = edited(script, &[("PUBLIC", "PRIVATE")]).with("part.cpp", "");
    let pair = pair.with("partConfig.cmake", config);
    pair.0.write("after/partConfig.cmake", config.replace("CUDA 11.0", "CUDAToolkit"));
    let run = pair.verify(&[CONFIGURE]);
    run.exits(3).says("CUDA_LIBRARIES, which nothing sets").says("lost package demand for CUDA 11");
    run.says("lost package <the toolkit's headers>\n  in part");
}

#[test]
fn a_compile_need_not_wait_for_the_other_names_of_a_library() {
    let script = |start: &str, program: &str| {
        format!(
            "cmake_minimum_required(VERSION 3.18)\n{start}\nadd_library(part SHARED part.cpp)\n\
             set_target_properties(part PROPERTIES VERSION 1.0)\n{program}(app main.cu)\n\
             target_link_libraries(app part)\n"
        )
    };
    let old = script("project(demo CXX)\nfind_package(CUDA REQUIRED)", "cuda_add_executable");
    let start =
        "project(demo CXX CUDA)\nset(CMAKE_CUDA_ARCHITECTURES OFF)\nset(CMAKE_CUDA_STANDARD 17)";
    let pair = Pair::new(&old, &script(start, "add_executable")).with("part.cpp", "");
    pair.verify(&[CONFIGURE]).exits(0);
}
