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
    complain("error", Color::Red, error);
    exit::ERROR
}

/// Reports a failure that costs the run none of its results.
pub fn warn(error: &anyhow::Error) {
    complain("warning", Color::Yellow, error);
}

fn complain(label: &str, color: Color, error: &anyhow::Error) {
    let _ = Stream::Error.print(|out| Ok(labelled(out, label, color, &format!("{error:#}"))?));
}

/// A line such as `error: text`.
pub fn labelled(out: &mut Buffer, label: &str, color: Color, text: &str) -> io::Result<()> {
    paint(out, ColorSpec::new().set_fg(Some(color)).set_bold(true), label.as_bytes())?;
    writeln!(out, ": {}", printable(text))
}

pub fn paint(out: &mut impl WriteColor, style: &ColorSpec, text: &[u8]) -> io::Result<()> {
    out.set_color(style)?;
    out.write_all(text)?;
    out.reset()
}

/// Blanks the control characters by which a project's text could steer the terminal. Every
/// offset stays as it was.
pub fn printable(text: &str) -> String {
    let blank = |character: char| match character {
        '\n' | '\t' => character,
        _ if character.is_ascii_control() => ' ',
        _ if character.is_control() => '\u{a0}',
        _ => character,
    };
    text.chars().map(blank).collect()
}
