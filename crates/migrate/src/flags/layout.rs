//! Writes flags as CMake code.

use cumigrate_model::Value;
use cumigrate_syntax::Span;
use itertools::Itertools;

use super::writes::SimpleWrite;
use crate::edit::{Editor, Lines, decode};
use crate::facts::Facts;
use crate::given::expressions::{escaping_line, has_expression, has_loose_bracket, may_give_list};
use crate::given::flags::values_of;
use crate::plan::Planned;

/// A command of the given head and parts of a write, on the lines and with the comments that they
/// had.
pub(super) fn lay_out(
    facts: &Facts,
    editor: &Editor,
    write: &SimpleWrite,
    head: &str,
    parts: &[(usize, String)],
    row: impl Fn(&[&str]) -> String,
) -> String {
    let site = write.site;
    let mut comments =
        editor.comments_in(site).filter(|&comment| stays(editor, write, parts, comment)).peekable();
    let text_of = |span: Span| decode(&facts.project[site.file].bytes[span.range()]);
    let mut text = head.to_owned();
    let mut previous = facts.project[site].span.start;
    let mut ends_in_comment = false;
    for line in parts.chunk_by(|a, b| editor.on_one_line(site.file, a.0, b.0)) {
        let start = line[0].0;
        while let Some(comment) = comments.next_if(|comment| comment.start < start) {
            text.push('\n');
            text += &text_of(comment);
        }
        let is_short = parts.len() == 1 && text == head;
        text.push(if is_short || editor.on_one_line(site.file, previous, start) {
            ' '
        } else {
            '\n'
        });
        text += &row(&line.iter().map(|(_, part)| part.as_str()).collect_vec());
        let trailing =
            comments.next_if(|comment| editor.on_one_line(site.file, start, comment.start));
        ends_in_comment = trailing.is_some();
        text.extend(trailing.map(|comment| format!(" {}", text_of(comment))));
        previous = start;
    }
    for comment in comments {
        text.push('\n');
        text += &text_of(comment);
        ends_in_comment = true;
    }
    text + if ends_in_comment { "\n)" } else { ")" }
}

/// Whether a comment's flag is among the parts. A comment belongs to the flag before it on its
/// line, or else to the next one.
fn stays(editor: &Editor, write: &SimpleWrite, parts: &[(usize, String)], comment: Span) -> bool {
    let on_one_line = |from, to| editor.on_one_line(write.site.file, from, to);
    let starts = || write.flags.iter().map(|flag| flag.words[0].start);
    let beside =
        starts().rfind(|&start| start < comment.start && on_one_line(start, comment.start));
    let owner = beside.or(starts().find(|&start| start > comment.start));
    owner.is_none_or(|owner| parts.iter().any(|(start, _)| on_one_line(*start, owner)))
}

/// Lines that turn flags, split by spaces and semicolons alike, into text for `SHELL:`.
pub(super) fn as_command_line(
    facts: &Facts,
    variable: &str,
    flags: &str,
    values: &[Value],
) -> Lines {
    let reference = format!("${{{variable}}}");
    let mut lines = vec![format!(r#"string(REPLACE ";" " " {variable} "{flags}")"#)];
    if values.iter().any(|value| value.outline().contains("=\"")) {
        lines.push("# Quotes within a flag are part of its value.".to_owned());
        lines.push(format!(
            r#"string(REGEX REPLACE "=(\"[^\"]*\")" "='\\1'" {variable} "{reference}")"#
        ));
    }
    if values.iter().any(|value| has_loose_bracket(facts, value)) {
        lines.push(escaping_line(variable, &reference));
    }
    if values.iter().any(|value| may_give_list(&value.outline())) {
        lines.push(format!(r#"set({variable} "$<JOIN:$<1:{reference}>, >")"#));
    }
    lines
}

/// No line could escape the one kind of `>` at configure time, and leave the other alone.
pub(super) fn check_brackets(facts: &Facts) -> Planned {
    let call_with = |holds: fn(&Facts, &Value) -> bool| {
        facts.compile_calls().find(|call| values_of(facts, call).iter().any(|it| holds(facts, it)))
    };
    match call_with(has_loose_bracket) {
        Some(call) if call_with(has_expression).is_some() => facts.refuse(
            call.step.site,
            "nvcc's flags hold generator expressions, and a `>` that closes none",
            "loose-bracket",
        ),
        _ => Ok(()),
    }
}
