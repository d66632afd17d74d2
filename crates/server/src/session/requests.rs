//! Answers the editor's requests, at once or through a worker.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use cumigrate_syntax::Span;
use itertools::Itertools;
use lsp_server::{ErrorCode, Request, RequestId};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::{
    ApplyWorkspaceEditParams, CodeAction, CodeActionKind, CodeActionParams, ExecuteCommandParams,
    Hover, HoverContents, HoverParams, MarkupContent, MarkupKind, MessageType, Range, Uri,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Described, Migrated, Phase, Session, capabilities};
use crate::actions::{self, MIGRATE_COMMAND, MIGRATION_TITLE, Ticket};
use crate::client::Failure;
use crate::documents::Documents;
use crate::findings::Project;
use crate::hover::{self, Walks};
use crate::positions::offset_before_edits;
use crate::snapshot::{Snapshot, workspace_edit};
use crate::workers::Done;

pub const OWN_FAULT: &str = "cumigrate itself failed on this project";

/// The usual commands over which a hover need not start a walk of the project.
const TAKE_NO_TARGET: [&str; 18] = [
    "add_compile_definitions",
    "add_compile_options",
    "add_definitions",
    "add_subdirectory",
    "cmake_minimum_required",
    "elseif",
    "file",
    "find_package",
    "foreach",
    "if",
    "include",
    "include_directories",
    "list",
    "message",
    "option",
    "project",
    "set",
    "string",
];

/// Where a request points, in the text that it was asked about.
pub struct Place {
    path: PathBuf,
    text: Arc<str>,
    span: Span,
}

pub enum Question {
    Hover,
    Actions(Option<Vec<CodeActionKind>>),
}

/// How a migration gets to the editor.
enum Delivery {
    InAction(Box<CodeAction>),
    ByRequest,
}

/// A migration that the user has chosen.
pub struct Order {
    id: RequestId,
    entry: PathBuf,
    delivery: Delivery,
    /// How many edits there had been by then.
    edits: usize,
}

/// A hover that may be over a target.
pub struct Targets {
    prose: Vec<String>,
    projects: Vec<Project>,
    offset: usize,
    /// Gone once the request is cancelled, as it is whenever the mouse moves on.
    token: Weak<()>,
}

pub fn describe(walks: &mut Walks, snapshot: &Snapshot, job: Targets) -> Option<Hover> {
    job.token.upgrade()?;
    let targets = job.projects.iter().flat_map(|it| walks.targets(snapshot, it, job.offset));
    hover_of(job.prose.into_iter().chain(targets))
}

/// To be sure takes a walk of the project, for which a rule's prose waits only if it is likely.
fn may_name_target(text: &str, offset: usize, has_prose: bool) -> bool {
    let script = cumigrate_syntax::parse(text.as_bytes());
    let names_one = |command: &cumigrate_syntax::Command| {
        let at = command.arguments.iter().position(|it| it.span.range().contains(&offset));
        let is_likely =
            ["target", "_library", "_executable"].iter().any(|it| command.name.contains(it));
        let takes_none = TAKE_NO_TARGET.contains(&&*command.name);
        at.is_some_and(|at| !takes_none && (!has_prose || at == 0 && is_likely))
    };
    // The walk of a script with errors would leave out what the user is typing.
    script.errors.is_empty() && script.commands.iter().any(names_one)
}

fn hover_of(parts: impl Iterator<Item = String>) -> Option<Hover> {
    let value = Some(parts.unique().join("\n\n---\n\n")).filter(|it| !it.is_empty())?;
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: None })
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, Failure> {
    serde_json::from_value(params)
        .map_err(|error| Failure(ErrorCode::InvalidParams, error.to_string()))
}

/// A result counts only while its texts are the editor's.
fn current<T>(snapshot: &Snapshot, output: Option<T>) -> Result<T, Failure> {
    if snapshot.unsaved.is_outdated() {
        return Err(Failure::outdated());
    }
    output.ok_or_else(|| Failure(ErrorCode::InternalError, OWN_FAULT.to_owned()))
}

