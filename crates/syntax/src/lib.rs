//! CMake's grammar over bytes. Parsing never fails and loses nothing.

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
    /// Every comment, inside commands or between them, without its line ending.
    pub comments: Vec<Span>,
    /// Empty exactly when CMake accepts the file.
    pub errors: Vec<SyntaxError>,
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

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// With quotes or brackets.
    pub span: Span,
    /// Without quotes or brackets.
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
    Text { span: Span, bytes: Vec<u8> },
    /// `${name}`, `$ENV{name}` or `$CACHE{name}`; `span` runs from the `$` through the `}`.
    Reference {
        span: Span,
        namespace: Namespace,
        name: Vec<Segment>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Variable,
    Environment,
    Cache,
}

impl Argument {
    /// Splits the argument into text and references. Malformed references read as text.
    pub fn segments(&self, _source: &[u8]) -> Vec<Segment> {
        unimplemented!()
    }
}

pub fn parse(_source: &[u8]) -> Script {
    unimplemented!()
}
