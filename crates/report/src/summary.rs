//! One project's migration in Markdown, for the description of a pull request.

use std::path::Path;

use cumigrate_lint::Finding;
use cumigrate_migrate::{Explanation, Line, Migration, Overview, Progress};
use cumigrate_verify::Verdict;
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::paths;
use cumigrate_workspace::text::count;
use itertools::Itertools;

use crate::patch::FileDiff;
use crate::terminal::printable;
use crate::verdict::{Outcome, text};

/// `verified` are the outcomes of its stages, and none if it was not verified.
pub fn markdown(project: &Analysis, migration: &Migration, verified: &[Outcome]) -> String {
    let overview = &migration.overview;
    let (revived, intended) =
        migration.notes.split_at(migration.revival.as_ref().map_or(0, |it| it.notes.len()));

    let fixed = project.fixes.applied.iter().map(|fix| {
        let kind = if fix.safe { "Fixed" } else { "Fixed, which changes the build" };
        format!("{kind}: {} ({})", prose(&fix.message), code(&fix.path))
    });
    let toolkit = migration.revival.as_ref().map(|it| it.toolkit.to_string()).unwrap_or_default();
    let sections = [
        section(
            "What changed",
            overview
                .changes
                .iter()
                .map(|it| prose(it))
                .chain(fixed)
                .chain([files(project, migration)]),
        ),
        section(
            &format!("Changed on purpose for CUDA {toolkit}"),
            revived.iter().map(|it| note(project, it)),
        ),
        section(
            "Changed on purpose by the modern style",
            migration.modernisation.iter().flat_map(|it| &it.notes).map(|it| note(project, it)),
        ),
        section("Why these lines", reasons(project, &migration.explanations)),
        section(
            "Intended differences",
            intended.iter().filter(|it| !Overview::repeats(it)).map(|it| note(project, it)),
        ),
        traced(project, migration),
        builders(overview),
        migration.comparison.as_ref().map(|it| comparison(project, it)),
        Some(verdict(overview, verified)),
    ];
    let title = match migration.step {
        Some(Progress { moved, left }) => {
            format!("Move {moved} of {} to first-class CUDA", count(moved + left, "FindCUDA call"))
        }
        None if project.fixes.migrates => "Move from FindCUDA to first-class CUDA".to_owned(),
        None => "Fix the CUDA build scripts".to_owned(),
    };
    printable(&format!("## {title}\n\n{}", sections.iter().flatten().join("\n")))
}

fn section(title: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let list = list(items);
    (!list.is_empty()).then(|| format!("### {title}\n\n{list}"))
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| ["- ", &item, "\n"].concat()).collect()
}

fn files(project: &Analysis, migration: &Migration) -> String {
    let each = migration.changes.iter().map(|change| {
        let (added, removed) = FileDiff::new(change).size();
        format!("{} (+{added} -{removed})", code(&shown(project, &change.path)))
    });
    format!("{}: {}.", count(migration.changes.len(), "file"), each.format(", "))
}

fn shown(project: &Analysis, path: &Path) -> String {
    paths::relative(path, &project.repository.top)
}

fn note(project: &Analysis, note: &Finding) -> String {
    let before = project.sources.get(&note.path).and_then(|bytes| bytes.get(..note.span.start));
    let line = before.unwrap_or_default().split(|&byte| byte == b'\n').count();
    format!(
        "{}: {}.",
        code(&format!("{}:{line}", shown(project, &note.path))),
        prose(&note.message)
    )
}

/// Each reason once, with the first line that it is about.
fn reasons(project: &Analysis, explanations: &[Explanation]) -> impl Iterator<Item = String> {
    let line = |it: &Line| {
        format!(
            "{} {}",
            code(&format!("{}:{}", shown(project, &it.path), it.number)),
            code(&it.short_text())
        )
    };
    let counts = explanations.iter().counts_by(|it| it.reason);
    explanations.iter().unique_by(|it| it.reason).map(move |it| {
        let others = counts[it.reason] - 1;
        let others = if others > 0 { format!(" and {others} more") } else { String::new() };
        let old = it.old.as_ref().map(|old| format!(" It stands for {}.", line(old)));
        format!("{}{others}: {}{}", line(&it.new), prose(it.reason), old.unwrap_or_default())
    })
}