impl Session {
    pub(super) fn request(&mut self, Request { id, method, params }: Request) {
        self.unanswered.insert(id.clone(), Arc::default());
        if let Err(failure) = self.begin(id.clone(), &method, params) {
            self.fail(id, failure);
        }
    }

    fn begin(&mut self, id: RequestId, method: &str, params: Value) -> Result<(), Failure> {
        match method {
            ask::Initialize::METHOD if self.phase == Phase::Uninitialized => {
                self.documents = Documents::new(self.client.introduce(&params));
                self.phase = Phase::Serving;
                let about = json!({ "name": "cumigrate", "version": env!("CARGO_PKG_VERSION") });
                self.finish(id, Ok(json!({ "capabilities": capabilities(), "serverInfo": about })));
            }
            _ if self.phase == Phase::Uninitialized => {
                let why = "`initialize` must come first".to_owned();
                return Err(Failure(ErrorCode::ServerNotInitialized, why));
            }
            _ if self.phase == Phase::ShutDown => {
                return Err(Failure(ErrorCode::InvalidRequest, "the server is shut down".into()));
            }
            ask::Shutdown::METHOD => {
                self.phase = Phase::ShutDown;
                self.finish(id, Ok(()));
            }
            ask::HoverRequest::METHOD => {
                let at = read::<HoverParams>(params)?.text_document_position_params;
                self.ask_at(
                    id,
                    &at.text_document.uri,
                    Range::new(at.position, at.position),
                    Question::Hover,
                );
            }
            ask::CodeActionRequest::METHOD => {
                let CodeActionParams { text_document, range, context, .. } = read(params)?;
                self.ask_at(id, &text_document.uri, range, Question::Actions(context.only));
            }
            ask::CodeActionResolveRequest::METHOD => {
                let action: CodeAction = read(params)?;
                match action.data.clone() {
                    Some(ticket) => self.migrate(id, ticket, Delivery::InAction(action.into()))?,
                    None => self.finish(id, Ok(action)),
                }
            }
            ask::ExecuteCommand::METHOD if params["command"] == MIGRATE_COMMAND => {
                let ticket = read::<ExecuteCommandParams>(params)?.arguments.pop();
                self.migrate(id, ticket.unwrap_or_default(), Delivery::ByRequest)?;
            }
            _ => {
                return Err(Failure(ErrorCode::MethodNotFound, format!("cannot do this {method}")));
            }
        }
        Ok(())
    }

    /// Each request gets one answer, though it be cancelled while a worker has it.
    fn finish(&mut self, id: RequestId, result: Result<impl Serialize, Failure>) {
        if self.unanswered.remove(&id).is_some() {
            self.client.answer(id, result);
        }
    }

    pub(super) fn fail(&mut self, id: RequestId, failure: Failure) {
        self.finish(id, Err::<(), _>(failure));
    }

    fn ask_at(&mut self, id: RequestId, uri: &Uri, range: Range, question: Question) {
        let Some(path) = self.documents.turn_to(uri) else { return self.finish(id, Ok(())) };
        let snapshot = self.documents.snapshot();
        let document = &snapshot.documents[&path];
        let place = Place { text: document.text.clone(), span: document.lines().span(range), path };
        self.answer_at(id, place, question);
    }

    pub(super) fn drop_outdated_questions(&mut self) {
        for (id, place, question) in std::mem::take(&mut self.waiting) {
            if self.is_current(&place) {
                self.waiting.push((id, place, question));
            } else {
                self.fail(id, Failure::outdated());
            }
        }
    }

    fn is_current(&mut self, place: &Place) -> bool {
        let snapshot = self.documents.snapshot();
        snapshot.documents.get(&place.path).is_some_and(|it| Arc::ptr_eq(&it.text, &place.text))
    }

