//! Reads the project model and yields findings.

mod architectures;
mod build;
mod cccl;
mod conditions;
mod context;
mod directories;
mod fix;
mod input;
mod language;
mod leftovers;
mod legacy;
mod minimum;
mod options;
mod outside;
mod package;
pub mod passed;
mod policies;
mod properties;
mod removed;
mod runtime;

use std::path::{Path, PathBuf};

use cumigrate_model::{Place, Project, Tree, mentions_cuda, names_cu_file};
use cumigrate_rules::blockers::{self, Blocker};
use cumigrate_rules::toolkits::Release;
use cumigrate_rules::{Rule, Severity};
use cumigrate_syntax::Span;
use itertools::Itertools;

use context::Context;
pub use cumigrate_edit::Edit;
pub use input::bad_input;
pub use passed::may_hold_settings;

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
    /// For a refusal, which kind it is.
    pub blocker: Option<&'static Blocker>,
}

/// Edits that mend one finding, whatever else is mended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// Whether the build stays the same. If not, it takes `--unsafe-fixes`.
    pub is_safe: bool,
    /// They do not overlap.
    pub edits: Vec<Edit>,
}

impl Finding {
    pub fn new(rule: &str, project: &Project, place: Place, message: impl Into<String>) -> Self {
        Self::in_file(rule, &project[place.file].path, place.span, message)
    }

    /// A finding in a file that need not be one of a project's scripts.
    pub fn in_file(rule: &str, path: &Path, span: Span, message: impl Into<String>) -> Self {
        let rule = cumigrate_rules::rule(rule).expect("findings name rules of the catalog");
        Self {
            rule,
            severity: rule.severity,
            path: path.to_owned(),
            span,
            message: message.into(),
            reason: None,
            help: None,
            fix: None,
            blocker: None,
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Names the kind of a refusal, and gives its advice as the help.
    pub fn blocked_by(self, name: &str) -> Self {
        let blocker = blockers::blocker(name).expect("refusals name blockers of the table");
        Self { blocker: Some(blocker), ..self.with_help(&blocker.advice) }
    }

    fn with_fix(self, fix: Option<Fix>) -> Self {
        Self { fix, ..self }
    }

    fn at_most(self, severity: Severity) -> Self {
        Self { severity: self.severity.min(severity), ..self }
    }
}

/// What is left of FindCUDA, with syntax errors and unreadable files, in file order.
pub fn check(project: &Project) -> Vec<Finding> {
    let mut findings = bad_input(project);
    findings.extend(legacy::uses(project));
    findings.extend(legacy::vendored_modules(project));
    findings.sort_by(|a, b| (&a.path, a.span).cmp(&(&b.path, b.span)));
    findings
}

/// The findings of every rule, in file order. `toolkit` is the release to lint for.
pub fn check_all(project: &Project, tree: &dyn Tree, toolkit: Option<Release>) -> Vec<Finding> {
    let mut findings = check(project);
    if !project.files().iter().any(|file| mentions_cuda(&file.bytes) || names_cu_file(&file.bytes))
        || !bad_input(project).is_empty()
    {
        return findings;
    }
    // A picture with gaps would show mistakes that are not there.
    match project.limit_passed {
        Some(_) => findings.extend(input::unchecked(project)),
        None => findings.extend(mistakes(&Context::new(project, tree), toolkit)),
    }
    findings.sort_by(|a, b| (&a.path, a.span).cmp(&(&b.path, b.span)));
    findings
}

fn mistakes(context: &Context, toolkit: Option<Release>) -> Vec<Finding> {
    let targets = build::cuda_targets(context);
    let mut findings = leftovers::check(context);
    findings.extend(removed::check(context, &targets, toolkit));
    let headers = toolkit.into_iter().flat_map(|toolkit| cccl::check(context, &targets, toolkit));
    // A revival makes these changes in a project that still uses FindCUDA.
    findings.extend(headers.map(|it| if context.uses_findcuda { it.with_fix(None) } else { it }));
    if context.is_whole() {
        let modern = [
            architectures::check(context, &targets, toolkit),
            language::check(context, &targets),
            options::check(context, &targets),
            runtime::check(context, &targets),
            package::check(context),
            minimum::check(context, &targets),
        ];
        // The migration comes first, and it keeps the build as it is.
        let limit = if context.uses_findcuda { Severity::Note } else { Severity::Error };
        findings.extend(modern.into_iter().flatten().map(|finding| finding.at_most(limit)));
    }
    one_for_each_place(context, findings)
}

/// The errors that a release's Thrust, CUB and libcu++ would give, with the fixes for a revival.
pub fn header_library_needs(project: &Project, tree: &dyn Tree, toolkit: Release) -> Vec<Finding> {
    let context = Context::new(project, tree);
    let mut findings = cccl::check(&context, &build::cuda_targets(&context), toolkit);
    findings.retain(|finding| finding.severity > Severity::Note);
    one_for_each_place(&context, findings)
}

fn one_for_each_place(context: &Context, mut findings: Vec<Finding>) -> Vec<Finding> {
    // Many targets and many calls lead to one line. The gravest finding stands for all.
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let key = |finding: &Finding| (finding.path.clone(), finding.span, &finding.rule.name);
    findings
        .into_iter()
        .unique_by(key)
        .filter(|finding| !context.is_switched_off(finding))
        .collect()
}

/// The project, if no rule finds anything in it.
#[deprecated(note = "use `Project::load` and `check_all`")]
pub fn rule_out(tree: &dyn Tree, entry: &std::path::Path) -> Option<Project> {
    Some(Project::load(tree, entry)).filter(|project| check_all(project, tree, None).is_empty())
}
