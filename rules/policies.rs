//! What raising a project's minimum CMake can change.

use std::sync::LazyLock;

use serde::Deserialize;

/// A question about the project model that no pattern can ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    EmptySubdirectory,
    MixedSignatures,
    ReservedName,
    SelfLink,
    MissingTarget,
    VersionBeforeProject,
    QuotedVariable,
    RunTimeSymbols,
    PackageRoot,
    ForeignSources,
    ShadowedOption,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub id: u32,
    pub since: String,
    pub effect: String,
    #[serde(default)]
    pub patterns: Vec<String>,
    /// A command with which the project settles the matter itself.
    pub unless: Option<String>,
    pub check: Option<Check>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    policies: Vec<Policy>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/policies.toml")));

/// Oldest first.
pub fn policies() -> &'static [Policy] {
    &TABLE.policies
}
