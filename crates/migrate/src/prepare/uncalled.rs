//! Helpers that nothing calls, and that alone stand in the way.

use cumigrate_lint::Finding;
use cumigrate_model::{Meaning, Site, Step, fits};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::Regex;

use crate::edit::{EditedFile, Editor, Overlay};
use crate::facts::Facts;

/// The scripts without the unused helpers that hold a blocker, and a note for each. Such a helper
/// could not work without FindCUDA. The blockers are located in `prepared`.
pub(crate) fn remove_blocking_helpers(
    facts: &Facts,
    blockers: &[Finding],
    prepared: &Overlay,
) -> Option<(Vec<EditedFile>, Vec<Finding>)> {
    let project = facts.project;
    let (mut editor, mut notes) = (Editor::new(project), Vec::new());
    for head in project.steps_named(&["function", "macro"]).unique_by(|step| step.site) {
        let (file, name) = (head.site.file, head.word(0).unwrap_or_default());
        let Some(end) = end_of(facts, head) else { continue };
        let span = Span::new(project[head.site].span.start, project[end].span.end);
        let lies_in_it = |it: &&Finding| {
            it.path == project[file].path
                && span.contains(prepared.original_span(&it.path, it.span))
        };
        let Some(blocker) = blockers.iter().find(lies_in_it) else { continue };
        if is_unused(facts, head, &name, span) {
            editor.remove_block(head.site, end);
            let message = format!(
                "nothing calls `{name}`, so it is removed; it has no modern form: {}",
                blocker.message
            );
            notes.push(Finding::new(
                "intended-difference",
                project,
                project.place(head.site),
                message,
            ));
        }
    }
    Some((editor.finish().ok()?, notes)).filter(|(_, notes)| !notes.is_empty())
}

pub(super) fn end_of(facts: &Facts, head: &Step) -> Option<Site> {
    let mut depth = 0;
    let commands = &facts.project[head.site.file].script.commands[head.site.command..];
    let length = commands.iter().position(|command| {
        depth += i32::from(matches!(&*command.name, "function" | "macro"));
        depth -= i32::from(matches!(&*command.name, "endfunction" | "endmacro"));
        depth == 0
    })?;
    Some(Site { command: head.site.command + length, ..head.site })
}

/// Whether no script of the repository names it, and no user of a package can get it.
fn is_unused(facts: &Facts, head: &Step, name: &str, own: Span) -> bool {
    let (project, tree) = (facts.project, facts.code.tree());
    let path = &project[head.site.file].path;
    let pattern = format!(r"(?im-u)^[^#\n]*\b{}\b", regex::escape(name));
    let Ok(mention) = Regex::new(&pattern) else { return false };
    let scripts = facts.code.files().iter().filter(|file| {
        file.ends_with("CMakeLists.txt") || file.to_string_lossy().contains(".cmake")
    });
    let mut texts = scripts.filter_map(|file| {
        let mut text = tree.read(file).ok()?;
        if file == path {
            text.drain(own.range());
        }
        Some(text)
    });
    let hands_it_out = |step: &Step| {
        step.items.iter().any(|it| {
            it.text().is_some_and(|it| !it.is_empty()) && path.starts_with(facts.path_of(step, it))
        })
    };
    let may_call_it = |step: &Step| {
        let called = step.items.get(1).filter(|_| step.has("CALL"));
        step.meaning == Meaning::Computed
            || project.name(step) == "cmake_language"
                && called.is_none_or(|it| {
                    fits(&it.value.outline().to_ascii_lowercase(), &name.to_ascii_lowercase())
                })
    };
    !name.is_empty()
        && !project.steps().iter().any(may_call_it)
        && !project.steps_named(&["install", "configure_file"]).any(hands_it_out)
        && !texts.any(|text| mention.is_match(&text))
}
