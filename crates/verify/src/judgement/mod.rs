//! From single differences to a verdict, with their lines and their cures.

pub mod acceptance;
mod cures;
pub mod findings;
pub mod noise;
pub mod origins;
pub mod verdict;
