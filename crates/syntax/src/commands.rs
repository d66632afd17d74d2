//! Groups tokens into commands, and finds the way back after an error.

use crate::lexer::{Flaw, Token, TokenKind, is_identifier, token_at};
use crate::{Argument, ArgumentKind, Command, Script, Span, SyntaxError, Trivia, TriviaKind};

/// A larger file is not parsed.
pub const MAX_FILE_BYTES: usize = 16 << 20;

pub const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The longer marks come first, since UTF-32's little-endian one starts with UTF-16's.
const FOREIGN_MARKS: [(&[u8], &str); 4] = [
    (b"\xFF\xFE\0\0", "UTF-32"),
    (b"\0\0\xFE\xFF", "UTF-32"),
    (b"\xFF\xFE", "UTF-16"),
    (b"\xFE\xFF", "UTF-16"),
];

/// Each unclosed parenthesis, quote or bracket costs a search to the end of the file.
/// Giving up after this many keeps parsing linear.
const MAX_UNCLOSED: usize = 50;

/// Fills in a script's commands, trivia and errors.
pub fn read(source: &[u8]) -> Script {
    let mut reader = Reader { source, ..Reader::default() };
    if source.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        let message = format!("the file is larger than {limit} MiB, which is cumigrate's limit");
        reader.reject_file(Span::default(), message);
    } else if let Some((mark, encoding)) =
        FOREIGN_MARKS.iter().find(|(mark, _)| source.starts_with(mark))
    {
        let message = format!("the file is {encoding}, which CMake cannot read; save it as UTF-8");
        reader.reject_file(Span::new(0, mark.len()), message);
    } else if source.starts_with(UTF8_MARK) {
        reader.pass_over(TriviaKind::ByteOrderMark, UTF8_MARK.len());
    }
    reader.reserve();
    reader.lines();
    reader.script
}

#[derive(Default)]
struct Reader<'source> {
    source: &'source [u8],
    offset: usize,
    script: Script,
    /// Those of the command being read. It gets a copy with no room to spare.
    arguments: Vec<Argument>,
}

struct Failure {
    error: SyntaxError,
    /// The parser searched the rest of the file for a closing delimiter.
    unclosed: bool,
}

impl Failure {
    fn new(span: Span, message: impl Into<String>) -> Self {
        let error = SyntaxError { span, message: message.into() };
        Self { error, unclosed: false }
    }

    fn unclosed(span: Span, what: &str) -> Self {
        Self { unclosed: true, ..Self::new(span, format!("{what} is never closed")) }
    }

    fn flaw(span: Span, flaw: Flaw) -> Self {
        match flaw {
            Flaw::UnclosedQuote => Self::unclosed(span, "this quote"),
            Flaw::UnclosedBracket => Self::unclosed(span, "this bracket"),
            Flaw::NulByte => {
                Self::new(span, "found a NUL byte; if the file is UTF-16, save it as UTF-8")
            }
            Flaw::StrayBackslash => {
                Self::new(span, "a backslash continues a line only inside quotes")
            }
        }
    }
}

/// What CMake demands between the previous token and the next argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    Present,
    /// CMake only warns, unless the next argument is in brackets.
    Advised,
    Required,
}

