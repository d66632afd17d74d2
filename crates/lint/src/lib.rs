//! Reads the project model and yields findings.

use std::path::PathBuf;

use cumigrate_model::Project;
use cumigrate_rules::Rule;
use cumigrate_syntax::Span;

/// One thing to tell the user about one place. Its severity is the rule's.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub path: PathBuf,
    pub span: Span,
    /// One line: what is wrong.
    pub message: String,
    /// Why that is so, where the message does not say.
    pub reason: Option<String>,
    /// The modern form, or what to do by hand.
    pub help: Option<String>,
}

/// All findings of a project, syntax errors and unreadable files included, in file order.
pub fn check(_project: &Project) -> Vec<Finding> {
    Vec::new()
}
