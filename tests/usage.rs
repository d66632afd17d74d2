//! Options, `explain`, and the ends of a pipe.

use crate::support::{LEGACY, Sandbox};

#[test]
fn bad_options_exit_2_and_name_the_cause() {
    let sandbox = Sandbox::new(&[("CMakeLists.txt", LEGACY), ("empty/demo.cu", "")]);
    let cases: [(&[&str], &str); 12] = [
        (&["--fixx"], "--fix"),
        (&["--fix", "--diff"], "cannot be used with"),
        (&["--verify=build"], "--diff|--fix"),
        (&["-DA=1"], "--diff|--fix"),
        (&["--fix", "-DA"], "NAME=VALUE"),
        (&["--format=prose"], "concise"),
        (&["--select=legacy-targets"], "legacy-target"),
        (&["--diff", "--cmake-minimum=new"], "such as 3.24"),
        (&["--exclude={a"], "--exclude"),
        (&["--root=empty"], "no CMakeLists.txt in empty"),
        (&["empty/demo.cu"], "demo.cu is no CMake script"),
        (&["explain", "nothing"], "find-package-cuda"),
    ];
    for (arguments, cause) in cases {
        sandbox.look(arguments).exits(2).says(cause);
    }
}

#[test]
fn explain_gives_one_rule_or_all() {
    let sandbox = Sandbox::new(&[]);
    let one = sandbox.run(&["explain", "legacy-target"]);
    one.exits(0).says("Before:\n    cuda_add_library(").says("After:\n    add_library(");
    assert!(!one.stdout().contains("legacy-input"));
    sandbox.run(&["explain", "computed-command"]).exits(0).says("Before:").says("(refusal)");

    let all = sandbox.run(&["explain"]);
    for rule in cumigrate_rules::rules() {
        all.exits(0).says(&rule.name).says(&rule.why);
    }
}

#[test]
fn a_folder_without_cmake_is_no_error() {
    Sandbox::new(&[("notes.txt", "")]).run(&[]).exits(0).says("no CMake project");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new(&[]);
    let output = sandbox.command(".", &["explain"]).stdout(writer).output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stderr, b"");
}
