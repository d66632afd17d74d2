//! `cumigrate [PATH...]`: list the findings, and change nothing.

use anyhow::Result;
use cumigrate_rules::Severity;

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
    let totals = report.totals();
    if !totals.is_empty() {
        say(&format!("Checked {checked}: {totals}."));
    } else if !found.projects.is_empty() {
        say(&format!("Checked {checked}: no findings."));
    } else if report.status() == exit::CLEAN && !settings.paths.is_empty() {
        say("Found no CMake project.");
    }
    if report.count(Severity::Warning) > 0 {
        say("--diff shows the migration; --fix verifies and writes it.");
    }
    Ok(report.status())
}
