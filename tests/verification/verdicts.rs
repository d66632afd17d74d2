//! Each verdict, and what its report says.

use serde_json::json;

use super::{HOST_ONLY, NEW, OLD, Pair};
use crate::support::CONFIGURE;

#[test]
fn commands_are_compared_where_the_code_no_longer_compiles() {
    let pair = Pair::new(OLD, NEW).with("main.cu", "#error too old\n");
    let run = pair.verify(&[CONFIGURE]);
    run.exits(0).says("verdict: same-commands").says("1 nvcc command");
    assert_eq!(pair.leftovers(), [""; 0]);
    pair.verify(&[])
        .exits(0)
        .says("verdict: same-commands")
        .says("#error too old")
        .says("neither side builds");
}

#[test]
fn a_build_that_fails_for_another_cause_is_broken() {
    let source = "#ifdef ONE\n#error first cause\n#else\n#error second cause\n#endif\n";
    let before = format!("{HOST_ONLY}add_definitions(-DONE)\n");
    let pair = Pair::new(&before, HOST_ONLY).with("main.cpp", source);
    pair.verify(&[]).exits(3).says("verdict: broken").says("second cause");
}

#[test]
fn a_side_that_stops_configuring_is_broken_and_leaves_its_logs() {
    let pair = Pair::new(HOST_ONLY, &format!("{HOST_ONLY}cuda_add_library(more main.cu)\n"));
    let report = pair.report(&[]);
    assert_eq!(report["verdict"], "broken");
    let failure = &report["configurations"][0]["failures"][0];
    assert_eq!((&failure["side"], &failure["step"]), (&json!("after"), &json!("configure")));
    let log = std::fs::read_to_string(failure["log"].as_str().unwrap()).unwrap();
    assert!(log.contains("Unknown CMake command"), "{log}");
}

#[test]
fn a_project_that_only_builds_afterwards_builds() {
    let before = OLD.replace("main.cu", "main.cu OPTIONS --host-compilation=C");
    let pair = Pair::new(&before, NEW);
    pair.verify(&[]).exits(0).says("verdict: builds").says("host-compilation");
}

#[test]
fn nothing_is_claimed_where_nothing_was_compared() {
    let missing = format!("{HOST_ONLY}find_package(NoSuchPackage REQUIRED)\n");
    let run = Pair::new(&missing, &missing).verify(&[]);
    run.exits(4).says("neither side configures").says("NoSuchPackage");

    let plain =
        "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\nadd_executable(app main.cpp)\n";
    let run = Pair::new(plain, plain).verify(&[]);
    run.exits(4).says("no configuration reached the CUDA code");
}

#[test]
fn binaries_without_device_code_prove_nothing_about_it() {
    let run = Pair::new(HOST_ONLY, HOST_ONLY).verify(&[]);
    run.exits(0).says("verdict: identical").says("proves nothing");

    let script = format!("{OLD}add_executable(tool main.cpp)\n");
    let run = Pair::new(&script, &script).verify(&["--target=tool"]);
    run.exits(0).says("verdict: same-commands").says("holds none of the device code");
}

#[test]
fn a_difference_names_its_targets_sources_and_line_once() {
    let before = OLD.replace("cuda_add_", "set(CUDA_NVCC_FLAGS -use_fast_math)\ncuda_add_")
        + "cuda_add_executable(twin main.cu)\nadd_executable(tool main.cpp notes.cu)\n";
    let after =
        format!("{NEW}add_executable(twin main.cu)\nadd_executable(tool main.cpp notes.cu)\n");
    let report = Pair::new(&before, &after).with("notes.cu", "").report(&[CONFIGURE]);
    let place = |target, source| json!({ "target": target, "source": source, "symbol": null });
    let differences = report["differences"].as_array().unwrap();
    let find = |aspect: &str| differences.iter().find(|it| it["aspect"] == aspect).unwrap();
    assert_eq!(
        *find("nvcc option"),
        json!({
            "name": "lost nvcc option --use_fast_math",
            "aspect": "nvcc option",
            "level": "configure",
            "before": "--use_fast_math",
            "after": null,
            "places": [place("app", "main.cu"), place("twin", "main.cu")],
            "cure": cumigrate_verify::Aspect::NvccOption.cure(),
            "configurations": ["Release", "Debug", "the default build type"],
            "origins": [{ "side": "before", "path": "CMakeLists.txt", "line": 4, "last_line": 4 }],
        })
    );
    assert_eq!(find("compilation")["places"], json!([place("tool", "notes.cu")]));
    assert_eq!(find("compilation")["after"], "by nvcc");
}

