//! The fixes of rules under `--fix` and `--diff`.

use crate::support::{CONCISE, FIX, LEGACY, Sandbox};

const UNSAFE: &[&str] = &["--fix", "--verify=none", "--unsafe-fixes"];
const HEAD: &str = "cmake_minimum_required(VERSION 3.27)\nproject(demo CXX CUDA)\n";
/// Has a safe fix.
const POLICY: &str = "cmake_policy(SET CMP0146 OLD)\n";
/// Has an unsafe fix, which makes the flag count again.
const UNREAD: &str = "list(APPEND CUDA_NVCC_FLAGS --use_fast_math)\n";
const TARGET: &str = "add_executable(demo demo.cu)\n";
const KERNEL: &str = "__global__ void halve(float *x) { *x /= x[1]; }\nint main() {}\n";

fn modern(lines: &[&str]) -> Sandbox {
    let script = format!("{HEAD}{}{TARGET}", lines.concat());
    Sandbox::checkout(&[("CMakeLists.txt", &script), ("demo.cu", KERNEL)])
}

#[test]
fn safe_fixes_always_apply_and_unsafe_ones_when_asked() {
    let sandbox = modern(&[POLICY, UNREAD]);
    sandbox.look(&[]).says("--fix mends 1 finding").says("--unsafe-fixes mends 1 finding");

    let safe = sandbox.run(&[FIX, &[CONCISE]].concat());
    assert_eq!(safe.exits(1).places(), ["CMakeLists.txt:3:13: unread-input"]);
    assert_eq!(sandbox.read("CMakeLists.txt"), format!("{HEAD}{UNREAD}{TARGET}"));
    sandbox.look(FIX).exits(1);

    let listed = "change the build on purpose:\n  CMakeLists.txt: unread-input";
    sandbox.run(UNSAFE).exits(0).says(listed);
    assert!(sandbox.read("CMakeLists.txt").contains("CMAKE_CUDA_FLAGS"));
    sandbox.look(UNSAFE).exits(0);
}

#[test]
fn the_diff_is_the_fix() {
    let [fixed, patched] = [(); 2].map(|()| modern(&[POLICY, UNREAD]));
    fixed.run(UNSAFE).exits(0);
    patched.apply(".", &patched.look(&["--diff", "--unsafe-fixes"]).exits(1).0.stdout);
    assert!(fixed.files() == patched.files());
}

#[test]
fn only_what_is_reported_is_fixed() {
    let suppressed = POLICY.replace('\n', " # cumigrate: ignore[old-cuda-policy]\n");
    modern(&[&suppressed]).look(FIX).exits(0);

    let sandbox = modern(&[POLICY, "include(other.cmake)\n"]);
    sandbox.write("other.cmake", "");
    for option in ["--ignore=old-cuda-policy", "--select=unread-input", "other.cmake"] {
        sandbox.look(&[FIX, &[option]].concat()).exits(0);
    }
    sandbox.run(&["--write-baseline"]).exits(0);
    sandbox.look(&[FIX, &["--baseline=cumigrate-baseline.json"]].concat()).exits(0);
}

#[test]
fn the_file_can_ask_for_unsafe_fixes_and_the_command_line_can_decline() {
    let sandbox = modern(&[UNREAD]);
    sandbox.write("cumigrate.toml", "unsafe-fixes = true");
    sandbox.look(&[FIX, &["--no-unsafe-fixes"]].concat()).exits(1);
    sandbox.run(FIX).exits(0);
}

#[test]
fn fixes_of_the_same_bytes_take_turns() {
    let sandbox = modern(&["set(CMAKE_CUDA_FLAGS -lineinfo --host-compilation=c++ -O3)\n"]);
    let run = sandbox.run(&[UNSAFE, &["--cuda-version=13.0"]].concat());
    run.exits(0).says("flags-list").says("removed-flag");
    let expected = format!("{HEAD}set(CMAKE_CUDA_FLAGS \"-lineinfo -O3\")\n{TARGET}");
    assert_eq!(sandbox.read("CMakeLists.txt"), expected);
}

#[test]
fn fixes_apply_on_top_of_a_migration() {
    let sandbox = Sandbox::checkout(&[
        ("CMakeLists.txt", LEGACY),
        ("build.sh", "cmake -B out -DCUDA_HOST_COMPILER=g++-12\n"),
    ]);
    sandbox.write("CMakeLists.txt", LEGACY.replace("demo.cu)", "demo.cu) # cumigrate: ignore"));
    let report = sandbox.run(&[UNSAFE, &["--format=json"]].concat());
    let report = report.exits(0).json();
    assert_eq!(report["projects"][0]["fixed"][0]["rule"], "unused-suppression");
    assert!(sandbox.read("CMakeLists.txt").contains("\nadd_executable(demo demo.cu)\n"));
    sandbox.look(UNSAFE).exits(0);
}

