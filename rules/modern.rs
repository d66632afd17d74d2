//! The tables of the rules for first-class CUDA. `data/modern.toml` explains each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Modern {
    pub warning_kinds: Vec<String>,
    pub standards: Vec<String>,
    pub host_option: String,
    pub independent_package: String,
    pub build_script: String,
    pub ci_entry: String,
    pub cmake_module: String,
    pub fetches_sources: String,
    pub toolkit_version: String,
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