fn traced(project: &Analysis, migration: &Migration) -> Option<String> {
    let facts = list(migration.traced.iter().map(|it| note(project, it)));
    let settings = |all: &Vec<String>| code(&all.iter().map(|it| format!("-D{it}")).join(" "));
    let configurations = project.observations.configurations.iter().map(settings).join(", ");
    (!facts.is_empty()).then(|| {
        format!("### Learned from a trace\n\nThese hold only for what was traced: {configurations}.\n\n{facts}")
    })
}

fn builders(overview: &Overview) -> Option<String> {
    let rows = overview.settings.iter().map(|setting| {
        let new = setting.new.as_deref().map_or_else(|| "the same".to_owned(), code);
        format!("| {} | {new} |", code(&setting.old))
    });
    Some(format!(
        "### For builders\n\nBuilding with CUDA takes CMake {} or newer, and a new build folder.\n\n\
         | Before | Now |\n|---|---|\n{}\n",
        overview.cmake.as_ref()?,
        rows.format("\n")
    ))
}

fn comparison(project: &Analysis, comparison: &cumigrate_migrate::Comparison) -> String {
    let answer = if comparison.doubts.is_empty() {
        "**same**: worked out from the scripts, the commands agree in every configuration.\n"
            .to_owned()
    } else {
        let doubts = list(comparison.doubts.iter().map(|it| note(project, it)));
        let is_accepted = |it: &Finding| it.message.ends_with("which is accepted");
        let further = if comparison.doubts.iter().any(is_accepted) { " unaccepted" } else { "" };
        format!(
            "**unknown**: the scripts show no{further} difference, and leave this to a real build.\n\n{doubts}"
        )
    };
    format!("### Comparison of the scripts\n\n{answer}")
}

fn verdict(overview: &Overview, verified: &[Outcome]) -> String {
    let Some(last) = verified.last() else {
        let caveats = list(overview.caveats.iter().map(|it| prose(it) + "."));
        return format!("### Verdict\n\nNot verified: no real build was compared.\n\n{caveats}")
            .trim_end()
            .to_owned()
            + "\n";
    };
    let meaning = match last.report.verdict {
        Verdict::Identical => "both versions build, with the same commands and device code",
        Verdict::SameCommands => "the build commands match; no binaries were compared",
        Verdict::Builds => "the new version builds, and the old one does not",
        Verdict::Differs => "the builds differ",
        Verdict::Broken => "the new version fails, and not as the old one does",
        Verdict::Unverified => "nothing could be compared",
    };
    let evidence = verified.iter().flat_map(Outcome::evidence).unique();
    format!(
        "### Verdict\n\n**{}**: {meaning}{}.\n\n{}",
        last.report.verdict.name(),
        text::reservation(&last.report),
        list(evidence.map(|it| prose(&it) + "."))
    )
}

/// Text as a code span, whatever backticks it holds.
fn code(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", text.replace('\n', " "))
}

/// A message, in which only backticks mean anything: the rest may be a project's text.
fn prose(message: &str) -> String {
    let parts = message.split('`').enumerate().map(|(index, part)| match index % 2 {
        _ if part.is_empty() => String::new(),
        1 => code(part),
        _ => part.chars().fold(String::new(), |mut text, character| {
            if r"\*[]<>&|~#$@".contains(character)
                || character == '_' && !text.ends_with(char::is_alphanumeric)
            {
                text.push('\\');
            }
            text.push(if character == '\n' { ' ' } else { character });
            text
        }),
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_text_stays_text() {
        assert_eq!(prose("<img> [a](b) _c_ CUDA_X `<b>`"), r"\<img\> \[a\](b) \_c_ CUDA_X `<b>`");
        assert_eq!(code("a``b\n# c"), "``` a``b # c ```");
    }
}
