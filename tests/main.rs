//! Runs the real program in temporary folders.

mod support;

#[cfg(unix)]
mod browser;
mod compatibility;
mod configuration;
mod corpus;
mod discovery;
#[cfg(unix)]
mod docs;
mod fixes;
mod formats;
mod hooks;
#[cfg(unix)]
mod interruptions;
mod limits;
mod linting;
mod model;
mod monorepos;
mod properties;
mod refusals;
mod rules;
mod server;
mod steps;
mod structure;
mod suppression;
mod usage;
mod verification;
mod writing;
