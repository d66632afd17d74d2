//! `--format html`: one page that needs no other file. maud escapes all text that goes into it.

mod causes;
mod details;
mod evidence;

use cumigrate_workspace::settings::Mode;
use cumigrate_workspace::text::count;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::record::{ProjectRecord, RunRecord, Status};
use causes::Cause;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const CAUSES_IN_SIGHT: usize = 6;
/// The statuses of a change that was handed out, with or without a verification.
const PASSED: [Status; 2] = [Status::Pending, Status::Fixed];

/// From done to stuck, each with its class in the style sheet and what it means.
const STATUSES: [(Status, &str, &str); 8] = [
    (Status::Clean, "clean", "Nothing to change"),
    (Status::Fixed, "fixed", "Written by this run"),
    (Status::Pending, "pending", "Has a patch"),
    (Status::Findings, "findings", "Warnings or errors"),
    (Status::Unverified, "unverified", "Nothing could be compared"),
    (Status::Refused, "refused", "Needs work by hand"),
    (Status::Rejected, "rejected", "The build would change"),
    (Status::Error, "error", "The run met an error"),
];

pub fn page(run: &RunRecord) -> Markup {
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
                    (verification_notice(run))
                    (chart(run))
                    div.panels {
                        (ranking("Most common blockers", "blocker", &causes::ranked(&run.projects, causes::blockers)))
                        (ranking("Most common findings", "rule", &causes::ranked(&run.projects, causes::rules)))
                    }
                    (table(run))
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

/// How many projects of these statuses have a change, and how many of those were not verified.
fn changes(run: &RunRecord, statuses: &[Status]) -> (usize, usize) {
    let changed =
        run.projects.iter().filter(|it| statuses.contains(&it.status) && it.diff.is_some());
    let is_unverified =
        |it: &&ProjectRecord| it.verdict.as_ref().is_none_or(|it| it == "unverified");
    (changed.clone().count(), changed.filter(is_unverified).count())
}

fn verification_notice(run: &RunRecord) -> Markup {
    let (all, unverified) = changes(run, &PASSED);
    let headline = match (all, unverified) {
        (_, 0) => return html! {},
        (1, _) => "The change below was not verified.".to_owned(),
        _ if all == unverified => format!("None of the {all} changes was verified."),
        (_, 1) => format!("1 of the {all} changes was not verified."),
        _ => format!("{unverified} of the {all} changes were not verified."),
    };
    let advice = if run.mode == Mode::Fix {
        "Before you commit, run `cumigrate verify HEAD .` in each changed project to compare its \
         build before and after."
    } else {
        "Run `cumigrate --diff --verify=build` to build each project before and after its patch, \
         and compare the two."
    };
    html! { p.notice { b { (headline) } " " (prose(advice)) } }
}

fn chart(run: &RunRecord) -> Markup {
    let numbers = run.projects.iter().counts_by(|project| project.status as usize);
    let shares = STATUSES.iter().filter_map(|&(status, class, meaning)| {
        let meaning = match changes(run, &[status]) {
            _ if !PASSED.contains(&status) => meaning.to_owned(),
            (0, _) => meaning.to_owned(),
            (_, 0) => format!("{meaning}, verified"),
            (all, unverified) if all == unverified => format!("{meaning}, not verified"),
            (_, unverified) => format!("{meaning}, {unverified} not verified"),
        };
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

fn ranking(title: &str, filter: &str, causes: &[(Cause, usize)]) -> Markup {
    let most = causes.first().map_or(1, |&(_, projects)| projects);
    let list = |causes: &[(Cause, usize)]| {
        html! {
            @for (cause, projects) in causes {
                button.cause type="button" data-filter=(filter) value=(cause.name) {
                    span.label { (prose(&cause.label)) }
                    span.number { (count(*projects, "project")) }
                    @if let Some(help) = &cause.help { span.help.quiet { (prose(help)) } }
                    span.bar style={ "width:" (projects * 100 / most) "%" } {}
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

fn table(run: &RunRecord) -> Markup {
    let columns = [
        ("project", "Project"),
        ("status", "Status"),
        ("verdict", "Verdict"),
        ("findings", "Findings"),
        ("lines", "Lines"),
        ("blocker", "Blockers"),
    ];
    html! {
        section.card #projects {
            div.toolbar {
                h2 tabindex="-1" { "Projects" }
                span.quiet #matches role="status" {}
                @for filter in ["status", "blocker", "rule"] {
                    button.chip type="button" data-chosen=(filter) title="Remove this filter" hidden {}
                }
                button #clear type="button" hidden { "Clear filters" }
                input #search type="search" placeholder="Search paths, blockers and rules"
                    aria-label="Search projects";
            }
            table #table {
                thead { tr {
                    @for (key, title) in columns {
                        th class=(key) { button type="button" data-sort=(key) { (title) } }
                    }
                } }
                tbody #rows { @for project in &run.projects { (row(project)) } }
            }
            p.quiet #none hidden { "No project in this report matches." }
            button #more type="button" hidden {}
        }
    }
}

fn row(project: &ProjectRecord) -> Markup {
    let rank = STATUSES.iter().position(|it| it.0 == project.status).unwrap_or_default();
    let class = STATUSES[rank].1;
    let added: usize = project.changes.iter().map(|change| change.added).sum();
    let removed: usize = project.changes.iter().map(|change| change.removed).sum();
    let blockers = causes::blockers(project);
    let names = |causes: &[Cause]| causes.iter().map(|cause| &cause.name).join(" ");
    html! {
        tr data-path=(project.path) data-status=(class) data-blocker=(names(&blockers))
            data-rule=(names(&causes::rules(project))) data-terms=(causes::hidden_terms(project)) {
            td.project {
                button type="button" aria-expanded="false" {
                    span { @for part in project.path.split_inclusive('/') { (part) wbr; } }
                }
            }
            td.status data-key=(rank) { span.badge.(class) { (project.status.name()) } }
            @match &project.verdict {
                Some(verdict) => td.verdict { (verdict) },
                None => td.verdict.quiet { @if project.diff.is_some() { "not verified" } },
            }
            td.findings data-key=(project.findings.len()) {
                @if !project.findings.is_empty() { (project.findings.len()) }
            }
            td.lines data-key=(added + removed) {
                @if added + removed > 0 { ins { "+" (added) } " " del { "−" (removed) } }
            }
            td.blocker {
                @if !blockers.is_empty() {
                    ul { @for blocker in &blockers { li { (prose(&blocker.label)) } " " } }
                }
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
