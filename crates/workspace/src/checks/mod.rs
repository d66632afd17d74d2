//! A project's findings, less those that comments and the baseline silence.

mod comments;
mod known;
mod suppression;

use std::collections::BTreeMap;
use std::path::PathBuf;

use cumigrate_lint::Finding;
use cumigrate_model::{Project, Tree};
use cumigrate_rules::Severity;
use rustc_hash::FxHashMap;

use crate::settings::{ProjectOptions, Settings};
pub use suppression::RULE as SUPPRESSION_RULE;

pub type Sources = BTreeMap<PathBuf, Vec<u8>>;

pub struct Checked {
    /// In file order. They are not yet narrowed to the paths and rules of the run.
    pub findings: Vec<Finding>,
    pub suppressed: Vec<Finding>,
    pub baselined: Vec<Finding>,
    /// The files that `findings` lie in or would edit.
    pub sources: Sources,
}

pub fn check(
    project: &Project,
    tree: &dyn Tree,
    options: &ProjectOptions,
    settings: &Settings,
) -> Checked {
    let all = cumigrate_lint::check_all(project, tree, options.cuda_version);
    let mut sources = Sources::new();
    add_sources(&mut sources, &all, project, tree);
    let (mut findings, suppressed) = suppression::apply(project, &sources, all);
    findings.sort_by(|one, other| (&one.path, one.span).cmp(&(&other.path, other.span)));
    add_sources(&mut sources, &findings, project, tree);
    let (findings, baselined) = known::set_aside(findings, &sources, settings);
    Checked { findings, suppressed, baselined, sources }
}

/// Whether the finding says that the run could not see all of its input.
pub fn is_failure_to_read(finding: &Finding) -> bool {
    finding.severity > Severity::Note && finding.rule.name == "unreadable-file"
}

fn add_sources(sources: &mut Sources, findings: &[Finding], project: &Project, tree: &dyn Tree) {
    let edits = findings.iter().flat_map(|finding| &finding.fix).flat_map(|fix| &fix.edits);
    let paths = findings.iter().map(|finding| &finding.path).chain(edits.map(|edit| &edit.path));
    let walked: FxHashMap<_, _> = project.files().iter().map(|it| (&it.path, &it.bytes)).collect();
    for path in paths {
        sources.entry(path.clone()).or_insert_with(|| {
            walked.get(path).map_or_else(|| tree.read(path).unwrap_or_default(), |&it| it.clone())
        });
    }
}
