//! The formats in which a run is reported.

mod describe;
mod listing;
pub mod record;

use std::io::Write;

use anyhow::Result;

use crate::args::Format;
use crate::terminal::Stream;
pub use describe::Listings;
use record::RunRecord;

/// Prints a whole run on stdout. The formats for people have printed their findings on the way.
pub fn print(run: &RunRecord, format: Format) -> Result<()> {
    Stream::Out.print(|out| match format {
        Format::Full | Format::Concise => Ok(()),
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, run)?;
            Ok(writeln!(out)?)
        }
    })
}
