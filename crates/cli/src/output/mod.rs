//! The formats in which a run is reported.

mod describe;
mod github;
mod gitlab;
mod html;
mod listing;
mod located;
pub mod record;
mod sarif;
pub mod statistics;

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::args::Format;
use crate::terminal::Stream;
pub use describe::Listings;
pub use listing::squeezed;
use located::Checkout;
use record::{FORMAT_VERSION, RunRecord};

/// Prints a whole run on stdout. The formats for people have printed their findings on the way.
pub fn print(run: &RunRecord, format: Format) -> Result<()> {
    let working_folder = dunce::canonicalize(".")?;
    let checkout = Checkout::around(&working_folder);
    Stream::Out.print(|out| match format {
        Format::Full | Format::Concise => Ok(()),
        Format::Json => write_json(out, run),
        Format::Sarif => write_json(out, &sarif::log(run, &checkout)),
        Format::Github => Ok(github::write(out, run, &checkout)?),
        Format::Gitlab => write_json(out, &gitlab::report(run, &checkout)),
        Format::Html => Ok(writeln!(out, "{}", html::page(run).into_string())?),
    })
}

/// The counts take the place of the findings, unless the format has no room for them.
pub fn print_statistics(run: &RunRecord, format: Format) -> Result<()> {
    let rows = statistics::rows(run);
    if format == Format::Json {
        let document = json!({ "version": FORMAT_VERSION, "statistics": rows });
        return Stream::Out.print(|out| write_json(out, &document));
    }
    print(run, format)?;
    let stream = if format.is_for_people() { Stream::Out } else { Stream::Error };
    stream.print(|out| Ok(statistics::write(out, &rows)?))
}

pub fn write_json(out: &mut impl Write, document: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    Ok(writeln!(out)?)
}
