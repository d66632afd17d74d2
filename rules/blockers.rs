//! What can stand in the way of a migration, and the way on from each.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blocker {
    pub name: String,
    /// What to write, as one sentence without its full stop.
    pub advice: String,
    /// A project that follows the advice. Each line starts with `-`, `+` or a space, as in a diff.
    /// It is empty if no project is known to be refused in this way.
    #[serde(default)]
    pub example: String,
    /// The options with which the example is refused.
    #[serde(default)]
    pub options: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    blocker: Vec<Blocker>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/blockers.toml")));

pub fn blockers() -> &'static [Blocker] {
    &TABLE.blocker
}

pub fn blocker(name: &str) -> Option<&'static Blocker> {
    blockers().iter().find(|blocker| blocker.name == name)
}