impl Reader<'_> {
    /// Makes room for what scripts of this size usually hold.
    fn reserve(&mut self) {
        let size = self.source.len() - self.offset;
        self.script.commands.reserve(size / 64);
        self.script.trivia.reserve(size / 8);
    }

    fn lines(&mut self) {
        let mut line_is_free = true;
        let mut recovering = false;
        let mut unclosed = 0;
        while let Some(token) = self.next_token() {
            if self.keep_trivia(token) {
                match token.kind {
                    TokenKind::Newline => line_is_free = true,
                    TokenKind::BracketComment => line_is_free = false,
                    _ => {}
                }
                continue;
            }
            let trivia_before = self.script.trivia.len();
            match self.command(token, line_is_free) {
                Ok(command) => {
                    self.script.commands.push(command);
                    line_is_free = false;
                    recovering = false;
                }
                Err(failure) => {
                    unclosed += usize::from(failure.unclosed);
                    let resume = if unclosed < MAX_UNCLOSED {
                        self.end_of_line(failure.error.span.end)
                    } else {
                        self.source.len()
                    };
                    self.script.trivia.truncate(trivia_before);
                    self.offset = token.span.start;
                    self.pass_over(TriviaKind::Skipped, resume);
                    // The remaining lines of a broken command are not errors of their own.
                    if !recovering {
                        self.script.errors.push(failure.error);
                    }
                    recovering = true;
                }
            }
        }
    }

    fn command(&mut self, name: Token, line_is_free: bool) -> Result<Command, Failure> {
        let written = &self.source[name.span.range()];
        match name.kind {
            TokenKind::Unquoted if is_identifier(written) && line_is_free => {}
            TokenKind::Unquoted if is_identifier(written) => {
                return Err(Failure::new(name.span, "a command must start on a line of its own"));
            }
            TokenKind::Invalid(flaw) => return Err(Failure::flaw(name.span, flaw)),
            TokenKind::Close => return Err(Failure::new(name.span, "this `)` closes nothing")),
            _ => return Err(Failure::new(name.span, "expected the name of a command")),
        }
        let written = str::from_utf8(written).unwrap_or_default();
        let Some(open) = self.opening_parenthesis() else {
            let message = format!("expected `(` after `{written}`, on the same line");
            return Err(Failure::new(name.span, message));
        };
        let Some(arguments) = self.arguments()? else {
            let span = Span::new(name.span.start, open + 1);
            return Err(Failure::unclosed(span, &format!("`{written}(`")));
        };
        Ok(Command {
            name: written.to_ascii_lowercase(),
            name_span: name.span,
            span: Span::new(name.span.start, self.offset),
            open,
            arguments,
        })
    }

    fn opening_parenthesis(&mut self) -> Option<usize> {
        let mut token = self.next_token()?;
        if token.kind == TokenKind::Space {
            self.keep_trivia(token);
            token = self.next_token()?;
        }
        (token.kind == TokenKind::Open).then_some(token.span.start)
    }

    /// Reads through the closing parenthesis. `None` if the file ends first.
    fn arguments(&mut self) -> Result<Option<Vec<Argument>>, Failure> {
        self.arguments.clear();
        let mut depth = 0_usize;
        let mut gap = Gap::Present;
        while let Some(token) = self.next_token() {
            let span = token.span;
            let (kind, opener, closer, gap_after) = match token.kind {
                TokenKind::Space | TokenKind::Newline | TokenKind::LineComment => {
                    self.keep_trivia(token);
                    gap = Gap::Present;
                    continue;
                }
                TokenKind::BracketComment => {
                    self.keep_trivia(token);
                    gap = Gap::Required;
                    continue;
                }
                TokenKind::Invalid(flaw) => return Err(Failure::flaw(span, flaw)),
                TokenKind::Close if depth == 0 => return Ok(Some(self.arguments.clone())),
                TokenKind::Close => {
                    depth -= 1;
                    (ArgumentKind::Parenthesis, 0, 0, Gap::Advised)
                }
                TokenKind::Open => {
                    depth += 1;
                    (ArgumentKind::Parenthesis, 0, 0, Gap::Present)
                }
                TokenKind::Unquoted => (ArgumentKind::Unquoted, 0, 0, Gap::Advised),
                TokenKind::Quoted => (ArgumentKind::Quoted, 1, 1, Gap::Advised),
                TokenKind::Bracket { opener, closer } => {
                    (ArgumentKind::Bracket, opener, closer, Gap::Required)
                }
            };
            let separated = match kind {
                ArgumentKind::Parenthesis => true,
                ArgumentKind::Bracket => gap == Gap::Present,
                ArgumentKind::Unquoted | ArgumentKind::Quoted => gap != Gap::Required,
            };
            if !separated {
                return Err(Failure::new(span, "expected a space before this argument"));
            }
            let content = Span::new(span.start + opener, span.end - closer);
            self.arguments.push(Argument { kind, span, content });
            gap = gap_after;
        }
        Ok(None)
    }

    fn next_token(&mut self) -> Option<Token> {
        let token = token_at(self.source, self.offset)?;
        self.offset = token.span.end;
        Some(token)
    }

    /// Records the token if it is trivia, and says whether it was.
    fn keep_trivia(&mut self, token: Token) -> bool {
        let kind = match token.kind {
            TokenKind::Space => TriviaKind::Space,
            TokenKind::Newline => TriviaKind::Newline,
            TokenKind::LineComment | TokenKind::BracketComment => TriviaKind::Comment,
            _ => return false,
        };
        self.script.trivia.push(Trivia { kind, span: token.span });
        true
    }

    fn reject_file(&mut self, span: Span, message: String) {
        self.script.errors.push(SyntaxError { span, message });
        self.pass_over(TriviaKind::Skipped, self.source.len());
    }

    fn pass_over(&mut self, kind: TriviaKind, end: usize) {
        let span = Span::new(self.offset, end);
        self.script.trivia.push(Trivia { kind, span });
        self.offset = end;
    }

    fn end_of_line(&self, from: usize) -> usize {
        let rest = &self.source[from..];
        from + rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len())
    }
}
