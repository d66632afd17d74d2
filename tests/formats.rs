//! The formats for programs, statistics, colour, and the files that `--generate` prints.

use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{LEGACY, Run, Sandbox, checkout_file};

/// One finding with a fix, on a line with a letter of two bytes.
const FIXABLE: &str = "project(demo)\nmessage(é) # cumigrate: ignore[wrap-cuda]\n";

fn two_projects() -> Sandbox {
    Sandbox::checkout(&[("old, 50%/CMakeLists.txt", LEGACY), ("new/CMakeLists.txt", FIXABLE)])
}

#[track_caller]
fn check_schema(sandbox: &Sandbox, schema: &str, file: &str) -> Run {
    let mut command = Command::new("check-jsonschema");
    let output = command
        .args(["--regex-variant=nonunicode", "--schemafile", schema])
        .arg(sandbox.path(file))
        .output();
    Run(output.expect("the tests need check-jsonschema; scripts/test installs it"))
}

#[test]
fn json_has_each_project_with_its_findings_and_edits() {
    let run = two_projects().look(&["--format=json"]);
    insta::assert_snapshot!(run.exits(1).stdout());
}

#[test]
fn json_is_all_of_stdout_also_with_diff_and_fix() {
    let sandbox = two_projects();
    for (arguments, code, status) in
        [(&["--diff"][..], 1, "pending"), (&["--fix", "--verify=none"], 0, "fixed")]
    {
        let report = sandbox.run(&[arguments, &["--format=json"]].concat()).exits(code).json();
        assert_eq!(report["exit_code"], code);
        assert_eq!(report["projects"][0]["fixed"][0]["rule"], "unused-suppression");
        assert_eq!(report["projects"][1]["status"], status);
        assert!(report["projects"][1]["diff"].as_str().unwrap().contains("+add_executable"));
    }
}

#[test]
fn errors_are_in_the_document() {
    let sandbox = Sandbox::new(&[]);
    let report = sandbox.run(&["--format=json", "gone"]).exits(2).json();
    assert!(report["errors"][0].as_str().unwrap().starts_with("cannot read gone"));
    let log = sandbox.run(&["--format=sarif", "gone"]).exits(2).json();
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn sarif_passes_its_schema_and_carries_fixes() {
    let sandbox = two_projects();
    let run = sandbox.run(&["--format=sarif"]);
    sandbox.write("log.json", &run.exits(1).0.stdout);
    let schema = env::var("SARIF_SCHEMA").expect("scripts/test sets SARIF_SCHEMA");
    check_schema(&sandbox, &schema, "log.json").exits(0);

    let results = &run.json()["runs"][0]["results"];
    assert_eq!(
        results[0]["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{
            "deletedRegion": { "startLine": 2, "startColumn": 11, "endLine": 2, "endColumn": 42 },
            "insertedContent": { "text": "" },
        }])
    );
    let place = &results[1]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "old%2C%2050%25/CMakeLists.txt");
}

#[test]
fn github_gets_one_escaped_line_each_with_paths_from_the_top() {
    let run = two_projects().run_in("old, 50%", &["--format=github"]);
    let text = run.exits(1).stdout();
    assert_eq!(text.lines().count(), 2);
    let start = "::warning title=cumigrate (find-package-cuda),file=old%2C 50%25/CMakeLists.txt,\
                 line=3,endLine=3,col=1,endColumn=28::old, 50%25/CMakeLists.txt:3:1: this loads";
    assert!(text.starts_with(start) && text.contains("%0Ahelp: "), "{text}");
}

#[test]
fn gitlab_fingerprints_are_distinct_and_survive_moved_lines() {
    let script = format!("{LEGACY}cuda_add_executable(other other.cu)\n");
    let [first, moved] = [script.clone(), format!("\n{script}")].map(|script| {
        Sandbox::new(&[("CMakeLists.txt", &script)]).run(&["--format=gitlab"]).json()
    });
    assert_eq!(
        moved[2]["location"],
        json!({ "path": "CMakeLists.txt", "lines": { "begin": 6, "end": 6 } })
    );
    assert_eq!(moved[2]["check_name"], "legacy-target");
    assert_eq!(first[2]["fingerprint"], moved[2]["fingerprint"]);
    assert_ne!(first[1]["fingerprint"], first[2]["fingerprint"]);
}

