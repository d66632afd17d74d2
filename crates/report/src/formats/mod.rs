//! The formats in which a run is reported.

mod checkouts;
mod github;
mod gitlab;
mod html;
mod located;
mod sarif;
pub mod statistics;

use std::io::Write;

use anyhow::Result;
use clap::ValueEnum;
use cumigrate_workspace::stored::write_json;
use serde_json::json;

use crate::record::{FORMAT_VERSION, RunRecord};
use crate::terminal::Stream;
use checkouts::Checkouts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// The line, the reason and the modern form
    Full,
    /// path:line:column: rule: message
    Concise,
    /// One document: each project with its status, findings and edits
    Json,
    /// SARIF 2.1.0, with fixes
    Sarif,
    /// Annotations in GitHub Actions
    Github,
    /// GitLab's Code Quality report
    Gitlab,
    /// One page for a browser: totals, blockers, and each project's findings, diff and evidence
    Html,
}

impl Format {
    /// Whether findings and diffs are printed as they come. If not, stdout holds the format alone.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Full | Self::Concise)
    }
}

/// Prints a whole run on stdout. The formats for people have printed their findings on the way.
pub fn print(run: &RunRecord, format: Format) -> Result<()> {
    let working_folder = cumigrate_workspace::paths::canonical(".".as_ref())?;
    let checkouts = || Checkouts::of(run, &working_folder);
    Stream::Out.print(|out| match format {
        Format::Full | Format::Concise => Ok(()),
        Format::Json => write_json(out, run),
        Format::Sarif => write_json(out, &sarif::log(run, &checkouts())),
        Format::Github => Ok(github::write(out, run, &checkouts())?),
        Format::Gitlab => write_json(out, &gitlab::report(run, &checkouts())),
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
