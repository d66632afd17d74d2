//! The open documents, their findings, and which of those are out of date.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cumigrate_workspace::paths::folder_of;
use cumigrate_workspace::{discovery, disk};
use lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, Uri};

use crate::addresses::path_of;
use crate::findings::Report;
use crate::positions::Lines;
use crate::snapshot::{Document, Snapshot};

pub struct Documents {
    open: BTreeMap<PathBuf, Document>,
    /// An editor may have a file open twice, as through a link. The one that was used last stands
    /// for the file, and the others wait here.
    twins: Vec<(PathBuf, Document)>,
    reports: BTreeMap<PathBuf, Report>,
    /// Those whose report is missing, or is of other texts.
    stale: BTreeSet<PathBuf>,
    /// Made when it is first needed after a change.
    snapshot: Option<Arc<Snapshot>>,
    folder: PathBuf,
    edits: usize,
}

impl Documents {
    pub fn new(folder: PathBuf) -> Self {
        let (open, twins, reports, stale, snapshot, edits) = Default::default();
        Self { open, twins, reports, stale, snapshot, folder, edits }
    }

    /// The path of an open document, which from now on stands for its file.
    pub fn turn_to(&mut self, uri: &Uri) -> Option<PathBuf> {
        if let Some(at) = self.twins.iter().position(|it| it.1.uri == *uri) {
            let (path, document) = self.twins.remove(at);
            self.put(&path, document);
        }
        let spelled_so = self.open.iter().find(|(_, it)| it.uri == *uri).map(|it| it.0.clone());
        spelled_so.or_else(|| path_of(uri).filter(|path| self.open.contains_key(path)))
    }

    pub fn open(&mut self, TextDocumentItem { uri, language_id, version, text }: TextDocumentItem) {
        let Some(path) = path_of(&uri) else { return };
        let is_checked = language_id == "cmake"
            || disk::is_script(&path)
            || discovery::is_template(&path)
            || cumigrate_lint::may_hold_settings(&path);
        self.twins.retain(|it| it.1.uri != uri);
        self.put(&path, Document { uri, version, text: text.into(), is_checked });
        // A project around it is likely to read it, and one lint then serves all its documents.
        let is_around = |report: &Report| {
            report.projects.iter().any(|it| path.starts_with(folder_of(&it.entry)))
        };
        let around = self.reports.iter().filter(|it| is_around(it.1)).map(|it| it.0.clone());
        self.mark_stale(around.collect());
    }

    fn put(&mut self, path: &Path, document: Document) {
        let uri = document.uri.clone();
        let twin = self.open.insert(path.to_owned(), document).filter(|it| it.uri != uri);
        self.twins.extend(twin.map(|it| (path.to_owned(), it)));
        self.touch(path);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let Some(path) = self.turn_to(&params.text_document.uri) else { return };
        let Some(document) = self.open.get_mut(&path) else { return };
        for change in params.content_changes {
            document.text = match change.range {
                Some(range) => {
                    let old = &document.text;
                    let span = Lines::of_buffer(old.as_bytes()).span(range);
                    [&old[..span.start], &change.text, &old[span.end..]].concat().into()
                }
                None => change.text.into(),
            };
        }
        document.version = params.text_document.version;
        self.edits += 1;
        self.touch(&path);
    }

    /// How often the user has changed a text.
    pub fn edits(&self) -> usize {
        self.edits
    }

    pub fn close(&mut self, uri: &Uri) -> Option<Document> {
        let path = self.turn_to(uri)?;
        self.touch(&path);
        self.stale.remove(&path);
        self.reports.remove(&path);
        let closed = self.open.remove(&path);
        if let Some(twin) = self.twins.iter().rfind(|it| it.0 == path).map(|it| it.1.uri.clone()) {
            self.turn_to(&twin);
        }
        closed
    }

    /// A configure or a build writes hundreds of scripts, each of which would start the lint anew.
    pub fn may_depend_on(&self, file: &Path) -> bool {
        let mut projects = self.reports.values().flat_map(|it| &it.projects);
        let build = file.ancestors().skip(1).find(|it| disk::is_build_folder(it));
        build.is_none_or(|build| self.open.keys().any(|document| document.starts_with(build)))
            || projects.any(|it| it.files.iter().any(|read| read == file))
    }

    /// Whether the findings of some document already suffer from this fault in the settings.
    pub fn has_met(&self, fault: &str) -> bool {
        self.reports.values().any(|it| it.bad_settings.contains(fault))
    }

    pub fn disk_changed(&mut self) {
        disk::forget();
        self.outdate(self.open.keys().cloned().collect());
    }

    /// Which project reads a file that is no script is not known.
    fn touch(&mut self, path: &Path) {
        let is_checked = self.open.get(path).is_some_and(|it| it.is_checked);
        self.outdate(if is_checked {
            vec![path.to_owned()]
        } else {
            self.open.keys().cloned().collect()
        });
    }

    fn outdate(&mut self, paths: Vec<PathBuf>) {
        if let Some(snapshot) = self.snapshot.take() {
            snapshot.unsaved.outdate();
        }
        self.mark_stale(paths);
    }

    /// With them all that share a project, since one lint serves those.
    fn mark_stale(&mut self, mut pending: Vec<PathBuf>) {
        while let Some(path) = pending.pop() {
            if self.open.get(&path).is_some_and(|it| it.is_checked)
                && self.stale.insert(path.clone())
            {
                let readers = self.reports.iter().filter(|(_, it)| it.related.contains(&path));
                pending.extend(readers.map(|it| it.0.clone()));
                pending
                    .extend(self.reports.get(&path).into_iter().flat_map(|it| it.related.clone()));
            }
        }
    }

    pub fn stale(&self) -> Vec<PathBuf> {
        self.stale.iter().cloned().collect()
    }

    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        let new = || Arc::new(Snapshot::new(self.open.clone(), &self.folder));
        self.snapshot.get_or_insert_with(new).clone()
    }

    /// Takes reports of the current texts. A document that their projects have newly come to read
    /// needs another lint.
    pub fn record(&mut self, reports: BTreeMap<PathBuf, Report>) {
        let related = reports.values().flat_map(|it| &it.related);
        let newcomers = related.filter(|it| !reports.contains_key(*it)).cloned().collect();
        self.stale.retain(|path| !reports.contains_key(path));
        self.reports.extend(reports);
        self.mark_stale(newcomers);
    }

    /// Until then any report may be out of date, as a lint can show that documents are related.
    pub fn is_settled(&self) -> bool {
        self.stale.is_empty()
    }

    pub fn report(&self, path: &Path) -> Option<&Report> {
        self.reports.get(path)
    }
}
