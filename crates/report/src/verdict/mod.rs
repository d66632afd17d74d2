//! What a verification came to, for people and for programs.

mod json;
pub mod text;

use std::path::PathBuf;

use anyhow::Result;
use cumigrate_verify::{Report, Verdict};

use crate::exit;
use crate::terminal::{Stream, say};

pub const PATCH_FILE: &str = "migration.patch";
pub const KEPT: &str = "an earlier run gave this verdict for the same files, options and tools; \
                    --no-cache verifies again";

/// Reasons to accept less than an equal build.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    /// Unsafe fixes must only not break the build.
    pub may_differ: bool,
    /// Whether the project only configures another that changes, and may have no CUDA code itself.
    pub is_a_caller: bool,
}

pub struct Outcome {
    pub report: Report,
    /// The logs are kept if anything went wrong.
    pub logs: Option<PathBuf>,
    /// Whether an earlier run did the work.
    pub was_kept: bool,
    pub leeway: Leeway,
    /// Whether this only checks a revival against its list. The next stage builds.
    pub revives: bool,
}

impl Outcome {
    pub fn exit_code(&self) -> u8 {
        match self.report.verdict {
            Verdict::Identical | Verdict::SameCommands | Verdict::Builds => exit::CLEAN,
            Verdict::Differs if self.leeway.may_differ => exit::CLEAN,
            Verdict::Unverified if self.revives => exit::CLEAN,
            Verdict::Unverified if self.leeway.is_a_caller && self.configured_alike() => {
                exit::CLEAN
            }
            Verdict::Differs | Verdict::Broken => exit::REJECTED,
            Verdict::Unverified => exit::UNVERIFIED,
        }
    }

    fn configured_alike(&self) -> bool {
        let comparisons = &self.report.comparisons;
        !comparisons.is_empty() && comparisons.iter().all(|it| it.verdict == Verdict::SameCommands)
    }

    pub fn passes(&self) -> bool {
        self.exit_code() == exit::CLEAN
    }

    /// What the verdict rests on and leaves open, the same in every run.
    pub fn evidence(&self) -> Vec<String> {
        if self.revives {
            return vec![self.revival_result().to_owned()];
        }
        let report = &self.report;
        let intended = report.intended.iter().map(|it| format!("Intended: {}", it.description()));
        let caveats = report.caveats.iter().filter(|it| *it != KEPT);
        let caveats =
            caveats.cloned().chain(text::unreached(report)).map(|it| format!("Note: {it}"));
        let tools = text::tools(report).map(|it| format!("Compared {it}"));
        text::reasons(report)
            .into_iter()
            .chain(report.comparisons.iter().map(text::summary))
            .chain(text::coverage(report))
            .chain(tools)
            .chain(report.stand_ins.iter().map(|it| format!("Stand-in for {it}")))
            .chain(intended)
            .chain(caveats)
            .collect()
    }

    fn revival_result(&self) -> &'static str {
        match self.report.verdict {
            Verdict::Unverified => {
                "The changes for the new toolkit were not compared, as the old scripts do not configure"
            }
            _ if self.passes() => {
                "The changes for the new toolkit are exactly those listed; the verdict compares with the old scripts so changed"
            }
            _ => "The changes for the new toolkit go beyond those listed",
        }
    }

    pub fn json(&self) -> serde_json::Value {
        json::report(&self.report, self.logs.as_deref())
    }

    /// Tells on stderr how one stage of a migration has fared.
    pub fn print(&self) -> Result<()> {
        if self.revives {
            say(&format!("{}.", self.revival_result()));
            if self.passes() {
                return Ok(());
            }
        }
        if self.leeway.may_differ {
            say("Checking the unsafe fixes, which may change the build but not break it.");
        }
        Stream::Error.print(|out| text::write(out, &self.report, self.logs.as_deref()))?;
        if let Some(logs) = self.logs.as_ref().filter(|_| !self.passes()) {
            let patch = logs.join(PATCH_FILE);
            say(&format!("The patch is {}; --verify=none writes it unchecked.", patch.display()));
        }
        Ok(())
    }
}
