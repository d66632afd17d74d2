//! Toolkits in other places, builds that misbehave, and users who give up.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use super::{HOST_ONLY, NEW, OLD, Pair};
use crate::support::{CONFIGURE, Run};

fn path_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap()).collect()
}

/// The root of the toolkit on PATH.
fn toolkit() -> PathBuf {
    let nvcc = path_folders().into_iter().map(|folder| folder.join("nvcc")).find(|it| it.exists());
    let nvcc = fs::canonicalize(nvcc.expect("the tests need nvcc")).unwrap();
    nvcc.ancestors().nth(2).unwrap().to_owned()
}

/// A PATH with every program of the real one, but for `hidden`.
fn path_without(pair: &Pair, hidden: &str) -> OsString {
    let folders = path_folders().into_iter().enumerate().map(|(index, folder)| {
        if !folder.join(hidden).exists() {
            return folder;
        }
        let copy = pair.0.path(format!("bin-{hidden}-{index}"));
        fs::create_dir_all(&copy).unwrap();
        for entry in fs::read_dir(&folder).unwrap().map(Result::unwrap) {
            if entry.file_name() != hidden && !copy.join(entry.file_name()).is_symlink() {
                symlink(entry.path(), copy.join(entry.file_name())).unwrap();
            }
        }
        copy
    });
    env::join_paths(folders).unwrap()
}

fn run(command: &mut Command) -> Run {
    Run(command.output().unwrap())
}

#[test]
fn a_missing_tool_is_named_with_how_to_get_it() {
    let pair = Pair::new(OLD, NEW);
    run(pair.command(&[]).env("PATH", path_without(&pair, "cmake")))
        .exits(4)
        .says("verdict: unverified")
        .says("cmake is not on PATH; install");
    run(pair.command(&["--generator=Ninja"]).env("PATH", path_without(&pair, "ninja")))
        .exits(4)
        .says("ninja is not on PATH; install");
}

#[test]
fn with_nvcc_off_path_the_result_must_neither_stop_nor_drop_cuda() {
    let off_path = |pair: &Pair| {
        let mut command = pair.command(&[CONFIGURE]);
        command.env("PATH", path_without(pair, "nvcc")).env("CUDA_BIN_PATH", toolkit());
        run(command.env_remove("CUDA_PATH").env_remove("CUDACXX"))
    };
    off_path(&Pair::new(OLD, NEW))
        .exits(3)
        .says("verdict: broken")
        .says("put it on PATH or in CUDACXX");

    let optional = "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\n\
                    include(CheckLanguage)\ncheck_language(CUDA)\nif(CMAKE_CUDA_COMPILER)\n  \
                    enable_language(CUDA)\n  set(CMAKE_CUDA_STANDARD 17)\n  add_executable(app main.cu)\n\
                    else()\n  add_executable(app main.cpp)\nendif()\n";
    off_path(&Pair::new(OLD, optional))
        .exits(3)
        .says("lost compilation by nvcc")
        .says("seen with Release with nvcc off PATH");
}

/// The toolkit on PATH as conda would lay it out, with a stub for the driver. Returns its nvcc.
fn conda_toolkit(pair: &Pair) -> PathBuf {
    let (real, prefix) = (toolkit(), pair.0.path("conda"));
    let target = prefix.join(format!("targets/{}-linux", env::consts::ARCH));
    let link_files = |from: PathBuf, to: PathBuf, except: &str| {
        fs::create_dir_all(&to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            if entry.file_name() != except {
                symlink(entry.path(), to.join(entry.file_name())).unwrap();
            }
        }
    };
    link_files(real.join("bin"), prefix.join("bin"), "nvcc");
    link_files(real.join("lib64"), target.join("lib"), "stubs");
    symlink(real.join("include"), target.join("include")).unwrap();
    symlink(real.join("nvvm"), prefix.join("nvvm")).unwrap();
    pair.0.write(target.join("lib/stubs/libcuda.so"), "");
    pair.0.write(prefix.join("conda-meta/history"), "");
    fs::copy(real.join("bin/nvcc"), prefix.join("bin/nvcc")).unwrap();
    prefix.join("bin/nvcc")
}

#[test]
fn a_toolkit_in_condas_layout_builds_both_sides() {
    let pair = Pair::new(OLD, NEW);
    run(pair.command(&[]).env("CUDACXX", conda_toolkit(&pair)))
        .exits(0)
        .says("verdict: identical")
        .says("conda's layout");
}

