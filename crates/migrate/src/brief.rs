//! What a migration is asked to do.

use std::path::PathBuf;

use cumigrate_rules::toolkits::Release;

use crate::style::Manner;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The CMake that the result may ask for, as major and minor version.
    pub cmake_minimum: Option<(u32, u32)>,
}

/// Start from the default, and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Brief {
    pub options: Options,
    pub manner: Manner,
    /// What this release no longer has is dropped too.
    pub toolkit: Option<Release>,
    /// If there are any, only the targets in these folders and scripts move.
    pub only: Vec<PathBuf>,
    /// Whether the targets that can move do so, although others cannot.
    pub is_partial: bool,
    /// The differences that the maintainer accepts, as the comparison words them.
    pub accepted: Vec<String>,
}

impl Brief {
    /// Whether the result may still use FindCUDA.
    pub fn allows_a_step(&self) -> bool {
        self.is_partial || !self.only.is_empty()
    }
}