/// The path and the fingerprint of each `find-package-cuda`, on which the three formats agree.
#[track_caller]
fn hosted(sandbox: &Sandbox, folder: &str, paths: &[&str]) -> Vec<(String, String)> {
    let run =
        |format| sandbox.run_in(folder, &[&["--select=find-package-cuda", format], paths].concat());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let issues = run("--format=gitlab").json();
    let issues = issues.as_array().unwrap().iter();
    let found = issues.map(|it| (text(&it["location"]["path"]), text(&it["fingerprint"])));
    let found = found.collect_vec();

    let log = run("--format=sarif").json();
    let results = log["runs"][0]["results"].as_array().unwrap().iter().map(|it| {
        let file = &it["locations"][0]["physicalLocation"]["artifactLocation"];
        (text(&file["uri"]), text(&it["partialFingerprints"]["cumigrate/v1"]))
    });
    assert_eq!(results.collect_vec(), found);
    let annotations = run("--format=github").stdout();
    let files = annotations.lines().map(|line| line.split(',').nth(1).unwrap());
    assert_eq!(files.collect_vec(), found.iter().map(|it| format!("file={}", it.0)).collect_vec());
    found
}

fn commit(sandbox: &Sandbox, folder: &str) {
    sandbox.git(folder, &["init", "--quiet"]);
    sandbox.git(folder, &["add", "."]);
    sandbox.git(folder, &["-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Start"]);
}

#[test]
fn code_hosts_get_the_same_from_inside_above_and_beside_a_checkout() {
    let sandbox = Sandbox::new(&[("source/app/CMakeLists.txt", LEGACY), ("tools/notes", "")]);
    commit(&sandbox, "source");
    commit(&sandbox, "tools");
    sandbox.git("source", &["worktree", "add", "--quiet", "../beside"]);
    sandbox.git("source", &["worktree", "add", "--quiet", "within"]);
    // A code host closes and reopens every alert whose fingerprint changes.
    let expected =
        [("app/CMakeLists.txt".to_owned(), "38204ae561ef57e883e6ed9502df3e44".to_owned())];
    for (folder, path) in [
        ("source/app", "."),
        ("source", "app"),
        (".", "source/app"),
        ("tools", "../source/app"),
        (".", "beside"),
        ("source", "within"),
    ] {
        assert_eq!(hosted(&sandbox, folder, &[path]), expected, "{path} from {folder}");
    }
}

#[test]
#[cfg(unix)]
fn a_script_behind_a_link_is_named_as_git_has_it() {
    let top = "project(app CXX)\ninclude(one.cmake)\ninclude(cmake/two.cmake)\n";
    let sandbox = Sandbox::checkout(&[
        ("app/CMakeLists.txt", top),
        ("shared/one.cmake", "find_package(CUDA)\n"),
        ("shared/two.cmake", "find_package(CUDA)\n"),
    ]);
    for (real, link) in [("../shared/one.cmake", "app/one.cmake"), ("../shared", "app/cmake")] {
        std::os::unix::fs::symlink(real, sandbox.path(link)).unwrap();
    }
    let paths = hosted(&sandbox, ".", &["app"]).into_iter().map(|it| it.0).sorted().collect_vec();
    assert_eq!(paths, ["shared/one.cmake", "shared/two.cmake"]);
}

#[test]
fn a_submodule_or_a_fetched_repository_is_a_part_of_the_checkout_around_it() {
    let sandbox = Sandbox::new(&[
        ("library/CMakeLists.txt", LEGACY),
        ("source/CMakeLists.txt", LEGACY),
        ("source/fetched/CMakeLists.txt", LEGACY),
    ]);
    commit(&sandbox, "library");
    commit(&sandbox, "source/fetched");
    sandbox.git("source", &["init", "--quiet"]);
    let library = sandbox.path("library");
    let add = ["-c", "protocol.file.allow=always", "submodule", "add", library.to_str().unwrap()];
    sandbox.git("source", &add);

    let inside = hosted(&sandbox, "source", &[".", "fetched", "library"]);
    let paths = inside.iter().map(|it| &it.0).collect_vec();
    assert_eq!(paths, ["CMakeLists.txt", "fetched/CMakeLists.txt", "library/CMakeLists.txt"]);
    assert_eq!(hosted(&sandbox, ".", &["source", "source/fetched", "source/library"]), inside);
    assert_eq!(hosted(&sandbox, ".", &["source/library"]), inside[2..]);
    assert_eq!(hosted(&sandbox, "source/library", &[]), inside[..1]);
    assert_eq!(hosted(&sandbox, "source", &["fetched"]), inside[..1]);
}

