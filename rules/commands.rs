//! What the words of compile and link commands mean. `data/commands.toml` explains each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub nvcc: Nvcc,
    pub host: Host,
    pub linker: Linker,
    pub libraries: Libraries,
}

/// Options go by their long names.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Nvcc {
    pub plumbing: Vec<String>,
    pub device_link: Vec<String>,
    pub fast_math: BTreeMap<String, String>,
    pub defaults: BTreeMap<String, String>,
    pub aliases: BTreeMap<String, String>,
    pub ptxas_takes_a_value: Vec<String>,
    pub ptxas_names: BTreeMap<String, String>,
}

/// The options of GCC and the compilers that follow it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Host {
    pub take_a_word: Vec<String>,
    pub plumbing: Vec<String>,
    pub last_value_wins: Vec<String>,
    pub floating_point: Vec<String>,
    pub compile_only: Vec<String>,
    pub also_link: Vec<String>,
    pub dialects: BTreeMap<String, String>,
}

/// The options of GNU ld, without their dashes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Linker {
    pub last_value_wins: Vec<String>,
    pub aliases: BTreeMap<String, String>,
    pub opposites: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Libraries {
    pub symbol_lookups: Vec<String>,
    pub of_the_cxx_driver: Vec<String>,
    pub companions: BTreeMap<String, Vec<String>>,
}

pub static COMMANDS: LazyLock<Commands> =
    LazyLock::new(|| crate::table(include_str!("data/commands.toml")));
