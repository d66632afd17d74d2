//! Every folder of `corpus/` is a case. `CONTRIBUTING.md` says how to add one.

use std::{fs, thread};

use serde::Deserialize;

use crate::support::{Sandbox, checkout_file, files_below};

/// A case's optional `case.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expectation {
    outcome: Outcome,
    verdict: Option<String>,
    arguments: Vec<String>,
}

impl Expectation {
    /// A migrating command line with the case's own arguments.
    fn call<'a>(&'a self, given: &[&'a str]) -> Vec<&'a str> {
        given.iter().copied().chain(self.arguments.iter().map(String::as_str)).collect()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    #[default]
    Migrated,
    Refused,
    Clean,
}

fn copy_of(name: &str) -> (Sandbox, Expectation) {
    let (folder, sandbox) = (checkout_file("corpus").join(name), Sandbox::checkout(&[]));
    for (path, bytes) in files_below(&folder) {
        sandbox.write(path, bytes);
    }
    let settings = fs::read_to_string(folder.join("case.toml")).unwrap_or_default();
    (sandbox, toml::from_str(&settings).unwrap())
}

/// Runs `check` on a fresh copy of each case, and names all that fail. `CORPUS_CASE` picks one.
fn for_each_case(check: fn(&str, &Sandbox, &Expectation)) {
    let entries = fs::read_dir(checkout_file("corpus")).unwrap().map(Result::unwrap);
    let folders = entries.filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    if let Ok(only) = std::env::var("CORPUS_CASE") {
        names.retain(|name| *name == only);
    }
    assert!(!names.is_empty(), "no such case in corpus/");

    names.retain(|name| {
        let name = name.clone();
        let case = thread::Builder::new().name(name.clone()).spawn(move || {
            let (sandbox, expected) = copy_of(&name);
            check(&name, &sandbox, &expected);
        });
        case.unwrap().join().is_err()
    });
    assert!(names.is_empty(), "these cases failed: {names:?}");
}

#[test]
fn findings_and_diffs_match_their_snapshots() {
    for_each_case(|name, sandbox, expected| {
        let code = i32::from(expected.outcome != Outcome::Clean);
        let lint = sandbox.look(&["--format=concise"]);
        let diff = sandbox.look(&expected.call(&["--format=concise", "--diff"]));
        let text = format!(
            "# Findings\n{}\n# Diff\n{}\n# Notes\n{}",
            lint.exits(code).stdout(),
            diff.exits(code).stdout().replace('\r', "␍"),
            diff.stderr(),
        );
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "snapshots/corpus"}, {
            insta::assert_snapshot!(name, text);
        });
    });
}

#[test]
fn the_diff_is_the_fix_and_a_second_run_changes_nothing() {
    for_each_case(|_, sandbox, expected| {
        let fix = &expected.call(&["--fix", "--verify=none"]);
        if expected.outcome != Outcome::Migrated {
            sandbox.look(fix).exits(i32::from(expected.outcome == Outcome::Refused));
            return;
        }
        let patched = Sandbox::checkout(&[]);
        for (path, bytes) in sandbox.files() {
            patched.write(path, bytes);
        }
        patched.apply(".", &patched.run(&expected.call(&["--diff"])).0.stdout);

        sandbox.run(fix).exits(0);
        assert!(sandbox.files() == patched.files(), "--fix and --diff disagree");
        sandbox.look(&[]).exits(0);
        sandbox.look(fix).exits(0);
    });
}

#[test]
fn nvcc_builds_the_same_before_and_after() {
    for_each_case(|_, sandbox, expected| {
        if expected.outcome != Outcome::Migrated {
            return;
        }
        let before = sandbox.files();
        let verdict = expected.verdict.as_deref().unwrap_or("identical");
        sandbox.run(&expected.call(&["--fix"])).exits(0).says(&format!("verdict: {verdict}"));
        sandbox.look(&[]).exits(0);
        assert!(sandbox.files().keys().eq(before.keys()), "verification left litter");
    });
}

#[test]
fn the_summary_after_a_fix_matches_its_snapshot() {
    for name in ["gpu-families", "legacy-blur", "histogram"] {
        let (sandbox, expected) = copy_of(name);
        let printed = sandbox.run(&expected.call(&["--fix", "--verify=none"])).exits(0).stdout();
        let summary = &printed[printed.find("## Move from").unwrap()..];
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "snapshots/summaries"}, {
            insta::assert_snapshot!(name, summary);
        });
    }
}
