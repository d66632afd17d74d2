//! Turns the collected edits into new files.

use std::mem::take;

use cumigrate_model::{FileId, Place, Site};
use cumigrate_syntax::lines::{is_blank, line_start, whole_lines};
use cumigrate_syntax::{Clause, Span, Statement};
use itertools::Itertools;

use super::layout::Layout;
use super::style::Style;
use super::{CommandEdit, Editor, Rank};
use crate::code::{Lines, decode};
use crate::overlay::EditedFile;
use crate::splices::{Overlap, Splice, Splices};

impl Editor<'_> {
    /// The changed files, or the place where two edits contradict each other.
    pub fn finish(mut self) -> Result<Vec<EditedFile>, Place> {
        let project = self.project;
        if let Some(site) = self.conflict {
            return Err(project.place(site));
        }
        let mut edited = Vec::new();
        for file in project.file_ids().filter(|&file| self.touches(file)).collect_vec() {
            let source = &project[file];
            self.remove_emptied_blocks(file, &source.script.statements);
            let mut splices =
                self.splices.remove(&file).unwrap_or_else(|| Splices::new(&source.bytes));
            self.lay_out_commands(file, &mut splices);
            let result = EditedFile::new(&source.path, &splices);
            edited.push(result.map_err(|Overlap(span)| Place { file, span })?);
        }
        edited.retain(|file| file.change.before != file.change.after);
        edited.sort_by(|one, other| one.change.path.cmp(&other.change.path));
        Ok(edited)
    }

    /// Says whether nothing is left of the statements.
    fn remove_emptied_blocks(&mut self, file: FileId, statements: &[Statement]) -> bool {
        let mut is_emptied = true;
        for statement in statements {
            is_emptied &= match statement {
                Statement::Command(command) => self
                    .commands
                    .get(&Site { file, command: *command })
                    .is_some_and(CommandEdit::leaves_nothing),
                Statement::Block { clauses, end } => {
                    self.remove_emptied_clauses(file, clauses, *end)
                }
            };
        }
        is_emptied
    }

    /// Removes the last clauses of a block if they were emptied. Says whether that was all of it.
    fn remove_emptied_clauses(&mut self, file: FileId, clauses: &[Clause], end: usize) -> bool {
        let site = |command| Site { file, command };
        let emptied = clauses
            .iter()
            .map(|clause| self.remove_emptied_blocks(file, &clause.body))
            .collect_vec();
        let opener = site(clauses[0].head);
        for echo in clauses[1..].iter().map(|clause| clause.head).chain([end]) {
            self.update_echo(opener, site(echo));
        }
        let is_definition = matches!(self.project[opener].name.as_str(), "function" | "macro");
        let kept = emptied.iter().rposition(|emptied| !emptied).map_or(0, |last| last + 1);
        if is_definition || clauses[kept..].iter().all(|clause| clause.body.is_empty()) {
            return false;
        }
        let heads = clauses[kept..].iter().map(|clause| clause.head);
        for command in heads.chain((kept == 0).then_some(end)) {
            if !self.is_replaced(site(command)) {
                self.remove_command(site(command));
            }
        }
        kept == 0 && self.commands[&opener].leaves_nothing()
    }

    /// Old scripts repeat a block's arguments in `else` and `endif`; CMake warns if they differ.
    fn update_echo(&mut self, opener: Site, echo: Site) {
        let inside =
            |site: Site| Span::new(self.project[site].open + 1, self.project[site].span.end - 1);
        let (head, repeated) = (inside(opener), inside(echo));
        let text = self.text(opener.file, head);
        let is_echo =
            self.project[echo].name != "elseif" && !self.project[echo].arguments.is_empty();
        if is_echo && text != decode(&self.project[opener.file].bytes[head.range()]) {
            let is_repeatable = !text.contains('\n') && self.project[opener].name == "if";
            self.rewrite(echo.file, repeated, if is_repeatable { text } else { String::new() });
        }
    }

    /// Adds what happens to whole commands.
    fn lay_out_commands(&self, file: FileId, splices: &mut Splices) {
        let source = &self.project[file];
        let style = Style::of(source);
        let mut removed_lines = Vec::new();
        let removal = |span| Splice::new(span, "");
        for (&site, edit) in self.commands_in(file) {
            let layout = Layout::new(source, &self.project[site], &style);
            let (mut before, mut after) = (ordered(&edit.before), ordered(&edit.after));
            if let Some(replacement) = &edit.replacement {
                let orphans = self.comments_missing_from(site, replacement);
                let code = [orphans, replacement.clone(), take(&mut after)].concat();
                // What was to happen within a command that goes no longer matters.
                let basis = if replacement.is_empty() { splices.revision() } else { edit.basis };
                if !code.is_empty() || !layout.rest_of_line().is_empty() {
                    splices.add(layout.instead(&code).built_from(basis));
                } else if before.is_empty() {
                    removed_lines.push(layout.lines);
                } else {
                    splices.add(layout.instead(&take(&mut before)).built_from(basis));
                }
            } else {
                let arguments = self.argument_removals(site, &edit.removed_arguments);
                let renamed = edit.name.map(|name| layout.renamed(name));
                arguments.into_iter().map(removal).chain(renamed).for_each(|it| splices.add(it));
            }
            if !before.is_empty() {
                splices.add(layout.above(before));
            }
            if !after.is_empty() {
                splices.add(layout.below(&after));
            }
        }
        for paragraph in without_doubled_blank_lines(&source.bytes, removed_lines) {
            splices.add(removal(paragraph));
        }
    }

    /// Each run of removed arguments goes with the space before it. Comments stay.
    fn argument_removals(&self, site: Site, removed: &[usize]) -> Vec<Span> {
        let (command, bytes) = (&self.project[site], &self.project[site.file].bytes);
        let comments = self.comments_in(site).collect_vec();
        let mut spans: Vec<Span> = Vec::new();
        let mut is_first = true;
        for (position, argument) in command.arguments.iter().enumerate() {
            let span = argument.span;
            if !removed.contains(&position) {
                is_first = false;
                continue;
            }
            let previous = bytes[..span.start].trim_ascii_end().len();
            let next = bytes.len() - bytes[span.end..].trim_ascii_start().len();
            let starts_line = !self.on_one_line(site.file, previous, span.start);
            let shares_line = (position + 1..command.arguments.len()).any(|later| {
                !removed.contains(&later)
                    && self.on_one_line(site.file, span.end, command.arguments[later].span.start)
            });
            let follows_comment =
                comments.iter().any(|comment| comment.start < previous && previous <= comment.end);
            let joins_comment_line = spans.last().is_some_and(|last| last.end == span.start);
            let keeps_space_before =
                is_first || follows_comment || joins_comment_line || starts_line && shares_line;
            spans.push(if !keeps_space_before {
                Span::new(previous, span.end)
            } else if self.on_one_line(site.file, span.end, next) || is_first {
                Span::new(span.start, next)
            } else if starts_line {
                whole_lines(bytes, span)
            } else {
                span
            });
        }
        merged(spans)
    }
}