#[test]
fn the_toolkits_headers_may_only_leave_sources_that_do_without() {
    let before = OLD.replace("main.cu", "main.cpp");
    let after = HOST_ONLY.replace("CUDA::cudart_static", "${CUDA_cudart_static_LIBRARY}");
    let guarded = "#ifdef __CUDACC__\n#include <cuda_runtime.h>\n#endif\nint main() {}\n";
    let pair = Pair::new(&before, &after).with("main.cpp", guarded);
    pair.verify(&[CONFIGURE]).exits(0).says("include nothing from it");

    let pair = pair.with("main.cpp", guarded.replace("ifdef", "ifndef"));
    pair.verify(&[CONFIGURE]).exits(3).says("lost include folder the toolkit's headers");

    let pair = pair.with("main.cpp", "#if __has_include(<cuda.h>)\n#endif\n");
    pair.verify(&[CONFIGURE]).exits(3).says("lost header");
}

#[test]
fn a_project_header_that_the_toolkit_used_to_hide_is_a_difference() {
    let script = |text: &str| format!("{text}target_include_directories(app PRIVATE old)\n");
    let pair = Pair::new(&script(OLD), &script(NEW))
        .with("old/cuda_fp16.h", "")
        .with("main.cu", "#include <cuda_fp16.h>\n");
    pair.verify(&[CONFIGURE]).exits(3).says("became old/cuda_fp16.h");
}

#[test]
fn executables_may_only_lose_rdynamic_if_nothing_looks_up_symbols() {
    let pair =
        Pair::new(&format!("{HOST_ONLY}target_link_options(app PRIVATE -rdynamic)\n"), HOST_ONLY);
    pair.verify(&[]).exits(0).says("verdict: identical").says("lost -rdynamic");

    let source = "#include <dlfcn.h>\nint main() { dlsym(nullptr, \"main\"); }\n";
    let run = pair.with("main.cpp", source).verify(&[CONFIGURE]);
    run.exits(3).says("lost link option -rdynamic");
}

#[test]
fn the_build_sees_what_no_command_shows() {
    // The table reaches the kernel through a file that is neither a source nor on a command line.
    let source = "__constant__ int table[] = {\n#include \"table.txt\"\n};\n\
                  __global__ void pick(int *x) { *x = table[*x]; }\nint main() {}\n";
    let flags = "-gencode arch=compute_80,code=sm_80";
    let script = OLD.replace("main.cu", &format!("main.cu OPTIONS {flags}"));
    let pair = Pair::new(&script, &script).with("main.cu", source).with("table.txt", "1, 2");
    pair.0.write("after/table.txt", "1, 3");
    let run = pair.verify(&[]);
    run.exits(3).says("device data sm_80 machine code became other").says("in app: table");
}

#[test]
fn tests_are_compared_one_by_one() {
    let script = |word: &str| {
        format!(
            "{HOST_ONLY}enable_testing()\nadd_test(NAME steady COMMAND app)\n\
             add_test(NAME shaky COMMAND ${{CMAKE_COMMAND}} -E {word})\n"
        )
    };
    let run = Pair::new(&script("true"), &script("true")).verify(&["--verify=test"]);
    run.exits(0).says("verdict: identical").says("2 tests");
    let run = Pair::new(&script("true"), &script("false")).verify(&["--verify=test"]);
    run.exits(3).says("test Passed became Failed\n  in shaky");
}

