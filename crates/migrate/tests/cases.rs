//! Each file in `cases/` is a small project, and a test named `case::FILE`. Its snapshot holds the
//! result with the model's doubts about it, or the refusal.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use cumigrate_lint::{Finding, check_all};
use cumigrate_migrate::{Manner, Options, Outcome, Style, plan, plan_in};
use cumigrate_model::{MemoryTree, Project};
use cumigrate_rules::Severity;
use cumigrate_rules::toolkits::Release;
use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};

fn migrate(tree: &MemoryTree, options: &Options) -> Outcome {
    plan(&Project::load(tree, Path::new("/CMakeLists.txt")), tree, options)
}

fn list(tree: &MemoryTree, findings: &[Finding]) -> String {
    findings.iter().fold(String::new(), |mut text, finding| {
        let line = tree.0[&finding.path][..finding.span.start].split(|&byte| byte == b'\n').count();
        writeln!(
            text,
            "{}:{line}: {}: {}",
            finding.path.display(),
            finding.rule.name,
            finding.message
        )
        .unwrap();
        text
    })
}

fn result(name: &str, fixture: &str) -> String {
    let mut tree = MemoryTree::from_fixture(fixture);
    let toolkit = name.starts_with("revived").then_some(Release(12, 4));
    let cmake_minimum = name.starts_with("old-cmake").then_some((3, 18));
    let project = Project::load(&tree, Path::new("/CMakeLists.txt"));
    let style = match name.split('-').next() {
        Some("compatible") => Style::Compatible,
        Some("modern") => Style::Modern,
        _ => Style::Plain,
    };
    let migration = match plan_in(
        Manner { style, ..Manner::default() },
        &project,
        &tree,
        &Options { cmake_minimum },
        toolkit,
    ) {
        Outcome::Migrated(migration) => migration,
        Outcome::Refused(refusals) => return list(&tree, &refusals),
        Outcome::NothingToDo => panic!("a case uses FindCUDA"),
    };
    let mut text = list(&tree, &migration.notes);
    text.extend(migration.modernisation.iter().map(|it| list(&tree, &it.notes)));
    text += &list(&tree, &migration.comparison.expect("every migration is compared").doubts);
    for change in migration.changes {
        write!(text, "-- {} --\n{}", change.path.display(), String::from_utf8_lossy(&change.after))
            .unwrap();
        tree.0.insert(change.path, change.after);
    }
    assert!(
        matches!(migrate(&tree, &Options::default()), Outcome::NothingToDo),
        "a second run changes nothing"
    );
    let mut left = check_all(&Project::load(&tree, Path::new("/CMakeLists.txt")), &tree, None);
    left.retain(|finding| finding.severity > Severity::Note);
    assert_eq!(list(&tree, &left), "", "the result lints clean");
    text
}

fn gives_its_snapshot(name: &str, fixture: &str) {
    let text = result(name, fixture);
    assert_eq!(text.contains("cannot-migrate"), name.starts_with("refused"), "{text}");
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
    let on_windows = result(name, &fixture.replace('\n', "\r\n"));
    assert_eq!(on_windows.replace("\r\n", "\n"), text, "with Windows line endings");
}

fn a_result_that_needs_a_newer_cmake_than_allowed_is_refused() {
    let tree = MemoryTree::from_fixture(
        "project(p)\nfind_package(CUDA REQUIRED)\nset(CUDA_NVCC_FLAGS -std=c++20)\ncuda_add_library(a a.cu)\n",
    );
    let Outcome::Refused(refusals) = migrate(&tree, &Options { cmake_minimum: Some((3, 20)) })
    else {
        panic!("C++20 needs CMake 3.26");
    };
    assert_eq!(
        list(&tree, &refusals),
        "/CMakeLists.txt:4: cannot-migrate: the result needs CMake 3.26, and only 3.20 is allowed\n"
    );
}

fn the_comparison_does_not_depend_on_the_folder() {
    let script = "project(p CXX)\nfind_package(CUDA REQUIRED)\ninclude_directories(include)\n\
                  set(CUDA_NVCC_FLAGS -DDATA=${CMAKE_SOURCE_DIR}/data)\ncuda_add_executable(app a.cu)\n";
    for folder in ["/plain", "/my projects/p", "/a>b", "/it's \"new\";"] {
        let entry = Path::new(folder).join("CMakeLists.txt");
        let tree = MemoryTree([(entry.clone(), script.into())].into());
        let outcome = plan(&Project::load(&tree, &entry), &tree, &Options::default());
        let Outcome::Migrated(migration) = outcome else { panic!("{folder}: {outcome:?}") };
        assert_eq!(list(&tree, &migration.comparison.unwrap().doubts), "", "{folder}");
    }
}

fn a_line_that_is_not_obvious_is_explained_by_the_old_one() {
    let tree = MemoryTree::from_fixture(include_str!("cases/architectures-by-toolkit-version.txt"));
    let Outcome::Migrated(migration) = migrate(&tree, &Options::default()) else { panic!() };
    let mut explanations = migration.explanations.iter();
    let default = explanations.find(|it| it.new.text.starts_with("if(NOT DEFINED")).unwrap();
    assert!(default.reason.contains("`CUDAARCHS`"), "{}", default.reason);
    assert_eq!(default.old.as_ref().map(|it| it.number), Some(9));
    assert!(migration.explanations.iter().all(|it| !it.new.text.starts_with("add_executable")));
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> ExitCode {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let cases = files.map(|entry| entry.unwrap().path()).sorted().map(|path| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        trial(&format!("case::{name}"), move || {
            gives_its_snapshot(&name, &fs::read_to_string(path).unwrap());
        })
    });
    let others = [
        trial(
            "a_line_that_is_not_obvious_is_explained_by_the_old_one",
            a_line_that_is_not_obvious_is_explained_by_the_old_one,
        ),
        trial(
            "a_result_that_needs_a_newer_cmake_than_allowed_is_refused",
            a_result_that_needs_a_newer_cmake_than_allowed_is_refused,
        ),
        trial(
            "the_comparison_does_not_depend_on_the_folder",
            the_comparison_does_not_depend_on_the_folder,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), cases.chain(others).collect()).exit_code()
}
