//! What each release of the CUDA toolkit has.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Pattern;

/// A release of the toolkit, such as 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Release(pub u32, pub u32);

impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[major]) => Ok(Self(major, 0)),
            Ok(&[major, minor] | &[major, minor, _]) => Ok(Self(major, minor)),
            _ => Err("expected a CUDA version such as 12.4"),
        }
    }
}

impl TryFrom<String> for Release {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.0, self.1)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    pub since: Release,
    pub gone: Option<Release>,
    /// The number that the same GPU has from `gone` on.
    pub renamed: Option<u32>,
}

impl Architecture {
    pub fn is_gone_in(&self, release: Release) -> bool {
        self.gone.is_some_and(|gone| gone <= release)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovedLibrary {
    pub gone: Release,
    #[serde(default)]
    pub instead: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovedFlag {
    pub gone: Release,
    /// Whether a value follows.
    #[serde(default)]
    pub value: bool,
}

/// Thrust, CUB and libcu++. `data/toolkits.toml` explains each field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Cccl {
    pub since: Release,
    pub folder: String,
    pub dialect: String,
    pub older_dialects: Vec<String>,
    pub dialect_waiver: String,
    pub header: Pattern,
    pub header_for_nvcc: Pattern,
    pub nvcc_macros: Vec<String>,
    pub foreign_macros: Vec<String>,
    pub plain_folder: Pattern,
    pub finds_headers: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    cccl: Cccl,
    suffixes: BTreeMap<String, Release>,
    header_entry: Pattern,
    header_library: Pattern,
    architectures: BTreeMap<u32, Architecture>,
    libraries: BTreeMap<String, RemovedLibrary>,
    flags: BTreeMap<String, RemovedFlag>,
    targets: BTreeMap<String, Vec<String>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/toolkits.toml")));

/// By the number in `sm_NN`.
pub fn architectures() -> &'static BTreeMap<u32, Architecture> {
    &TABLE.architectures
}

/// By a name such as `80` or `90a`.
pub fn architecture(name: &str) -> Option<&'static Architecture> {
    TABLE.architectures.get(&name.trim_end_matches(['a', 'f']).parse().ok()?)
}

/// The first release that takes a name such as `80` or `100f`.
pub fn architecture_since(name: &str) -> Option<Release> {
    let suffix = TABLE.suffixes.get(name.trim_start_matches(|it: char| it.is_ascii_digit()));
    Some(architecture(name)?.since).max(suffix.copied())
}

pub fn cccl() -> &'static Cccl {
    &TABLE.cccl
}

/// By the name in `CUDA::<name>` and `CUDA_<name>_LIBRARY`.
pub fn removed_libraries() -> &'static BTreeMap<String, RemovedLibrary> {
    &TABLE.libraries
}

pub fn removed_flags() -> &'static BTreeMap<String, RemovedFlag> {
    &TABLE.flags
}

/// Whether the toolkit's include folder has an entry of this path.
pub fn is_header_entry(path: &str) -> bool {
    TABLE.header_entry.is_match(path)
}

/// Whether a folder or a variable is named for one of the toolkit's header libraries.
pub fn names_header_library(name: &str) -> bool {
    TABLE.header_library.is_match(name)
}

/// The name in each `CUDA::<name>`, with the CMake that brought the target.
pub fn targets() -> impl Iterator<Item = (&'static str, &'static str)> {
    let releases = TABLE.targets.iter();
    releases.flat_map(|(since, names)| names.iter().map(|name| (name.as_str(), since.as_str())))
}

pub fn target_since(name: &str) -> Option<&'static str> {
    targets().find(|&(known, _)| known == name).map(|(_, since)| since)
}

/// Whether a variable is a library's path that FindCUDAToolkit sets, and FindCUDA left empty.
pub fn is_newly_found_library(variable: &str) -> bool {
    let library = variable.strip_prefix("CUDA_").and_then(|rest| rest.strip_suffix("_LIBRARY"));
    library.and_then(target_since).is_some() && !crate::inventory::outputs().contains_key(variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_architecture_is_gone_from_its_release_on() {
        let kepler = &architectures()[&35];
        assert!(!kepler.is_gone_in("11.8".parse().unwrap()));
        assert!(kepler.is_gone_in("12".parse().unwrap()));
    }
}
