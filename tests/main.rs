//! Runs the real program in temporary folders.

mod support;

mod configuration;
mod corpus;
mod discovery;
mod linting;
mod usage;
mod verification;
mod writing;
