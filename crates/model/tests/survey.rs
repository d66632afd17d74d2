//! What a survey reaches, and when it leaves a project to the whole walk.

use std::path::Path;

use cumigrate_model::{MemoryTree, Need, Project};

fn survey(fixture: &str) -> Option<Project> {
    let tree = MemoryTree::from_fixture(fixture);
    Project::survey(&tree, Path::new("/CMakeLists.txt"), &|_| Need::Outline)
}

/// The files that it reaches besides the entry, which must be those of a whole walk.
#[track_caller]
fn check(fixture: &str, expected: &[&str]) {
    let whole = Project::load(&MemoryTree::from_fixture(fixture), Path::new("/CMakeLists.txt"));
    for project in [whole, survey(fixture).expect("a survey is enough")] {
        let paths: Vec<_> = project.files()[1..].iter().map(|file| &file.path).collect();
        assert_eq!(paths, expected);
    }
}

#[test]
fn only_what_leads_to_a_file_runs() {
    let fixture = "set(part a)\nset(other b)\nadd_library(${other})\ninclude(${part}.cmake)\n\
                   include(${CMAKE_ROOT}/Modules/CTest.cmake)\n\
                   include(${CMAKE_BINARY_DIR}/${other}.cmake)\ninstall(FILES ${other}.h)\n\
                   -- a.cmake --\n";
    check(fixture, &["/a.cmake"]);
    let project = survey(fixture).unwrap();
    let names: Vec<_> = project.steps().iter().map(|step| project.name(step)).collect();
    assert_eq!(names, ["set", "include"]);
}

#[test]
fn a_file_may_need_a_variable_that_was_set_before_it_was_known() {
    check(
        "set(part deep)\nadd_subdirectory(sub)\n-- sub/CMakeLists.txt --\ninclude(${part}.cmake)\n\
         -- sub/deep.cmake --\n",
        &["/sub/CMakeLists.txt", "/sub/deep.cmake"],
    );
}

#[test]
fn paths_pass_through_numbered_arguments_and_borrowed_names() {
    check(
        "function(give to)\nset(${to} ${ARGV1} PARENT_SCOPE)\nendfunction()\ngive(folder mods)\n\
         list(APPEND CMAKE_MODULE_PATH ${folder})\nfind_package(Own)\n-- mods/FindOwn.cmake --\n",
        &["/mods/FindOwn.cmake"],
    );
}

#[test]
fn a_package_file_is_reached_under_a_computed_name() {
    check(
        "set(a Config)\nset(b q-config.cmake)\ninstall(FILES P${a}.cmake ${b} DESTINATION lib)\n\
         -- PConfig.cmake --\n-- q-config.cmake --\n",
        &["/PConfig.cmake", "/q-config.cmake"],
    );
}

#[test]
fn an_uncalled_function_is_tried_if_it_may_run_a_script() {
    check(
        "function(a)\ninclude(a.cmake)\nendfunction()\nfunction(b)\nconfigure_file(b.in b)\n\
         endfunction()\n-- a.cmake --\n-- b.in --\n",
        &["/a.cmake"],
    );
}

#[test]
fn a_variable_may_be_set_under_a_computed_name() {
    let give = "project(p)\nmacro(give to what)\nset(${to} ${what})\nendmacro()";
    for setting in [
        "give(${PROJECT_NAME}_PART a)",
        "set(name ${PROJECT_NAME}_PART)\nset(${name} a)",
        "set(kind PART)\nset(${PROJECT_NAME}_${kind} a)",
        "string(REPLACE - _ name p-PART)\nset(${name} a)",
        "macro(lower)\nstring(TOLOWER ${item} item)\nendmacro()\n\
         foreach(item A)\nlower()\nset(p_PART ${item})\nendforeach()",
    ] {
        let fixture = format!("{give}\n{setting}\ninclude(${{p_PART}}.cmake)\n-- a.cmake --\n");
        check(&fixture, &["/a.cmake"]);
    }
}

#[test]
fn tests_that_go_unread_cannot_mislead() {
    let choice = "set(W ON)\nif(W)\nset(v one)\nelse()\nset(v two)\nendif()";
    let six_appends = "if(W)\nlist(APPEND all a)\nendif()\n".repeat(6);
    for rest in [
        "list(APPEND ${v} a)\ninclude(${one})",
        "if(V)\nset(name v)\nendif()\nset(${name} a)\ninclude(${v})",
        "set(one a)\nforeach(item IN LISTS ${v})\ninclude(${item})\nendforeach()",
        &format!("set(all b)\n{six_appends}list(GET all 0 first)\ninclude(${{first}})"),
        "set(CMAKE_MODULE_PATH ${v})\ninclude(M)\n-- one/M.cmake --\n-- two/M.cmake --\n",
        "foreach(sub own)\nif(NOT sub STREQUAL own)\nadd_subdirectory(${sub})\nendif()\n\
         endforeach()\n-- own/CMakeLists.txt --\nproject(own)",
        "function(f)\ninclude(a.cmake)\nendfunction()\nf(b)\n-- a.cmake --\ninclude(${ARGV0})",
    ] {
        assert!(survey(&format!("{choice}\n{rest}")).is_none(), "{rest}");
    }
}

#[test]
fn a_survey_gives_up_when_its_values_grow() {
    let appends = "if(W)\nlist(APPEND all a)\nendif()\n".repeat(500);
    assert!(
        survey(&format!("{appends}foreach(a ${{all}})\ninclude(${{a}})\nendforeach()")).is_none()
    );
}

#[test]
fn doubt_and_findcuda_leave_the_project_to_the_whole_walk() {
    for fixture in [
        "set(name CUDA)\nfind_package(${name})",
        "include(${CMAKE_ROOT}/Modules/FindCUDA.cmake)",
        "set(CMAKE_ROOT ${CMAKE_SOURCE_DIR})\ninclude(${CMAKE_ROOT}/a.cmake)\n-- a.cmake --\n",
        "function(down to)\nadd_subdirectory(${to})\ndown(${to}/sub)\nendfunction()\ndown(sub)",
        "function(${name})\ninclude(a.cmake)\nendfunction()",
    ] {
        assert!(survey(fixture).is_none(), "{fixture}");
    }
}
