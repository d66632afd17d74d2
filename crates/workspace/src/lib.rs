//! The projects on disk that a run is about: finds them, applies the user's settings to their
//! findings and edits, and writes the result. It prints nothing.
//!
//! This crate is a part of the `cumigrate` program, and its interface may change in any release.
#![doc(hidden)]

pub mod analysis;
mod baseline;
pub mod bystanders;
pub mod checks;
pub mod config;
pub mod discovery;
pub mod disk;
pub mod fixes;
pub mod footprint;
pub mod foreign;
mod memo;
pub mod new_baselines;
pub mod observations;
pub mod paths;
pub mod settings;
pub mod shards;
pub mod sharing;
pub mod stored;
pub mod text;
mod tracked;
pub mod unsaved;
pub mod write;