impl CommandEdit {
    fn leaves_nothing(&self) -> bool {
        self.replacement.as_ref().is_some_and(Vec::is_empty)
            && self.before.is_empty()
            && self.after.is_empty()
    }
}

fn ordered(groups: &[(Rank, Lines)]) -> Lines {
    let lines = groups.iter().sorted_by_key(|(rank, _)| *rank).flat_map(|(_, lines)| lines);
    join_blocks(lines.cloned())
}

/// Makes one block of two in a row that test the same switch.
fn join_blocks(lines: impl Iterator<Item = String>) -> Lines {
    let (mut joined, mut open, mut closed) = (Lines::new(), Vec::new(), None::<String>);
    for line in lines {
        let test = line.strip_prefix("if(").and_then(|rest| rest.strip_suffix(')'));
        // New code may set one of CMake's variables, but never a switch of the project's.
        let previous =
            closed.take().filter(|test| !test.contains([' ', '$']) && !test.starts_with("CMAKE_"));
        match (test, previous) {
            (Some(test), Some(previous)) if test == previous => {
                joined.pop();
                open.push(Some(previous));
                continue;
            }
            (Some(test), Some(previous)) if test.strip_prefix("NOT ") == Some(&previous) => {
                joined.pop();
                joined.push("else()".to_owned());
                open.push(None);
                continue;
            }
            (Some(test), _) => open.push(Some(test.to_owned())),
            _ if line == "endif()" => closed = open.pop().flatten(),
            _ if line == "else()" => open.last_mut().into_iter().for_each(|test| *test = None),
            _ => {}
        }
        joined.push(line);
    }
    joined
}

fn merged(spans: Vec<Span>) -> Vec<Span> {
    let join = |a: Span, b: Span| {
        if b.start <= a.end { Ok(Span::new(a.start, a.end.max(b.end))) } else { Err((a, b)) }
    };
    spans.into_iter().sorted().coalesce(join).collect()
}

/// A paragraph that goes takes one of the blank lines around it along.
fn without_doubled_blank_lines(bytes: &[u8], removed: Vec<Span>) -> Vec<Span> {
    let widened = merged(removed).into_iter().map(|span| {
        let previous = line_start(bytes, span.start.saturating_sub(1)).min(span.start);
        let next = whole_lines(bytes, Span::new(span.end, span.end)).end;
        match (is_blank(&bytes[previous..span.start]), is_blank(&bytes[span.end..next])) {
            (true, true) if next == span.end => Span::new(previous, next),
            (true, true) => Span::new(span.start, next),
            _ => span,
        }
    });
    merged(widened.collect())
}
