//! `cumigrate.toml`.

use crate::support::{CONCISE, FIX, LEGACY, Sandbox};

fn project_with(config: &str) -> Sandbox {
    Sandbox::checkout(&[("CMakeLists.txt", LEGACY), ("cumigrate.toml", config)])
}

#[test]
fn the_nearest_file_wins_unless_it_extends_another() {
    let sandbox = Sandbox::checkout(&[
        ("cumigrate.toml", "ignore = ['legacy-target']"),
        ("a/CMakeLists.txt", LEGACY),
        ("b/CMakeLists.txt", LEGACY),
        ("b/cumigrate.toml", "ignore = ['find-package-cuda']"),
        ("c/CMakeLists.txt", LEGACY),
        ("c/cumigrate.toml", "extend = '../cumigrate.toml'\nignore = ['find-package-cuda']"),
    ]);
    assert_eq!(
        sandbox.run(&[CONCISE]).places(),
        ["a/CMakeLists.txt:3:1: find-package-cuda", "b/CMakeLists.txt:4:1: legacy-target"]
    );
    assert_eq!(sandbox.run_in("a", &[CONCISE]).places(), ["CMakeLists.txt:3:1: find-package-cuda"]);
    assert_eq!(sandbox.run(&[CONCISE, "--isolated"]).places().len(), 6);
    sandbox.run(&["--config=c/cumigrate.toml"]).exits(0);
}

#[test]
fn the_command_line_outranks_the_file() {
    let sandbox = project_with("ignore = ['legacy-target']\ncmake-minimum = '3.10'");
    let run = sandbox.run(&[CONCISE, "--select=legacy-target"]);
    assert_eq!(run.places(), ["CMakeLists.txt:4:1: legacy-target"]);
    sandbox.run(&["--ignore=find-package-cuda"]).exits(0);
    sandbox.look(FIX).exits(1).says("cannot-migrate");
    sandbox.run(&["--fix", "--verify=none", "--cmake-minimum=3.24"]).exits(0);
}

#[test]
fn the_style_comes_from_the_file_unless_it_is_passed() {
    let sandbox = project_with("style = 'compatible'");
    let keeps_old_names = |options: &[&str]| {
        sandbox.look(&[&["--diff"], options].concat()).stdout().contains("CUDA_TOOLKIT_ROOT_DIR")
    };
    assert!(keeps_old_names(&[]));
    assert!(!keeps_old_names(&["--style=plain"]));
    project_with("style = 'short'").look(FIX).exits(2).says("cumigrate.toml:1:9").says("`modern`");
}

#[test]
fn rules_can_be_ignored_by_path() {
    let sandbox = project_with("[per-file-ignores]\n'old/' = ['legacy-target']");
    sandbox.write("old/x/CMakeLists.txt", LEGACY);
    let run = sandbox.run(&[CONCISE, "--select=legacy-target"]);
    assert_eq!(run.reported_files(), ["CMakeLists.txt"]);
}

#[test]
fn excludes_hold_for_named_paths_and_nested_files() {
    let sandbox = project_with("exclude = ['/vendor']");
    sandbox.write("vendor/x/CMakeLists.txt", LEGACY);
    sandbox.write("vendor/x/cumigrate.toml", "not even TOML");
    assert_eq!(sandbox.run(&[CONCISE]).exits(1).reported_files(), ["CMakeLists.txt"]);
    sandbox.look(&["--fix", "--verify=none", "vendor/x/CMakeLists.txt"]).exits(0);
    sandbox.run_in("vendor/x", &[]).exits(0).says("cumigrate.toml excludes it");
}

#[test]
fn a_bad_file_is_named_with_line_and_cause() {
    let cases = [
        ("\nselcet = []", "cumigrate.toml:2:1: unknown field `selcet`"),
        ("[verify]\ntarget = []", "cumigrate.toml:2:1: unknown field `target`"),
        ("ignore = ['legacy-targets']", "did you mean `legacy-target`?"),
        ("ignore = 'legacy-target'", "cumigrate.toml:1:10: invalid type"),
        ("exclude = ['{a']", "cumigrate.toml:1:11: error parsing glob"),
        ("cmake-minimum = 3.20", "expected a string"),
        ("cuda-version = 'new'", "such as 12.4"),
        ("[verify.definitions]\nA = 3.10", "cumigrate.toml:2:5: expected a quoted string"),
        ("[verify]\nlevel = 'all'", "`configure`"),
        ("version = 2", "reads version 1"),
        ("extend = 'cumigrate.toml'", "extends itself"),
        ("extend = 'gone.toml'", "cannot read gone.toml"),
    ];
    for (config, cause) in cases {
        project_with(config).look(FIX).exits(2).says(cause);
    }
}

#[test]
fn a_bad_file_stops_only_what_lies_below_it() {
    let sandbox = Sandbox::checkout(&[
        ("bad/CMakeLists.txt", LEGACY),
        ("bad/cumigrate.toml", "x = 1"),
        ("good/CMakeLists.txt", LEGACY),
    ]);
    sandbox.run(FIX).exits(2).says("bad/cumigrate.toml:1:1");
    assert_eq!(sandbox.read("bad/CMakeLists.txt"), LEGACY);
    assert_ne!(sandbox.read("good/CMakeLists.txt"), LEGACY);
}

#[test]
fn the_file_may_be_saved_in_any_usual_way() {
    let text = "# caf\u{e9}\r\nignore = ['legacy-target', 'find-package-cuda']";
    let marked = format!("\u{feff}{text}");
    let latin1 = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = project_with("");
    for bytes in [marked.into_bytes(), latin1(text), utf16] {
        sandbox.write("cumigrate.toml", bytes);
        sandbox.run(&[]).exits(0);
    }
    sandbox.write("cumigrate.toml", latin1("\nexclude = ['caf\u{e9}']"));
    sandbox.run(&[]).exits(2).says("cumigrate.toml:2: this value is not UTF-8");
}

#[test]
fn the_level_in_a_file_never_makes_a_diff_run_anything() {
    let run = project_with("[verify]\nlevel = 'build'").look(&["--diff"]);
    assert!(!run.exits(1).all().contains("verdict"));
    project_with("[verify]\nlevel = 'none'").run(&["--fix"]).exits(0).says("without verifying");
}
