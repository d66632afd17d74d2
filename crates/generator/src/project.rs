//! The structure of a project, which is what gets shrunk.

/// A CMake project with its sources.
#[derive(Clone, Debug)]
pub struct Project {
    pub(crate) statements: Vec<Statement>,
    /// The files that are no scripts. Each is put into the folders whose scripts name it, so it
    /// follows a statement that moves, and goes with one that goes.
    pub(crate) stock: Vec<StockFile>,
    pub(crate) spelling: Spelling,
}

#[derive(Clone, Debug)]
pub(crate) struct StockFile {
    /// Begins with a name that nothing else in the project has.
    pub path: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Spelling {
    pub upper_case: bool,
    pub tabs: bool,
    /// Whether `else` and `endif` repeat the test.
    pub echoes: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Command(Command),
    If { test: String, then: Vec<Statement>, otherwise: Vec<Statement> },
    Foreach { variable: String, items: Vec<String>, body: Vec<Statement> },
    Helper { is_macro: bool, name: String, parameters: String, body: Vec<Statement> },
    Subdirectory { name: String, body: Vec<Statement> },
    Include { name: String, body: Vec<Statement> },
}

/// `name(head items… tail)`. It stays valid with any of its items, as long as one is left.
#[derive(Clone, Debug, Default)]
pub(crate) struct Command {
    pub name: String,
    pub head: String,
    pub items: Vec<String>,
    pub tail: String,
    /// A target or variable that other statements may name only while this one is there.
    pub makes: Option<String>,
    /// Whether no project is valid without it.
    pub is_essential: bool,
}

pub(crate) fn command(name: &str, head: impl Into<String>) -> Command {
    Command { name: name.to_owned(), head: head.into(), ..Command::default() }
}

impl Command {
    pub fn items<T: Into<String>>(self, items: impl IntoIterator<Item = T>) -> Self {
        Self { items: items.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn tail(self, tail: impl Into<String>) -> Self {
        Self { tail: tail.into(), ..self }
    }

    pub fn making(self, name: &str) -> Self {
        Self { makes: Some(name.to_owned()), ..self }
    }

    pub fn essential(self) -> Self {
        Self { is_essential: true, ..self }
    }
}

impl From<Command> for Statement {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl Statement {
    pub fn when(test: impl Into<String>, then: Vec<Self>) -> Self {
        Self::If { test: test.into(), then, otherwise: Vec::new() }
    }

    pub fn bodies(&self) -> Vec<&Vec<Self>> {
        match self {
            Self::Command(_) => Vec::new(),
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Foreach { body, .. }
            | Self::Helper { body, .. }
            | Self::Subdirectory { body, .. }
            | Self::Include { body, .. } => vec![body],
        }
    }

    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::Command(_) => Vec::new(),
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Foreach { body, .. }
            | Self::Helper { body, .. }
            | Self::Subdirectory { body, .. }
            | Self::Include { body, .. } => vec![body],
        }
    }
}

/// The names in a piece of CMake code.
pub(crate) fn names_in(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
}
