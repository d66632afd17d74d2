//! What a verdict depends on beside the project and its options.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;

use crate::process::output_of;
use crate::request::value_of;

const VARIABLES: &[&str] = &[
    "CC",
    "CFLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CUDAHOSTCXX",
    "CUDA_BIN_PATH",
    "CUDA_INC_PATH",
    "CUDA_LIB_PATH",
    "CUDA_PATH",
    "CXX",
    "C_INCLUDE_PATH",
    "LDFLAGS",
    "LIBRARY_PATH",
    "PKG_CONFIG_PATH",
];
const VARIABLE_PREFIXES: [&str; 2] = ["CMAKE_", "NVCC_"];
const COMPILER_SETTINGS: [&str; 4] =
    ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_CUDA_HOST_COMPILER", "CUDA_HOST_COMPILER"];

/// The versions of the build tools, the GPUs, and the environment that steers a build.
///
/// It names no path of a tool, so that equal machines with one installation each read alike.
pub fn describe_machine(settings: &[String]) -> String {
    let usual = ["cmake", "ninja", "make", "cc", "c++", "gcc", "ld"].map(PathBuf::from);
    let by_variable = ["CC", "CXX", "CUDAHOSTCXX"].into_iter().filter_map(env::var_os);
    let by_setting = COMPILER_SETTINGS.into_iter().filter_map(|name| value_of(settings, name));
    let tools = (usual.into_iter())
        .chain(super::find_nvcc(settings).map(|(nvcc, _)| nvcc))
        .chain(by_variable.map(PathBuf::from))
        .chain(by_setting.map(PathBuf::from));
    let gpus = answer("nvidia-smi".into(), &["--query-gpu=name,driver_version", "--format=csv"]);
    let variables = env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value))
        .filter(|(name, _)| {
            VARIABLES.contains(&name.as_str())
                || VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        })
        .map(|(name, value)| format!("{name}={}", value.display()))
        .sorted();
    let versions = tools.map(|tool| answer(tool, &["--version"]));
    versions.chain([gpus, env::consts::ARCH.to_owned()]).chain(variables).join("\n")
}

/// Each program is asked once in a run. Empty if it is missing.
fn answer(program: PathBuf, question: &[&str]) -> String {
    static ANSWERS: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    let ask = |program: &PathBuf| output_of(Command::new(program).args(question));
    answers.entry(program).or_insert_with_key(|program| ask(program).unwrap_or_default()).clone()
}
