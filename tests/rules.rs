//! The examples of every rule, and the reference that is made of them.

use std::fmt::Write;
use std::process::Command;

use cumigrate_rules::{Group, Rule, rule, rules};

use crate::support::{Run, Sandbox, assert_doc_is_current};

const LINT: [&str; 2] = ["--format=concise", "--cuda-version=13.0"];

/// An example as a project, with the opening lines that it leaves out.
fn project(example: &str, opening: &str) -> Sandbox {
    let missing = |line: &&str| !example.contains(line.split_inclusive('(').next().unwrap());
    let lines = [
        "cmake_minimum_required(VERSION 3.25)\n",
        if opening.is_empty() { "project(solver CXX CUDA)\n" } else { "project(solver CXX)\n" },
    ];
    let start: String = lines.into_iter().filter(missing).collect();
    Sandbox::from_fixture(&format!("{start}{opening}{example}"))
}

/// No architecture is too new for the latest release.
fn lint(rule: &Rule) -> [&'static str; 2] {
    if rule.name == "architecture-too-new" { [LINT[0], "--cuda-version=12.4"] } else { LINT }
}

fn reports(run: &Run, rule: &Rule) -> bool {
    run.all().contains(&format!(": {}: ", rule.name))
}

/// The run that shows a rule's finding, with what no example can hold.
fn before(rule: &Rule) -> Run {
    let is_about_findcuda = rule.group == Group::Findcuda
        || ["too-complex", "cannot-migrate", "intended-difference", "unproven"]
            .contains(&rule.name.as_str());
    let sandbox =
        project(&rule.before, if is_about_findcuda { "find_package(CUDA REQUIRED)\n" } else { "" });
    let append = |text| sandbox.write("CMakeLists.txt", sandbox.read("CMakeLists.txt") + text);
    match rule.name.as_str() {
        "vendored-module" => sandbox.write(
            "unused/FindCUDA.cmake",
            "macro(cuda_wrap_srcs)\nendmacro()\nmacro(cuda_add_library)\nendmacro()\n",
        ),
        // A link to itself cannot be read even by root.
        #[cfg(unix)]
        "unreadable-file" => {
            sandbox.write("cmake/other.txt", "");
            std::os::unix::fs::symlink("Flags.cmake", sandbox.path("cmake/Flags.cmake")).unwrap();
        }
        "intended-difference" => append("cuda_add_library(solver solver.cu)\n"),
        _ => {}
    }
    let is_migrations =
        ["cannot-migrate", "intended-difference", "unproven"].contains(&rule.name.as_str());
    sandbox.run(&[&lint(rule)[..], if is_migrations { &["--diff"] } else { &[] }].concat())
}

#[test]
fn each_rule_reports_its_example_and_not_its_remedy() {
    for rule in rules().iter().filter(|rule| cfg!(unix) || rule.name != "unreadable-file") {
        let run = before(rule);
        assert!(reports(&run, rule), "{}:\n{}", rule.name, run.all());
        let run = project(&rule.after, "").run(&lint(rule));
        assert!(!reports(&run, rule), "{}:\n{}", rule.name, run.all());
        if rule.group != Group::General {
            assert_eq!(run.exits(0).stdout(), "", "{}", rule.name);
        }
    }
}

#[test]
fn each_fix_mends_its_example() {
    for rule in rules().iter().filter(|rule| rule.fix.is_some()) {
        let sandbox = project(&rule.before, "");
        let select = format!("--select={}", rule.name);
        let fix = [&LINT[..], &["--fix", "--no-migrate", "--verify=none", &select]].concat();
        sandbox.run(&fix);
        let is_safe = rule.fix.as_ref().is_some_and(|fix| fix.starts_with("Safe"));
        assert_eq!(reports(&sandbox.run(&LINT), rule), !is_safe, "{}", rule.name);

        sandbox.run(&[&fix[..], &["--unsafe-fixes"]].concat());
        let run = sandbox.run(&LINT);
        assert!(!reports(&run, rule), "{}:\n{}", rule.name, run.all());
    }
}

#[test]
fn nvcc_builds_each_remedy_and_not_the_mistake() {
    let claims = [
        ("unloaded-command", "Unknown CMake command"),
        ("language-in-function", "variable not set"),
        ("language-too-deep", "undefined reference to `__cuda"),
        ("flags-list", "No input files"),
        ("torn-option", "is not defined for option 'Werror'"),
        ("host-option", "is not defined for option 'Werror'"),
        ("ptx-architectures", "multiple GPU architectures"),
        ("removed-architecture", "compute_35"),
        ("feature-without-language", "known features for CUDA compiler"),
        ("empty-architectures", "CUDA_ARCHITECTURES is empty"),
        ("host-lto", "fatbinData"),
    ];
    let build = |example| {
        let sandbox = project(example, "");
        for kernel in ["solver.cu", "rays.cu", "gpu/kernels.cu"] {
            let code = "static __global__ void kernel() {}\nvoid run() { kernel<<<1, 1>>>(); }\n";
            // These two may share a library.
            sandbox.write(
                kernel,
                code.replace("run", if kernel == "rays.cu" { "trace" } else { "run" }),
            );
        }
        sandbox.write("api.cpp", "");
        sandbox.write("main.cpp", "void run();\nint main() { run(); }\n");
        let cmake = |arguments: &[&str]| {
            let cmake =
                Command::new("cmake").args(arguments).current_dir(sandbox.path("")).output();
            Run(cmake.expect("the tests need CMake and nvcc: run them with scripts/test"))
        };
        let configured = cmake(&["-S", ".", "-B", "build", "-GNinja"]);
        if configured.0.status.success() { cmake(&["--build", "build"]) } else { configured }
    };
    for (name, failure) in claims {
        let rule = rule(name).unwrap();
        assert!(!build(&rule.before).says(failure).0.status.success(), "{name}");
        build(&rule.after).exits(0);
    }
}

