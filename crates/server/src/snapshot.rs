//! The open documents at one moment, which is all that an analysis knows of the editor.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cumigrate_syntax::Span;
use cumigrate_workspace::paths::real_path;
use cumigrate_workspace::settings::{Mode, Settings};
use cumigrate_workspace::unsaved::Unsaved;
use lsp_types::{
    DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, TextEdit,
    Uri, WorkspaceEdit,
};

use crate::addresses::uri_of;
use crate::positions::Lines;

#[derive(Clone)]
pub struct Document {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
    pub text: Arc<str>,
    /// Whether it gets findings. Any other file may still be read for those of the scripts.
    pub is_checked: bool,
}

impl Document {
    pub fn lines(&self) -> Lines<'_> {
        Lines::of_buffer(self.text.as_bytes())
    }
}

pub struct Snapshot {
    pub documents: BTreeMap<PathBuf, Document>,
    pub unsaved: Unsaved,
    /// The path of each document, by where it really lies.
    by_real_path: BTreeMap<PathBuf, PathBuf>,
    folder: PathBuf,
}

/// Edits of one file.
pub struct FileEdit {
    uri: Uri,
    /// `None` for one that is not open.
    version: Option<i32>,
    /// One that is not open, with the bytes that the edits are for.
    closed: Option<(PathBuf, Vec<u8>)>,
    edits: Vec<TextEdit>,
}

impl FileEdit {
    /// Not every editor tells of changes on the disk.
    pub fn still_fits(&self) -> bool {
        self.closed.as_ref().is_none_or(|(path, bytes)| fs::read(path).is_ok_and(|it| it == *bytes))
    }
}

impl Snapshot {
    pub fn new(documents: BTreeMap<PathBuf, Document>, folder: &Path) -> Self {
        let texts = documents.iter().map(|(path, it)| (path.clone(), it.text.clone()));
        Self {
            unsaved: Unsaved::new(texts),
            by_real_path: documents.keys().map(|path| (real_path(path), path.clone())).collect(),
            documents,
            folder: folder.to_owned(),
        }
    }

    /// Each analysis reads the settings files anew.
    pub fn settings(&self, mode: Mode, paths: Vec<PathBuf>) -> Settings {
        Settings::for_editor(mode, &self.folder, paths, self.unsaved.clone())
    }

    pub fn show(&self, path: &Path) -> String {
        cumigrate_workspace::paths::show(path, &self.folder)
    }

    /// The open document that a project reads by this path, which may lead through a link.
    pub fn opened_as<'a>(&'a self, path: &'a Path) -> Option<&'a Path> {
        if self.documents.contains_key(path) {
            return Some(path);
        }
        self.by_real_path.get(&real_path(path)).map(PathBuf::as_path)
    }

    fn document(&self, path: &Path) -> Option<&Document> {
        self.documents.get(self.opened_as(path)?)
    }

    pub fn uri(&self, path: &Path) -> Uri {
        self.document(path).map_or_else(|| uri_of(path), |it| it.uri.clone())
    }

    /// Those of a file's bytes, as the editor counts them.
    pub fn lines<'text>(&self, path: &Path, bytes: &'text [u8]) -> Lines<'text> {
        if self.document(path).is_some() { Lines::of_buffer(bytes) } else { Lines::of_file(bytes) }
    }

    /// `None` if the editor may not know the file's encoding. VS Code would take it for UTF-8, and
    /// save a `\u{FFFD}` for each byte that is not.
    pub fn edit<'text>(
        &self,
        path: &Path,
        before: &[u8],
        replacements: impl Iterator<Item = (Span, &'text [u8])>,
    ) -> Option<FileEdit> {
        let is_saved_otherwise = || fs::read(path).is_ok_and(|it| str::from_utf8(&it).is_err());
        if str::from_utf8(before).ok()?.contains('\u{FFFD}') && is_saved_otherwise() {
            return None;
        }
        let lines = self.lines(path, before);
        let edit = |(span, text)| {
            Some(TextEdit::new(lines.range(span), str::from_utf8(text).ok()?.into()))
        };
        Some(FileEdit {
            uri: self.uri(path),
            version: self.document(path).map(|it| it.version),
            closed: self.document(path).is_none().then(|| (path.to_owned(), before.to_owned())),
            edits: replacements.map(edit).collect::<Option<_>>()?,
        })
    }
}

/// With versions, the editor itself declines an edit that has become stale on the way.
pub fn workspace_edit(files: &[FileEdit], with_versions: bool) -> WorkspaceEdit {
    if !with_versions {
        return WorkspaceEdit::new(
            files.iter().map(|it| (it.uri.clone(), it.edits.clone())).collect(),
        );
    }
    let versioned = files.iter().map(|FileEdit { uri, version, edits, .. }| TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier {
            uri: uri.clone(),
            version: *version,
        },
        edits: edits.iter().cloned().map(OneOf::Left).collect(),
    });
    let document_changes = Some(DocumentChanges::Edits(versioned.collect()));
    WorkspaceEdit { document_changes, ..WorkspaceEdit::default() }
}
