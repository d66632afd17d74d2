//! Splits an argument into literal text and variable references.

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_while1};
use nom::character::complete::{char, crlf, line_ending};
use nom::combinator::{consumed, fail, not, recognize, value};
use nom::multi::{many0, many1_count};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Offset, Parser};

use crate::lexer::Parsed;
use crate::{Argument, ArgumentKind, Namespace, Segment, Span};

/// References nested deeper than this read as text.
const MAX_REFERENCE_DEPTH: usize = 32;

pub fn split(argument: &Argument, source: &[u8]) -> Vec<Segment> {
    let splitter = Splitter { source };
    let content = &source[argument.content.range()];
    if argument.kind != ArgumentKind::Bracket {
        return splitter.evaluated(content);
    }
    let segments = many0(|input| splitter.verbatim(input)).parse(content);
    segments.map(|(_, segments)| segments).unwrap_or_default()
}

/// Holds the whole file, from which the offset of each parsed slice follows.
#[derive(Clone, Copy)]
struct Splitter<'source> {
    source: &'source [u8],
}

impl<'source> Splitter<'source> {
    fn verbatim(self, input: &'source [u8]) -> Parsed<'source, Segment> {
        let literal = recognize(many1_count(preceded(not(crlf), take(1_usize))));
        alt((
            crlf.map(|written| self.text(written, b"\n")),
            literal.map(|written| self.text(written, written)),
        ))
        .parse(input)
    }

    fn evaluated(self, content: &'source [u8]) -> Vec<Segment> {
        let literal = |written: &[u8]| (!written.is_empty()).then(|| self.text(written, written));
        let mut segments = Vec::with_capacity(2);
        let (mut pending, mut searched) = (content, 0);
        while let Some(skipped) = pending[searched..].iter().copied().position(is_special) {
            searched += skipped;
            let Ok((rest, special)) = self.special(&pending[searched..]) else {
                searched += 1;
                continue;
            };
            segments.extend(literal(&pending[..searched]));
            segments.push(special);
            (pending, searched) = (rest, 0);
        }
        segments.extend(literal(pending));
        segments
    }

    fn special(self, input: &'source [u8]) -> Parsed<'source, Segment> {
        alt((
            |input| self.reference(input, 0),
            tag("\\;").map(|written| self.text(written, written)),
            |input| self.escape(input),
        ))
        .parse(input)
    }

    /// What reads as other bytes than are written: an escape, a continuation or a CRLF.
    fn escape(self, input: &'source [u8]) -> Parsed<'source, Segment> {
        let escaped = alt((
            value(&b""[..], line_ending),
            value(&b"\t"[..], char('t')),
            value(&b"\n"[..], char('n')),
            value(&b"\r"[..], char('r')),
            take(1_usize),
        ));
        let (rest, (written, meaning)) =
            consumed(alt((value(&b"\n"[..], crlf), preceded(char('\\'), escaped)))).parse(input)?;
        // `\d` and the like fail only when CMake runs the command; they stay as written.
        let is_invalid = meaning.first().is_some_and(u8::is_ascii_alphanumeric);
        Ok((rest, self.text(written, if is_invalid { written } else { meaning })))
    }

    fn reference(self, input: &'source [u8], depth: usize) -> Parsed<'source, Segment> {
        if depth == MAX_REFERENCE_DEPTH {
            return fail().parse(input);
        }
        // Nearly every reference is a plain `${name}`.
        if let Ok((rest, name)) = delimited(tag("${"), plain_name, char('}')).parse(input) {
            let (span, name) = (self.span(&input[..name.len() + 3]), vec![self.text(name, name)]);
            return Ok((rest, Segment::Reference { span, namespace: Namespace::Variable, name }));
        }
        let part = alt((
            name_text.map(|written| self.text(written, written)),
            |input| self.escape(input),
            |input| self.reference(input, depth + 1),
        ));
        let (rest, (written, (namespace, name))) =
            consumed((opener, terminated(many0(part), char('}')))).parse(input)?;
        let span = self.span(written);
        Ok((rest, Segment::Reference { span, namespace, name }))
    }

    fn text(self, written: &[u8], meaning: &[u8]) -> Segment {
        Segment::Text { span: self.span(written), bytes: meaning.to_vec() }
    }

    fn span(self, written: &[u8]) -> Span {
        let start = self.source.offset(written);
        Span::new(start, start + written.len())
    }
}

pub fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'$' | b'\r')
}

fn opener(input: &[u8]) -> Parsed<'_, Namespace> {
    alt((
        value(Namespace::Variable, tag("${")),
        value(Namespace::Environment, tag("$ENV{")),
        value(Namespace::Cache, tag("$CACHE{")),
    ))
    .parse(input)
}

fn name_text(input: &[u8]) -> Parsed<'_> {
    recognize(many1_count(alt((plain_name, preceded(not(opener), tag("$")))))).parse(input)
}

fn plain_name(input: &[u8]) -> Parsed<'_> {
    let is_sign = |byte| matches!(byte, b'_' | b'/' | b'.' | b'+' | b'-' | b'\n');
    take_while1(|byte: u8| byte.is_ascii_alphanumeric() || is_sign(byte))(input)
}
