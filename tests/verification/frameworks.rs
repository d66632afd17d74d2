//! The packages in `tests/frameworks`, built against the real frameworks.

use std::env;

use crate::support::{RELEASE_ONLY, Sandbox, checkout_file, files_below};

fn migrate(name: &str, setting: &str) -> String {
    let sandbox = Sandbox::checkout(&[]);
    for (path, bytes) in files_below(&checkout_file("tests/frameworks").join(name)) {
        sandbox.write(path, bytes);
    }
    sandbox.run(&["--fix", RELEASE_ONLY, setting]).exits(0).says("verdict: identical");
    sandbox.run(&[]).exits(0);
    sandbox.read("CMakeLists.txt")
}

#[test]
#[ignore = "needs Debian's catkin"]
fn a_ros_package_with_catkin_builds_the_same() {
    migrate("catkin", "-DPYTHON_EXECUTABLE=/usr/bin/python3");
}

#[test]
#[ignore = "needs Debian's ament-cmake"]
fn a_ros_package_with_ament_builds_the_same() {
    let script = migrate("ament", "-DPython3_EXECUTABLE=/usr/bin/python3");
    assert!(script.contains("ament_export_dependencies(CUDAToolkit)"), "{script}");
}

#[test]
#[ignore = "needs PyTorch, and a whole toolkit of its CUDA release"]
fn a_pytorch_extension_builds_the_same() {
    let torch = env::var("TORCH_PREFIX").expect("TORCH_PREFIX names PyTorch's folder");
    migrate("torch", &format!("-DCMAKE_PREFIX_PATH={torch}"));
}
