//! What a run tells people and programs: the record of all that it found and did, and each way of
//! showing that.
//!
//! This crate is a part of the `cumigrate` program, and its interface may change in any release.
#![doc(hidden)]

pub mod exit;
pub mod formats;
mod listings;
pub mod patch;
pub mod progress;
pub mod record;
mod reporter;
pub mod review;
pub mod summary;
pub mod terminal;
pub mod verdict;

pub use reporter::Reporter;
