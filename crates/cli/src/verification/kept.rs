//! Verdicts kept from earlier runs, each in a file that is named by all that it depends on.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use cumigrate_verify::{Report, Verdict};
use cumigrate_workspace::stored;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const FORMAT_VERSION: u32 = 1;
/// With the tag, a cache inside a project is no part of its copy, and so none of a verdict's key.
const MARKS: [(&str, &str); 2] =
    [("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n"), (".gitignore", "*\n")];

/// Another build of cumigrate may judge otherwise, whatever its version says.
static PROGRAM: LazyLock<Option<[u8; 32]>> =
    LazyLock::new(|| Some(Sha256::digest(fs::read(std::env::current_exe().ok()?).ok()?).into()));

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    version: u32,
    report: R,
}

pub struct Verdicts {
    folder: PathBuf,
}

/// Where one verdict is or will be kept.
pub struct Slot(PathBuf);

impl Verdicts {
    /// Below the named folder, or else the user's folder for caches.
    pub fn open(named: Option<PathBuf>) -> Result<Self> {
        let cache = named.or_else(|| Some(dirs::cache_dir()?.join("cumigrate")));
        let folder = cache.context("there is no folder for caches; pass --cache-dir")?;
        let folder = folder.join("verdicts");
        let prepare = || {
            fs::create_dir_all(&folder)?;
            let mut missing = MARKS.iter().filter(|(name, _)| !folder.join(name).exists());
            missing.try_for_each(|(name, text)| fs::write(folder.join(name), text))
        };
        prepare().with_context(|| format!("cannot keep verdicts in {}", folder.display()))?;
        Ok(Self { folder })
    }

    pub fn slot<'a>(&self, inputs: impl IntoIterator<Item = &'a [u8]>) -> Option<Slot> {
        let mut key = Sha256::new_with_prefix((*PROGRAM)?);
        for input in inputs {
            key.update(Sha256::digest(input));
        }
        Some(Slot(self.folder.join(format!("{}.json", hex::encode(key.finalize())))))
    }
}

impl Slot {
    /// A damaged file counts as none.
    pub fn read(&self) -> Option<Report> {
        stored::read(&self.0, FORMAT_VERSION).ok().map(|stored: Stored<Report>| stored.report)
    }

    /// Leaves out a verdict that rests on a failure: a missing library or a full disk may be
    /// mended by the next run, and no key shows that.
    pub fn keep(&self, report: &Report) -> Result<()> {
        let has_failures = report.comparisons.iter().any(|it| !it.failures.is_empty());
        let is_lasting = match report.verdict {
            Verdict::Identical | Verdict::Differs => true,
            Verdict::SameCommands => !has_failures,
            Verdict::Builds | Verdict::Broken | Verdict::Unverified => false,
        };
        if !is_lasting {
            return Ok(());
        }
        stored::write(&self.0, &Stored { version: FORMAT_VERSION, report })
            .with_context(|| format!("cannot keep the verdict in {}", self.0.display()))
    }
}
