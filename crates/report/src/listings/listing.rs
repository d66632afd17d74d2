//! One file as text: where its bytes lie, and how a finding in it looks.

use anyhow::Result;
use codespan_reporting::diagnostic::{self, Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::termcolor::Buffer;
use codespan_reporting::term::{self, Config};
use cumigrate_lint::Finding;
use cumigrate_rules::Severity;
use cumigrate_syntax::Span;
use cumigrate_workspace::text::squeezed;

use crate::record::Position;
use crate::terminal::printable;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Bytes that are not UTF-8 show as replacement characters.
pub struct Listing<'source> {
    source: &'source [u8],
    /// Where each line starts, in the source and in the text. A byte-order mark is on no line.
    lines: Vec<(usize, usize)>,
    file: SimpleFile<String, String>,
}

impl<'source> Listing<'source> {
    pub fn new(name: &str, source: &'source [u8]) -> Self {
        let mut start = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut lines = vec![(start, 0)];
        let mut text = String::new();
        for line in source[start..].split_inclusive(|&byte| byte == b'\n') {
            text += &printable(&String::from_utf8_lossy(line).replace("\r\n", "\n"));
            start += line.len();
            lines.extend(line.ends_with(b"\n").then_some((start, text.len())));
        }
        Self { source, lines, file: SimpleFile::new(printable(name), text) }
    }

    pub fn position(&self, offset: usize) -> Position {
        let (index, before) = self.locate(offset);
        Position { line: index + 1, column: before.chars().count() + 1, offset }
    }

    pub fn code(&self, span: Span) -> String {
        squeezed(self.source, span)
    }

    pub fn write_in_full(&self, out: &mut Buffer, finding: &Finding) -> Result<()> {
        let severity = match finding.severity {
            Severity::Note => diagnostic::Severity::Note,
            Severity::Warning => diagnostic::Severity::Warning,
            Severity::Error => diagnostic::Severity::Error,
        };
        let range = self.text_offset(finding.span.start)..self.text_offset(finding.span.end);
        let help = finding.help.iter().map(|help| format!("help: {help}"));
        let fix = finding.fix.iter().map(|fix| {
            if fix.is_safe {
                "--fix mends this".to_owned()
            } else {
                "--fix --unsafe-fixes mends this, which changes the build".to_owned()
            }
        });
        let example = finding.blocker.map(|it| {
            format!(
                "`cumigrate explain {}` shows an example; --partial migrates what it can",
                it.name
            )
        });
        let notes = finding.reason.iter().cloned().chain(help).chain(fix).chain(example);
        let diagnostic = Diagnostic::new(severity)
            .with_code(&finding.rule.name)
            .with_message(printable(&finding.message))
            .with_label(Label::primary((), range))
            .with_notes(notes.map(|note| printable(&note)).collect());
        Ok(term::emit_to_write_style(out, &Config::default(), &self.file, &diagnostic)?)
    }

    /// The index of the offset's line, and that line's text up to it.
    fn locate(&self, offset: usize) -> (usize, String) {
        let offset = offset.clamp(self.lines[0].0, self.source.len());
        let index = self.lines.partition_point(|&(start, _)| start <= offset) - 1;
        (index, String::from_utf8_lossy(&self.source[self.lines[index].0..offset]).into_owned())
    }

    fn text_offset(&self, offset: usize) -> usize {
        let (index, before) = self.locate(offset);
        let mut offset = self.lines[index].1 + before.len();
        while !self.file.source().is_char_boundary(offset) {
            offset -= 1;
        }
        offset
    }
}