#[test]
fn a_migration_can_be_left_out() {
    let script = format!("{LEGACY}# cumigrate: ignore[wrap-cuda]\n");
    for (option, code) in [("--no-migrate", 1), ("--select=unused-suppression", 0)] {
        let sandbox = Sandbox::new(&[("CMakeLists.txt", &script)]);
        sandbox.run(&[FIX, &[option]].concat()).exits(code).says("Fixed this project");
        assert_eq!(sandbox.read("CMakeLists.txt"), LEGACY);
    }
}

#[test]
fn a_byte_order_mark_changes_nothing_about_lines_that_go_above_the_first() {
    let [plain, marked] = ["", "\u{feff}"].map(|mark| {
        let text = format!("{mark}cuda_add_library(kernels STATIC a.cu)\n");
        let sandbox = Sandbox::checkout(&[("CMakeLists.txt", &text)]);
        sandbox.run(FIX).exits(0);
        sandbox.read("CMakeLists.txt")
    });
    assert_eq!(marked, format!("\u{feff}{plain}"));
}

#[test]
fn a_fix_keeps_the_file_as_it_was_saved() {
    let saved = |text: String| {
        [b"\xEF\xBB\xBF# caf\xE9\r\n", text.replace('\n', "\r\n").trim_end().as_bytes()].concat()
    };
    let sandbox = modern(&[]);
    sandbox.write("CMakeLists.txt", saved(format!("{HEAD}{POLICY}{TARGET}")));
    sandbox.run(FIX).exits(0);
    assert_eq!(
        sandbox.files()[std::path::Path::new("CMakeLists.txt")],
        saved(format!("{HEAD}{TARGET}"))
    );
}

#[test]
fn a_shared_file_is_not_fixed_for_one_project_at_the_cost_of_another() {
    let top = |flags| format!("{HEAD}include(../flags.cmake)\n{flags}{TARGET}");
    let sandbox = Sandbox::checkout(&[
        ("flags.cmake", "set(CMAKE_CUDA_FLAGS -lineinfo -O3)\n"),
        ("a/CMakeLists.txt", &top("")),
        ("b/CMakeLists.txt", &top("list(JOIN CMAKE_CUDA_FLAGS \" \" CMAKE_CUDA_FLAGS)\n")),
    ]);
    sandbox.look(UNSAFE).exits(1).says("do not need the same edit");
}

#[test]
fn a_build_script_points_to_its_project_and_takes_comments() {
    let sandbox = modern(&[POLICY]);
    let call = "RUN cmake -B out \\\n  -DCUDA_TOOLKIT_ROOT_DIR=/opt/cuda\n";
    sandbox.write("ci/Dockerfile", call);
    let run = sandbox.run(&[CONCISE, "ci/Dockerfile"]);
    assert_eq!(run.exits(1).places(), ["ci/Dockerfile:2:5: stale-setting"]);

    sandbox.write("ci/Dockerfile", format!("# cumigrate: ignore[stale-setting]\n{call}"));
    sandbox.look(&[UNSAFE, &["ci/Dockerfile"]].concat()).exits(0);
}

#[test]
fn nvcc_builds_the_same_after_safe_fixes_and_lists_what_unsafe_ones_change() {
    let run = modern(&[POLICY, UNREAD]).run(&["--fix", "--unsafe-fixes"]);
    run.exits(0).says("verdict: identical").says("verdict: differs").says("Fixed this project;");
}

#[test]
fn nvcc_builds_reject_an_unsafe_fix_that_breaks_them() {
    let sandbox = modern(&["list(APPEND CUDA_NVCC_FLAGS --no-such-option)\n"]);
    sandbox.look(&["--fix", "--unsafe-fixes"]).exits(3).says("verdict: broken");
}

#[test]
fn nvcc_builds_a_project_that_only_its_unsafe_fix_lets_configure() {
    let sandbox = modern(&[POLICY, "cuda_add_library(kernels kernels.cu)\n"]);
    sandbox.write("kernels.cu", "__global__ void twice(float *x) { *x *= 2; }\n");
    sandbox.run(&["--fix", "--unsafe-fixes"]).exits(0).says("verdict: builds");
}
