//! What must hold for any project, tried on generated ones. A failure names its seed.

use std::path::Path;

use cumigrate_migrate::{Options, Outcome, plan};
use cumigrate_model::{MemoryTree, Project};
use fastrand::Rng;
use itertools::Itertools;

use crate::support::{Run, Sandbox};

const SEEDS: u64 = 300;

/// `#` becomes a number that no other command has, and `@` one of a few that many share.
const COMMANDS: &[&str] = &[
    "cuda_add_library(t# k#.cu h#.cpp)",
    "CUDA_ADD_EXECUTABLE (t# k#.cu ${list@})",
    "cuda_add_library(t# SHARED k#.cu OPTIONS -DA@ DEBUG -G)",
    "cuda_compile(objects# k#.cu)\nadd_library(t# ${objects#})",
    "cuda_compile_ptx(ptx# k#.cu)\nadd_custom_target(t# ALL DEPENDS ${ptx#})",
    "add_library(t# h#.cpp)\ntarget_link_libraries(t# ${CUDA_LIBRARIES})",
    "cuda_include_directories(include@)",
    "include_directories(${CUDA_INCLUDE_DIRS})",
    "list(APPEND CUDA_NVCC_FLAGS -DF@)",
    "list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_7@,code=sm_7@) # why",
    "set(CUDA_NVCC_FLAGS \"${CUDA_NVCC_FLAGS} --use_fast_math\")",
    "set(CUDA_NVCC_FLAGS_RELEASE -O@)",
    "set(CUDA_SEPARABLE_COMPILATION ON)",
    "set(CUDA_PROPAGATE_HOST_FLAGS OFF)",
    "string(APPEND CMAKE_CXX_FLAGS \" -Wall\")",
    "add_definitions(-DD@)",
    "add_compile_options(-Wextra)",
    "set(list@ ${list@} s#.cu)",
    "option(WITH_@ \"\" ON)",
    "message(STATUS \"größe ${CUDA_VERSION}\" [=[ ) ]=])",
    "return()",
];

const BLOCKS: &[(&str, &str)] = &[
    ("if(WITH_@)", "endif()"),
    ("if(CUDA_FOUND AND NOT WITH_@)", "else()\nmessage(none)\nendif()"),
    ("foreach(item a b)", "endforeach()"),
    ("function(f#)", "endfunction()\nf#()"),
    ("macro(m#)", "endmacro()\nm#()"),
];

struct Generator {
    random: Rng,
    last_number: usize,
}

impl Generator {
    fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), last_number: 0 }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn statements(&mut self, depth: usize) -> String {
        (0..self.random.usize(1..5)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        self.last_number += 1;
        let (own, shared) = (self.last_number.to_string(), self.random.u8(..3).to_string());
        let fill = |text: &str| {
            let text = text.replace("# ", "\0").replace('#', &own).replace('@', &shared);
            text.replace(") \0", ") # ").replace('\0', &format!("{own} ")) + "\n"
        };
        if depth == 0 || self.random.u8(..4) > 0 {
            return fill(self.pick(COMMANDS));
        }
        let (opener, closer) = self.pick(BLOCKS);
        fill(opener) + &self.statements(depth - 1) + &fill(closer)
    }

    /// In the form of `MemoryTree::from_fixture`.
    fn project(&mut self) -> String {
        format!(
            "cmake_minimum_required(VERSION {})\nproject(p{})\nfind_package(CUDA{})\n{}\
             include(more.cmake)\nadd_subdirectory(sub)\n-- more.cmake --\n{}\
             -- sub/CMakeLists.txt --\n{}",
            self.pick(&["2.8", "3.10", "3.18", "3.10...3.25"]),
            self.pick(&["", " CXX"]),
            self.pick(&["", " REQUIRED", " 9.0 QUIET"]),
            self.statements(3),
            self.statements(2),
            self.statements(2),
        )
    }

    fn damage(&mut self, bytes: &mut Vec<u8>) {
        for _ in 0..self.random.usize(1..4) {
            let start = self.random.usize(..=bytes.len());
            let end = bytes.len().min(start + self.random.usize(..8));
            bytes.splice(start..end, [self.pick(b"()\"#[]=\\$;{}\r\n \0\xFF")]);
        }
    }
}

