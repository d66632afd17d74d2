//! Verdicts kept from earlier runs, each in a file that is named by all that it depends on.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use cumigrate_verify::{Report, Verdict};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const FORMAT_VERSION: u32 = 1;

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
    pub fn in_cache(named: Option<PathBuf>) -> Option<Self> {
        let cache = named.or_else(|| Some(dirs::cache_dir()?.join("cumigrate")))?;
        Some(Self { folder: cache.join("verdicts") })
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
        let stored: Stored<Report> = serde_json::from_slice(&fs::read(&self.0).ok()?).ok()?;
        (stored.version == FORMAT_VERSION).then_some(stored.report)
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
        let folder = self.0.parent().unwrap_or(&self.0);
        let write = || {
            fs::create_dir_all(folder)?;
            let file = tempfile::NamedTempFile::new_in(folder)?;
            fs::write(&file, serde_json::to_vec(&Stored { version: FORMAT_VERSION, report })?)?;
            file.persist(&self.0)?;
            anyhow::Ok(())
        };
        if !is_lasting {
            return Ok(());
        }
        write().with_context(|| format!("cannot keep the verdict in {}", folder.display()))
    }
}
