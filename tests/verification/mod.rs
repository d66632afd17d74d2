//! `cumigrate verify`, with real CMake and nvcc.

mod acceptance;
mod configurations;
mod device_files;
mod frameworks;
mod generated;
#[cfg(unix)]
mod machines;
#[cfg(unix)]
mod many;
pub mod mutations;
mod seeds;
mod stand_ins;
mod styles;
mod tracing;
mod verdicts;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Run, Sandbox, files_below};

/// Two sides in the folders `before` and `after`, and a folder `tmp` for the scratch files.
struct Pair(Sandbox);

const KERNEL: &str = "__global__ void fill(int *x) { *x = 1; }\nint main() {}\n";

const OLD: &str = "\
cmake_minimum_required(VERSION 3.18)
project(demo CXX)
find_package(CUDA REQUIRED)
cuda_add_executable(app main.cu)
";

const NEW: &str = "\
cmake_minimum_required(VERSION 3.18)
project(demo CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)
add_executable(app main.cu)
";

/// Uses the toolkit without nvcc, which makes it quick to configure and build.
const HOST_ONLY: &str = "\
cmake_minimum_required(VERSION 3.18)
project(demo CXX)
find_package(CUDAToolkit REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app CUDA::cudart_static)
";

fn stored_pairs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/verification/pairs")
}

impl Pair {
    fn new(before: &str, after: &str) -> Self {
        let pair = Self(Sandbox::new(&[
            ("before/CMakeLists.txt", before),
            ("after/CMakeLists.txt", after),
        ]));
        fs::create_dir(pair.0.path("tmp")).unwrap();
        pair.with("main.cu", KERNEL).with("main.cpp", "int main() {}\n")
    }

    /// A correct migration from `pairs/`.
    fn stored(name: &str) -> Self {
        let mut files = files_below(&stored_pairs().join(name));
        let mut script =
            |name: &str| String::from_utf8(files.remove(Path::new(name)).unwrap()).unwrap();
        let pair = Self::new(&script("before.cmake"), &script("after.cmake"));
        files.iter().fold(pair, |pair, (path, bytes)| pair.with(path, bytes))
    }

    /// Gives both sides a file.
    fn with(self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Self {
        for side in ["before", "after"] {
            self.0.write(Path::new(side).join(&name), &contents);
        }
        self
    }

    #[track_caller]
    fn edit(&self, from: &str, to: &str) {
        let script = self.0.read("after/CMakeLists.txt");
        assert_eq!(script.matches(from).count(), 1, "{from:?} must occur once");
        self.0.write("after/CMakeLists.txt", script.replace(from, to));
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = self.0.command(".", &["verify", "before", "after"]);
        command.args(options).env("TMPDIR", self.0.path("tmp"));
        command
    }

    fn verify(&self, options: &[&str]) -> Run {
        Run(self.command(options).output().unwrap())
    }

    fn report(&self, options: &[&str]) -> Value {
        self.verify(&[options, &["--format=json"]].concat()).json()
    }

    /// What is left in the folder for scratch files.
    fn leftovers(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path("tmp")).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

fn cmake_is_at_least(major: u32, minor: u32) -> bool {
    let output = Command::new("cmake").arg("--version").output();
    let text = Run(output.expect("the tests need cmake")).stdout();
    let numbers = text.split([' ', '.']).filter_map(|word| word.parse().ok());
    numbers.take(2).collect::<Vec<u32>>() >= vec![major, minor]
}
