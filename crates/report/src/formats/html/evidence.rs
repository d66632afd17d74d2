//! A verification's JSON report, as far as the page shows it. After a merge, that is all there is.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};
use serde::Deserialize;

use super::prose;
use crate::record::ProjectRecord;

const MOST_DIFFERENCES: usize = 40;
const MOST_ITEMS: usize = 6;

#[derive(Deserialize)]
pub struct Evidence {
    verdict: String,
    obstacle: Option<String>,
    tools: Option<Tools>,
    configurations: Vec<Configuration>,
    differences: Vec<Difference>,
    intended: Vec<String>,
    notes: Vec<String>,
    unreached: Vec<Lines>,
    edited_lines: Option<Coverage>,
    #[serde(default)]
    stand_ins: Vec<String>,
    logs: Option<String>,
}

#[derive(Deserialize)]
struct Coverage {
    ran: usize,
    total: usize,
}

#[derive(Deserialize)]
struct Tools {
    cmake: String,
    nvcc: String,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    level: String,
    verdict: String,
    compared: BTreeMap<String, usize>,
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    side: String,
    step: String,
    errors: Vec<String>,
    cure: Option<String>,
}

#[derive(Deserialize)]
struct Difference {
    aspect: String,
    before: Option<String>,
    after: Option<String>,
    places: Vec<BTreeMap<String, Option<String>>>,
    origins: Vec<Lines>,
    cure: Option<String>,
}

#[derive(Deserialize)]
struct Lines {
    side: String,
    path: String,
    line: usize,
}

impl Evidence {
    pub fn of(project: &ProjectRecord) -> Option<Self> {
        Self::deserialize(project.verification.as_ref()?).ok()
    }

    /// Each with what to do about it. Empty if the verdict stands in nobody's way.
    pub fn blockers(&self) -> Vec<(String, Option<String>)> {
        match self.verdict.as_str() {
            "differs" => {
                let each = self.differences.iter();
                each.map(|it| (format!("the builds differ: {}", it.aspect), it.cure.clone()))
                    .collect()
            }
            "broken" => vec![("the migrated project fails where the old does not".into(), None)],
            _ => (self.obstacle.iter())
                .map(|obstacle| match obstacle.split_once("; ") {
                    Some((cause, help)) => (cause.to_owned(), Some(help.to_owned())),
                    None => (obstacle.clone(), None),
                })
                .collect(),
        }
    }

    pub fn show(&self) -> Markup {
        let failures = self.configurations.iter().flat_map(|it| &it.failures);
        let unseen = self.differences.len().saturating_sub(MOST_DIFFERENCES);
        html! {
            p {
                "The verdict is " b { (self.verdict) }
                @if let Some(it) = &self.tools { ", with nvcc " (it.nvcc) " and CMake " (it.cmake) }
                @if let Some(obstacle) = &self.obstacle { ": " (prose(obstacle)) }
                "."
                @if let Some(it) = &self.edited_lines { " " (it.ran) " of " (it.total) " edited lines ran." }
            }
            @if !self.configurations.is_empty() { (self.configurations()) }
            ul.list {
                @for it in self.differences.iter().take(MOST_DIFFERENCES) { (it.show()) }
                @if unseen > 0 { li.quiet { (unseen) " more differences are in the JSON report." } }
                @for it in failures.unique_by(|it| (&it.side, &it.errors)) {
                    li {
                        span.severity.warning { "failure" }
                        " the " (it.side) " side, in its " (it.step) " step"
                        pre.text { (it.errors.iter().take(MOST_ITEMS).join("\n")) }
                        @if let Some(cure) = &it.cure { div.quiet { (cure) } }
                    }
                }
                @for it in &self.stand_ins { li { span.severity.note { "stand-in" } " for " (it) } }
                @for it in &self.intended { li { span.severity.note { "intended" } " " (prose(it)) } }
                @for it in &self.notes { li { span.severity.note { "note" } " " (prose(it)) } }
                @if !self.unreached.is_empty() {
                    li {
                        span.severity.note { "note" }
                        " no configuration ran the edits at " (locations(&self.unreached))
                    }
                }
            }
            @if let Some(logs) = &self.logs { p.quiet { "Logs: " (logs) } }
        }
    }

    fn configurations(&self) -> Markup {
        let compared = |configuration: &Configuration| {
            let counts = configuration.compared.iter().filter(|&(_, &number)| number > 0);
            counts.map(|(what, number)| format!("{}: {number}", what.replace('_', " "))).join(", ")
        };
        html! {
            table.inner {
                tr { th { "Configuration" } th { "Level" } th { "Verdict" } th { "Compared" } }
                @for it in &self.configurations {
                    tr { td { (it.name) } td { (it.level) } td { (it.verdict) } td { (compared(it)) } }
                }
            }
        }
    }
}

impl Difference {
    fn show(&self) -> Markup {
        let places = self.places.iter().map(|place| place.values().flatten().rev().join(" "));
        let places = places.filter(|place| !place.is_empty()).take(MOST_ITEMS).join(", ");
        html! {
            li {
                span.severity.error { "difference" } " "
                @match (&self.before, &self.after) {
                    (Some(before), Some(after)) => {
                        (self.aspect) " " code { (before) } " became " code { (after) }
                    }
                    (Some(before), None) => { "lost " (self.aspect) " " code { (before) } }
                    (None, after) => {
                        "gained " (self.aspect) " " code { (after.as_deref().unwrap_or_default()) }
                    }
                }
                @if !places.is_empty() { div.quiet { "in " (places) } }
                div.quiet { (locations(&self.origins)) }
                @if let Some(cure) = &self.cure { div.quiet { (cure) } }
            }
        }
    }
}

fn locations(all: &[Lines]) -> String {
    all.iter().map(|it| format!("{}:{} ({})", it.path, it.line, it.side)).join(", ")
}
