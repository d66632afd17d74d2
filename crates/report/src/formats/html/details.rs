//! All that is known of one project, shown when its row is opened.

use maud::{Markup, html};

use super::evidence::Evidence;
use super::prose;
use crate::record::{ExplanationRecord, FindingRecord, ProjectRecord};

const LONGEST_CODE: usize = 300;

pub fn of(project: &ProjectRecord) -> Markup {
    let evidence = Evidence::of(project);
    let sections = html! {
        @if let Some(error) = &project.error { h3 { "Error" } p { (error) } }
        @if !project.findings.is_empty() {
            h3 { "Findings" }
            ul.list { @for it in &project.findings { (finding(it)) } }
        }
        @if !project.fixed.is_empty() {
            h3 { "Fixes of rules" }
            ul.list {
                @for fix in &project.fixed {
                    li {
                        (prose(&fix.message)) @if !fix.safe { " (this fix changes the build)" }
                        div.quiet { (fix.path) " · " (fix.rule) }
                    }
                }
            }
        }
        @if let Some(evidence) = &evidence {
            h3 { "Evidence" } (evidence.show())
        } @else if project.diff.is_some() {
            h3 { "Evidence" } p.quiet { "None: this change was not verified." }
        }
        @if let Some(text) = &project.diff { h3 { "Diff" } (diff(text)) }
        @if !project.explanations.is_empty() {
            h3 { "Why these lines" }
            ul.list { @for it in &project.explanations { (explanation(it)) } }
        }
        @if let Some(summary) = &project.summary {
            h3 { "Summary for a pull request" }
            div.copyable {
                button.copy type="button" aria-live="polite" { "Copy" }
                details { summary { "Show the Markdown" } pre.text { (summary) } }
            }
        }
    };
    if sections.0.is_empty() {
        html! { p.quiet { "Nothing to report." } }
    } else {
        sections
    }
}

fn finding(finding: &FindingRecord) -> Markup {
    let code: String = finding.code.chars().take(LONGEST_CODE).collect();
    html! {
        li {
            span.severity.(finding.severity.name()) { (finding.severity.name()) }
            " " (prose(&finding.message))
            div.quiet {
                (finding.path) ":" (finding.start.line) " · " (finding.rule)
                @if let Some(blocker) = &finding.blocker { " · " code { "cumigrate explain " (blocker) } }
            }
            @if !code.is_empty() { pre.text { (code) @if code != finding.code { " …" } } }
            @if let Some(reason) = &finding.reason { div.quiet { (prose(reason)) } }
            @if let Some(help) = &finding.help { div { b { "Help: " } (prose(help)) } }
        }
    }
}

fn explanation(explanation: &ExplanationRecord) -> Markup {
    let ExplanationRecord { new, reason, old } = explanation;
    html! {
        li {
            pre.text { (new.code) }
            (prose(reason))
            div.quiet {
                (new.path) ":" (new.line)
                @if let Some(old) = old { " · stands for " (old.path) ":" (old.line) " " code { (old.code) } }
            }
        }
    }
}

fn diff(text: &str) -> Markup {
    html! {
        pre.diff {
            @for line in text.lines() {
                @if line.starts_with("+++ b/") || line.starts_with("--- a/") {
                    b { (line) }
                } @else if line.starts_with('+') {
                    ins { (line) }
                } @else if line.starts_with('-') {
                    del { (line) }
                } @else if line.starts_with('@') {
                    i { (line) }
                } @else {
                    (line) "\n"
                }
            }
        }
    }
}
