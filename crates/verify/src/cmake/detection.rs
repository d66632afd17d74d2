//! Spares later configurations the detection of compilers, which is most of a small configure.
//!
//! `detection.cmake` names each detection by all that CMake knows when it enables the language. So
//! a configuration that chooses another compiler, or other flags for it, gets a detection of its own.

use std::path::PathBuf;
use std::process::Command;

use regex::regex;

use super::Compilers;
use crate::error::Result;
use crate::files;
use crate::scratch::{Folders, Site};

pub const SCRIPT: &str = include_str!("detection.cmake");

fn store(site: &Site) -> PathBuf {
    site.root.join("detections")
}

/// Lets the first run in a build folder take the detections that are known.
pub fn recall(command: &mut Command, site: &Site) {
    command.env("CUMIGRATE_DETECTIONS", store(site));
}

/// Keeps each detection that a run has brought to its end.
pub fn remember(folders: &Folders) -> Result<()> {
    let is_tested = regex!(r#"_SIZEOF_DATA_PTR "\d"#);
    for result in Compilers::files(&folders.build) {
        let Ok(note) = files::read_text(&result.with_extension("detected")) else { continue };
        let text = files::read_text(&result)?;
        if let Some((name, entries)) = note.split_once('\n').filter(|_| is_tested.is_match(&text)) {
            files::write(&store(&folders.site).join(name), [entries, &text].concat())?;
        }
    }
    Ok(())
}
