//! What a run found and did: the `json` format, and the source of every other one for programs.
//! `docs/ci.md` describes the fields.
//!
//! Paths are relative to the current folder, and nothing depends on the machine or the time.

use cumigrate_rules::Severity;
use cumigrate_workspace::fixes::AppliedFix;
use cumigrate_workspace::settings::{Mode, Shard};
use cumigrate_workspace::text::count;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Rises when a field changes its meaning or goes.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub version: u32,
    pub mode: Mode,
    pub exit_code: u8,
    /// The share of the projects that the run took, as `K/N`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// How many projects are not listed, since they have nothing to do with CUDA.
    #[serde(default)]
    pub without_cuda: usize,
    /// Failures that belong to no line.
    pub errors: Vec<String>,
    pub projects: Vec<ProjectRecord>,
}

impl RunRecord {
    /// Puts everything in an order that does not depend on how the work was split.
    pub fn sort(&mut self) {
        self.errors.sort();
        self.errors.dedup();
        self.projects.sort_by(|one, other| one.path.cmp(&other.path));
        for project in &mut self.projects {
            project.findings.sort();
            project.findings.dedup();
        }
    }

    /// Such as `3 projects: 2 fixed, 1 refused.`
    pub fn totals(&self) -> String {
        let statuses =
            self.projects.iter().map(|project| project.status).sorted().dedup_with_count();
        let statuses = statuses.map(|(number, status)| format!("{number} {}", status.name()));
        let skipped =
            (self.without_cuda > 0).then(|| format!("{} without CUDA", self.without_cuda));
        let all = count(self.projects.len() + self.without_cuda, "project");
        format!("{all}: {}.", statuses.chain(skipped).join(", "))
    }

    /// Each once and in order, though projects that share a file each list what is in it.
    pub fn findings(&self) -> Vec<&FindingRecord> {
        let all = self.projects.iter().flat_map(|project| &project.findings);
        all.sorted().dedup_by(|one, next| one.identity() == next.identity()).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProjectRecord {
    /// The project's folder, or a script that no project reaches.
    pub path: String,
    pub status: Status,
    pub findings: Vec<FindingRecord>,
    /// How many more a baseline lists.
    #[serde(default)]
    pub baselined: usize,
    /// The findings that the changes mend, apart from a migration.
    #[serde(default)]
    pub fixed: Vec<FixedRecord>,
    /// The files that were changed or, with `--diff`, would be.
    pub changes: Vec<ChangeRecord>,
    /// Bytes that are not UTF-8 are replacement characters here.
    pub diff: Option<String>,
    /// What was done to the project, in Markdown.
    pub summary: Option<String>,
    /// What the model of the build says about a migration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<ComparisonRecord>,
    /// Why each new line is there, if that is not obvious.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explanations: Vec<ExplanationRecord>,
    pub verdict: Option<String>,
    /// The evidence for the verdict, as `cumigrate verify --format json` prints it.
    pub verification: Option<serde_json::Value>,
    /// Why the status is `error`.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// No warning or error, and nothing to change.
    #[default]
    Clean,
    /// Warnings or errors, and nothing that this run changes.
    Findings,
    /// `--diff` has a change for it.
    Pending,
    /// `--fix` wrote a change.
    Fixed,
    Refused,
    /// Verification ended with `differs` or `broken`.
    Rejected,
    Unverified,
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Findings => "with findings",
            Self::Pending => "pending",
            Self::Fixed => "fixed",
            Self::Refused => "refused",
            Self::Rejected => "rejected",
            Self::Unverified => "unverified",
            Self::Error => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplanationRecord {
    /// In the changed file.
    pub new: LineRecord,
    pub reason: String,
    /// The line of the original file that it stands for.
    pub old: Option<LineRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineRecord {
    pub path: String,
    pub line: usize,
    pub code: String,
}

impl ExplanationRecord {
    /// Paths are given from `base`.
    pub fn new(explanation: &cumigrate_migrate::Explanation, base: &std::path::Path) -> Self {
        let record = |it: &cumigrate_migrate::Line| LineRecord {
            path: cumigrate_workspace::paths::relative(&it.path, base),
            line: it.number,
            code: it.short_text(),
        };
        let old = explanation.old.as_ref().map(record);
        Self { new: record(&explanation.new), reason: explanation.reason.to_owned(), old }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparisonRecord {
    /// `same` or `unknown`. A migration that differs is refused.
    pub answer: String,
    pub doubts: Vec<String>,
}

impl From<&cumigrate_migrate::Comparison> for ComparisonRecord {
    fn from(comparison: &cumigrate_migrate::Comparison) -> Self {
        let answer = if comparison.doubts.is_empty() { "same" } else { "unknown" };
        Self {
            answer: answer.to_owned(),
            doubts: comparison.doubts.iter().map(|it| it.message.clone()).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeRecord {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedRecord {
    pub path: String,
    pub rule: String,
    pub message: String,
    /// If not, the fix changes the build on purpose.
    pub safe: bool,
}

impl From<&AppliedFix> for FixedRecord {
    fn from(fix: &AppliedFix) -> Self {
        let AppliedFix { path, rule, message, safe } = fix;
        Self { path: path.clone(), rule: rule.clone(), message: message.clone(), safe: *safe }
    }
}

/// The order of the fields is the order of the findings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FindingRecord {
    pub path: String,
    pub start: Position,
    pub end: Position,
    pub rule: String,
    pub message: String,
    pub severity: Severity,
    pub reason: Option<String>,
    pub help: Option<String>,
    /// The text between `start` and `end`, with each run of white space as one space.
    pub code: String,
    pub fix: Option<FixRecord>,
    /// For a refusal, the name that `cumigrate explain` takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
}

impl FindingRecord {
    pub fn identity(&self) -> (&str, Position, Position, &str, &str) {
        (&self.path, self.start, self.end, &self.rule, &self.message)
    }

    /// The message, the reason and the help, each on a line.
    pub fn full_text(&self) -> String {
        let help = self.help.as_ref().map(|help| format!("help: {help}"));
        [&self.message].into_iter().chain(&self.reason).chain(&help).join("\n")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FixRecord {
    /// Whether the build stays the same.
    pub safe: bool,
    pub edits: Vec<EditRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EditRecord {
    pub path: String,
    pub start: Position,
    pub end: Position,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// In bytes of the file, from 0.
    pub offset: usize,
}
