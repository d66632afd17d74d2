//! Says once what neighbouring lines, or all arms of an `if`, say alike.

use std::collections::HashSet;

use cumigrate_edit::{Editor, Rank};
use cumigrate_syntax::{Clause, Span, Statement};
use itertools::Itertools;
use regex::regex;

use super::Script;
use crate::plan::command;

/// Longer runs of options are easier to read on lines of their own.
const LONGEST_RUN: usize = 70;

/// A command that adds options under one test of the language.
struct Guarded {
    command: usize,
    /// The command's name, and its arguments before the options.
    head: (String, String),
    guard: String,
    options: String,
}

fn guarded(script: &Script, statement: &Statement, editor: &Editor) -> Option<Guarded> {
    let &Statement::Command(command) = statement else { return None };
    let (site, name) = (script.site(command), &script.project[script.site(command)].name);
    if !name.ends_with("_compile_options") || !script.is_edited(command) {
        return None;
    }
    let mut arguments = editor.arguments(site);
    let last = arguments.pop()?;
    let form = regex!(
        r#"^"\$<(\$<COMPILE_LANGUAGE:[\w,]+>|\$<NOT:\$<COMPILE_LANGUAGE:CUDA>>):([^<>]*)>"$"#
    );
    let [guard, options] = form.captures(&last)?.extract().1.map(str::to_owned);
    let is_alone = arguments.len() == if name.starts_with("target_") { 2 } else { 0 };
    is_alone.then(|| Guarded { command, head: (name.clone(), arguments.join(" ")), guard, options })
}

/// Puts the options of commands that follow one another under one guard.
pub(super) fn join_guarded_options(script: &Script, statements: &[Statement], editor: &mut Editor) {
    let bytes = &script.project[script.file].bytes;
    let span = |it: &Guarded| script.project[script.site(it.command)].span;
    let continues = |one: &Guarded, next: &Guarded| {
        let gap = &bytes[span(one).end..span(next).start];
        (&one.head, &one.guard) == (&next.head, &next.guard)
            && gap.trim_ascii().is_empty()
            && gap.split(|&byte| byte == b'\n').count() == 2
    };
    let all = statements.iter().filter_map(|it| guarded(script, it, editor));
    let all = all.filter(|it| !editor.has_remark(script.site(it.command))).collect_vec();
    for run in all.chunk_by(continues).filter(|run| run.len() > 1) {
        let (first, options) = (&run[0], run.iter().map(|it| it.options.clone()).unique());
        let rows = options.coalesce(|row, next| {
            if row.len() + next.len() < LONGEST_RUN {
                Ok(format!("{row};{next}"))
            } else {
                Err((row, next))
            }
        });
        let rows = rows.map(|row| format!("\"$<{}:{row}>\"", first.guard)).collect_vec();
        let line = command(&first.head.0, &first.head.1, &rows);
        editor.replace_command(script.site(first.command), line.into_iter().collect());
        run[1..].iter().for_each(|it| editor.remove_command(script.site(it.command)));
    }
}

/// Moves a new setting that every arm has above the `if`.
pub(super) fn hoist_shared_lines(script: &Script, clauses: &[Clause], editor: &mut Editor) {
    let name = |command: usize| script.project[script.site(command)].name.as_str();
    if clauses.last().is_none_or(|last| name(last.head) != "else") {
        return;
    }
    let settings_of = |clause: &Clause| {
        let commands = clause.body.iter().filter_map(|statement| match statement {
            Statement::Command(command) => Some(*command),
            Statement::Block { .. } => None,
        });
        let new =
            commands.filter(|&it| script.is_edited(it) && !editor.has_comment(script.site(it)));
        let lines = new.map(|it| {
            (it, format!("{}({})", name(it), editor.arguments(script.site(it)).join(" ")))
        });
        let setting =
            regex!(r#"^(set\(|string\(APPEND )CMAKE_CUDA_\w+ ("\$\{CMAKE_CUDA_\w+\})?[^$\n]*$"#);
        lines.filter(|(_, line)| setting.is_match(line)).collect_vec()
    };
    let arms = clauses.iter().map(settings_of).collect_vec();
    for (_, line) in &arms[0] {
        let copies = arms.iter().map(|arm| Some(arm.iter().find(|it| it.1 == *line)?.0));
        let Some(copies) = copies.collect::<Option<Vec<_>>>() else { continue };
        // An arm that is left empty before one that is not would be no gain.
        let left = |clause: &Clause| {
            let is_gone = |it: &Statement| matches!(it, Statement::Command(it) if copies.contains(it) || editor.is_replaced(script.site(*it)));
            !clause.body.iter().all(is_gone)
        };
        if clauses.iter().map(left).is_sorted_by(|one, next| one >= next) {
            for command in copies {
                editor.remove_command(script.site(command));
            }
            editor.insert_before(script.site(clauses[0].head), Rank::Settings, vec![line.clone()]);
        }
    }
}

/// Leaves a remark that new lines end with on the first of them.
pub(super) fn explain_once(script: &Script, editor: &mut Editor) {
    let (file, mut seen) = (&script.project[script.file], HashSet::new());
    for command in &file.script.commands {
        let rest = &file.bytes[command.span.end..];
        let Some(remark) = regex::bytes::regex!(r"(?-u)^ # [^\r\n]+").find(rest) else { continue };
        let span = Span::new(command.span.end, command.span.end + remark.len());
        let is_new = script.tree.kept_offset(&file.path, span.end - 1).is_none();
        if is_new && command.name == "set_target_properties" && !seen.insert(remark.as_bytes()) {
            editor.replace(script.file, span, "");
        }
    }
}
