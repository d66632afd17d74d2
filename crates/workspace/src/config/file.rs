//! `cumigrate.toml`, as written. The comments on the fields become its JSON schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use cumigrate_rules::toolkits::Release;
use cumigrate_rules::{Rule, rules};
use ignore::gitignore::GitignoreBuilder;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// Settings for cumigrate. The nearest cumigrate.toml at or above a file or project applies to it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "cumigrate.toml")]
pub struct ConfigFile {
    /// The version of this format.
    #[serde(rename = "version")]
    #[schemars(with = "Option<u32>", range(min = 1, max = 1))]
    _version: Option<FormatVersion>,
    /// Another cumigrate.toml whose settings this one starts from.
    pub extend: Option<PathBuf>,
    /// Report only these rules.
    pub select: Option<Vec<RuleName>>,
    /// Do not report these rules.
    pub ignore: Vec<RuleName>,
    /// Rules that are not reported in the paths that match a pattern.
    pub per_file_ignores: BTreeMap<Pattern, Vec<RuleName>>,
    /// Paths to neither report nor edit, as in .gitignore.
    pub exclude: Vec<Pattern>,
    /// Submodules, build folders and fetched dependencies to treat as your own, as in .gitignore.
    pub include: Vec<Pattern>,
    /// A file of known findings, which are not reported. `cumigrate --write-baseline` writes it.
    pub baseline: Option<PathBuf>,
    /// The CUDA toolkit to lint for, such as "12.4".
    #[schemars(with = "Option<String>", regex(pattern = r"^\d+(\.\d+){0,2}$"))]
    pub cuda_version: Option<Release>,
    /// The CMake version that a result may ask for, such as "3.24".
    #[schemars(with = "Option<String>", regex(pattern = r"^\d+(\.\d+){1,2}$"))]
    pub cmake_minimum: Option<CmakeVersion>,
    /// How much of FindCUDA's behaviour a migration keeps.
    pub style: Option<Style>,
    /// Whether --fix and --diff migrate from FindCUDA. If false, they only apply the fixes of rules.
    pub migrate: Option<bool>,
    /// Whether --fix and --diff also apply fixes that change the build on purpose.
    pub unsafe_fixes: Option<bool>,
    pub verify: VerifyTable,
}

/// How a project is configured and built when a change to it is verified.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct VerifyTable {
    /// How far --fix verifies.
    pub level: Option<Level>,
    /// CMake cache variables for both builds.
    pub definitions: Definitions,
    /// Build only these targets.
    pub targets: Option<Vec<String>>,
    /// The CMake generator.
    pub generator: Option<String>,
    /// More configurations to compare, each a table of cache variables.
    pub configurations: Option<Vec<Definitions>>,
    /// After this many configurations no further ones are tried, beyond those named here.
    pub most_configurations: Option<NonZeroUsize>,
    /// The CMake preset to configure with.
    pub preset: Option<String>,
    /// The CMake toolchain file to configure with.
    pub toolchain: Option<PathBuf>,
    /// Whether both builds get stand-ins for missing packages and files. Only commands are then compared.
    pub stand_ins: Option<bool>,
    /// The seconds after which any one configure, build or test run is ended.
    pub time_limit: Option<NonZeroU64>,
    /// Differences between the two builds that do not reject a result.
    pub accept: Vec<Accepted>,
}

/// One difference that you have looked at, and accept.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    /// The difference as the report or the refusal names it, such as "gained macro FAST=1".
    pub difference: String,
    /// Accept it in this target only. A refusal's difference names its target itself.
    pub target: Option<String>,
    /// Why it does no harm. The verdict and the summary repeat this.
    #[serde(deserialize_with = "reason")]
    #[schemars(length(min = 1))]
    pub reason: String,
}

fn reason<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let text = String::deserialize(input)?;
    if text.trim().is_empty() {
        return Err(serde::de::Error::custom("say why this difference does no harm"));
    }
    Ok(text)
}

/// How far to verify.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Run nothing
    None,
    /// Compare the commands of both builds, without compiling
    Configure,
    /// Also build both, and compare the binaries
    Build,
    /// Also run the tests of both, and link a consumer of exported targets
    Test,
}

