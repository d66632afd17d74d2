//! What raising a project's minimum CMake can change.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::Deserialize;

/// A question about the project model that no pattern can ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    EmptySubdirectory,
    MixedSignatures,
    ReservedName,
    InstalledBundle,
    SearchedLibrary,
    SelfLink,
    MissingTarget,
    VersionBeforeProject,
    QuotedVariable,
    RunTimeSymbols,
    PackageRoot,
    ForeignSources,
    ShadowedOption,
    DuplicateTarget,
    GlobThroughLink,
    IncludedPolicies,
    SharedBuildFolder,
    LinkOfMissingTarget,
    RelativeInclude,
    MissingNamespace,
    LinkingCustomTarget,
    CommandForForeignTarget,
    PropertyOfMissingTarget,
    AtReference,
    StrayBreak,
    UndeclaredByproduct,
    InstalledExport,
    ForeignLink,
    InstallCodeAfterSubdirectory,
    MarkedBeforeSearch,
    RepeatedExport,
    NativeTargets,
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
    /// A pattern for the name of one of the project's files.
    pub file: Option<String>,
    pub check: Option<Check>,
}

/// A policy that changes nothing for a working project.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harmless {
    pub id: u32,
    pub why: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    newest_turned_on: String,
    never_turned_on: RangeInclusive<u32>,
    harmless: Vec<Harmless>,
    policies: Vec<Policy>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/policies.toml")));

/// Oldest first.
pub fn policies() -> &'static [Policy] {
    &TABLE.policies
}

pub fn harmless() -> &'static [Harmless] {
    &TABLE.harmless
}

/// The newest CMake whose policies a migration may turn on.
pub fn newest_turned_on() -> &'static str {
    &TABLE.newest_turned_on
}

/// The policies that came after [`newest_turned_on`].
pub fn never_turned_on() -> RangeInclusive<u32> {
    TABLE.never_turned_on.clone()
}
