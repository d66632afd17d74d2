//! What the command line asks of a run, before any file is read.

use std::path::PathBuf;

use cumigrate_rules::Rule;
use cumigrate_rules::toolkits::Release;
use serde::{Deserialize, Serialize};

use super::Shard;
use crate::config::{Level, Style};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Lint,
    Diff,
    Fix,
}

/// A field that is named after an option holds it as typed. `None` leaves the choice to
/// `cumigrate.toml`.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Request {
    pub mode: Mode,
    pub paths: Vec<PathBuf>,
    pub root: Option<PathBuf>,
    pub shard: Option<Shard>,
    pub config: Option<PathBuf>,
    pub isolated: bool,
    pub exclude: Vec<String>,
    pub force_exclude: bool,
    pub select: Vec<&'static Rule>,
    pub ignore: Vec<&'static Rule>,
    pub baseline: Option<PathBuf>,
    /// Whether findings count although a baseline lists them.
    pub ignores_baselines: bool,
    pub verify: Option<Level>,
    pub cmake_minimum: Option<(u32, u32)>,
    pub style: Option<Style>,
    pub cuda_version: Option<Release>,
    pub migrate: Option<bool>,
    pub unsafe_fixes: Option<bool>,
    pub only: Vec<PathBuf>,
    pub partial: bool,
}
