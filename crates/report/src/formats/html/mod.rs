//! `--format html`: one page that needs no other file. maud escapes all text that goes into it.

mod causes;
mod details;
mod evidence;

use cumigrate_workspace::settings::Mode;
use cumigrate_workspace::text::count;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::record::{ProjectRecord, RunRecord, Status};
use causes::{Cause, Causes};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const CAUSES_IN_SIGHT: usize = 6;

/// From done to stuck, each with its class in the style sheet and what it means.
const STATUSES: [(Status, &str, &str); 8] = [
    (Status::Clean, "clean", "Nothing to change"),
    (Status::Fixed, "fixed", "Written by this run"),
    (Status::Pending, "pending", "A patch is ready"),
    (Status::Findings, "findings", "Warnings or errors"),
    (Status::Unverified, "unverified", "Nothing could be compared"),
    (Status::Refused, "refused", "Needs work by hand"),
    (Status::Rejected, "rejected", "The build would change"),
    (Status::Error, "error", "The run met an error"),
];

pub fn page(run: &RunRecord) -> Markup {
    let causes = Causes::of(run);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "CUDA migration report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                (heading(run))
                @if !run.projects.is_empty() {
                    (chart(run))
                    div.panels {
                        (ranking("Most common blockers", &causes.blockers))
                        (ranking("Most common findings", &causes.rules))
                    }
                    (table(run, &causes))
                    script type="module" { (PreEscaped(include_str!("page.js"))) }
                }
            }
        }
    }
}

fn heading(run: &RunRecord) -> Markup {
    let what = match run.mode {
        Mode::Lint => "Linted",
        Mode::Diff => "Planned",
        Mode::Fix => "Ran --fix on",
    };
    html! {
        header {
            h1 { "CUDA migration report" }
            p.quiet {
                (what) " " (count(run.projects.len(), "project"))
                @if let Some(shard) = run.shard { " of shard " (shard.to_string()) }
                @if run.without_cuda > 0 { ", and skipped " (run.without_cuda) " without CUDA" }
                ". "
                @match run.mode {
                    Mode::Lint => "A run with --diff shows which can be migrated.",
                    Mode::Diff => "No project was changed.",
                    Mode::Fix => "",
                }
            }
        }
        @if !run.errors.is_empty() {
            details.alert open[run.errors.len() <= CAUSES_IN_SIGHT] {
                summary { "This run had " (count(run.errors.len(), "error")) }
                ul { @for error in &run.errors { li { (error) } } }
            }
        }
    }
}

fn chart(run: &RunRecord) -> Markup {
    let numbers = run.projects.iter().counts_by(|project| project.status as usize);
    let shares = STATUSES.iter().filter_map(|&(status, class, meaning)| {
        Some((status.name(), class, meaning, *numbers.get(&(status as usize))?))
    });
    let percent = |number: usize| match (number * 100 + run.projects.len() / 2) / run.projects.len()
    {
        0 => "<1%".to_owned(),
        100 if number < run.projects.len() => ">99%".to_owned(),
        whole => format!("{whole}%"),
    };
    html! {
        section {
            div.chart role="img" aria-label=(run.totals()) {
                @for (name, class, _, number) in shares.clone() {
                    span class=(class) style={ "flex-grow:" (number) } title={ (number) " " (name) } {}
                }
            }
            div.tiles {
                @for (name, class, meaning, number) in shares {
                    button.tile.(class) type="button" data-filter="status" value=(class) {
                        span.share { strong { (number) } " " span.quiet { (percent(number)) } }
                        span.name.label { (name) }
                        span.quiet { (meaning) }
                    }
                }
            }
        }
    }
}

fn ranking(title: &str, causes: &[Cause]) -> Markup {
    let most = causes.first().map_or(1, |cause| cause.projects);
    let list = |causes: &[Cause]| {
        html! {
            @for cause in causes {
                button.cause type="button" data-filter="cause" value=(cause.id) {
                    span.label { (prose(&cause.label)) }
                    span.number { (count(cause.projects, "project")) }
                    @if let Some(help) = &cause.help { span.help.quiet { (prose(help)) } }
                    span.bar style={ "width:" (cause.projects * 100 / most) "%" } {}
                }
            }
        }
    };
    let (first, rest) = causes.split_at(causes.len().min(CAUSES_IN_SIGHT));
    html! {
        @if !causes.is_empty() {
            section.card {
                h2 { (title) }
                (list(first))
                @if !rest.is_empty() { details { summary { (rest.len()) " more" } (list(rest)) } }
            }
        }
    }
}

fn table(run: &RunRecord, causes: &Causes) -> Markup {
    let columns = [
        ("project", "Project"),
        ("status", "Status"),
        ("verdict", "Verdict"),
        ("findings", "Findings"),
        ("lines", "Lines"),
        ("blocker", "Blocker"),
    ];
    html! {
        section.card #projects {
            div.toolbar {
                h2 { "Projects" }
                span.quiet #matches role="status" {}
                span #chosen {}
                button #clear type="button" hidden { "Clear filters" }
                input #search type="search" placeholder="Filter by path, verdict or blocker"
                    aria-label="Filter projects";
            }
            div.scroll {
                table #table {
                    thead { tr {
                        @for (key, title) in columns {
                            th class=(key) { button type="button" data-sort=(key) { (title) } }
                        }
                    } }
                    tbody #rows { @for project in &run.projects { (row(project, causes)) } }
                }
            }
            button #more type="button" hidden {}
        }
    }
}

fn row(project: &ProjectRecord, causes: &Causes) -> Markup {
    let rank = STATUSES.iter().position(|it| it.0 == project.status).unwrap_or_default();
    let class = STATUSES[rank].1;
    let added: usize = project.changes.iter().map(|change| change.added).sum();
    let removed: usize = project.changes.iter().map(|change| change.removed).sum();
    let blockers = causes::blockers(project);
    html! {
        tr data-status=(class) data-cause=(causes.ids_of(project).join(" ")) {
            td.project {
                button type="button" aria-expanded="false" {
                    span { @for part in project.path.split_inclusive('/') { (part) wbr; } }
                }
            }
            td data-key=(rank) { span.badge.(class) { (project.status.name()) } }
            @match &project.verdict {
                Some(verdict) => td { (verdict) },
                None => td.quiet { @if project.diff.is_some() { "not verified" } },
            }
            td.findings data-key=(project.findings.len()) {
                @if !project.findings.is_empty() { (project.findings.len()) }
            }
            td.lines data-key=(added + removed) {
                @if added + removed > 0 { ins { "+" (added) } " " del { "−" (removed) } }
            }
            td.blocker {
                @if let Some((label, _)) = blockers.first() { (prose(label)) }
                @if blockers.len() > 1 { span.quiet { " and " (blockers.len() - 1) " more" } }
            }
            template { tr.details { td colspan="6" { (details::of(project)) } } }
        }
    }
}

/// A message, with what it puts in backticks as code.
fn prose(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return html! { (text) };
    }
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}
