//! The two output streams: colour only on a terminal, and no fuss about a closed pipe.

use std::io::{self, Write};

use anstream::AutoStream;
use anyhow::{Context, Result};
use codespan_reporting::term::termcolor::{
    Buffer, BufferWriter, Color, ColorChoice, ColorSpec, WriteColor,
};

use crate::exit;

#[derive(Clone, Copy, Debug)]
pub enum Stream {
    Out,
    Error,
}

impl Stream {
    /// Prints in one piece what `compose` writes.
    ///
    /// A reader that has left, as `head` does, is no error: a fix still runs to its end, and the
    /// exit code stays true.
    pub fn print(self, compose: impl FnOnce(&mut Buffer) -> Result<()>) -> Result<()> {
        let choice = |wish| match wish {
            anstream::ColorChoice::Never => ColorChoice::Never,
            _ => ColorChoice::Always,
        };
        let writer = match self {
            Self::Out => BufferWriter::stdout(choice(AutoStream::choice(&io::stdout()))),
            Self::Error => BufferWriter::stderr(choice(AutoStream::choice(&io::stderr()))),
        };
        let mut buffer = writer.buffer();
        compose(&mut buffer)?;
        match writer.print(&buffer) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write the output"),
        }
    }
}

/// Takes `--color`. With `auto`, the terminal, `NO_COLOR` and `CLICOLOR_FORCE` decide.
pub fn choose_color(choice: clap::ColorChoice) {
    let choice = match choice {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    };
    choice.write_global();
}

/// Tells the user something that is no part of the output proper.
pub fn say(text: &str) {
    // If stderr fails, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Reports an error, and returns the exit code for it.
pub fn error(error: &anyhow::Error) -> u8 {
    let _ = Stream::Error.print(|out| {
        paint(out, ColorSpec::new().set_fg(Some(Color::Red)).set_bold(true), b"error")?;
        Ok(writeln!(out, ": {}", printable(&format!("{error:#}")))?)
    });
    exit::ERROR
}

pub fn paint(out: &mut impl WriteColor, style: &ColorSpec, text: &[u8]) -> io::Result<()> {
    out.set_color(style)?;
    out.write_all(text)?;
    out.reset()
}

/// Blanks the control characters by which a project's text could steer the terminal. Every
/// offset stays as it was.
pub fn printable(text: &str) -> String {
    text.replace(
        |character: char| character.is_ascii_control() && !matches!(character, '\n' | '\t'),
        " ",
    )
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
