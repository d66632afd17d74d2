//! The names, prose and lookup tables of cumigrate, and the look-ups in them.

pub mod blockers;
mod catalog;
pub mod cmake;
pub mod commands;
pub mod conventions;
pub mod gpus;
pub mod inventory;
pub mod modern;
pub mod nvcc;
mod pattern;
pub mod policies;
pub mod reasons;
pub mod toolkits;

pub use catalog::{Group, Rule, Severity, rule, rules};
pub use pattern::Pattern;

/// Parses an embedded table. The tests load each one, so this cannot fail for a user.
fn table<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("an embedded table is valid")
}
