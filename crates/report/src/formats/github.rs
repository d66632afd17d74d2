//! Workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};

use cumigrate_rules::Severity;

use super::checkouts::Checkouts;
use super::located::{Located, locate};
use crate::record::RunRecord;
use crate::terminal::printable;

pub fn write(out: &mut impl Write, run: &RunRecord, checkouts: &Checkouts) -> io::Result<()> {
    for error in &run.errors {
        writeln!(out, "::error title=cumigrate::{}", data(error))?;
    }
    for Located { finding, file, .. } in locate(run, checkouts) {
        let command = match finding.severity {
            Severity::Note => "notice",
            Severity::Warning => "warning",
            Severity::Error => "error",
        };
        let (start, end) = (finding.start, finding.end);
        let path = property(&file.path);
        write!(out, "::{command} title=cumigrate ({}),file={path}", finding.rule)?;
        write!(out, ",line={},endLine={}", start.line, end.line)?;
        // GitHub takes columns only within one line.
        if start.line == end.line {
            write!(out, ",col={},endColumn={}", start.column, end.column)?;
        }
        // The log shows the message alone, so that repeats the place.
        let place = format!("{}:{}:{}", file.full_path(), start.line, start.column);
        writeln!(out, "::{}", data(&format!("{place}: {}", finding.full_text())))?;
    }
    Ok(())
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
