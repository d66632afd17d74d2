//! `cumigrate [PATH...]`: list the findings, and change nothing.

use anyhow::Result;
use cumigrate_report::Reporter;
use cumigrate_report::exit;
use cumigrate_report::formats::statistics;
use cumigrate_report::record::RunRecord;
use cumigrate_report::terminal::say;
use cumigrate_rules::Severity;
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::discovery::discover;
use cumigrate_workspace::settings::Settings;
use cumigrate_workspace::text::count;
use cumigrate_workspace::{new_baselines, shards};
use itertools::Itertools;

use crate::args::Args;

pub fn run(args: &Args, settings: &Settings, mut report: Reporter) -> Result<u8> {
    let mut found = discover(settings, say);
    shards::keep_own(&mut found, settings);
    report.discovered(&found);
    found.projects.retain(|project| project.is_wanted(settings));
    if args.write_baseline {
        return write_baseline(&found.projects, report, settings);
    }
    for project in &found.projects {
        report
            .print(project, project.findings.iter().filter(|finding| settings.reports(finding)))?;
    }
    let run = report.finish()?;
    sum_up(&found.projects, &run, settings);
    Ok(run.exit_code)
}

/// A run that could not see everything would drop entries that still hold.
fn write_baseline(projects: &[Analysis], mut report: Reporter, settings: &Settings) -> Result<u8> {
    for project in projects {
        let unreadable = project.findings.iter().filter(|it| exit::for_finding(it) == exit::ERROR);
        report.print(project, unreadable.filter(|finding| settings.reports(finding)))?;
    }
    if report.status() == exit::CLEAN {
        new_baselines::write(projects, settings, |path, total| {
            let name = settings.show(path);
            say(&format!("Wrote {} to {name}.", count(total, "finding")));
            if settings.configs.of_file(path).baseline.is_none() {
                say(&format!(
                    "To use it, pass --baseline {name}, or set `baseline` in cumigrate.toml."
                ));
            }
        })?;
    } else {
        say("Wrote no baseline.");
    }
    Ok(report.finish()?.exit_code)
}

fn sum_up(projects: &[Analysis], run: &RunRecord, settings: &Settings) {
    let scripts = projects.iter().filter(|project| project.is_loose_script()).count();
    if run.without_cuda > 0 {
        say(&format!("Skipped {} without CUDA.", count(run.without_cuda, "project")));
    }
    let is_empty = run.exit_code == exit::CLEAN && run.without_cuda == 0;
    let checked = match (projects.len() - scripts, scripts) {
        (0, 0) if is_empty => return say(&settings.why_no_project()),
        (0, 0) => return,
        (projects, 0) => count(projects, "project"),
        (0, scripts) => count(scripts, "script"),
        (projects, scripts) => {
            format!("{} and {}", count(projects, "project"), count(scripts, "other script"))
        }
    };
    let findings = run.findings();
    let with = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let totals = [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .filter(|&severity| with(severity) > 0)
        .map(|severity| count(with(severity), severity.name()))
        .join(", ");
    let totals = match totals.as_str() {
        // A settings file or baseline that cannot be read hides findings.
        "" if run.exit_code == exit::ERROR => return,
        "" => "no findings",
        some => some,
    };
    say(&format!("Checked {checked}: {totals}."));

    let wants_migration = |project: &Analysis| {
        let mut warnings = project.findings.iter().filter(|it| it.severity == Severity::Warning);
        project.uses_findcuda
            && warnings.any(|finding| finding.fix.is_none() && settings.reports(finding))
            && settings.for_project(&project.entry).migrate
    };
    if projects.iter().any(wants_migration) {
        say("--diff shows the migration; --fix verifies and writes it.");
    }
    let [safe, risky] = statistics::fixable(&findings);
    if safe > 0 {
        say(&format!("--fix mends {}.", count(safe, "finding")));
    }
    if risky > 0 {
        say(&format!(
            "--fix --unsafe-fixes mends {} by changing the build.",
            count(risky, "finding")
        ));
    }
}
