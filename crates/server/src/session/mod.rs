//! The loop that takes the editor's messages and the workers' results. It never waits for an analysis.

mod requests;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, select_biased, unbounded};
use lsp_server::{ErrorCode, Message, Notification, RequestId};
use lsp_types::notification::{self as note, Notification as _};
use lsp_types::{
    CancelParams, DidChangeWatchedFilesParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, MessageType, PublishDiagnosticsParams, Registration,
    RegistrationParams, request,
};
use serde_json::{Value, from_value, json};

use crate::actions::MIGRATE_COMMAND;
use crate::addresses::path_of;
use crate::client::{Client, Failure};
use crate::documents::Documents;
use crate::findings::{self, Outcome};
use crate::migration::{self, Planned};
use crate::transport::Incoming;
use crate::workers::{Done, Worker};
use requests::{Order, Place, Question, Targets};

/// Scripts, templates, settings, presets and baselines.
const WATCHED: &str = "**/{CMakeLists.txt,*.cmake,*.cmake.in,*.toml,*.json}";

const WORKERS_STAY: &str = "a worker ends only with the session";

fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true },
        "hoverProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix", "refactor.rewrite"], "resolveProvider": true },
        "executeCommandProvider": { "commands": [MIGRATE_COMMAND] },
    })
}

type Described = Done<(RequestId, Place), Option<lsp_types::Hover>>;
type Migrated = Done<Order, Result<Planned, String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Uninitialized,
    Serving,
    ShutDown,
}

pub struct Session {
    client: Client,
    documents: Documents,
    linter: Worker<(), Vec<PathBuf>>,
    linted: Receiver<Done<(), Outcome>>,
    is_linting: bool,
    describer: Worker<(RequestId, Place), Targets>,
    described: Receiver<Described>,
    migrator: Worker<Order, PathBuf>,
    migrated: Receiver<Migrated>,
    /// The requests that are neither answered nor cancelled, each with a token that its job can watch.
    unanswered: HashMap<RequestId, Arc<()>>,
    /// Those of them that wait for the findings.
    waiting: Vec<(RequestId, Place, Question)>,
    phase: Phase,
}

impl Session {
    pub fn start(outgoing: Sender<Value>) -> io::Result<Self> {
        let (lints, descriptions, migrations) = (unbounded(), unbounded(), unbounded());
        Ok(Self {
            documents: Documents::new(PathBuf::new()),
            client: Client::new(outgoing),
            linter: Worker::start(lints.0, |(), snapshot, paths| findings::lint(snapshot, paths))?,
            linted: lints.1,
            is_linting: false,
            describer: Worker::start(descriptions.0, requests::describe)?,
            described: descriptions.1,
            migrator: Worker::start(migrations.0, |(), snapshot, entry: PathBuf| {
                migration::plan(snapshot, &entry)
            })?,
            migrated: migrations.1,
            unanswered: HashMap::new(),
            waiting: Vec::new(),
            phase: Phase::Uninitialized,
        })
    }

    /// Says whether the editor asked for the end.
    pub fn run(mut self, incoming: &Receiver<Incoming>) -> io::Result<bool> {
        loop {
            // The editor comes first, as its message may outdate a result.
            select_biased! {
                recv(incoming) -> next => match next {
                    Ok(Incoming::Message(message)) => match message {
                        Message::Request(request) => self.request(request),
                        Message::Notification(it) if it.method == note::Exit::METHOD => break,
                        Message::Notification(notification) => self.notification(notification),
                        Message::Response(response) => self.response(response),
                    },
                    Ok(Incoming::Malformed(answer)) => self.client.send(answer),
                    Ok(Incoming::Broken(error)) => return Err(error),
                    Err(_) => break,
                },
                recv(self.linted) -> done => self.take_findings(done.expect(WORKERS_STAY)),
                recv(self.described) -> done => self.take_hover(done.expect(WORKERS_STAY)),
                recv(self.migrated) -> done => self.take_migration(done.expect(WORKERS_STAY)),
            }
            // What else has arrived would only outdate the lint.
            if incoming.is_empty() {
                self.start_lint();
            }
        }
        Ok(self.phase == Phase::ShutDown)
    }

