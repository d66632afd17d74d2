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
mod hover;
mod migration;
mod positions;
mod session;
mod snapshot;
mod workers;

use anyhow::{Context, Result};
use lsp_server::Connection;
use serde_json::json;

use client::Client;
use session::Session;

/// Serves one editor on standard input and output, and says whether that asked it to shut down.
/// Rayon's global pool must have the stack size for analyses.
pub fn serve() -> Result<bool> {
    let (Connection { sender, receiver }, threads) = Connection::stdio();
    let connection = Connection { sender: sender.clone(), receiver: receiver.clone() };
    let (id, wishes) = connection.initialize_start()?;
    let client = Client::new(sender, &wishes);
    let about = json!({ "name": "cumigrate", "version": env!("CARGO_PKG_VERSION") });
    let result = json!({ "capabilities": session::capabilities(), "serverInfo": about });
    connection.initialize_finish(id, result)?;
    drop(connection);
    let was_shut_down = Session::start(client)?.run(&receiver);
    threads.join().context("cannot talk to the editor")?;
    Ok(was_shut_down)
}
