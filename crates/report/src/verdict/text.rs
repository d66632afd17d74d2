//! A report for people. The verdict comes last, where the eye is when the builds end.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use codespan_reporting::term::termcolor::{Buffer, Color};
use cumigrate_verify::{Comparison, Difference, Failure, Level, Lines, Report, Step, Verdict};
use cumigrate_workspace::text::count;
use itertools::Itertools;

use crate::terminal::{labelled, printable};

const MOST_DIFFERENCES: usize = 40;
const MOST_ITEMS: usize = 4;

pub fn write(out: &mut Buffer, report: &Report, logs: Option<&Path>) -> Result<()> {
    let line = |out: &mut Buffer, text: &str| writeln!(out, "{}", printable(text));

    for difference in report.differences.iter().take(MOST_DIFFERENCES) {
        labelled(out, "difference", Color::Red, &difference.name())?;
        details(difference, report).iter().try_for_each(|it| line(out, &format!("  {it}")))?;
    }
    for aspect in
        report.differences.iter().map(|difference| difference.aspect).unique_by(|it| it.cure())
    {
        labelled(out, "help", Color::Cyan, &format!("{}: {}", aspect.name(), aspect.cure()))?;
    }
    if !report.differences.is_empty() {
        let help = "to accept a difference, name it under [[verify.accept]] in cumigrate.toml";
        labelled(out, "help", Color::Cyan, help)?;
    }
    if report.differences.len() > MOST_DIFFERENCES {
        let rest = count(report.differences.len() - MOST_DIFFERENCES, "more difference");
        line(out, &format!("{rest}; `cumigrate verify --format json` lists all"))?;
    }
    for (failure, comparison) in failures(report) {
        labelled(out, "failure", Color::Yellow, &failure_heading(failure, comparison))?;
        for error in failure.errors.iter().take(MOST_ITEMS) {
            line(out, &format!("  {error}"))?;
        }
        failure.cure.iter().try_for_each(|cure| labelled(out, "help", Color::Cyan, cure))?;
    }
    accepted(report).try_for_each(|it| labelled(out, "accepted", Color::Yellow, &it))?;
    for stand_in in &report.stand_ins {
        labelled(out, "stand-in", Color::Cyan, &format!("for {stand_in}"))?;
    }
    for intended in &report.intended {
        labelled(out, "intended", Color::Cyan, intended.description())?;
    }
    for caveat in &report.caveats {
        labelled(out, "note", Color::Cyan, caveat)?;
    }
    if let Some(unreached) = unreached(report) {
        labelled(out, "note", Color::Cyan, &unreached)?;
    }

    let color = match report.verdict {
        Verdict::Identical | Verdict::SameCommands | Verdict::Builds => Color::Green,
        Verdict::Unverified => Color::Yellow,
        Verdict::Differs | Verdict::Broken => Color::Red,
    };
    labelled(out, "verdict", color, &format!("{}{}", report.verdict.name(), reservation(report)))?;
    let obstacle = report.obstacle.iter().cloned().chain(neither_builds(report));
    let summaries = report.comparisons.iter().map(summary);
    let logs = logs.map(|folder| format!("logs: {}", folder.display()));
    for text in obstacle.chain(summaries).chain(coverage(report)).chain(tools(report)).chain(logs) {
        line(out, &format!("  {text}"))?;
    }
    Ok(())
}

/// Why the verdict is no better, in sentences for a pull request.
pub fn reasons(report: &Report) -> Vec<String> {
    let code = |text: &str| format!("`{}`", text.replace('`', "'"));
    let mut reasons = report
        .obstacle
        .iter()
        .cloned()
        .chain(neither_builds(report))
        .map(|it| format!("Cause: {it}"))
        .collect_vec();
    for difference in report.differences.iter().take(MOST_DIFFERENCES) {
        let details =
            details(difference, report).iter().map(|detail| format!("; {detail}")).join("");
        reasons.push(format!("Difference: {}{details}", code(&difference.name())));
    }
    let rest = report.differences.len().saturating_sub(MOST_DIFFERENCES);
    reasons.extend((rest > 0).then(|| count(rest, "more difference")));
    reasons.extend(
        report.differences.iter().map(|it| format!("To try: {}", it.aspect.cure())).unique(),
    );
    for (failure, comparison) in failures(report) {
        let errors = failure.errors.iter().take(MOST_ITEMS).map(|error| code(error)).join(", ");
        reasons.push(format!("Failure: {}: {errors}", failure_heading(failure, comparison)));
        reasons.extend(failure.cure.iter().map(|cure| format!("To try: {cure}")));
    }
    reasons
}

