//! The JSON files that one run leaves for another. Each has a `version`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Looks at the version first, since the other fields of a later one may be anything.
pub fn read<T: DeserializeOwned>(path: &Path, known: u32) -> Result<T> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `version`")]
    struct Versioned {
        version: u32,
    }
    let bytes = fs::read(path)?;
    // PowerShell's `>` writes a byte-order mark, and UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let Versioned { version } = serde_json::from_str(&text)?;
    ensure!(version == known, "its version is {version}, and this cumigrate reads {known}");
    Ok(serde_json::from_str(&text)?)
}

/// No reader sees half of it. It keeps the mode of the file that it replaces.
pub fn write(path: &Path, document: &impl Serialize) -> Result<()> {
    let folder = path.parent().context("it is no file")?;
    let mut text = Vec::new();
    write_json(&mut text, document)?;
    // tempfile's own files are private, and these are for a team.
    let create = |path: &Path| File::create_new(path);
    let file = tempfile::Builder::new().prefix(".cumigrate-").make_in(folder, create)?;
    fs::write(&file, text)?;
    if let Ok(earlier) = fs::metadata(path) {
        fs::set_permissions(&file, earlier.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}

pub fn write_json(out: &mut impl Write, document: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    Ok(writeln!(out)?)
}
