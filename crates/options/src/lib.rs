//! Reads the options of nvcc and GCC by what they mean, so that two spellings of one thing are equal.
//!
//! This crate is inner: only cumigrate's own crates use it.

mod architectures;
mod flags;
mod host;
mod nvcc;

pub use flags::{Flag, group, group_coinciding};
pub use host::{
    DEBUG_INFO, Effect, HostOption, HostSettings, OPTIMIZATION, POSITION_INDEPENDENCE,
    canonical_dialect, reaches_link,
};
pub use nvcc::{Format, Mode, NvccOptions, RELOCATABLE, host_spelling, split_list};

pub fn listed(list: &[String], word: &str) -> bool {
    list.iter().any(|item| item == word)
}
