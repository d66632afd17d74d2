//! What many projects have in common: why they are stuck, and which rules they break.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cumigrate_rules::Severity;
use itertools::Itertools;

use super::evidence::Evidence;
use crate::record::{ProjectRecord, RunRecord, Status};

/// What it is, and what to do about it.
type Described = (String, Option<String>);

pub struct Cause {
    /// Stands for it in the page's filter.
    pub id: usize,
    pub label: String,
    pub help: Option<String>,
    pub projects: usize,
}

/// Both lists begin with the most common.
pub struct Causes {
    pub blockers: Vec<Cause>,
    pub rules: Vec<Cause>,
    ids: BTreeMap<String, usize>,
}

impl Causes {
    pub fn of(run: &RunRecord) -> Self {
        let mut ids = BTreeMap::new();
        let mut rank = |of_project: fn(&ProjectRecord) -> Vec<Described>| {
            let mut causes = BTreeMap::<String, Cause>::new();
            for (label, help) in run.projects.iter().flat_map(of_project) {
                let next = ids.len();
                let id = *ids.entry(label.clone()).or_insert(next);
                let cause = Cause { id, label: label.clone(), help, projects: 0 };
                causes.entry(label).or_insert(cause).projects += 1;
            }
            causes.into_values().sorted_by_key(|cause| Reverse(cause.projects)).collect()
        };
        Self { blockers: rank(blockers), rules: rank(rules), ids }
    }

    pub fn ids_of(&self, project: &ProjectRecord) -> impl Iterator<Item = usize> {
        blockers(project).into_iter().chain(rules(project)).map(|(label, _)| self.ids[&label])
    }
}

pub fn blockers(project: &ProjectRecord) -> Vec<Described> {
    let reasons = match project.status {
        Status::Clean | Status::Findings | Status::Pending | Status::Fixed => return Vec::new(),
        Status::Refused => {
            let errors = project.findings.iter().filter(|it| it.severity == Severity::Error);
            errors.map(|finding| (finding.message.clone(), finding.help.clone())).collect()
        }
        Status::Rejected | Status::Unverified => {
            Evidence::of(project).map(|evidence| evidence.blockers()).unwrap_or_default()
        }
        Status::Error => project.error.iter().map(|error| (error.clone(), None)).collect(),
    };
    if reasons.is_empty() {
        return vec![(
            "it shares an edited file with a project that did not pass".to_owned(),
            None,
        )];
    }
    let general = reasons.into_iter().map(|(reason, help)| (without_paths(&reason), help));
    general.unique_by(|(reason, _)| reason.clone()).collect()
}

fn rules(project: &ProjectRecord) -> Vec<Described> {
    let names = project.findings.iter().map(|finding| &finding.rule).unique();
    // The blockers say more than the first, and nearly every migration has the second.
    let names =
        names.filter(|name| !["cannot-migrate", "intended-difference"].contains(&name.as_str()));
    let summary = |name| cumigrate_rules::rule(name).map(|rule| rule.summary.clone());
    names.map(|name| (format!("`{name}`"), summary(name))).collect()
}

/// So that one cause in many projects reads alike.
fn without_paths(message: &str) -> String {
    let is_path = |word: &str| word.contains(['/', '\\']) && !word.contains('`');
    message.split(' ').map(|word| if is_path(word) { "…" } else { word }).join(" ")
}
