//! `cumigrate [PATH...]`: list the findings, and change nothing.

use anyhow::Result;
use cumigrate_rules::Severity;
use itertools::Itertools;

use crate::discovery::discover;
use crate::exit;
use crate::report::Report;
use crate::settings::Settings;
use crate::terminal::{count, say};

pub fn run(settings: &Settings) -> Result<u8> {
    let mut report = Report::new(settings);
    let mut found = discover(&settings.paths, settings);
    for error in &found.errors {
        report.error(error);
    }
    found.projects.retain(|project| project.is_wanted(settings));
    for project in &found.projects {
        report
            .print(project, project.findings.iter().filter(|finding| settings.reports(finding)))?;
    }

    let scripts = found.projects.iter().filter(|project| project.is_loose_script()).count();
    let checked = match (found.projects.len() - scripts, scripts) {
        (projects, 0) => count(projects, "project"),
        (0, scripts) => count(scripts, "script"),
        (projects, scripts) => {
            format!("{} and {}", count(projects, "project"), count(scripts, "other script"))
        }
    };
    let run = report.finish()?;
    let findings = run.findings();
    let with = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let totals = [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .filter(|&severity| with(severity) > 0)
        .map(|severity| count(with(severity), severity.name()))
        .join(", ");
    if !totals.is_empty() {
        say(&format!("Checked {checked}: {totals}."));
    } else if !found.projects.is_empty() {
        say(&format!("Checked {checked}: no findings."));
    } else if run.exit_code == exit::CLEAN {
        say("Found no CMake project.");
    }
    if with(Severity::Warning) > 0 {
        say("--diff shows the migration; --fix verifies and writes it.");
    }
    Ok(run.exit_code)
}
