//! The texts that an editor holds, which stand in for the files on the disk.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cumigrate_model::EntryKind;

use crate::paths::real_path;

/// The buffers at one moment. Clones share them, and are outdated together.
#[derive(Clone, Debug, Default)]
pub struct Unsaved(Arc<Buffers>);

#[derive(Debug, Default)]
struct Buffers {
    /// By where each file really lies.
    texts: BTreeMap<PathBuf, Arc<str>>,
    is_outdated: AtomicBool,
}

impl Unsaved {
    pub fn new(texts: impl IntoIterator<Item = (PathBuf, Arc<str>)>) -> Self {
        let texts = texts.into_iter().map(|(path, text)| (real_path(&path), text)).collect();
        Self(Arc::new(Buffers { texts, is_outdated: AtomicBool::new(false) }))
    }

    /// Makes each analysis of these texts unwind at its next look at a file, without a message.
    pub fn outdate(&self) {
        self.0.is_outdated.store(true, Ordering::Relaxed);
    }

    pub fn is_outdated(&self) -> bool {
        self.0.is_outdated.load(Ordering::Relaxed)
    }

    /// `None` where there are none, so that the command line pays nothing for them.
    fn texts(&self) -> Option<&BTreeMap<PathBuf, Arc<str>>> {
        if self.is_outdated() {
            resume_unwind(Box::new("outdated"));
        }
        Some(&self.0.texts).filter(|texts| !texts.is_empty())
    }

    pub(crate) fn text_of(&self, path: &Path) -> Option<&str> {
        let texts = self.texts()?;
        texts.get(path).or_else(|| texts.get(&real_path(path))).map(|text| &**text)
    }

    /// A file that was never saved is there all the same, and so is its folder.
    pub(crate) fn kind(&self, path: &Path) -> Option<EntryKind> {
        let file = self.below(path).next()?;
        Some(if file == path { EntryKind::File } else { EntryKind::Directory })
    }

    pub(crate) fn add_entries(
        &self,
        folder: &Path,
        mut entries: Vec<(PathBuf, EntryKind)>,
    ) -> Vec<(PathBuf, EntryKind)> {
        for file in self.below(folder) {
            let entry = file.ancestors().find(|above| above.parent() == Some(folder));
            let Some(entry) = entry else { continue };
            if let Err(at) = entries.binary_search_by(|(path, _)| path.as_path().cmp(entry)) {
                let kind = if entry == file { EntryKind::File } else { EntryKind::Directory };
                entries.insert(at, (entry.to_owned(), kind));
            }
        }
        entries
    }

    /// One that is on the disk and not among the files is ignored, and stays so.
    pub(crate) fn add_files(&self, folder: &Path, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        for file in self.below(folder).filter(|file| !file.exists()) {
            files.insert(files.partition_point(|other| other < file), file.to_owned());
        }
        files
    }

    fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let files = self.texts().into_iter().flat_map(BTreeMap::keys);
        files.map(PathBuf::as_path).filter(move |file| file.starts_with(folder))
    }
}
