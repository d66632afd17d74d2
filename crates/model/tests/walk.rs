//! What the model knows of small projects.

use std::fmt::Write;
use std::path::Path;

use cumigrate_model::{Condition, MemoryTree, Project, Step, Targets};

fn load(fixture: &str) -> Project {
    Project::load(&MemoryTree::from_fixture(fixture), Path::new("/CMakeLists.txt"))
}

fn shown(project: &Project) -> Vec<&Step> {
    project.steps_named(&["show"]).collect()
}

/// The arguments of each `show()`: `?` for a symbol, and `[…]` around one that may be absent.
#[track_caller]
fn check(fixture: &str, expected: &[&str]) {
    let project = load(fixture);
    let line = |step: &&Step| {
        let words = step.items.iter().map(|item| match item.when {
            Condition::ALWAYS => item.value.outline(),
            _ => format!("[{}]", item.value.outline()),
        });
        words.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(shown(&project).iter().map(line).collect::<Vec<_>>(), expected);
}

#[test]
fn two_tests_of_one_option_agree() {
    let script = "option(GPU \"\")\nset(x a)\nif(GPU)\nlist(APPEND x b)\nendif()\nshow(${x})\n\
                  if(GPU)\nshow(${x})\nelse()\nshow(${x})\nendif()";
    check(script, &["a [b]", "a b", "a"]);
}

#[test]
fn a_loop_over_a_cache_entry_keeps_the_shape_of_its_words() {
    let script = "set(GPUS 75 80 CACHE STRING \"\")\nforeach(gpu ${GPUS})\n\
                  list(APPEND flags compute_${gpu})\nendforeach()\nshow(${flags})";
    check(script, &["compute_?"]);
}

#[test]
fn writes_go_through_computed_names_and_parent_scope() {
    let script = "function(add name)\nset(${name} ${${name}} ${ARGN} PARENT_SCOPE)\nset(local 1)\nendfunction()\n\
                  set(x a)\nset(local 0)\nadd(x b c)\nshow(${x} ${local})";
    check(script, &["a b c 0"]);
}

#[test]
fn a_return_narrows_what_follows() {
    let script = "set(x a)\nfunction(f)\nif(EARLY)\nreturn()\nendif()\nset(x ${x} b PARENT_SCOPE)\nendfunction()\n\
                  f()\nshow(${x})\nif(EARLY)\nshow(${x})\nendif()";
    check(script, &["a [b]", "a"]);
}

#[test]
fn a_macro_body_is_visited_for_each_call() {
    let script = "macro(m first)\nshow(${first} / ${ARGN})\nendmacro()\nm(a b c)\nm(d)";
    check(script, &["a / b c", "d /"]);
}

#[test]
fn keyword_arguments_are_parsed() {
    let script = "function(f)\ncmake_parse_arguments(A FAST NAME FLAGS ${ARGN})\n\
                  show(${A_FAST} ${A_NAME} ${A_FLAGS} / ${A_UNPARSED_ARGUMENTS})\nendfunction()\n\
                  f(x NAME n y FLAGS 1 2 FAST)";
    check(script, &["TRUE n 1 2 / x y"]);
    check(&script.replace("${ARGN}", "\"${ARGN}\""), &["TRUE n 1 2 / x y"]);
}

#[test]
fn variables_flow_down_into_directories_but_not_up() {
    let fixture = "set(x top)\nlist(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)\ninclude(More)\n\
                   add_subdirectory(sub)\nshow(${x})\n\
                   -- cmake/More.cmake --\nlist(APPEND x more)\n\
                   -- sub/CMakeLists.txt --\nfile(GLOB found RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu)\n\
                   list(APPEND x ${found})\nshow(${x})\n-- sub/k.cu --\n-- sub/h.cpp --\n";
    check(fixture, &["top more k.cu", "top more"]);
}

#[test]
fn cuda_code_that_is_switched_off_or_never_called_is_walked() {
    let script = "set(USE_GPU OFF)\nif(USE_GPU)\nshow(cuda)\nendif()\nif(USE_GPU)\nshow(other)\nendif()\n\
                  function(unused name)\nshow(cuda ${name})\nendfunction()";
    check(script, &["cuda", "cuda ?"]);
}

#[test]
fn a_value_grows_with_its_appends_and_not_with_the_paths() {
    let mut script = "set(x first)\n".to_owned();
    for number in 0..300 {
        writeln!(script, "if(A{number})\nset(x ${{x}} {number})\nendif()").unwrap();
    }
    let project = load(&(script + "show(${x})"));
    assert_eq!(shown(&project)[0].items.len(), 301);
    assert_eq!(shown(&project)[0].arguments[0].pieces.len(), 601);
}

#[test]
fn cycles_and_endless_loops_end() {
    let fixture = "include(a.cmake)\nadd_subdirectory(. again)\nfunction(f)\nf()\nendfunction()\nf()\n\
                   while(TRUE)\nendwhile()\nshow(done)\n-- a.cmake --\ninclude(a.cmake)";
    check(fixture, &["done"]);
}

#[test]
fn an_output_is_findcudas_only_where_its_value_reaches() {
    let project = load(
        "find_package(CUDA)\nshow(${CUDA_LIBRARIES})\nset(CUDA_LIBRARIES m)\nshow(${CUDA_LIBRARIES})",
    );
    assert_eq!(project.legacy_places().len(), 2, "the find and the first read");
    let own = load(
        "set(CUDA_NVCC_FLAGS -O3)\nfunction(cuda_add_library)\nendfunction()\ncuda_add_library(a)",
    );
    assert!(own.legacy_uses().is_empty());
}

#[test]
fn consumers_are_found_through_aliases_and_private_links() {
    let project = load(
        "add_library(base b.c)\nadd_library(my::base ALIAS base)\nadd_library(middle m.c)\nadd_executable(app a.c)\n\
         target_link_libraries(middle PRIVATE my::base)\ntarget_link_libraries(app middle)",
    );
    let targets = Targets::of(&project);
    let named = |name: &str| targets.get(&name.into()).unwrap();
    assert_eq!(targets.consumers(named("base")).len(), 2);
    assert_eq!(targets.providers(named("app")).len(), 1);
}

#[test]
fn a_subproject_is_recorded_with_the_settings_handed_down() {
    let project = load(
        "try_compile(ok ${CMAKE_BINARY_DIR}/p ${CMAKE_SOURCE_DIR}/probe probe CMAKE_FLAGS -DARCH:STRING=75)\n\
         -- probe/CMakeLists.txt --\n",
    );
    assert_eq!(project.subprojects[0].source, Path::new("/probe"));
    assert_eq!(project.subprojects[0].settings, ["ARCH"]);
}