    pub(super) fn answer_at(&mut self, id: RequestId, place: Place, question: Question) {
        let (snapshot, offset) = (self.documents.snapshot(), place.span.start);
        let text = &snapshot.documents[&place.path].text;
        let report = self.documents.report(&place.path);
        // A hover explains the findings that the editor shows, so it can do with the last lint.
        let as_linted = report.and_then(|it| offset_before_edits(&it.text, text, offset));
        let can_do_with_last = matches!(question, Question::Hover) && as_linted.is_some();
        if !self.documents.is_settled() && !can_do_with_last {
            return self.waiting.push((id, place, question));
        }
        let (Some(report), Some(as_linted)) = (report, as_linted) else {
            return self.finish(id, Ok(()));
        };
        if let Question::Actions(only) = question {
            let abilities = self.client.abilities;
            let offered =
                actions::offered(report, place.span, only.as_deref(), &snapshot, abilities);
            return self.finish(id, Ok(offered));
        }
        let findings = report.findings.iter().map(|it| &it.finding);
        let here = findings
            .filter(|it| it.span.range().contains(&as_linted) || it.span.start == as_linted);
        let prose = here.map(|finding| hover::prose(finding.rule)).collect_vec();
        if may_name_target(text, offset, !prose.is_empty()) {
            let token = self.unanswered.get(&id).map(Arc::downgrade).unwrap_or_default();
            let job = Targets { prose, projects: report.projects.clone(), offset, token };
            self.describer.give(snapshot, (id, place), job);
        } else {
            self.finish(id, Ok(hover_of(prose.into_iter())));
        }
    }

    pub(super) fn take_hover(&mut self, Done { snapshot, label: (id, place), output }: Described) {
        // Something else has changed, such as a file on the disk, and the question stands.
        if snapshot.unsaved.is_outdated()
            && self.unanswered.contains_key(&id)
            && self.is_current(&place)
        {
            return self.answer_at(id, place, Question::Hover);
        }
        self.finish(id, current(&snapshot, output));
    }

    fn migrate(&mut self, id: RequestId, ticket: Value, delivery: Delivery) -> Result<(), Failure> {
        let no_file = || Failure(ErrorCode::InvalidParams, "the entry is no file".to_owned());
        let entry = read::<Ticket>(ticket)?.entry().ok_or_else(no_file)?;
        self.place_order(Order { id, entry, delivery, edits: self.documents.edits() });
        Ok(())
    }

    fn place_order(&mut self, order: Order) {
        let entry = order.entry.clone();
        self.migrator.give(self.documents.snapshot(), order, entry);
    }

    fn refuse(&mut self, id: RequestId, delivery: Delivery, reason: String) {
        match delivery {
            // Of an error here, VS Code would only say that the request has failed.
            Delivery::InAction(action) => {
                self.client.show(MessageType::WARNING, reason.clone());
                let disabled = Some(lsp_types::CodeActionDisabled { reason });
                self.finish(id, Ok(CodeAction { disabled, ..*action }));
            }
            Delivery::ByRequest => self.fail(id, Failure(ErrorCode::RequestFailed, reason)),
        }
    }

    pub(super) fn take_migration(&mut self, Done { snapshot, label: order, output }: Migrated) {
        if !self.unanswered.contains_key(&order.id) {
            return;
        }
        // Only typing calls a migration off. Saving, opening or closing a file does not.
        if snapshot.unsaved.is_outdated() && order.edits == self.documents.edits() {
            return self.place_order(order);
        }
        let Order { id, delivery, .. } = order;
        let planned = match current(&snapshot, output) {
            Ok(Ok(planned)) => planned,
            Ok(Err(why)) => return self.refuse(id, delivery, why),
            Err(failure) => {
                // Editors pass over an outdated request in silence, but the user asked for this one.
                self.client
                    .show(MessageType::WARNING, format!("Nothing is migrated: {}.", failure.1));
                return self.fail(id, failure);
            }
        };
        if !planned.notes.is_empty() {
            let notes = planned.notes.join("\n");
            self.client.show(MessageType::INFO, format!("Notes on the migration:\n{notes}"));
        }
        let edit = workspace_edit(&planned.edits, self.client.abilities.checks_versions);
        match delivery {
            Delivery::InAction(action) => {
                self.finish(id, Ok(CodeAction { edit: Some(edit), ..*action }));
            }
            Delivery::ByRequest => {
                let label = Some(MIGRATION_TITLE.to_owned());
                self.client
                    .ask::<ask::ApplyWorkspaceEdit>(ApplyWorkspaceEditParams { label, edit });
                self.finish(id, Ok(()));
            }
        }
    }
}