/// Migrates in place, and says whether there was anything to write.
fn migrate(tree: &mut MemoryTree, seed: u64) -> bool {
    let run = |tree: &MemoryTree| {
        let project = Project::load(tree, Path::new("/CMakeLists.txt"));
        cumigrate_lint::check_all(&project, tree, None);
        plan(&project, tree, &Options::default())
    };
    let first = std::panic::catch_unwind(|| run(tree)).unwrap_or_else(|_| panic!("seed {seed}"));
    let Outcome::Migrated(migration) = first else {
        return false;
    };
    tree.0.extend(migration.changes.into_iter().map(|change| (change.path, change.after)));
    assert!(matches!(run(tree), Outcome::NothingToDo), "seed {seed}: a second run has work");
    true
}

#[test]
fn a_second_run_finds_nothing_and_line_endings_make_no_difference() {
    let mut migrated = 0;
    for seed in 0..SEEDS {
        let fixture = Generator::new(seed).project();
        let mut unix = MemoryTree::from_fixture(&fixture);
        let mut windows = MemoryTree::from_fixture(&fixture.replace('\n', "\r\n"));
        migrated += u64::from(migrate(&mut unix, seed));
        migrate(&mut windows, seed);
        for (unix, windows) in unix.0.values().zip(windows.0.values()) {
            let [unix, windows] = [unix, windows].map(|bytes| str::from_utf8(bytes).unwrap());
            assert_eq!(unix.replace('\n', "\r\n"), windows, "seed {seed}");
        }
    }
    assert!(migrated > SEEDS / 2, "only {migrated} projects were migrated");
}

#[test]
fn damaged_scripts_print_back_and_cause_no_panic() {
    for seed in 0..SEEDS {
        let mut generator = Generator::new(seed);
        let mut tree = MemoryTree::from_fixture(&generator.project());
        let script = tree.0.values_mut().nth(generator.random.usize(..3)).unwrap();
        generator.damage(script);
        assert_eq!(cumigrate_syntax::parse(script).print(script), *script, "seed {seed}");
        migrate(&mut tree, seed);
    }
}

/// A named project is always modelled, so naming them all shows what the sieve must not lose.
#[test]
fn skipping_projects_loses_none_that_uses_findcuda() {
    const LINES: &[&str] = &[
        "include(../modules/M@.cmake)",
        "include(M@)",
        "find_package(P@)",
        "set(CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/../modules)",
        "set(next M@)\ninclude(${next})",
        "add_subdirectory(../p@ p@)",
        "message(nothing)",
    ];
    for seed in 0..10 {
        let (mut generator, sandbox) = (Generator::new(seed), Sandbox::new(&[(".git/HEAD", "")]));
        let mut script = |first: &str, lines| {
            let mut line =
                || generator.pick(LINES).replace('@', &generator.random.u8(..4).to_string()) + "\n";
            format!("{first}\n{}", (0..lines).map(|_| line()).join(""))
        };
        for number in 0..4 {
            let first = if number == 0 { "find_package(CUDA)" } else { "" };
            sandbox.write(format!("modules/M{number}.cmake"), script(first, 1));
            sandbox.write(format!("modules/FindP{number}.cmake"), script("", 1));
        }
        let entries = (0..25).map(|number| format!("p{number}/CMakeLists.txt")).collect_vec();
        for entry in &entries {
            sandbox.write(entry, script("project(p)", 3));
        }
        let users = |paths: &[String]| {
            let run = sandbox.command(".", &["--format=json", "modules"]).args(paths).output();
            let report = Run(run.unwrap()).json();
            let projects = report["projects"].as_array().unwrap().iter();
            let users = projects.filter(|project| project["status"] != "clean");
            users.map(|project| project["path"].clone()).collect_vec()
        };
        let named = users(&entries);
        assert!(!named.is_empty());
        assert_eq!(users(&[".".to_owned()]), named, "seed {seed}");
    }
}