/// How much of FindCUDA's behaviour a migration keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// The build, and the ways in which builders steered FindCUDA
    Compatible,
    /// The build; builders use CMake's names
    Plain,
    /// The intent; CMake's own behaviour replaces FindCUDA's accidents
    Modern,
}

impl From<Style> for cumigrate_migrate::Style {
    fn from(style: Style) -> Self {
        match style {
            Style::Compatible => Self::Compatible,
            Style::Plain => Self::Plain,
            Style::Modern => Self::Modern,
        }
    }
}

impl ConfigFile {
    /// Errors begin with `name` and, where there is one, the line.
    pub fn read(path: &Path, name: &str) -> Result<Self> {
        let bytes = fs::read(path).map_err(|error| anyhow!("cannot read {name}: {error}"))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let is_garbled = |line: &str| line.split('#').take(1).any(|code| code.contains('\u{fffd}'));
        if let Some(index) = text.lines().position(is_garbled) {
            bail!("{name}:{}: this value is not UTF-8; save the file as UTF-8", index + 1);
        }
        toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.split('\n').count();
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            anyhow!("{name}:{line}:{column}: {}", error.message())
        })
    }
}

impl VerifyTable {
    /// These options, and those of `base` where these say nothing.
    pub fn over(self, mut base: Self) -> Self {
        base.definitions.0.extend(self.definitions.0);
        Self {
            level: self.level.or(base.level),
            definitions: base.definitions,
            targets: self.targets.or(base.targets),
            generator: self.generator.or(base.generator),
            configurations: self.configurations.or(base.configurations),
            most_configurations: self.most_configurations.or(base.most_configurations),
            preset: self.preset.or(base.preset),
            toolchain: self.toolchain.or(base.toolchain),
            stand_ins: self.stand_ins.or(base.stand_ins),
            time_limit: self.time_limit.or(base.time_limit),
            accept: [self.accept, base.accept].concat(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Definitions(BTreeMap<String, CacheValue>);

impl Definitions {
    /// Each as `NAME=VALUE`.
    pub fn settings(&self) -> Vec<String> {
        let setting = |(name, value): (&String, &CacheValue)| match value {
            CacheValue::Text(text) => format!("{name}={text}"),
            CacheValue::Switch(on) => format!("{name}={}", if *on { "ON" } else { "OFF" }),
            CacheValue::Number(number) => format!("{name}={number}"),
        };
        self.0.iter().map(setting).collect()
    }
}

// No floats: 3.10 would reach CMake as 3.1.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a quoted string, a whole number, true or false")]
enum CacheValue {
    Text(String),
    Switch(bool),
    Number(i64),
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "u32")]
struct FormatVersion;

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!("this cumigrate reads version 1 of the format, not {version}")),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CmakeVersion(pub (u32, u32));

impl TryFrom<String> for CmakeVersion {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        cmake_version(&text).map(Self)
    }
}

pub fn cmake_version(text: &str) -> Result<(u32, u32), &'static str> {
    let parts: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
    match parts.as_deref() {
        Ok(&[major, minor] | &[major, minor, _]) => Ok((major, minor)),
        _ => Err("expected a version such as 3.24"),
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = ignore::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        GitignoreBuilder::new("").add_line(None, &text)?;
        Ok(Self(text))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RuleName(pub &'static Rule);

impl TryFrom<String> for RuleName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        cumigrate_rules::rule(&name).map(Self).ok_or_else(|| {
            let near = rules().iter().map(|rule| (strsim::levenshtein(&name, &rule.name), rule));
            match near.min_by_key(|&(distance, _)| distance) {
                Some((..=3, rule)) => {
                    format!("there is no rule `{name}`; did you mean `{}`?", rule.name)
                }
                _ => format!("there is no rule `{name}`; `cumigrate explain` lists them"),
            }
        })
    }
}

impl JsonSchema for RuleName {
    fn schema_name() -> Cow<'static, str> {
        "Rule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names: Vec<_> = rules().iter().map(|rule| &rule.name).collect();
        json_schema!({ "type": "string", "enum": names })
    }
}
