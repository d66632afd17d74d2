//! Every name of the inventory is found where the module is loaded, and nowhere else.

use std::path::Path;

use cumigrate_model::{MemoryTree, Project};
use cumigrate_rules::inventory::{self, Module};

/// A line that uses each name, with the module that gives it its meaning.
fn uses() -> Vec<(String, Module)> {
    let inputs =
        inventory::inputs().iter().map(|(name, input)| (format!("set({name} ON)"), input.module));
    let outputs = inventory::outputs()
        .iter()
        .map(|(name, output)| (format!("message(${{{name}}})"), output.module));
    let others = [
        "set_source_files_properties(a.cpp PROPERTIES CUDA_SOURCE_PROPERTY_FORMAT OBJ)",
        "message(${app_SEPARABLE_COMPILATION_OBJECTS})",
    ];
    inputs.chain(outputs).chain(others.map(|line| (line.to_owned(), Module::Stock))).collect()
}

/// The findings on the second line, each of which must say why and what instead.
fn count(first: &str, second: &str) -> usize {
    let fixture =
        format!("{first}\n{second}\n-- FindCUDA.cmake --\nmacro(WRAP_CUDA)\nendmacro()\n");
    let project = Project::load(&MemoryTree::from_fixture(&fixture), Path::new("/CMakeLists.txt"));
    let findings = cumigrate_lint::check(&project);
    assert!(findings.iter().all(|finding| finding.reason.is_some() && finding.help.is_some()));
    findings.iter().filter(|finding| finding.span.start > first.len()).count()
}

#[test]
fn each_variable_and_property_is_found() {
    for (line, module) in uses() {
        let load = if module == Module::HomeGrown {
            "include(FindCUDA.cmake)"
        } else {
            "find_package(CUDA)"
        };
        assert_eq!(count(load, &line), 1, "{line}");
    }
}

#[test]
fn each_command_is_found_in_any_letter_case() {
    for name in inventory::commands().keys() {
        assert_eq!(
            count("find_package(CUDA)", &format!("{}(a b c)", name.to_uppercase())),
            1,
            "{name}"
        );
    }
}

#[test]
fn the_same_names_are_the_projects_own_without_the_module() {
    for (line, _) in uses() {
        assert_eq!(count("project(p CUDA)", &line), 0, "{line}");
    }
}
