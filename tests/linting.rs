//! How findings are shown and chosen, and what bad input gets.

use crate::support::{CONCISE, LEGACY, Sandbox};

#[test]
fn the_full_format_shows_the_line_and_the_modern_form() {
    let run = Sandbox::new(&[("CMakeLists.txt", LEGACY)]).look(&[]);
    insta::assert_snapshot!(run.exits(1).all());
}

#[test]
fn lines_and_columns_count_characters() {
    let cases: [(&[u8], &str); 5] = [
        (b"\tfind_package(CUDA)", "1:2"),
        (b"\xEF\xBB\xBFfind_package(CUDA)", "1:1"),
        (b"# a\r\n\r\n  find_package(CUDA)\r\n", "3:3"),
        (b"# \xE9\xE9\xE9\nmessage(\"\xE9t\xE9\" [[a]]b)", "2:20"),
        ("# 显卡\nmessage(\"显卡é\" [[a]]b)".as_bytes(), "2:20"),
    ];
    for (source, place) in cases {
        let sandbox = Sandbox::new(&[]);
        sandbox.write("CMakeLists.txt", source);
        sandbox.run(&[CONCISE]).exits(1).says(&format!("CMakeLists.txt:{place}: "));
        sandbox.run(&[]).exits(1).says(&format!("CMakeLists.txt:{place}\n"));
    }
}

#[test]
fn a_script_cannot_steer_the_terminal() {
    let run =
        Sandbox::new(&[("CMakeLists.txt", "find_package(CUDA) # \x1b[2J \u{9b}2J\n")]).run(&[]);
    assert!(!run.exits(1).says("[2J").all().contains(['\x1b', '\u{9b}']));
}

#[test]
fn select_and_ignore_choose_rules() {
    let sandbox = Sandbox::new(&[("CMakeLists.txt", LEGACY)]);
    let only_target = ["CMakeLists.txt:4:1: legacy-target"];
    assert_eq!(sandbox.run(&[CONCISE, "--select=legacy-target"]).exits(1).places(), only_target);
    assert_eq!(sandbox.run(&[CONCISE, "--ignore=find-package-cuda"]).places(), only_target);
    sandbox.run(&["--ignore=find-package-cuda,legacy-target"]).exits(0);
}

/// Checks that `bad/` is reported and left alone, and that `good/` beside it is still migrated.
#[track_caller]
fn only_the_bad_project_stops(sandbox: &Sandbox, code: i32, report: &[&str]) {
    sandbox.write("good/CMakeLists.txt", LEGACY);
    let lint = sandbox.look(&[CONCISE]);
    lint.exits(code).says("good/CMakeLists.txt:4:1");

    let before = sandbox.read("bad/CMakeLists.txt");
    let fix = sandbox.run(&["--fix", "--verify=none", CONCISE]);
    fix.exits(code).says("Left bad unchanged");
    for text in report {
        lint.says(text);
        fix.says(text);
    }
    assert_eq!(sandbox.read("bad/CMakeLists.txt"), before);
    assert!(!sandbox.read("good/CMakeLists.txt").contains("cuda_add_executable"));
}

#[test]
fn a_syntax_error_anywhere_stops_its_project() {
    let sandbox = Sandbox::new(&[
        ("bad/CMakeLists.txt", &format!("{LEGACY}include(more.cmake)\n")),
        ("bad/more.cmake", "\nmessage(\"unclosed)\n"),
    ]);
    only_the_bad_project_stops(&sandbox, 1, &["bad/more.cmake:2:9: syntax-error", "never closed"]);
}

#[test]
fn utf16_is_named_as_the_cause() {
    let sandbox = Sandbox::new(&[]);
    let utf16: Vec<u8> =
        format!("\u{feff}{LEGACY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("bad/CMakeLists.txt", utf16);
    only_the_bad_project_stops(&sandbox, 1, &["bad/CMakeLists.txt:1:1: syntax-error", "UTF-16"]);
    sandbox.run(&["bad"]).exits(1).says("UTF-16");
}

// A link to itself cannot be read even by root, whom file modes do not stop.
#[cfg(unix)]
#[test]
fn an_unreadable_file_exits_2() {
    let sandbox =
        Sandbox::new(&[("bad/CMakeLists.txt", &format!("{LEGACY}include(more.cmake)\n"))]);
    std::os::unix::fs::symlink("more.cmake", sandbox.path("bad/more.cmake")).unwrap();
    only_the_bad_project_stops(&sandbox, 2, &["unreadable-file", "more.cmake", "symbolic links"]);
}

#[test]
fn a_missing_path_exits_2_and_the_others_go_on() {
    let sandbox = Sandbox::new(&[("here/CMakeLists.txt", LEGACY)]);
    sandbox.run(&["gone", "here"]).exits(2).says("cannot read gone").says("legacy-target");
    sandbox.look(&["--fix", "gone"]).exits(2);
}
