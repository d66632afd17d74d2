//! CMake's grammar over bytes. Parsing never fails and loses nothing.

mod blocks;
mod commands;
mod lexer;
pub mod lines;
mod segments;

pub use blocks::MAX_BLOCK_DEPTH;
pub use commands::MAX_FILE_BYTES;
#[doc(hidden)]
pub use commands::UTF8_MARK;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// One parsed file.
#[derive(Debug, Default)]
pub struct Script {
    /// Every well-formed command in file order, block openers and closers included.
    pub commands: Vec<Command>,
    /// The same commands, nested into blocks.
    pub statements: Vec<Statement>,
    /// Every comment, inside commands or between them, in file order and without line ending.
    pub comments: Vec<Span>,
    /// Everything that is no part of a command's name, parentheses or arguments, in file order.
    pub trivia: Vec<Trivia>,
    /// Empty exactly when CMake accepts the file, up to [`MAX_BLOCK_DEPTH`] and
    /// [`MAX_FILE_BYTES`].
    pub errors: Vec<SyntaxError>,
}

impl Script {
    /// Puts the file together again from the commands' parts and the trivia between them.
    pub fn print(&self, source: &[u8]) -> Vec<u8> {
        let mut spans: Vec<Span> = self.commands.iter().flat_map(Command::parts).collect();
        spans.extend(self.trivia.iter().map(|trivia| trivia.span));
        spans.sort();
        let bytes = spans.into_iter().flat_map(|span| &source[span.range()]);
        bytes.copied().collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Trivia {
    pub kind: TriviaKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriviaKind {
    ByteOrderMark,
    Space,
    Newline,
    Comment,
    /// What the parser passed over to get past an error.
    Skipped,
}

#[derive(Debug)]
pub struct Command {
    /// The name in lower case.
    pub name: String,
    pub name_span: Span,
    /// From the first byte of the name through the closing parenthesis.
    pub span: Span,
    /// The offset of the opening parenthesis.
    pub open: usize,
    pub arguments: Vec<Argument>,
}

impl Command {
    fn parts(&self) -> impl Iterator<Item = Span> {
        let open = Span::new(self.open, self.open + 1);
        let close = Span::new(self.span.end - 1, self.span.end);
        let arguments = self.arguments.iter().map(|argument| argument.span);
        [self.name_span, open].into_iter().chain(arguments).chain([close])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// With quotes or brackets.
    pub span: Span,
    /// Without quotes or brackets, and without the newline that may follow an opening bracket.
    pub content: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    Unquoted,
    Quoted,
    Bracket,
    /// An inner `(` or `)`.
    Parenthesis,
}

/// A command or a block, by index into [`Script::commands`].
///
/// An opener or closer that lacks its partner is a plain command.
#[derive(Debug)]
pub enum Statement {
    Command(usize),
    /// `if`, `foreach`, `while`, `function`, `macro` or `block`. Only `if` has several clauses.
    Block {
        clauses: Vec<Clause>,
        end: usize,
    },
}

#[derive(Debug)]
pub struct Clause {
    pub head: usize,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

/// A part of an argument, as evaluation sees it.
#[derive(Clone, Debug)]
pub enum Segment {
    /// Literal bytes with escapes resolved and CRLF read as LF. `\;` stays as those two bytes.
    ///
    /// Each escape, line continuation and CRLF is a segment of its own. In all others the bytes
    /// are exactly those of the span.
    Text { span: Span, bytes: Vec<u8> },
    /// `${name}`, `$ENV{name}` or `$CACHE{name}`; `span` runs from the `$` through the `}`.
    Reference { span: Span, namespace: Namespace, name: Vec<Segment> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Variable,
    Environment,
    Cache,
}

impl Argument {
    /// Splits the argument into text and references. Malformed references read as text.
    pub fn segments(&self, source: &[u8]) -> Vec<Segment> {
        segments::split(self, source)
    }

    /// The content, if it has no reference or escape and so reads as it is written.
    pub fn literal<'source>(&self, source: &'source [u8]) -> Option<&'source [u8]> {
        let content = &source[self.content.range()];
        (!content.iter().copied().any(segments::is_special)).then_some(content)
    }
}

/// Parses one file. After an error it goes on at the next line.
pub fn parse(source: &[u8]) -> Script {
    let mut script = commands::read(source);
    let (statements, nesting_errors) = blocks::nest(&script.commands);
    script.statements = statements;
    // A command lost to an earlier error would make its sound partner look unmatched.
    if script.errors.is_empty() {
        script.errors = nesting_errors;
    }
    let comments = script.trivia.iter().filter(|trivia| trivia.kind == TriviaKind::Comment);
    script.comments = comments.map(|trivia| trivia.span).collect();
    script
}

#[deprecated(note = "use `parse`")]
pub fn parse_without_blanks(source: &[u8]) -> Script {
    parse(source)
}
