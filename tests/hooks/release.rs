//! What `scripts/release` makes, as the hooks and the Action use it. A launcher of the program under
//! test stands in for a release build.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::pre_commit_with;
use crate::support::{LEGACY, Run, Sandbox, checkout_file};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn write_script(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn write_launcher(sandbox: &Sandbox, name: &str) {
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_cumigrate")).unwrap();
    write_script(sandbox, name, &format!("exec {program} \"$@\""));
}

fn script(sandbox: &Sandbox, name: &str) -> Command {
    let mut command = Command::new(checkout_file("scripts").join(name));
    command.current_dir(sandbox.path(".")).env("DIST", sandbox.path("dist"));
    command
}

fn run(command: &mut Command) -> Run {
    Run(command.output().unwrap())
}

/// A `PATH` on which `cargo` only leaves the file `compiled`.
fn path_without_rust(sandbox: &Sandbox) -> OsString {
    write_script(sandbox, "no-rust/cargo", r#": >"$(dirname "$0")/../compiled""#);
    let path = env::var_os("PATH").unwrap();
    env::join_paths([sandbox.path("no-rust")].into_iter().chain(env::split_paths(&path))).unwrap()
}

#[test]
fn the_repository_of_hooks_installs_the_wheel_of_its_version() {
    let release = Sandbox::new(&[]);
    let (name, newer) = (format!("cumigrate-{VERSION}"), "wheels/cumigrate-99-py3-none-any.whl");
    let (data, info) = (format!("{name}.data"), format!("{name}.dist-info"));
    write_launcher(&release, &format!("{data}/scripts/cumigrate"));
    let metadata = format!("Metadata-Version: 2.1\nName: cumigrate\nVersion: {VERSION}\n");
    release.write(format!("{info}/METADATA"), metadata);
    release.write(format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n");
    release.write(format!("{info}/RECORD"), "");
    release.write(newer, "not to be installed");
    let wheel = format!("wheels/{name}-py3-none-any.whl");
    let zip = ["-m", "zipfile", "--create", &wheel, &data, &info];
    run(Command::new("python3").args(zip).current_dir(release.path("."))).exits(0);
    // A second run finds nothing to commit.
    run(script(&release, "release").args(["hooks", "hooks"])).exits(0);

    let project = Sandbox::checkout(&[("CMakeLists.txt", LEGACY)]);
    let (hooks, tag) = (release.path("dist/hooks"), format!("v{VERSION}"));
    let (path, wheels) = (path_without_rust(&release), release.path("wheels"));
    let arguments = ["try-repo", hooks.to_str().unwrap(), "--ref", &tag, "--all-files"];
    let variables = [("PATH", &*path), ("PIP_FIND_LINKS", wheels.as_os_str())];
    let run = pre_commit_with(&project, &arguments, &variables);
    run.exits(1).says("- hook id: cumigrate\n- exit code: 1").says("warning[legacy-target]");
    run.says("- hook id: cumigrate-fix\n- files were modified by this hook");
    assert!(!release.path("compiled").exists());
}

/// A runner, and a folder that stands for GitHub with a release of these sources.
struct Runner(Sandbox);

impl Runner {
    fn new(program: Option<&str>) -> Self {
        let sandbox = Sandbox::new(&[("project/CMakeLists.txt", LEGACY), ("output", "")]);
        write_launcher(&sandbox, "native/cumigrate");
        write_launcher(&sandbox, "cumigrate");
        program.inspect(|body| write_script(&sandbox, "cumigrate", body));
        let target = "x86_64-unknown-linux-gnu";
        let arguments = ["./cumigrate", target, "dist/archives", "native/cumigrate"];
        run(script(&sandbox, "archive").args(arguments)).exits(0);
        run(script(&sandbox, "release").arg("checksums")).exits(0);
        let releases = sandbox.path("github/owner/cumigrate/releases/download");
        fs::create_dir_all(&releases).unwrap();
        let release = releases.join(format!("v{VERSION}"));
        std::os::unix::fs::symlink(sandbox.path("dist/archives"), release).unwrap();
        Self(sandbox)
    }

    fn step(&self, name: &str) -> Command {
        let mut command = script(&self.0, "action");
        command.arg(name).env("PATH", path_without_rust(&self.0));
        command.env("GITHUB_SERVER_URL", format!("file://{}", self.0.path("github").display()));
        command.env("ACTION_REPOSITORY", "owner/cumigrate");
        command.env("RUNNER_OS", "Linux").env("RUNNER_ARCH", "X64");
        command.env("RUNNER_TEMP", self.0.path("temp"));
        command.env("GITHUB_OUTPUT", self.0.path("output")).env("GITHUB_PATH", self.0.path("path"));
        command
    }

    /// In the folder that `action.yml` caches.
    fn program(&self) -> PathBuf {
        let output = self.0.read("output");
        let key = output.lines().find_map(|line| line.strip_prefix("key=")).unwrap();
        self.0.path(format!("temp/cumigrate/{key}/bin/cumigrate"))
    }

    #[track_caller]
    fn compiles(&self, download: &mut Command, reason: &str) {
        run(download).exits(0).says("has to be compiled").says(reason);
        assert!(!self.0.read("output").contains("found="));
        run(&mut self.step("install")).exits(0);
        fs::remove_file(self.0.path("compiled")).expect("cargo ran");
    }
}

#[test]
fn the_action_takes_the_program_of_a_release() {
    let runner = Runner::new(None);
    run(&mut runner.step("download")).exits(0);
    assert!(runner.0.read("output").ends_with("\nfound=true\n"));
    run(&mut runner.step("install")).exits(0);
    assert!(!runner.0.path("compiled").exists());

    let folder = runner.0.read("path");
    let mut lint = runner.step("run");
    lint.env(
        "PATH",
        env::join_paths([folder.trim_end(), "/usr/bin", "/bin"].map(Path::new)).unwrap(),
    );
    lint.env("INPUT_PATHS", "project").env("INPUT_FORMAT", "github");
    run(lint.env("INPUT_ARGS", "").env("INPUT_OUTPUT_FILE", "")).exits(1).says("::warning ");
}

#[test]
fn the_action_compiles_where_no_release_fits() {
    let runner = Runner::new(Some("exit 127"));
    let download = || runner.step("download");
    runner.compiles(download().env("ACTION_REPOSITORY", ""), "a local folder");
    runner.compiles(download().env("ACTION_REPOSITORY", "fork/cumigrate"), "no release can be had");
    runner.compiles(download().env("RUNNER_ARCH", "ARM64"), "no program for Linux on ARM64");
    runner.compiles(download().env("RUNNER_ARCH", "X86"), "no program for Linux on X86");
    runner.compiles(&mut download(), "does not run here");
    runner.0.write("dist/archives/SOURCES", "0123\n");
    runner.compiles(&mut download(), "its sources are not those of");
}

#[test]
fn the_action_stops_at_a_damaged_download() {
    let runner = Runner::new(None);
    runner
        .0
        .write(format!("dist/archives/cumigrate-{VERSION}-x86_64-unknown-linux-gnu.tar.gz"), "");
    run(&mut runner.step("download")).exits(2).says("does not match its checksum");
    assert!(!runner.program().exists());
}

#[test]
fn the_action_compiles_anew_if_the_cached_program_does_not_run() {
    let runner = Runner::new(None);
    run(&mut runner.step("download")).exits(0);
    fs::write(runner.program(), "#!/bin/sh\nexit 127\n").unwrap();
    run(&mut runner.step("install")).exits(0);
    assert!(runner.0.path("compiled").exists());
}

#[test]
fn another_revision_in_the_same_job_does_not_get_the_releases_program() {
    let runner = Runner::new(None);
    run(&mut runner.step("download")).exits(0);
    for name in ["Cargo.toml", "Cargo.lock", "scripts/action", "scripts/common.sh"] {
        runner.0.write(format!("branch/{name}"), fs::read(checkout_file(name)).unwrap());
    }
    runner.0.write("branch/crates/new.rs", "");
    runner.0.write("branch/rules/new.rs", "");
    let step = |name| {
        let mut command = Command::new("sh");
        command.arg(runner.0.path("branch/scripts/action")).arg(name);
        command.envs(runner.step(name).get_envs().filter_map(|(key, value)| Some((key, value?))));
        run(&mut command)
    };
    step("download").exits(0).says("its sources are not those of");
    step("install").exits(0);
    assert!(runner.0.path("compiled").exists());
}

#[test]
fn each_line_of_the_actions_inputs_is_one_argument_as_it_is_written() {
    let sandbox = Sandbox::new(&[]);
    write_script(&sandbox, "bin/cumigrate", r#"printf '<%s>' "$@""#);
    let mut step = script(&sandbox, "action");
    step.arg("run").env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()));
    step.env("INPUT_ARGS", "--exclude=$(id) `id`\n\n--exit-zero\n").env("INPUT_FORMAT", "json");
    step.env("INPUT_PATHS", "my 'app'\n*\n--fix").env("INPUT_OUTPUT_FILE", "-new folder/$HOME");
    run(&mut step).exits(0);
    assert_eq!(
        sandbox.read("-new folder/$HOME"),
        "<--format><json><--exclude=$(id) `id`><--exit-zero><--><my 'app'><*><--fix>"
    );
}