#[test]
fn several_checkouts_in_one_run_are_told_apart() {
    let script = format!("{LEGACY}# cumigrate: ignore[wrap-cuda]\n");
    let sandbox = Sandbox::new(&[("a/CMakeLists.txt", &script), ("b c/CMakeLists.txt", &script)]);
    commit(&sandbox, "a");
    commit(&sandbox, "b c");
    let both = hosted(&sandbox, ".", &[]);
    assert_eq!([&both[0].0, &both[1].0], ["CMakeLists.txt"; 2]);
    assert_ne!(both[0].1, both[1].1);
    sandbox.run(&["--format=github"]).says("lie in 2 checkouts").says("::b c/CMakeLists.txt:3:1");
    sandbox.run(&["--format=gitlab"]).says(" (in b c)");
    assert!(hosted(&sandbox, "a", &[".", "../b c"]).contains(&hosted(&sandbox, "a", &[])[0]));

    let log = sandbox.run(&["--format=sarif"]).json();
    let fix = &log["runs"][0]["results"].as_array().unwrap().last().unwrap()["fixes"][0];
    let file = &fix["artifactChanges"][0]["artifactLocation"];
    let base = &log["runs"][0]["originalUriBaseIds"][file["uriBaseId"].as_str().unwrap()];
    assert_eq!([&base["uri"], &file["uri"]], ["b%20c/", "CMakeLists.txt"]);
    sandbox.write("log.json", log.to_string());
    let schema = env::var("SARIF_SCHEMA").expect("scripts/test sets SARIF_SCHEMA");
    check_schema(&sandbox, &schema, "log.json").exits(0);

    sandbox.write("a/CMakeLists.txt", "project(demo CUDA)\n");
    assert_eq!(hosted(&sandbox, ".", &[]), both[1..], "mending one leaves the other's");
}