fn failures(report: &Report) -> impl Iterator<Item = (&Failure, &Comparison)> {
    let all = (report.comparisons.iter())
        .flat_map(|comparison| comparison.failures.iter().map(move |it| (it, comparison)));
    all.unique_by(|(it, _)| (it.side.name(), &it.errors))
}

fn neither_builds(report: &Report) -> Option<String> {
    let fails_twice = |it: &&Comparison| {
        it.failures.iter().filter(|it| it.step == Step::Build && !it.timed_out).count() == 2
    };
    let comparison = report.comparisons.iter().find(fails_twice)?;
    Some(format!("neither side builds ({}), so no binaries were compared", comparison.name))
}

pub fn coverage(report: &Report) -> Option<String> {
    let lines = report.edited_lines.filter(|lines| lines.total > 0)?;
    Some(format!("{} of {} ran", lines.ran, count(lines.total, "edited line")))
}

/// One sentence for each accepted difference.
pub fn accepted(report: &Report) -> impl Iterator<Item = String> {
    report.accepted.iter().map(|(difference, reason)| {
        let (name, reason) =
            (difference.name().replace('`', "'"), reason.trim().trim_end_matches('.'));
        format!("`{name}`, because: {reason}")
    })
}

/// What follows the verdict's name, which alone would claim too much.
pub fn reservation(report: &Report) -> String {
    match report.accepted.len() {
        0 => String::new(),
        number => format!(", but for {}", count(number, "accepted difference")),
    }
}

fn details(difference: &Difference, report: &Report) -> Vec<String> {
    let by_target = difference.places.iter().chunk_by(|place| &place.target);
    let places = by_target.into_iter().filter_map(|(target, places)| {
        let items = places.map(|it| {
            it.source.iter().cloned().chain(it.symbol.as_deref().map(demangled)).join(" ")
        });
        let items = some_of(items.filter(|item| !item.is_empty()).collect()).join(", ");
        let place = target.iter().chain([&items]).filter(|it| !it.is_empty()).join(": ");
        (!place.is_empty()).then(|| format!("in {place}"))
    });
    let mut details = some_of(places.collect());
    if difference.configurations.len() < report.comparisons.len() {
        details.push(format!("seen with {}", difference.configurations.join("; ")));
    }
    let origins = difference.origins.iter();
    details.extend(
        origins.map(|it| format!("{}:{} ({})", it.path.display(), it.first, it.side.name())),
    );
    details
}

/// A name that is not mangled, or has a masked part, stays as it is.
fn demangled(symbol: &str) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|it| it.demangle().ok()).unwrap_or_else(|| symbol.to_owned())
}

fn some_of(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MOST_ITEMS + 1 {
        let rest = items.split_off(MOST_ITEMS).len();
        items.push(format!("and {rest} more"));
    }
    items
}

fn failure_heading(failure: &Failure, comparison: &Comparison) -> String {
    let what = match failure.step {
        Step::Consume => "linking against its installation".to_owned(),
        step => format!("its {} step", step.name()),
    };
    let how = if failure.timed_out { "ran out of time in" } else { "failed in" };
    format!("the {} side {how} {what} ({})", failure.side.name(), comparison.name)
}

pub fn unreached(report: &Report) -> Option<String> {
    let edits = report.unreached.iter().map(location).join(", ");
    (!edits.is_empty()).then(|| format!("no configuration ran the edits at {edits}"))
}

fn location(lines: &Lines) -> String {
    let Lines { side, path, first, last } = lines;
    let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
    format!("{}:{range} ({})", path.display(), side.name())
}

pub fn summary(comparison: &Comparison) -> String {
    let counts = comparison.counts;
    let compared = [
        (counts.nvcc_commands, "nvcc command"),
        (counts.host_commands, "host compile"),
        (counts.links, "link"),
        (counts.artifacts, "built file"),
        (counts.device_functions, "device function"),
        (counts.tests, "test"),
        (counts.consumers, "consumer"),
    ];
    let compared = compared.into_iter().filter(|&(number, _)| number > 0);
    let compared = compared.map(|(number, noun)| count(number, noun)).join(", ");
    let extent = match comparison.level {
        _ if compared.is_empty() => return format!("{}: nothing compared", comparison.name),
        _ if !comparison.reached_cuda => ", no CUDA code",
        Level::Configure => ", commands only",
        Level::Build | Level::Test => "",
    };
    format!("{}{extent}: compared {compared}", comparison.name)
}

pub fn tools(report: &Report) -> Option<String> {
    let versions = report.versions.as_ref()?;
    let generator = report.comparisons.iter().find_map(|it| it.generator.as_ref());
    let generator = generator.map(|name| format!(", {name}")).unwrap_or_default();
    Some(format!("with nvcc {}, CMake {}{generator}", versions.nvcc, versions.cmake))
}
