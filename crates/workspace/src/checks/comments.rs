//! Reads `# cumigrate: ignore[rule]` and `# cumigrate: ignore-file[rule]`.

use bstr::ByteSlice;
use cumigrate_syntax::lines::{is_blank, line_start, start_with_comments, whole_lines};
use cumigrate_syntax::{Script, Span};

const MARK: &[u8] = b"cumigrate:";

pub struct Directive {
    /// From its `#` to the end of the comment, or of its part of the comment.
    pub span: Span,
    /// Where a finding must start to be silenced.
    pub reach: Span,
    /// `None` if it is malformed, and empty if it silences every rule.
    pub rules: Option<Vec<String>>,
    /// What stands between its square brackets.
    pub list: Span,
}

/// Each is for the command that it stands in, behind or directly above.
pub fn in_script(bytes: &[u8], script: &Script) -> Vec<Directive> {
    if memchr::memmem::find(bytes, MARK).is_none() {
        return Vec::new();
    }
    let command_at = |comment: Span| {
        let commands = &script.commands;
        let next = commands.partition_point(|command| command.span.start < comment.start);
        let same_line = line_start(bytes, comment.start);
        let around = commands[..next].last().filter(|command| command.span.end > same_line);
        let below = commands.get(next).filter(|command| {
            start_with_comments(bytes, script, command.span.start) <= comment.start
        });
        around.or(below).map_or(comment, |command| command.span)
    };
    // A bracket comment holds prose or code that is switched off.
    let is_bracketed = |comment: &&Span| {
        let opening = bytes[comment.range()].strip_prefix(b"#[");
        opening.is_some_and(|rest| rest.iter().find(|&&byte| byte != b'=') == Some(&b'['))
    };
    let comments = script.comments.iter().filter(|comment| !is_bracketed(comment));
    comments.filter_map(|&comment| read(bytes, comment, || command_at(comment))).collect()
}

/// In a shell script, Dockerfile or the like, each is for its own line or else the next, with
/// the lines that backslashes join to that.
pub fn in_other_file(bytes: &[u8]) -> Vec<Directive> {
    let mut lines = Vec::new();
    let mut start = line_start(bytes, 0);
    while start < bytes.len() {
        let mut line = whole_lines(bytes, Span::new(start, start));
        while line.end < bytes.len() && bytes[line.range()].trim_ascii_end().ends_with(b"\\") {
            line.end = whole_lines(bytes, Span::new(line.end, line.end)).end;
        }
        lines.push(line);
        start = line.end;
    }
    let is_code = |line: &&Span| !bytes[line.range()].trim_ascii_start().starts_with(b"#");
    let directives = lines.iter().enumerate().filter_map(|(index, &line)| {
        read(bytes, line, || *lines[index..].iter().find(is_code).unwrap_or(&line))
    });
    directives.collect()
}

impl Directive {
    /// The bytes to delete with it: its line if it has that to itself, else the space before it.
    pub fn with_surroundings(&self, bytes: &[u8]) -> Span {
        let line = whole_lines(bytes, self.span);
        let before = &bytes[line.start..self.span.start];
        let after = &bytes[self.span.end..line.end];
        if !is_blank(after) {
            return Span::new(self.span.start, line.end - after.trim_ascii_start().len());
        }
        if is_blank(before) {
            return line;
        }
        Span::new(line.start + before.trim_ascii_end().len(), self.span.end)
    }
}

/// Other text may stand before and after the directive, each part behind a `#` of its own.
fn read(bytes: &[u8], comment: Span, reach: impl FnOnce() -> Span) -> Option<Directive> {
    let mut hashes = comment.range().filter(|&offset| bytes[offset] == b'#');
    let (start, rest) = hashes.find_map(|start| {
        let rest = bytes[start + 1..comment.end].trim_ascii_start().strip_prefix(MARK)?;
        Some((start, rest.trim_ascii_start().strip_prefix(b"ignore")?))
    })?;
    // CMake reads on past a lone carriage return, but to its author that ended the line.
    if bytes[comment.range()].lines().any(|line| line.trim_ascii_end().contains(&b'\r')) {
        return None;
    }
    let length = rest.find(" # ").unwrap_or(rest.len());
    let text = rest[..length].trim_ascii_end();
    let end = comment.end - rest.len() + text.len();
    let (reach, text) = match text.strip_prefix(b"-file") {
        Some(rest) => (Span::new(0, usize::MAX), rest),
        None => (reach(), text),
    };
    let inside = text.trim_ascii_start().strip_prefix(b"[").and_then(|rest| {
        let length = rest.iter().position(|&byte| byte == b']')?;
        Some(Span::new(end - rest.len(), end - rest.len() + length))
    });
    let rules = match inside {
        Some(list) => Some(names(&bytes[list.range()])).filter(|names| !names.is_empty()),
        // More text might be meant as a rule, and must not silence all of them.
        None => text.is_empty().then(Vec::new),
    };
    Some(Directive { span: Span::new(start, end), reach, rules, list: inside.unwrap_or_default() })
}

fn names(list: &[u8]) -> Vec<String> {
    let list = String::from_utf8_lossy(list);
    list.split([',', ' ', '\t']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
