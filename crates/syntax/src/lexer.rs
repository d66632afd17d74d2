//! Cuts bytes into tokens at the same places as CMake's own lexer.

use memchr::{memchr, memmem};
use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till1, take_while};
use nom::character::complete::{char, line_ending, one_of};
use nom::combinator::{fail, not, opt, recognize, value};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Offset, Parser};

use crate::Span;

pub type Parsed<'source, T = &'source [u8]> = IResult<&'source [u8], T, ()>;

const STOPS_PLAIN_WORD: [bool; 256] = {
    let (mut table, mut stops) = ([false; 256], b" \t\r\n()#\"\\\0".as_slice());
    while let [stop, rest @ ..] = stops {
        (table[*stop as usize], stops) = (true, rest);
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Newline,
    LineComment,
    BracketComment,
    Open,
    Close,
    Unquoted,
    Quoted,
    /// The lengths of the opening and the closing delimiter.
    Bracket {
        opener: usize,
        closer: usize,
    },
    Invalid(Flaw),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The token is the opening quote alone.
    UnclosedQuote,
    /// The token is the opening bracket alone.
    UnclosedBracket,
    NulByte,
    StrayBackslash,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// The token that starts at `offset`, or `None` at the end of the file.
pub fn token_at(source: &[u8], offset: usize) -> Option<Token> {
    let (rest, kind) = token(source.get(offset..)?).ok()?;
    let span = Span::new(offset, source.offset(rest));
    Some(Token { kind, span })
}

fn token(input: &[u8]) -> Parsed<'_, TokenKind> {
    match input {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Ok((rest, TokenKind::Newline)),
        [b'(', rest @ ..] => Ok((rest, TokenKind::Open)),
        [b')', rest @ ..] => Ok((rest, TokenKind::Close)),
        [b' ' | b'\t' | b'\r', ..] => Ok((after_spaces(input), TokenKind::Space)),
        [b'#', ..] => comment(input),
        [b'"', ..] => quoted(input),
        [b'[', ..] => alt((bracket, unquoted, value(TokenKind::Unquoted, char('[')))).parse(input),
        _ => {
            let backslash = value(TokenKind::Invalid(Flaw::StrayBackslash), char('\\'));
            alt((plain_word, unquoted, backslash)).parse(input)
        }
    }
}

/// A carriage return that ends no line counts as a space.
fn after_spaces(input: &[u8]) -> &[u8] {
    let end = input.iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
    from_line_ending(input, end)
}

/// The input from `end` on, with the carriage return before it if a line ends there.
fn from_line_ending(input: &[u8], end: Option<usize>) -> &[u8] {
    let (before, rest) = input.split_at(end.unwrap_or(input.len()));
    let is_split = before.ends_with(b"\r") && rest.starts_with(b"\n");
    &input[before.len() - usize::from(is_split)..]
}

fn comment(input: &[u8]) -> Parsed<'_, TokenKind> {
    let bracket_comment = bracket.map(|kind| match kind {
        TokenKind::Invalid(_) => kind,
        _ => TokenKind::BracketComment,
    });
    let line = |text| Ok((from_line_ending(text, memchr(b'\n', text)), TokenKind::LineComment));
    preceded(char('#'), alt((bracket_comment, line))).parse(input)
}

fn quoted(input: &[u8]) -> Parsed<'_, TokenKind> {
    let (inside, _) = char('"')(input)?;
    let text = take_till1(|byte| matches!(byte, b'"' | b'\\'));
    let escape = preceded(char('\\'), take(1_usize));
    let closed: Parsed = recognize((many0_count(alt((text, escape))), char('"'))).parse(inside);
    Ok(match closed {
        Ok((rest, content)) => (rest, unless_nul(content, TokenKind::Quoted)),
        Err(_) => (inside, TokenKind::Invalid(Flaw::UnclosedQuote)),
    })
}

fn bracket(input: &[u8]) -> Parsed<'_, TokenKind> {
    let (after_opener, level) = delimited(char('['), equals_signs, char('[')).parse(input)?;
    let (inside, _) = opt(line_ending).parse(after_opener)?;
    let closer = [b"]", level, b"]"].concat();
    let end = memmem::find(inside, &closer).map(|start| start + closer.len());
    let kind = TokenKind::Bracket { opener: input.offset(inside), closer: closer.len() };
    Ok(match end {
        Some(end) => (&inside[end..], unless_nul(&inside[..end], kind)),
        None => (after_opener, TokenKind::Invalid(Flaw::UnclosedBracket)),
    })
}

/// Nearly every word has no quote, escape or `$(`, and needs none of the rules for those.
fn plain_word(input: &[u8]) -> Parsed<'_, TokenKind> {
    let ends = |byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'(' | b')' | b'#');
    let (rest, text) = take_till1(|byte| STOPS_PLAIN_WORD[usize::from(byte)])(input)?;
    match rest.first() {
        Some(&next) if !ends(next) || next == b'(' && text.ends_with(b"$") => fail().parse(input),
        _ => Ok((rest, TokenKind::Unquoted)),
    }
}

fn unquoted(input: &[u8]) -> Parsed<'_, TokenKind> {
    let bracket_start = recognize((char('['), equals_signs, legacy_element));
    let first = alt((make_variable, element, tag("="), bracket_start));
    let others = many0_count(alt((legacy_element, tag("["), tag("="))));
    let (rest, text) = recognize((first, others)).parse(input)?;

    let kind = if text.contains(&0) && !is_legacy(text) {
        TokenKind::Invalid(Flaw::NulByte)
    } else {
        TokenKind::Unquoted
    };
    Ok((rest, kind))
}

/// Whether an unquoted argument holds quotes or `$(NAME)`. CMake lets a NUL pass in those.
fn is_legacy(text: &[u8]) -> bool {
    let modern = many0_count(alt((element, tag("["), tag("=")))).parse(text);
    modern.is_ok_and(|(rest, _)| !rest.is_empty())
}

/// Plain characters of an unquoted argument, or one escape. A `$` ends a run, as it may start
/// `$(NAME)`.
fn element(input: &[u8]) -> Parsed<'_> {
    let plain = take_till1(|byte| {
        matches!(
            byte,
            b' ' | b'\t' | b'\r' | b'\n' | b'(' | b')' | b'#' | b'\\' | b'"' | b'[' | b'=' | b'$'
        )
    });
    let escape = recognize((char('\\'), not(line_ending), take(1_usize)));
    alt((plain, tag("$"), escape)).parse(input)
}

/// Old scripts write `-Da="b c"` and `$(NAME)` without quotes around the whole.
fn legacy_element(input: &[u8]) -> Parsed<'_> {
    let inside = many0_count(alt((make_variable, element, recognize(one_of(" \t[=")))));
    let inner_quotes = recognize((char('"'), inside, char('"')));
    alt((make_variable, element, inner_quotes)).parse(input)
}

fn make_variable(input: &[u8]) -> Parsed<'_> {
    recognize((tag("$("), take_while(is_word_byte), char(')'))).parse(input)
}

fn equals_signs(input: &[u8]) -> Parsed<'_> {
    take_while(|byte| byte == b'=')(input)
}

pub fn is_identifier(text: &[u8]) -> bool {
    text.iter().copied().all(is_word_byte) && !text[0].is_ascii_digit()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn unless_nul(text: &[u8], kind: TokenKind) -> TokenKind {
    if text.contains(&0) { TokenKind::Invalid(Flaw::NulByte) } else { kind }
}
