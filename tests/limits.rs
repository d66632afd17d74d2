//! Input far past real use ends in a refusal that names the limit, and stops no other project.

use crate::support::{CONCISE, FIX, LEGACY, Sandbox};

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn each_limit_is_named() {
    let doubled = |times| format!("set(x a)\n{}", "set(x ${x} ${x})\n".repeat(times));
    let cases = [
        ("#".repeat(17 << 20), "larger than 16 MiB"),
        ("if(a)\n".repeat(101) + &"endif()\n".repeat(101), "blocks nest more than 100 deep"),
        (
            numbered(130, |n| {
                format!("function(f{n})\nf{}()\nadd_definitions(-DA)\nendfunction()\n", n + 1)
            }) + "f0()\n",
            "nest more than 120 deep",
        ),
        (doubled(12) + &format!("message({})\n", "${x} ".repeat(999)), "arguments grow too large"),
        (
            numbered(60, |n| format!("set(c{} \"a${{c{n}}}${{c{n}}}\" CACHE PATH \"\")\n", n + 1)),
            "arguments grow too large",
        ),
        (
            "foreach(i RANGE 60)\n".repeat(8) + "f()\n" + &"endforeach()\n".repeat(8),
            "more than 400,000 commands run",
        ),
        (
            "foreach(i RANGE 60)\n".repeat(2)
                + "list(PREPEND CUDA_NVCC_FLAGS -DA)\n"
                + &"endforeach()\n".repeat(2),
            "its variables grow too large",
        ),
    ];
    for (script, limit) in cases {
        let sandbox = Sandbox::new(&[
            ("large/CMakeLists.txt", &format!("{LEGACY}{script}")),
            ("small/CMakeLists.txt", LEGACY),
        ]);
        let run = sandbox.run(&["--fix", "--verify=none", CONCISE]);
        run.exits(1).says(limit).says("Left large unchanged").says("Migrated small");
    }
}

#[test]
fn cycles_and_endless_loops_end() {
    let sandbox = Sandbox::new(&[
        ("CMakeLists.txt", &format!("{LEGACY}include(a.cmake)\nadd_subdirectory(.)\n")),
        ("a.cmake", "include(b.cmake)\nfunction(f)\nf()\nf()\nendfunction()\nf()\n"),
        ("b.cmake", "include(a.cmake)\nwhile(TRUE)\nlist(APPEND x y)\nendwhile()\n"),
    ]);
    sandbox.run(FIX).exits(0).says("Migrated this project");
}

#[test]
fn hundreds_of_independent_ifs_are_all_migrated() {
    let options =
        numbered(300, |n| format!("if(W{n})\nlist(APPEND CUDA_NVCC_FLAGS -DF{n})\nendif()\n"));
    let script = LEGACY.replace("cuda_add", &format!("{options}cuda_add"));
    let sandbox = Sandbox::new(&[("CMakeLists.txt", &script)]);
    sandbox.run(FIX).exits(0);
    let migrated = sandbox.read("CMakeLists.txt");
    let as_cuda_flags = numbered(300, |n| {
        format!("if(W{n})\nstring(APPEND CMAKE_CUDA_FLAGS \" -DF{n}\")\nendif()\n")
    });
    assert!(
        migrated.contains(&as_cuda_flags),
        "each flag reaches nvcc under its test:\n{migrated}"
    );
    sandbox.run(&[]).exits(0);
}
