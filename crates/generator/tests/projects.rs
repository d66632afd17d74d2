//! What holds without CMake. `tests/verification/seeds.rs` has CMake judge a few seeds.

use std::convert::Infallible;

use cumigrate_generator::{Project, generate, shrink};
use itertools::Itertools;

fn scripts(project: &Project) -> String {
    let files = project.files().into_iter();
    let scripts =
        files.filter(|(path, _)| path.contains("CMakeLists.txt") || path.contains(".cmake"));
    scripts.map(|(_, text)| text.to_lowercase()).collect()
}

#[test]
fn a_seed_decides_its_project() {
    assert_eq!(generate(1).files(), generate(1).files());
    assert!((0..200).map(|seed| generate(seed).fixture()).all_unique());
}

#[test]
fn each_construct_is_common() {
    let projects = (0..200).map(|seed| scripts(&generate(seed))).collect_vec();
    let constructs = "option( foreach( macro( function( add_subdirectory( include( $<$< \
        install(export cache -gencode add_definitions( include_directories( target_link_libraries( \
        cuda_compile( cuda_select_nvcc_arch_flags( cuda_found";
    for construct in constructs.split_whitespace() {
        let count = projects.iter().filter(|text| text.contains(construct)).count();
        assert!(count >= 10, "only {count} projects have {construct}");
    }
}

#[test]
fn shrinking_keeps_what_fails_and_what_that_needs() {
    let links = |project: &Project| {
        let text = scripts(project);
        let mut links = text.lines().filter(|line| line.contains("target_link_libraries(app"));
        links.any(|line| line.contains(" core"))
    };
    let failing = (0..100).map(generate).filter(links).take(5).collect_vec();
    assert_eq!(failing.len(), 5);
    for project in failing {
        let Ok(small) = shrink(project, |it| Ok::<_, Infallible>(links(it)));
        let text = scripts(&small);
        assert!(links(&small), "{text}");
        for needed in ["project(", "find_package(cuda", "library", "(app", "(core"] {
            assert!(text.contains(needed), "{needed} is gone:\n{text}");
        }
        // Three to start, the link, and for each target a call and a helper of up to four lines.
        assert!(text.lines().count() <= 14, "{text}");
    }
}
