//! `cumigrate server`: findings, fixes and hovers for an editor. It writes no file and runs no CMake.
//!
//! The [session](session) only keeps the [open documents](documents) and passes messages on. All
//! that reads a project runs on [other threads](workers), against a [snapshot](snapshot) of those.
//!
//! This crate is a part of the `cumigrate` program, and its interface may change in any release.
#![doc(hidden)]

mod actions;
mod addresses;
mod client;
mod documents;
mod findings;
mod givers;
mod hover;
mod migration;
mod positions;
mod session;
mod snapshot;
mod transport;
mod workers;

use anyhow::{Context, Result};

use session::Session;

/// Serves one editor on standard input and output, and says whether that asked it to shut down.
/// Rayon's global pool must have the stack size for analyses.
pub fn serve() -> Result<bool> {
    let (incoming, (outgoing, writer)) = (transport::start_reader(), transport::start_writer());
    let ending = Session::start(outgoing)?.run(&incoming);
    // Writing fails only once the editor has gone.
    let _ = writer.join();
    ending.context("cannot read the editor's messages")
}
