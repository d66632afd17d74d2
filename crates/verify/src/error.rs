//! Why a verification could not be carried out. What a project does wrong is a verdict instead.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// A tool failed at something that should always work, or gave output that cannot be read.
    #[error("{tool}: {message}")]
    Tool { tool: String, message: String },
    /// The request cannot be met as it stands.
    #[error("{0}")]
    Request(String),
    /// Says which tool, and how to get it. [`crate::verify`] turns this into a verdict.
    #[error("{0}")]
    MissingTool(String),
    #[error("interrupted")]
    Interrupted,
}

pub(crate) trait AtPath<T> {
    /// Names the file or program that an error is about.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> AtPath<T> for std::result::Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.as_ref().to_owned(), cause: cause.into() })
    }
}