#[test]
fn sarif_has_no_placeholder_or_link_in_a_message_and_leaves_edits_as_they_are() {
    let script = format!("{LEGACY}message(STATUS \"${{CUDA_VERSION}}\")\n");
    let sandbox = Sandbox::new(&[("CMakeLists.txt", &script)]);
    let mut report = sandbox.run(&["--format=json", ".", "{0}[a](1)"]).json();
    let finding = &mut report["projects"][0]["findings"][0];
    let edit =
        json!({ "path": "a", "start": finding["start"], "end": finding["end"], "text": "${x}" });
    finding["fix"] = json!({ "safe": true, "edits": [edit] });
    sandbox.write("report.json", report.to_string());
    let run = sandbox.run(&["merge", "--format=sarif", "report.json"]);
    run.says("use ${{CUDAToolkit_VERSION_MAJOR}}.").says(r"cannot read {{0}}\\[a\\](1)");
    let log = run.stdout();
    let texts = log.lines().map(str::trim).filter(|line| line.contains("\": \""));
    let has_single = |line: &&str| line.replace("{{", "").replace("}}", "").contains(['{', '}']);
    assert_eq!(texts.filter(has_single).collect_vec(), [r#""text": "${x}""#]);
}

#[test]
fn sarif_keeps_the_most_severe_results_that_github_takes() {
    let sandbox = Sandbox::new(&[("CMakeLists.txt", LEGACY)]);
    let mut report = sandbox.run(&["--format=json"]).json();
    let findings = (1..=25_002).map(|line| {
        let at = json!({ "line": line, "column": 1, "offset": line });
        let severity = match line {
            7 => "note",
            25_002 => "error",
            _ => "warning",
        };
        json!({
            "path": "CMakeLists.txt", "start": at, "end": at, "rule": "legacy-target",
            "message": "", "severity": severity, "code": "",
        })
    });
    report["projects"][0]["findings"] = findings.collect();
    sandbox.write("report.json", report.to_string());
    let run = sandbox.run(&["merge", "--format=sarif", "report.json"]);
    let warning = "more than 25,000 results, so the least severe 2 of these 25002 are left out";
    assert!(run.exits(1).stderr().contains(warning), "{}", run.stderr());
    let log = &run.json()["runs"][0];
    assert!(log["invocations"][0]["toolExecutionNotifications"].to_string().contains(warning));
    let results = log["results"].as_array().unwrap().iter();
    let lines = results.map(|it| &it["locations"][0]["physicalLocation"]["region"]["startLine"]);
    let expected = (1..=25_002).filter(|line| ![7, 25_001].contains(line));
    assert!(lines.map(|line| line.as_u64().unwrap()).eq(expected));
}

#[test]
fn the_order_does_not_depend_on_the_paths_given() {
    let sandbox = two_projects();
    for format in ["--format=concise", "--format=json", "--format=sarif"] {
        let named = sandbox.run(&[format, "old, 50%", "new/CMakeLists.txt"]);
        assert_eq!(named.stdout(), sandbox.run(&[format]).stdout());
    }
}

#[test]
fn statistics_count_by_rule() {
    let sandbox = two_projects();
    sandbox.write("more/CMakeLists.txt", "find_package(CUDA)\n");
    assert_eq!(
        sandbox.run(&["--statistics"]).exits(1).stdout(),
        "2  find-package-cuda\n1  legacy-target\n1  unused-suppression  1 with --fix\n"
    );
    let counts = sandbox.run(&["--statistics", "--format=json", "--exit-zero"]).exits(0).json();
    assert_eq!(counts["statistics"][0]["count"], 2);
}

#[test]
fn colour_follows_the_option_and_then_the_environment() {
    let sandbox = two_projects();
    let is_coloured = |arguments: &[&str], variables: &[&str]| {
        let mut command = sandbox.command(".", arguments);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command.envs(variables.iter().map(|name| (name, "1")));
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[], &[]));
    assert!(is_coloured(&[], &["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&[], &["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(!is_coloured(&["--color=never"], &["CLICOLOR_FORCE"]));
    assert!(is_coloured(&["--color=always"], &["NO_COLOR"]));
    assert!(is_coloured(&["explain", "--color=always"], &[]));
    assert!(!is_coloured(&["--color=always", "--format=json"], &[]));
}

#[test]
fn a_closed_pipe_ends_every_format_quietly() {
    let sandbox = two_projects();
    for format in ["full", "concise", "json", "sarif", "github", "gitlab"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run(sandbox.command(".", &["--format", format]).stdout(writer).output().unwrap());
        assert!(run.exits(1).stderr().starts_with("Checked 2 projects"), "{}", run.all());
    }
}

#[test]
fn completions_and_the_manual_know_the_options() {
    let sandbox = Sandbox::new(&[]);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        sandbox.run(&[&format!("--generate=complete-{shell}")]).exits(0).says("unsafe-fixes");
    }
    sandbox.run(&["--generate=man"]).exits(0).says(r"\-\-unsafe\-fixes").says(r"\-\-project");
}

#[test]
fn the_schema_is_current_and_agrees_with_the_program() {
    let path = checkout_file("cumigrate.schema.json");
    let sandbox = Sandbox::new(&[]);
    assert!(
        sandbox.run(&["--generate=schema"]).0.stdout == fs::read(&path).unwrap(),
        "run: cargo run -- --generate schema > cumigrate.schema.json"
    );

    let page = fs::read_to_string(checkout_file("docs/configuration.md")).unwrap();
    let example = page.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    for (text, is_valid) in [(example, true), ("selcet = []", false), ("ignore = ['x']", false)] {
        sandbox.write("cumigrate.toml", text);
        check_schema(&sandbox, path.to_str().unwrap(), "cumigrate.toml").exits((!is_valid).into());
        sandbox.run(&[]).exits(if is_valid { 0 } else { 2 });
    }
}