    fn notification(&mut self, Notification { method, params }: Notification) {
        let taken = match method.as_str() {
            _ if self.phase != Phase::Serving => Ok(()),
            note::Initialized::METHOD if self.client.abilities.watches_files => {
                self.watch_files();
                Ok(())
            }
            note::DidOpenTextDocument::METHOD => from_value(params)
                .map(|it: DidOpenTextDocumentParams| self.documents.open(it.text_document)),
            note::DidChangeTextDocument::METHOD => {
                from_value(params).map(|it| self.documents.change(it))
            }
            note::DidCloseTextDocument::METHOD => from_value(params).map(|it| self.close(&it)),
            note::DidSaveTextDocument::METHOD => {
                self.documents.disk_changed();
                Ok(())
            }
            note::DidChangeWatchedFiles::METHOD => {
                from_value(params).map(|it| self.files_changed(&it))
            }
            note::Cancel::METHOD => from_value(params).map(|it| self.cancel(it)),
            _ => Ok(()),
        };
        if let Err(error) = taken {
            self.client.log(MessageType::ERROR, format!("cannot read {method}: {error}"));
        }
        self.drop_outdated_questions();
    }

    fn watch_files(&mut self) {
        let registrations = vec![Registration {
            id: "files".to_owned(),
            method: note::DidChangeWatchedFiles::METHOD.to_owned(),
            register_options: Some(json!({ "watchers": [{ "globPattern": WATCHED }] })),
        }];
        self.client.ask::<request::RegisterCapability>(RegistrationParams { registrations });
    }

    fn files_changed(&mut self, params: &DidChangeWatchedFilesParams) {
        let mut paths = params.changes.iter().filter_map(|it| path_of(&it.uri)).peekable();
        if paths.peek().is_none() || paths.any(|path| self.documents.may_depend_on(&path)) {
            self.documents.disk_changed();
        }
    }

    fn response(&self, response: lsp_server::Response) {
        if response.response_result.is_ok_and(|result| result["applied"] == false) {
            let message = "The editor did not apply the migration.".to_owned();
            self.client.show(MessageType::WARNING, message);
        }
    }

    fn close(&mut self, params: &DidCloseTextDocumentParams) {
        if let Some(closed) = self.documents.close(&params.text_document.uri) {
            let params = PublishDiagnosticsParams::new(closed.uri, Vec::new(), None);
            self.client.notify::<note::PublishDiagnostics>(params);
        }
    }

    fn cancel(&mut self, CancelParams { id }: CancelParams) {
        let id = match id {
            lsp_types::NumberOrString::Number(id) => RequestId::from(id),
            lsp_types::NumberOrString::String(id) => RequestId::from(id),
        };
        self.waiting.retain(|it| it.0 != id);
        self.fail(id, Failure(ErrorCode::RequestCanceled, "cancelled".to_owned()));
    }

    fn start_lint(&mut self) {
        let stale = self.documents.stale();
        if !self.is_linting && !stale.is_empty() && self.phase == Phase::Serving {
            self.linter.give(self.documents.snapshot(), (), stale);
            self.is_linting = true;
        }
    }

    fn take_findings(&mut self, Done { snapshot, output, .. }: Done<(), Outcome>) {
        self.is_linting = false;
        if snapshot.unsaved.is_outdated() {
            return;
        }
        let Outcome { reports, bad_settings, errors } = output.unwrap_or_else(|| Outcome {
            reports: self
                .documents
                .stale()
                .into_iter()
                .map(|it| (it, findings::Report::default()))
                .collect(),
            errors: vec![requests::OWN_FAULT.to_owned()],
            ..Outcome::default()
        });
        for error in errors {
            self.client.log(MessageType::WARNING, error);
        }
        for error in bad_settings.iter().filter(|it| !self.documents.has_met(it)) {
            self.client.show(MessageType::ERROR, format!("cumigrate: {error}"));
        }
        for (path, report) in &reports {
            let document = &snapshot.documents[path];
            let diagnostics = report.findings.iter().map(|it| it.diagnostic.clone()).collect();
            let params = PublishDiagnosticsParams::new(
                document.uri.clone(),
                diagnostics,
                Some(document.version),
            );
            self.client.notify::<note::PublishDiagnostics>(params);
        }
        self.documents.record(reports);
        for (id, place, question) in std::mem::take(&mut self.waiting) {
            self.answer_at(id, place, question);
        }
    }
}
