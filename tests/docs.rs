//! The commands and the example in the README and in `docs`.

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::support::{Run, Sandbox, checkout_file, files_below};

/// The lines of a page's code blocks in one language.
fn code<'t>(page: &'t str, language: &str) -> Vec<&'t str> {
    let blocks = page.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language))
        .flat_map(|it| it.lines().skip(1))
        .collect()
}

fn page(name: &str) -> String {
    fs::read_to_string(checkout_file(name)).unwrap()
}

fn example_project() -> Sandbox {
    let sandbox = Sandbox::checkout(&[]);
    for (path, bytes) in files_below(&checkout_file("corpus/heat-diffusion")) {
        sandbox.write(path, bytes);
    }
    sandbox.git(".", &["config", "user.name", "Test"]);
    sandbox.git(".", &["config", "user.email", "test@example.org"]);
    sandbox.git(".", &["add", "."]);
    sandbox.git(".", &["commit", "--quiet", "--message=Start"]);
    sandbox
}

/// Runs a line with the program, and then `path`, on `PATH`.
fn shell(sandbox: &Sandbox, line: &str, path: &str) -> Run {
    let program = sandbox.command(".", &[]);
    let folder = Path::new(program.get_program()).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(sandbox.path("."));
    shell.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Run(shell.env("PATH", format!("{}:{path}", folder.display())).output().unwrap())
}

#[test]
fn the_readme_shows_a_real_diff() {
    let diff = example_project().run(&["--diff"]).stdout();
    let real = diff.lines().filter(|line| line.starts_with(['-', '+'])).skip(2).collect_vec();
    let readme = page("README.md");
    let shown = code(&readme, "diff").into_iter().filter(|line| line.starts_with(['-', '+']));
    assert_eq!(shown.collect_vec(), real);
}

#[test]
fn nvcc_builds_what_the_guide_leads_to() {
    let (sandbox, guide) = (example_project(), page("docs/guide.md"));
    sandbox.write("cumigrate.toml", "[verify]\nmost-configurations = 1\n");
    for line in code(&guide, "sh") {
        let status = line.split_once("# exits with ").map_or(0, |it| it.1.parse().unwrap());
        shell(&sandbox, line, &env::var("PATH").unwrap()).exits(status);
    }
    assert!(sandbox.read("CMakeLists.txt").contains("\nadd_library(heat"));
}

/// They run without CMake and nvcc, and without the files that they name.
#[test]
fn the_program_takes_each_command() {
    let docs = files_below(&checkout_file("docs")).into_iter();
    let pages = docs.filter(|(path, _)| path.extension() == Some("md".as_ref()));
    let pages =
        pages.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).chain([page("README.md")]);
    let (sandbox, mut count) = (example_project(), 0);
    for page in pages {
        for line in code(&page, "sh").into_iter().filter(|line| line.starts_with("cumigrate")) {
            let command = line.split(['>', '|', '\\']).next().unwrap();
            let errors = shell(&sandbox, command, "").stderr();
            let is_rejected = errors.contains("try '--help'") || errors.starts_with("/bin/sh");
            assert!(!is_rejected, "{line}\n{errors}");
            count += 1;
        }
    }
    assert!(count > 20, "only {count} commands were found");
}
