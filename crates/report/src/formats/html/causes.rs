//! What many projects have in common: why they are stuck, and which rules they break.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cumigrate_rules::Severity;
use itertools::Itertools;

use super::evidence::Evidence;
use crate::record::{FindingRecord, ProjectRecord, Status};

const REFUSAL: &str = "cannot-migrate";

pub struct Cause {
    /// Stands for it in the page's address, and is the same in every report.
    pub name: String,
    pub label: String,
    pub help: Option<String>,
}

impl Cause {
    fn named(name: &str, help: Option<String>) -> Self {
        Self { name: name.to_owned(), label: format!("`{name}`"), help }
    }

    fn of_rule(name: &str) -> Self {
        Self::named(name, cumigrate_rules::rule(name).map(|rule| rule.summary.clone()))
    }

    /// For what has no name but its words, such as a verdict's obstacle.
    fn described(message: &str, help: Option<String>) -> Self {
        let label = without_paths(message);
        let words = label.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        let name = Some(words.format("-").to_string().to_lowercase()).filter(|it| !it.is_empty());
        Self { name: name.unwrap_or_else(|| "other".to_owned()), label, help }
    }

    fn of_refusal(finding: &FindingRecord) -> Self {
        match &finding.blocker {
            Some(name) => {
                // The finding's own help may speak of its project alone.
                let advice = cumigrate_rules::blockers::blocker(name).map(|it| &it.advice);
                let advice = advice.or(finding.help.as_ref());
                Self::named(name, advice.map(|it| format!("As in “{}”: {it}", finding.message)))
            }
            None if finding.rule != REFUSAL => Self::of_rule(&finding.rule),
            None => Self::described(&finding.message, finding.help.clone()),
        }
    }
}

/// Each cause with its number of projects, the most common first.
pub fn ranked(
    projects: &[ProjectRecord],
    causes_of: fn(&ProjectRecord) -> Vec<Cause>,
) -> Vec<(Cause, usize)> {
    let mut counted = BTreeMap::new();
    for cause in projects.iter().flat_map(causes_of) {
        counted.entry(cause.name.clone()).or_insert((cause, 0)).1 += 1;
    }
    counted.into_values().sorted_by_key(|&(_, projects)| Reverse(projects)).collect()
}

pub fn blockers(project: &ProjectRecord) -> Vec<Cause> {
    let causes = match project.status {
        Status::Clean | Status::Findings | Status::Pending | Status::Fixed => return Vec::new(),
        Status::Refused => refusals(project).map(Cause::of_refusal).collect_vec(),
        Status::Rejected | Status::Unverified => {
            let obstacles = Evidence::of(project).into_iter().flat_map(|it| it.blockers());
            obstacles.map(|(message, help)| Cause::described(&message, help)).collect()
        }
        Status::Error => project.error.iter().map(|it| Cause::described(it, None)).collect(),
    };
    if causes.is_empty() {
        let message = "it shares an edited file with a project that did not pass";
        return vec![Cause::described(message, None)];
    }
    causes.into_iter().unique_by(|cause| cause.name.clone()).collect()
}

pub fn rules(project: &ProjectRecord) -> Vec<Cause> {
    let names = project.findings.iter().map(|finding| finding.rule.as_str()).unique();
    // The blockers say more than the first, and nearly every migration has the second.
    let names = names.filter(|name| ![REFUSAL, "intended-difference"].contains(name));
    names.map(Cause::of_rule).collect()
}

/// What a search should find a project by, though its row does not show it.
pub fn hidden_terms(project: &ProjectRecord) -> String {
    let found = project.findings.iter().flat_map(|it| [&it.rule].into_iter().chain(&it.blocker));
    let fixed = project.fixed.iter().map(|it| &it.rule);
    found.chain(fixed).chain(refusals(project).map(|it| &it.message)).unique().join(" ")
}

fn refusals(project: &ProjectRecord) -> impl Iterator<Item = &FindingRecord> {
    let is_refusal = |it: &&FindingRecord| it.blocker.is_some() || it.severity == Severity::Error;
    project.findings.iter().filter(move |it| project.status == Status::Refused && is_refusal(it))
}

/// So that one cause in many projects reads alike.
fn without_paths(message: &str) -> String {
    let is_path = |word: &str| word.contains(['/', '\\']) && !word.contains('`');
    message.split(' ').map(|word| if is_path(word) { "…" } else { word }).join(" ")
}
