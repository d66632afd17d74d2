//! The tables of the rules for first-class CUDA. `data/modern.toml` explains each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Pattern;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Modern {
    pub warning_kinds: Vec<String>,
    pub standards: Vec<String>,
    pub host_option: Pattern,
    pub independent_package: Pattern,
    pub enabling_package: Pattern,
    pub leaves_language_off: Pattern,
    pub may_set_up_cuda: Pattern,
    pub real_variable: Pattern,
    pub cxx_source: Pattern,
    pub build_script: Pattern,
    pub ci_entry: Pattern,
    pub cmake_module: Pattern,
    pub fetches_sources: Pattern,
    pub cxx_compile_setting: Pattern,
    pub toolkit_version: Pattern,
    pub prefixing_commands: Vec<String>,
    pub one_architecture: Vec<String>,
    pub as_without_findcuda: BTreeMap<String, bool>,
    pub near_misses: BTreeMap<String, String>,
    pub since: Since,
}

/// The CMake versions that brought things.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Since {
    pub language: String,
    pub toolkit_package: String,
    pub properties: BTreeMap<String, String>,
    /// By property, then by value.
    pub values: BTreeMap<String, BTreeMap<String, String>>,
    pub words: BTreeMap<String, String>,
}

pub static MODERN: LazyLock<Modern> =
    LazyLock::new(|| crate::table(include_str!("data/modern.toml")));
