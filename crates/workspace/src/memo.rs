//! Remembers an answer for each path, for all threads.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;

/// The keys are strings, which hash much faster than paths.
pub struct Memo<Answer>(RwLock<FxHashMap<OsString, Answer>>);

impl<Answer> Default for Memo<Answer> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<Answer: Clone> Memo<Answer> {
    pub fn clear(&self) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// No lock is held while `find` runs, so it may ask about other paths.
    pub fn get(&self, path: &Path, find: impl FnOnce() -> Answer) -> Answer {
        let answers = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = answers.get(path.as_os_str()) {
            return known.clone();
        }
        drop(answers);
        let found = find();
        let mut answers = self.0.write().unwrap_or_else(PoisonError::into_inner);
        answers.entry(path.into()).or_insert(found).clone()
    }
}
