//! A file of known findings, so that only new ones are reported.
//!
//! An entry holds a finding's text and no line number, so that it survives edits around it.

use std::collections::BTreeMap;
use std::iter;
use std::path::Path;

use anyhow::{Result, ensure};
use cumigrate_lint::Finding;
use cumigrate_syntax::Span;
use cumigrate_syntax::lines::whole_lines;
use serde::{Deserialize, Serialize};

use crate::disk::Repository;
use crate::paths::{folder_of, real_path};
use crate::stored;
use crate::text::squeezed;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    /// By path from the baseline's folder.
    pub files: BTreeMap<String, Vec<Entry>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub rule: String,
    code: String,
    /// The line on which it starts, which tells findings with the same code apart.
    context: String,
}

impl Entry {
    pub fn new(finding: &Finding, bytes: &[u8]) -> Self {
        let start = finding.span.start.min(bytes.len());
        Self {
            rule: finding.rule.name.clone(),
            code: squeezed(bytes, finding.span),
            context: squeezed(bytes, whole_lines(bytes, Span::new(start, start))),
        }
    }
}

impl Baseline {
    pub fn empty() -> Self {
        Self { version: FORMAT_VERSION, files: BTreeMap::new() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        stored::read(path, FORMAT_VERSION)
    }

    /// Which of the findings in the file of this name it lists. Each entry stands for one.
    pub fn knows(&self, name: &str, findings: &[Finding], bytes: &[u8]) -> Vec<bool> {
        let mut unclaimed: Vec<_> = self.files.get(name).into_iter().flatten().collect();
        let entries: Vec<_> = findings.iter().map(|finding| Entry::new(finding, bytes)).collect();

        // Untouched lines claim their entries first, so that the blame falls on the new line.
        let likenesses: [fn(&Entry, &Entry) -> bool; 2] =
            [Entry::eq, |one, other| one.rule == other.rule && one.code == other.code];
        let mut known = vec![false; findings.len()];
        for is_like in likenesses {
            for (entry, known) in iter::zip(&entries, &mut known).filter(|(_, known)| !**known) {
                let claimed = unclaimed.iter().position(|listed| is_like(listed, entry));
                *known = claimed.map(|index| unclaimed.swap_remove(index)).is_some();
            }
        }
        known
    }

    /// A link to it stays a link.
    pub fn write(&self, path: &Path) -> Result<()> {
        let top = real_path(&Repository::around(folder_of(path), &[]).top);
        let in_real_folder = real_path(folder_of(path)).join(path.file_name().unwrap_or_default());
        let real = real_path(&in_real_folder);
        ensure!(real.starts_with(&top), "a link leads it out of {}", top.display());
        stored::write(&real, self)
    }
}
