//! Why a migration writes the lines that are not obvious.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::Pattern;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Reason {
    /// A new command, written as `name(arguments)`.
    pub line: Pattern,
    pub why: String,
    /// The old command that it takes the place of, or that caused it.
    pub stands_for: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    reasons: Vec<Reason>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/reasons.toml")));

pub fn reasons() -> &'static [Reason] {
    &TABLE.reasons
}
