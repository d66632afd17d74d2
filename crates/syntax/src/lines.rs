//! Where lines begin and end, for code that edits a script.

use crate::commands::UTF8_MARK;
use crate::{Script, Span};

pub fn is_blank(bytes: &[u8]) -> bool {
    bytes.trim_ascii().is_empty()
}

/// A byte order mark is no part of the first line.
pub fn line_start(bytes: &[u8], offset: usize) -> usize {
    let first = if bytes.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
    bytes[..offset].iter().rposition(|&byte| byte == b'\n').map_or(first, |newline| newline + 1)
}

/// The lines that a span touches, with the last one's ending.
pub fn whole_lines(bytes: &[u8], span: Span) -> Span {
    let rest = bytes[span.end..].iter().position(|&byte| byte == b'\n');
    Span::new(
        line_start(bytes, span.start),
        rest.map_or(bytes.len(), |length| span.end + length + 1),
    )
}

pub fn indentation(bytes: &[u8], offset: usize) -> String {
    let line = bytes[line_start(bytes, offset)..].iter();
    line.take_while(|byte| matches!(byte, b' ' | b'\t')).map(|&byte| char::from(byte)).collect()
}

/// The ending of a file's first line.
pub fn newline(bytes: &[u8]) -> &'static str {
    let first_line = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    if first_line.ends_with(b"\r\n") { "\r\n" } else { "\n" }
}

/// Where the comment lines directly above the line of `offset` begin.
pub fn start_with_comments(bytes: &[u8], script: &Script, offset: usize) -> usize {
    let mut start = line_start(bytes, offset);
    let earlier = script.comments.partition_point(|comment| comment.end <= offset);
    for comment in script.comments[..earlier].iter().rev() {
        let lines = whole_lines(bytes, *comment);
        if lines.end != start || !is_blank(&bytes[lines.start..comment.start]) {
            break;
        }
        start = lines.start;
    }
    start
}
