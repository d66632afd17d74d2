//! Prints findings, each once, in the format that the user chose.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use codespan_reporting::diagnostic::{self, Diagnostic, Label};
use codespan_reporting::files::{Files, SimpleFile};
use codespan_reporting::term::termcolor::Buffer;
use codespan_reporting::term::{self, Config};
use cumigrate_lint::Finding;
use cumigrate_rules::Severity;
use cumigrate_syntax::Span;
use itertools::Itertools;

use crate::analysis::Analysis;
use crate::args::Format;
use crate::exit;
use crate::settings::{Mode, Settings};
use crate::terminal::{self, Stream, printable};

pub struct Report<'run> {
    settings: &'run Settings,
    /// Projects that share a file find the same things in it.
    seen: HashSet<(PathBuf, Span, &'static str, String)>,
    severities: Vec<Severity>,
    status: u8,
}

impl<'run> Report<'run> {
    pub fn new(settings: &'run Settings) -> Self {
        Self { settings, seen: HashSet::new(), severities: Vec::new(), status: exit::CLEAN }
    }

    pub fn print<'a>(
        &mut self,
        project: &Analysis,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> Result<()> {
        let findings: Vec<_> =
            findings.into_iter().filter(|finding| self.record(finding)).collect();
        // With --diff, stdout is the patch.
        let stream = if self.settings.mode == Mode::Diff { Stream::Error } else { Stream::Out };
        stream.print(|out| {
            for of_one_file in findings.chunk_by(|one, next| one.path == next.path) {
                let path = &of_one_file[0].path;
                let bytes = project.sources.get(path).map_or(&[][..], Vec::as_slice);
                let listing = Listing::new(&self.settings.show(path), bytes);
                for finding in of_one_file {
                    match self.settings.format {
                        Format::Full => listing.full(out, finding)?,
                        Format::Concise => listing.concise(out, finding)?,
                    }
                }
            }
            Ok(())
        })
    }

    /// Reports an error that belongs to no line.
    pub fn error(&mut self, error: &anyhow::Error) {
        self.raise(terminal::error(error));
    }

    pub fn raise(&mut self, status: u8) {
        self.status = self.status.max(status);
    }

    pub fn status(&self) -> u8 {
        self.status
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.severities.iter().filter(|&&printed| printed == severity).count()
    }

    /// Such as `1 error, 2 warnings`. Empty if nothing was printed.
    pub fn totals(&self) -> String {
        [Severity::Error, Severity::Warning, Severity::Note]
            .into_iter()
            .filter(|&severity| self.count(severity) > 0)
            .map(|severity| terminal::count(self.count(severity), severity.name()))
            .join(", ")
    }

    /// Counts the finding if it is new, and says whether it was.
    fn record(&mut self, finding: &Finding) -> bool {
        let key = (
            finding.path.clone(),
            finding.span,
            finding.rule.name.as_str(),
            finding.message.clone(),
        );
        let is_new = self.seen.insert(key);
        if is_new {
            self.severities.push(finding.severity);
            self.raise(exit::for_finding(finding));
        }
        is_new
    }
}

/// One file as text for display. Bytes that are not UTF-8 show as replacement characters.
struct Listing<'source> {
    bytes: &'source [u8],
    /// The length of the byte-order mark, which takes no column and is not in `bytes`.
    mark: usize,
    file: SimpleFile<String, String>,
}

impl<'source> Listing<'source> {
    fn new(name: &str, source: &'source [u8]) -> Self {
        let bytes = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        let text = printable(&String::from_utf8_lossy(bytes).replace("\r\n", "\n"));
        Self {
            bytes,
            mark: source.len() - bytes.len(),
            file: SimpleFile::new(printable(name), text),
        }
    }

    /// From an offset in the file to one in the text.
    fn offset(&self, offset: usize) -> usize {
        let end = offset.saturating_sub(self.mark).min(self.bytes.len());
        let before = String::from_utf8_lossy(&self.bytes[..end]);
        let mut offset = before.len() - before.matches("\r\n").count();
        while !self.file.source().is_char_boundary(offset) {
            offset -= 1;
        }
        offset
    }

    fn concise(&self, out: &mut Buffer, finding: &Finding) -> Result<()> {
        let place = self.file.location((), self.offset(finding.span.start))?;
        let line = format!(
            "{}:{}:{}: {}: {}",
            self.file.name(),
            place.line_number,
            place.column_number,
            finding.rule.name,
            printable(&finding.message),
        );
        Ok(writeln!(out, "{}", line.replace('\n', " "))?)
    }

    fn full(&self, out: &mut Buffer, finding: &Finding) -> Result<()> {
        let severity = match finding.severity {
            Severity::Note => diagnostic::Severity::Note,
            Severity::Warning => diagnostic::Severity::Warning,
            Severity::Error => diagnostic::Severity::Error,
        };
        let range = self.offset(finding.span.start)..self.offset(finding.span.end);
        let help = finding.help.iter().map(|help| format!("help: {help}"));
        let notes = finding.reason.iter().cloned().chain(help);
        let diagnostic = Diagnostic::new(severity)
            .with_code(&finding.rule.name)
            .with_message(printable(&finding.message))
            .with_label(Label::primary((), range))
            .with_notes(notes.map(|note| printable(&note)).collect());
        Ok(term::emit_to_write_style(out, &Config::default(), &self.file, &diagnostic)?)
    }
}
