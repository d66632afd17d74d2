//! The rules: their names, severities and prose.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// The kind of project that a rule is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    Findcuda,
    HalfMigrated,
    Modern,
    Toolkit,
    /// About the input or the run, and not about CUDA.
    #[default]
    General,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(default)]
    pub group: Group,
    /// The gravest that its findings can be.
    pub severity: Severity,
    /// One line: what the rule finds.
    pub summary: String,
    pub why: String,
    /// One line for each kind of fix, beginning with `Safe:` or `Unsafe:`.
    pub fix: Option<String>,
    /// CMake code that the rule reports.
    pub before: String,
    /// What to write instead.
    pub after: String,
    /// The addresses of public reports of the mistake.
    #[serde(default)]
    pub reports: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalog {
    rule: Vec<Rule>,
}

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| crate::table(include_str!("data/rules.toml")));

pub fn rules() -> &'static [Rule] {
    &CATALOG.rule
}

pub fn rule(name: &str) -> Option<&'static Rule> {
    rules().iter().find(|rule| rule.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_its_own_name_and_all_its_prose() {
        for entry in rules() {
            assert!(std::ptr::eq(rule(&entry.name).unwrap(), entry), "{}", entry.name);
            assert_eq!(entry.summary.lines().count(), 1, "{}", entry.name);
            for text in [&entry.why, &entry.before, &entry.after] {
                assert!(text.len() > 1 && text.ends_with('\n'), "{}", entry.name);
            }
            for line in entry.fix.iter().flat_map(|fix| fix.lines()) {
                assert!(line.starts_with("Safe: ") || line.starts_with("Unsafe: "), "{line}");
            }
            assert_ne!(entry.before, entry.after);
        }
    }
}
