//! Reads the project model and yields findings.

mod fix;
mod input;
mod legacy;
mod policy;

use std::path::PathBuf;

use cumigrate_model::{Place, Project, Tree};
use cumigrate_rules::toolkits::Release;
use cumigrate_rules::{Rule, Severity};
use cumigrate_syntax::Span;

/// One thing to tell the user about one place.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    /// The rule's, or a note where this finding only advises.
    pub severity: Severity,
    pub path: PathBuf,
    pub span: Span,
    /// One line: what is wrong.
    pub message: String,
    /// Why that is so, where the message does not say.
    pub reason: Option<String>,
    /// The modern form, or what to do by hand.
    pub help: Option<String>,
    pub fix: Option<Fix>,
}

/// Edits that mend one finding, whatever else is mended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// Whether the build stays the same. If not, it takes `--unsafe-fixes`.
    pub is_safe: bool,
    /// They do not overlap.
    pub edits: Vec<Edit>,
}

/// New text for some bytes of a file as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: PathBuf,
    pub span: Span,
    pub text: Vec<u8>,
}

impl Finding {
    pub fn new(rule: &str, project: &Project, place: Place, message: impl Into<String>) -> Self {
        let rule = cumigrate_rules::rule(rule).expect("findings name rules of the catalog");
        Self {
            rule,
            severity: rule.severity,
            path: project[place.file].path.clone(),
            span: place.span,
            message: message.into(),
            reason: None,
            help: None,
            fix: None,
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

pub use input::bad_input;

/// What is left of FindCUDA, with syntax errors and unreadable files, in file order.
pub fn check(project: &Project) -> Vec<Finding> {
    let mut findings = bad_input(project);
    findings.extend(legacy::uses(project));
    findings.extend(legacy::vendored_modules(project));
    findings.sort_by(|a, b| (&a.path, a.span).cmp(&(&b.path, b.span)));
    findings
}

/// The findings of every rule, in file order. `toolkit` is the release to lint for.
pub fn check_all(project: &Project, _tree: &dyn Tree, _toolkit: Option<Release>) -> Vec<Finding> {
    let mut findings = check(project);
    findings.extend(policy::old_policy(project));
    findings.sort_by(|a, b| (&a.path, a.span).cmp(&(&b.path, b.span)));
    findings
}
