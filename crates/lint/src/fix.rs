//! The edits that fixes are made of.

use cumigrate_model::{Place, Project, Site, SourceFile};
use cumigrate_syntax::lines::{indentation, is_blank, newline, start_with_comments, whole_lines};
use cumigrate_syntax::{Span, Statement};

use crate::{Edit, Fix};

impl Fix {
    pub(crate) fn safe(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { is_safe: true, edits: edits.into_iter().collect() }
    }

    pub(crate) fn changing(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { is_safe: false, ..Self::safe(edits) }
    }
}

pub(crate) fn replace(project: &Project, place: Place, text: impl Into<Vec<u8>>) -> Edit {
    Edit { path: project[place.file].path.clone(), span: place.span, text: text.into() }
}

/// Puts text around some bytes.
pub(crate) fn wrap(project: &Project, place: Place, before: &str, after: &str) -> Edit {
    let inner = &project[place.file].bytes[place.span.range()];
    replace(project, place, [before.as_bytes(), inner, after.as_bytes()].concat())
}

/// A command's name in the letter case of the command at `site`.
pub(crate) fn cased(project: &Project, site: Site, name: &str) -> String {
    let written = &project[site.file].bytes[project[site].name_span.range()];
    if written.iter().any(u8::is_ascii_lowercase) { name.to_owned() } else { name.to_uppercase() }
}

/// A line of lower-case code, as it would be written beside the command at `site`.
fn styled(project: &Project, site: Site, line: &str) -> String {
    let code = line.trim_start();
    let (name, rest) = code.split_once('(').unwrap_or((code, ""));
    let margin = indentation(&project[site.file].bytes, project[site].span.start);
    format!("{margin}{}{}({rest}", &line[..line.len() - code.len()], cased(project, site, name))
}

pub(crate) fn insert_before(project: &Project, site: Site, lines: &[String]) -> Edit {
    let ending = newline(&project[site.file].bytes);
    let text: String = lines.iter().map(|line| styled(project, site, line) + ending).collect();
    replace(project, above(project, site), text)
}

pub(crate) fn insert_after(project: &Project, site: Site, line: &str) -> Edit {
    let bytes = &project[site.file].bytes;
    let end = bytes[..whole_lines(bytes, project[site].span).end].trim_ascii_end().len();
    let text = newline(bytes).to_owned() + &styled(project, site, line);
    replace(project, Place { file: site.file, span: Span::new(end, end) }, text)
}

fn above(project: &Project, site: Site) -> Place {
    let file = &project[site.file];
    let start = start_with_comments(&file.bytes, &file.script, project[site].span.start);
    Place { file: site.file, span: Span::new(start, start) }
}

/// Removes a command, with an `if` that holds nothing else. A comment behind it stays.
pub(crate) fn remove_command(project: &Project, site: Site) -> Edit {
    let file = &project[site.file];
    let (commands, bytes) = (&file.script.commands, &file.bytes);
    let mut span = project[site].span;
    if let Some([opener, _, closer]) = commands[site.command.saturating_sub(1)..].first_chunk()
        && (opener.name.as_str(), closer.name.as_str()) == ("if", "endif")
        && !has_comment(file, Span::new(opener.span.start, closer.span.end))
    {
        span = Span::new(opener.span.start, closer.span.end);
    }
    let lines = whole_lines(bytes, span);
    let rest = bytes[span.end..lines.end].trim_ascii_start();
    span = if rest.is_empty() { lines } else { Span::new(span.start, lines.end - rest.len()) };
    replace(project, Place { file: site.file, span }, "")
}

fn has_comment(file: &SourceFile, span: Span) -> bool {
    file.script.comments.iter().any(|comment| span.contains(*comment))
}

/// The command that holds a place.
pub(crate) fn site_at(project: &Project, place: Place) -> Option<Site> {
    let commands = &project[place.file].script.commands;
    let command = commands.partition_point(|command| command.span.end < place.span.end);
    commands.get(command)?.span.contains(place.span).then_some(Site { file: place.file, command })
}

/// Removes words from a list or a command line, or the command if it would then add nothing.
pub(crate) fn remove_words(project: &Project, place: Place) -> Option<Edit> {
    let site = site_at(project, place)?;
    let (command, file) = (&project[site], &project[place.file]);
    let mut spans = command.arguments.iter();
    let whole = spans.find(|argument| argument.content == place.span);
    let span = whole.map_or(place.span, |argument| argument.span);
    let (before, after) =
        (&file.bytes[command.open + 1..span.start], &file.bytes[span.end..command.span.end - 1]);
    if has_comment(file, span) {
        return None;
    }
    if adds_nothing(&command.name, &String::from_utf8_lossy(&[before, after].concat())) {
        return Some(remove_command(project, site));
    }
    let is_separator = |byte: &&u8| matches!(byte, b' ' | b'\t' | b';');
    let leading = before.iter().rev().take_while(is_separator).count();
    let trailing = after.iter().take_while(is_separator).count();
    let lines = whole_lines(&file.bytes, span);
    let starts_line = is_blank(&file.bytes[lines.start..span.start]);
    let span = if starts_line && is_blank(&file.bytes[span.end..lines.end]) {
        lines
    } else if leading > 0 && !(starts_line && trailing > 0) {
        Span::new(span.start - leading, span.end)
    } else {
        Span::new(span.start, span.end + trailing)
    };
    Some(replace(project, Place { file: place.file, span }, ""))
}

fn adds_nothing(command: &str, arguments: &str) -> bool {
    let words = arguments.split(|c: char| c.is_whitespace() || c == '"');
    match (command, words.filter(|word| !word.is_empty()).collect::<Vec<_>>().as_slice()) {
        ("set", [name, value]) => *value == format!("${{{name}}}"),
        ("string" | "list", ["APPEND", _])
        | ("add_compile_options" | "add_definitions", [])
        | (
            "target_compile_features" | "target_compile_options" | "target_link_libraries",
            [_] | [_, "PRIVATE" | "PUBLIC" | "INTERFACE"],
        ) => true,
        _ => false,
    }
}

/// Moves the command or block that begins at `site`, with its comments, above another command.
pub(crate) fn move_before(project: &Project, site: Site, other: Site) -> [Edit; 2] {
    let file = &project[site.file];
    let last = end_of_block(&file.script.statements, site.command).unwrap_or(site.command);
    let end = whole_lines(&file.bytes, file.script.commands[last].span).end;
    let span = Span::new(above(project, site).span.start, end);
    let text = [file.bytes[span.range()].trim_ascii_end(), newline(&file.bytes).as_bytes()];
    [
        replace(project, above(project, other), text.concat()),
        replace(project, Place { file: site.file, span }, ""),
    ]
}

fn end_of_block(statements: &[Statement], head: usize) -> Option<usize> {
    statements.iter().find_map(|statement| match statement {
        Statement::Command(_) => None,
        Statement::Block { clauses, end } if clauses[0].head == head => Some(*end),
        Statement::Block { clauses, .. } => {
            clauses.iter().find_map(|clause| end_of_block(&clause.body, head))
        }
    })
}
