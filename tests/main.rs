//! Runs the real program in temporary folders.

mod support;

mod configuration;
mod corpus;
mod discovery;
mod formats;
mod hooks;
mod linting;
mod rules;
mod suppression;
mod usage;
mod verification;
mod writing;