#[test]
fn an_exported_library_must_stay_usable_from_plain_cxx() {
    let install = "install(TARGETS lib EXPORT lib DESTINATION lib)\n\
                   install(EXPORT lib FILE targets.cmake DESTINATION lib/cmake/lib)\n\
                   install(FILES lib-config.cmake DESTINATION lib/cmake/lib)\n";
    let before = OLD.replace("executable(app", "library(lib STATIC") + install;
    let after = NEW.replace("executable(app", "library(lib STATIC")
        + "find_package(CUDAToolkit REQUIRED)\ntarget_link_libraries(lib CUDA::cudart_static)\n"
        + install;
    let config = "include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)\n";
    let pair = Pair::new(&before, &after)
        .with("main.cu", "__global__ void fill(int *x) { *x = 1; }\n")
        .with("lib-config.cmake", config);
    let run = pair.verify(&["--verify=test"]);
    run.exits(3).says("verdict: broken").says("linking against its installation");

    pair.0.write("after/lib-config.cmake", format!("find_package(CUDAToolkit)\n{config}"));
    let run = pair.verify(&["--verify=test"]);
    run.exits(0).says("verdict: identical").says("1 consumer");
}

#[test]
fn tests_and_installed_files_must_not_go_missing() {
    let guarded = "enable_testing()\nif(CUDA_FOUND)\n  add_test(NAME runs COMMAND app)\n  \
                   install(FILES main.cu DESTINATION share RENAME kernel.cu)\nendif()\n";
    let pair = Pair::new(&format!("{OLD}{guarded}"), &format!("{NEW}{guarded}"));
    pair.verify(&[CONFIGURE])
        .exits(3)
        .says("lost test command runs <build>/app")
        .says("lost install rule <prefix>/share/kernel.cu");
}

#[test]
fn a_ptx_file_may_only_move_if_no_source_knows_its_name() {
    let pair = Pair::stored("ptx");
    for side in ["before", "after"] {
        let script = format!("{side}/CMakeLists.txt");
        pair.0.write(&script, pair.0.read(&script) + "add_executable(app main.cpp)\n");
    }
    pair.verify(&[CONFIGURE]).exits(0);
    let pair =
        pair.with("main.cpp", "auto file = \"cuda_compile_ptx_1_generated_shade.cu.ptx\";\n");
    pair.verify(&[CONFIGURE])
        .exits(3)
        .says("lost device file <build>/cuda_compile_ptx_1_generated");
}

#[test]
fn a_packages_macro_may_reach_nvcc_if_it_changes_nothing() {
    let uses = "include(${PACKAGE})\ntarget_link_libraries(app other)\n";
    let default = "#ifndef THREADS\n#define THREADS 1\n#endif\n\
                   #ifdef __CUDA_ARCH__\nint threads = THREADS;\n#endif\n";
    let pair = Pair::new(&format!("{OLD}{uses}"), &format!("{NEW}{uses}")).with("main.cu", default);
    let setting = format!("-DPACKAGE={}", pair.0.path("other.cmake").display());
    let with_threads = |count: u32| {
        let package = format!(
            "add_library(other INTERFACE IMPORTED)\ntarget_compile_options(other INTERFACE -DTHREADS={count})\n"
        );
        pair.0.write("other.cmake", package);
        pair.verify(&[CONFIGURE, &setting])
    };
    with_threads(1).exits(0).says("another package's options");
    with_threads(2).exits(3).says("gained macro -DTHREADS=2");
}

#[test]
fn a_retired_architecture_is_one_cause_however_nvcc_words_it() {
    let before = OLD.replace("main.cu", "main.cu OPTIONS -arch=sm_20");
    let after = format!("{NEW}set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 20)\n");
    let run = Pair::new(&before, &after).verify(&[]);
    run.exits(0).says("verdict: same-commands").says("sm_20").says("compute_20");
}