#[test]
fn the_driver_library_is_compared_on_a_machine_without_a_driver() {
    let before =
        OLD.replace("main.cu", "main.cpp") + "target_link_libraries(app ${CUDA_CUDA_LIBRARY})\n";
    let pair =
        Pair::new(&before, &format!("{HOST_ONLY}target_link_libraries(app CUDA::cuda_driver)\n"));
    let nvcc = conda_toolkit(&pair);
    let verify = || run(pair.command(&[CONFIGURE]).env("CUDACXX", &nvcc));
    verify().exits(0).says("verdict: same-commands");
    pair.edit("CUDA::cuda_driver", "");
    verify().exits(3).says("lost library cuda\n");
}

#[test]
fn what_a_project_writes_stays_in_the_copy() {
    let writes = "foreach(file plain.txt inside/data.txt outside.txt dangling.txt ${NAMED})\n  \
                  file(WRITE ${file} changed)\nendforeach()\nset(EXECUTABLE_OUTPUT_PATH ${PROJECT_SOURCE_DIR})\n";
    let script = format!("{HOST_ONLY}{writes}");
    let pair = Pair::new(&script, &script).with("plain.txt", "kept").with("data/data.txt", "kept");
    pair.0.write("elsewhere.txt", "kept");
    for side in ["before", "after"].map(|side| pair.0.path(side)) {
        symlink(side.join("data"), side.join("inside")).unwrap();
        symlink("../elsewhere.txt", side.join("outside.txt")).unwrap();
        symlink(pair.0.path("absent.txt"), side.join("dangling.txt")).unwrap();
    }
    let files = pair.0.files();
    let named = format!("-DNAMED={}", pair.0.path("after/plain.txt").display());
    pair.verify(&[&named]).exits(0).says("verdict: identical");
    assert!(pair.0.files() == files);
}

#[test]
fn spaces_and_quotes_stay_text() {
    let define = r#"target_compile_definitions(app PRIVATE "WORD=\"it's [=[a]=] $x\"")"#;
    let script = |text: &str| text.replace("main.cu", "\"my kernels/main.cu\"") + define;
    let source =
        "#include <cassert>\n__global__ void check(int *x) { assert(*x); }\nint main() {}\n";
    let pair = Pair::new(&script(OLD), &script(NEW)).with("my kernels/main.cu", source);
    let scratch = pair.0.path("tmp/a b");
    fs::create_dir(&scratch).unwrap();
    run(pair.command(&["-DCMAKE_BUILD_TYPE=Debug"]).env("TMPDIR", scratch))
        .exits(0)
        .says("verdict: identical");
}

/// A build that writes its process id to `started`, and then never ends.
fn endless() -> (Pair, PathBuf) {
    let script =
        format!("{HOST_ONLY}add_custom_target(wait ALL sh ${{PROJECT_SOURCE_DIR}}/wait.sh)\n");
    let pair = Pair::new(&script, &script);
    let marker = pair.0.path("started");
    let wait =
        format!("echo $$ >'{0}.$$' && mv '{0}.$$' '{0}'\nexec sleep 600\n", marker.display());
    (pair.with("wait.sh", wait), marker)
}

/// An orphan that nobody reaps stays in the process table, as a zombie.
fn still_runs(marker: &Path) -> bool {
    let id = fs::read_to_string(marker).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/stat", id.trim()));
    status.is_ok_and(|status| !status.contains(") Z "))
}

#[test]
fn a_build_ends_at_the_time_limit() {
    let (pair, _) = endless();
    let run = pair.verify(&["--time-limit=5", "--jobs=2", "--target=wait"]);
    run.exits(4).says("took longer than 5 s; raise --time-limit");
}

#[test]
fn ctrl_c_ends_the_builds_and_cleans_up() {
    let (pair, marker) = endless();
    let mut child = pair.command(&[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !marker.exists() {
        assert!(child.try_wait().unwrap().is_none(), "the build never started");
        sleep(Duration::from_millis(50));
    }
    assert!(still_runs(&marker));
    run(Command::new("sh").args(["-c", "kill -INT $0", &child.id().to_string()])).exits(0);

    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!still_runs(&marker));
    assert_eq!(pair.leftovers(), [""; 0]);
}
