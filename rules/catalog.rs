//! The rules: their names, severities and prose.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub severity: Severity,
}

#[derive(Deserialize)]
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
