//! Names whose meaning is settled by convention, as regular expressions.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::Pattern;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Conventions {
    pub system_header: String,
    pub toolkit_header: String,
    pub single_word: String,
    pub command_line: String,
    pub definitions: Pattern,
    pub own_command: Pattern,
    pub passes_no_options: Pattern,
    pub makes_target: Vec<String>,
    pub reads_packages: String,
    pub runs_findcuda: String,
    pub pytorch: Pattern,
    pub lua_torch: Pattern,
    pub newly_found_library: String,
}

pub static CONVENTIONS: LazyLock<Conventions> =
    LazyLock::new(|| crate::table(include_str!("data/conventions.toml")));
