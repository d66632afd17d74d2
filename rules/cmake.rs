//! The commands that the model does not run. `data/cmake.toml` explains each field.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Pattern;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CMake {
    pub set_no_variable: HashSet<String>,
    pub only_set_variables: HashSet<String>,
    pub platforms: HashSet<String>,
    pub package_results: Vec<String>,
    pub third_party_folder: Pattern,
}

pub static CMAKE: LazyLock<CMake> = LazyLock::new(|| crate::table(include_str!("data/cmake.toml")));
