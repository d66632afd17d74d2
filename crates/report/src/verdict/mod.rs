//! What a verification came to, for people and for programs.

mod json;
pub mod text;

use std::path::PathBuf;

use anyhow::Result;
use cumigrate_verify::{Aspect, Level, Report, Verdict};
use itertools::Itertools;

use crate::exit;
use crate::terminal::{Stream, say};

pub const PATCH_FILE: &str = "migration.patch";
pub const KEPT: &str = "an earlier run gave this verdict for the same files, options and tools; \
                    --no-cache verifies again";

/// Reasons to accept less than an equal build.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    /// Changes that are made on purpose must only not break the build.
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
    pub purpose: Purpose,
}

/// What a stage of a verification is to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Sameness,
    /// That a revival keeps to its list. The next stage builds.
    Revival,
    /// That the modern result differs from the plain one only as listed.
    Modernisation,
}

impl Outcome {
    pub fn exit_code(&self) -> u8 {
        match self.report.verdict {
            Verdict::Identical | Verdict::SameCommands | Verdict::Builds => exit::CLEAN,
            Verdict::Differs if self.leeway.may_differ => exit::CLEAN,
            Verdict::Unverified if self.purpose == Purpose::Revival => exit::CLEAN,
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
        if self.purpose == Purpose::Revival {
            return vec![self.revival_result().to_owned()];
        }
        if self.purpose == Purpose::Modernisation {
            return self.modern_result();
        }
        let report = &self.report;
        let intended = report.intended.iter().map(|it| format!("Intended: {}", it.description()));
        let caveats = report.caveats.iter().filter(|it| *it != KEPT);
        let caveats =
            caveats.cloned().chain(text::unreached(report)).map(|it| format!("Note: {it}"));
        let tools = text::tools(report).map(|it| format!("Compared {it}"));
        text::reasons(report)
            .into_iter()
            .chain(text::accepted(report).map(|it| format!("Accepted: {it}")))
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

    fn modern_result(&self) -> Vec<String> {
        let report = &self.report;
        if !self.passes() {
            return vec![
                "The modern style's changes go beyond those listed, or break the build".to_owned(),
            ];
        }
        let code = report.differences.iter().filter(|it| it.aspect == Aspect::DeviceCode);
        let places = code.flat_map(|it| &it.places);
        let kernels = places
            .filter_map(|it| it.symbol.as_ref().or(it.source.as_ref()).or(it.target.as_ref()));
        let kernels = kernels.sorted().dedup().map(|name| format!("`{name}`")).join(", ");
        let was_built = report
            .comparisons
            .iter()
            .any(|it| it.level > Level::Configure && it.failures.is_empty());
        let machine_code = match (was_built, kernels.is_empty()) {
            (false, _) => {
                "Nothing was built, so it is not known which kernels that changes".to_owned()
            }
            (true, true) => {
                "That changes no kernel's machine code in the configurations that were built"
                    .to_owned()
            }
            (true, false) => format!("That changes the machine code of {kernels}"),
        };
        let listed =
            "The plain result builds as before, and the modern one differs from it only as listed";
        vec![listed.to_owned(), machine_code]
    }

    pub fn json(&self) -> serde_json::Value {
        json::report(&self.report, self.logs.as_deref())
    }

    /// Tells on stderr how one stage of a migration has fared.
    pub fn print(&self) -> Result<()> {
        if self.purpose == Purpose::Revival {
            say(&format!("{}.", self.revival_result()));
            if self.passes() {
                return Ok(());
            }
        }
        if self.purpose == Purpose::Modernisation {
            self.modern_result().iter().for_each(|line| say(&format!("{line}.")));
        } else if self.leeway.may_differ {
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