const INTRODUCTION: &str = "\
# Rules

<!-- Made from rules/data/rules.toml by `UPDATE_DOCS=1 cargo test --test program rules::`. -->

Errors and warnings exit with 1. Notes only advise, and a rule gives a note where it cannot be sure.
`--fix` applies safe fixes, which leave the build as it is; the others take `--unsafe-fixes`.
`cumigrate explain RULE` prints an entry, and [rule-checks.md](rule-checks.md) says how the rules
were checked.

An example without `project()` stands below `cmake_minimum_required(VERSION 3.25)` and
`project(solver CXX CUDA)`. A line `-- path --` begins another file.
";

const GROUPS: [(Group, &str, &str); 5] = [
    (Group::Findcuda, "FindCUDA", "The [migration](migration.md) removes these uses together."),
    (
        Group::HalfMigrated,
        "Half-migrated projects",
        "A rule that relies on FindCUDA not being loaded is quiet where something else may load it:\n\
         a package, fetched project or subdirectory that is not known to be independent of CUDA, a\n\
         path that only a configure knows, or a script that the project does not reach.",
    ),
    (
        Group::Modern,
        "First-class CUDA",
        "These need a whole project, from a `CMakeLists.txt` with `project()`. While it still uses\n\
         FindCUDA they give notes.",
    ),
    (
        Group::Toolkit,
        "Toolkit releases",
        "These give errors for what the release in `--cuda-version` lacks. Without that option they\n\
         give no fixes, and only the `removed-` rules run, with notes for what any release has removed.\n\
         Code is not reported if a test of the toolkit's version keeps it from running with that release.",
    ),
    (Group::General, "Input and runs", "These are about the files and the run, not about CUDA."),
];

fn entry(rule: &Rule) -> String {
    // Prose is written for a terminal, where `<` and `*` are only text.
    let prose = |text: &str| {
        let parts = text.split('`').enumerate().map(|(index, part)| match index % 2 {
            0 => part.replace('<', "&lt;").replace('*', "\\*"),
            _ => part.to_owned(),
        });
        parts.collect::<Vec<_>>().join("`")
    };
    let mut text = format!("\n### {}\n\n{}.\n\n{}", rule.name, rule.summary, prose(&rule.why));
    for (heading, code) in [("Before", &rule.before), ("After", &rule.after)] {
        write!(text, "\n{heading}:\n\n```cmake\n{code}```\n").unwrap();
    }
    let fixes = rule.fix.iter().flat_map(|fix| fix.lines());
    let mut points: Vec<_> = fixes.map(|fix| prose(&fix.replacen(':', " fix:", 1))).collect();
    points.extend(rule.reports.iter().map(|address| format!("Reported in <{address}>")));
    if !points.is_empty() {
        writeln!(text, "\n- {}", points.join("\n- ")).unwrap();
    }
    text
}

fn reference() -> String {
    let mut text = INTRODUCTION.to_owned();
    for (group, heading, about) in GROUPS {
        let members = rules().iter().filter(|rule| rule.group == group);
        write!(
            text,
            "\n## {heading}\n\n{about}\n\n| Rule | Severity | Fix | Finds |\n|---|---|---|---|\n"
        )
        .unwrap();
        for rule in members.clone() {
            let fixes = rule.fix.iter().flat_map(|fix| fix.lines());
            let kinds: Vec<_> = fixes.filter_map(|fix| fix.split(':').next()).collect();
            let (name, severity, fix) =
                (&rule.name, rule.severity.name(), kinds.join(", ").to_lowercase());
            writeln!(text, "| [{name}](#{name}) | {severity} | {fix} | {} |", rule.summary)
                .unwrap();
        }
        text.extend(members.map(entry));
    }
    text
}

#[test]
fn the_reference_is_up_to_date() {
    assert_doc_is_current("docs/rules.md", &reference());
}

#[test]
fn a_revival_for_cuda_13_keeps_the_renamed_gpu_and_meets_the_needs_of_thrust() {
    let sandbox = Sandbox::from_fixture(
        "cmake_minimum_required(VERSION 3.18)\nproject(solver CXX)\nfind_package(CUDA REQUIRED)\n\
         set(CUDA_NVCC_FLAGS -std=c++14 -gencode arch=compute_101,code=sm_101)\n\
         foreach(sm 70 87 101)\n  \
           list(APPEND CUDA_NVCC_FLAGS -gencode=arch=compute_${sm},code=compute_${sm})\n\
         endforeach()\n\
         cuda_add_library(solver solver.cu api.cpp)\n\
         -- solver.cu --\n#include <thrust/sort.h>\n\
         -- api.cpp --\n#include <thrust/version.h>\n",
    );
    let run = sandbox.run(&["--fix", "--unsafe-fixes", "--verify=none", LINT[1]]);
    run.exits(0).says("`101` becomes `110`").says("`-std=c++14` becomes `-std=c++17`");
    let script = sandbox.read("CMakeLists.txt");
    for (text, is_there) in [("101", false), ("110", true), ("14", false), ("include/cccl", true)] {
        assert_eq!(script.contains(text), is_there, "{text}:\n{script}");
    }
    sandbox.run(&LINT).exits(0);
}
