//! A temporary folder to put projects in, and the program to run there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use cumigrate_model::MemoryTree;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// A project with two findings, on lines 3 and 4.
pub const LEGACY: &str = "\
cmake_minimum_required(VERSION 3.10)
project(demo CXX)
find_package(CUDA REQUIRED)
cuda_add_executable(demo demo.cu)
";

pub const CONCISE: &str = "--format=concise";
pub const CONFIGURE: &str = "--verify=configure";
/// For a test that has no use for the other configurations, which take seconds.
pub const RELEASE_ONLY: &str = "--most-configurations=1";
pub const FIX: &[&str] = &["--fix", "--verify=none"];

/// A sample of a format that a release has written or read. Samples are never changed.
pub fn stored_sample(name: &str) -> String {
    fs::read_to_string(checkout_file("tests/stored").join(name)).unwrap()
}

/// A file of cumigrate's own sources.
pub fn checkout_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Holds a generated page to its text, or with `UPDATE_DOCS` writes it.
#[track_caller]
pub fn assert_doc_is_current(name: &str, text: &str) {
    let path = checkout_file(name);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, text).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().replace("\r\n", "\n") == text;
    assert!(is_current, "{name} is stale: run this test with UPDATE_DOCS=1");
}

pub struct Sandbox {
    folder: TempDir,
    /// So that no test gets the verdicts of another.
    cache: TempDir,
}

impl Sandbox {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let sandbox =
            Self { folder: tempfile::tempdir().unwrap(), cache: tempfile::tempdir().unwrap() };
        for (name, text) in files {
            sandbox.write(name, text);
        }
        sandbox
    }

    /// The same, as a git checkout.
    pub fn checkout(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new(files);
        sandbox.git(".", &["init", "--quiet"]);
        sandbox
    }

    /// A checkout with a `CMakeLists.txt`, and more files that each follow a line `-- path --`.
    pub fn from_fixture(fixture: &str) -> Self {
        let sandbox = Self::checkout(&[]);
        for (path, bytes) in MemoryTree::from_fixture(fixture).0 {
            sandbox.write(path.strip_prefix("/").unwrap(), bytes);
        }
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn files(&self) -> Files {
        files_below(self.folder.path())
    }

    pub fn command(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cumigrate"));
        command.args(arguments).current_dir(self.path(folder));
        command.env("CUMIGRATE_CACHE_DIR", self.cache.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_in(".", arguments)
    }

    pub fn run_in(&self, folder: &str, arguments: &[&str]) -> Run {
        Run(self.command(folder, arguments).output().unwrap())
    }

    /// Runs the program and checks that it wrote nothing.
    #[track_caller]
    pub fn look(&self, arguments: &[&str]) -> Run {
        let before = self.files();
        let run = self.run(arguments);
        assert!(self.files() == before, "{arguments:?} changed files\n{}", run.all());
        run
    }

    #[track_caller]
    pub fn git(&self, folder: &str, arguments: &[&str]) {
        let git = Command::new("git").args(arguments).current_dir(self.path(folder)).output();
        Run(git.expect("the tests need git")).exits(0);
    }

    #[track_caller]
    pub fn apply(&self, folder: &str, patch: &[u8]) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, patch).unwrap();
        self.git(
            folder,
            &[
                "-c",
                "core.autocrlf=false",
                "apply",
                "--whitespace=nowarn",
                file.path().to_str().unwrap(),
            ],
        );
    }
}

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn files_below(folder: &Path) -> Files {
    let entries =
        WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (file.path().strip_prefix(folder).unwrap().to_owned(), fs::read(file.path()).unwrap())
        })
        .collect()
}

pub struct Run(pub Output);

impl Run {
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    pub fn all(&self) -> String {
        self.stdout() + &self.stderr()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let document = serde_json::from_slice(&self.0.stdout);
        document.unwrap_or_else(|error| panic!("{error}:\n{}", self.all()))
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.0.status.code(), Some(code), "\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.all().contains(text), "expected {text:?} in:\n{}", self.all());
        self
    }

    /// Of each concise finding, `path:line:column: rule`.
    pub fn places(&self) -> Vec<String> {
        let place = |line: &str| line.splitn(3, ": ").take(2).collect::<Vec<_>>().join(": ");
        self.stdout().lines().map(place).collect()
    }

    /// The files that have concise findings.
    pub fn reported_files(&self) -> Vec<String> {
        let mut files: Vec<_> =
            self.stdout().lines().map(|line| line.split(':').next().unwrap().to_owned()).collect();
        files.sort();
        files.dedup();
        files
    }
}
