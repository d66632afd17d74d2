//! The editor at the other end: what it can do, and the way to tell it something.

use std::path::PathBuf;

use crossbeam_channel::Sender;
use lsp_server::{ErrorCode, Notification, Request, RequestId, Response};
use lsp_types::{MessageType, notification, request};
use serde::Serialize;
use serde_json::{Value, json};

use crate::addresses::{escape_strays, path_of};

/// Why a request has no result.
pub struct Failure(pub ErrorCode, pub String);

impl Failure {
    pub fn outdated() -> Self {
        Self(ErrorCode::ContentModified, "the text has changed meanwhile".to_owned())
    }
}

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub checks_versions: bool,
    pub resolves_edits: bool,
    pub watches_files: bool,
}

pub struct Client {
    sender: Sender<Value>,
    pub abilities: Abilities,
    requests_sent: i32,
}

impl Client {
    pub fn new(sender: Sender<Value>) -> Self {
        Self { sender, abilities: Abilities::default(), requests_sent: 0 }
    }

    /// `wishes` are the parameters of `initialize`. Only these few are read, so no other can be amiss.
    /// Gives the folder from which messages name files.
    pub fn introduce(&mut self, wishes: &Value) -> PathBuf {
        let workspace = &wishes["capabilities"]["workspace"];
        let actions = &wishes["capabilities"]["textDocument"]["codeAction"];
        let resolved = actions["resolveSupport"]["properties"].as_array();
        self.abilities = Abilities {
            checks_versions: workspace["workspaceEdit"]["documentChanges"] == true,
            resolves_edits: resolved.is_some_and(|names| names.iter().any(|name| name == "edit")),
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
        };
        let roots = [&wishes["workspaceFolders"][0]["uri"], &wishes["rootUri"]];
        let root =
            roots.into_iter().find_map(|uri| path_of(&escape_strays(uri.as_str()?).parse().ok()?));
        root.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// An editor that has gone is noticed by the end of its input.
    pub fn send(&self, message: impl Serialize) {
        let _ = self.sender.send(json!(message));
    }

    pub fn notify<N: notification::Notification>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.to_owned(), params));
    }

    pub fn ask<R: request::Request>(&mut self, params: R::Params) {
        self.requests_sent += 1;
        self.send(Request::new(self.requests_sent.into(), R::METHOD.to_owned(), params));
    }

    pub fn answer(&self, id: RequestId, result: Result<impl Serialize, Failure>) {
        self.send(match result {
            Ok(result) => Response::new_ok(id, result),
            Err(Failure(code, message)) => Response::new_err(id, code as i32, message),
        });
    }

    pub fn show(&self, typ: MessageType, message: String) {
        self.notify::<notification::ShowMessage>(lsp_types::ShowMessageParams { typ, message });
    }

    pub fn log(&self, typ: MessageType, message: String) {
        self.notify::<notification::LogMessage>(lsp_types::LogMessageParams { typ, message });
    }
}
