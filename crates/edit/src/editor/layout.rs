//! Sets new lines above, below or in place of one command.

use cumigrate_model::SourceFile;
use cumigrate_syntax::lines::{
    indentation, is_blank, line_start, start_with_comments, whole_lines,
};
use cumigrate_syntax::{Command, Span};

use super::style::Style;
use crate::code::{Lines, decode, encode};
use crate::splices::Splice;

pub(super) struct Layout<'p> {
    file: &'p SourceFile,
    command: &'p Command,
    style: Style,
    margin: String,
    /// The whole lines that the command stands on.
    pub lines: Span,
}

impl<'p> Layout<'p> {
    pub fn new(file: &'p SourceFile, command: &'p Command, style: &Style) -> Self {
        Self {
            file,
            command,
            style: style.replacing(command, &file.bytes),
            margin: indentation(&file.bytes, command.span.start),
            lines: whole_lines(&file.bytes, command.span),
        }
    }

    pub fn rest_of_line(&self) -> &[u8] {
        self.file.bytes[self.command.span.end..self.lines.end].trim_ascii_start()
    }

    fn render(&self, code: &[String]) -> String {
        self.style.render(code, &self.margin)
    }

    fn splice(&self, span: Span, text: &str) -> Splice {
        Splice::new(span, encode(text)).about(self.command.span)
    }

    pub fn renamed(&self, name: &str) -> Splice {
        Splice::new(self.command.name_span, self.style.name(name))
    }

    /// A comment behind the command moves to the new line that it is about.
    pub fn instead(&self, code: &[String]) -> Splice {
        let (span, rest, text) = (self.command.span, self.rest_of_line(), self.render(code));
        let rest_start = self.lines.end - rest.len();
        let has_remark = rest.starts_with(b"#") && !rest.starts_with(b"#[");
        match remarked_line_end(&text, &self.command.name).filter(|_| has_remark) {
            Some(at) => {
                let end = rest_start + rest.trim_ascii_end().len();
                let remark = decode(&self.file.bytes[span.end..end]);
                self.splice(
                    Span::new(span.start, end),
                    &[&text[..at], &remark, &text[at..]].concat(),
                )
            }
            None if code.is_empty() => self.splice(Span::new(span.start, rest_start), &text),
            None => self.splice(span, &text),
        }
    }

    pub fn above(&self, mut code: Lines) -> Splice {
        let (bytes, newline) = (&self.file.bytes, self.style.newline);
        let at = start_with_comments(bytes, &self.file.script, self.command.span.start);
        let is_first = at == line_start(bytes, 0);
        let starts_paragraph = !is_first && is_blank(&bytes[line_start(bytes, at - 1)..at]);
        let (lead, gap) = set_off(&mut code, starts_paragraph || is_first);
        let is_remark = code.last().is_some_and(|line| line.starts_with('#'));
        let gap = gap || starts_paragraph && !is_remark;
        let [lead, gap] = [lead, gap].map(|it| if it { newline } else { "" });
        self.splice(
            Span::new(at, at),
            &format!("{lead}{}{}{newline}{gap}", self.margin, self.render(&code)),
        )
    }

    pub fn below(&self, code: &[String]) -> Splice {
        let backwards = self.file.bytes[..self.lines.end].iter().rev();
        let at = self.lines.end - backwards.take_while(|it| matches!(it, b'\r' | b'\n')).count();
        self.splice(
            Span::new(at, at),
            &format!("{}{}{}", self.style.newline, self.margin, self.render(code)),
        )
    }
}

/// In the lines that replace a command, the end of the one that a comment behind it is about.
fn remarked_line_end(text: &str, command: &str) -> Option<usize> {
    let is_find = command.starts_with("find_");
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let code = line.trim().to_ascii_lowercase();
        let is_whole = code.ends_with(')') && code.matches('"').count() % 2 == 0;
        if is_whole && if is_find { code.starts_with(command) } else { code.contains("_flags") } {
            return Some(start + line.trim_end().len());
        }
        if !is_find {
            break;
        }
        start += line.len();
    }
    None
}

/// Puts blank lines around a new function. Says whether one is still needed above and below.
fn set_off(lines: &mut Lines, has_room_above: bool) -> (bool, bool) {
    let Some(head) = lines.iter().position(|line| line.starts_with("function(")) else {
        return (false, false);
    };
    let end = lines.iter().rposition(|line| line == "endfunction()").map_or(head, |end| end + 1);
    let is_last = end == lines.len();
    if !is_last {
        lines.insert(end, String::new());
    }
    // One comment stands above it.
    if head > 1 {
        lines.insert(head - 1, String::new());
    }
    (head <= 1 && !has_room_above, is_last)
}
