//! Collects edits against the original bytes, and applies them in each file's own style.

mod apply;
mod layout;
mod style;

use std::collections::BTreeMap;

use cumigrate_model::{FileId, Project, Site};
use cumigrate_syntax::lines::{line_start, start_with_comments, whole_lines};
use cumigrate_syntax::{ArgumentKind, Span};

use crate::code::{Lines, decode, encode, escape};
use crate::splices::{Revision, Splice, Splices};

/// The order of code that is inserted at one spot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Policies,
    Toolkit,
    Language,
    Functions,
    Settings,
}

/// What happens to one command as a whole.
#[derive(Default)]
struct CommandEdit {
    before: Vec<(Rank, Lines)>,
    /// `Some` of no lines removes it.
    replacement: Option<Lines>,
    /// What the replacement was built from.
    basis: Revision,
    after: Vec<(Rank, Lines)>,
    name: Option<&'static str>,
    removed_arguments: Vec<usize>,
}

impl CommandEdit {
    fn has_new_lines(&self) -> bool {
        self.replacement.as_ref().is_some_and(|lines| !lines.is_empty())
    }
}

pub struct Editor<'p> {
    project: &'p Project,
    commands: BTreeMap<Site, CommandEdit>,
    /// The edits within commands.
    splices: BTreeMap<FileId, Splices<'p>>,
    /// The first command that was to change in two ways.
    conflict: Option<Site>,
}

impl<'p> Editor<'p> {
    pub fn new(project: &'p Project) -> Self {
        Self { project, commands: BTreeMap::new(), splices: BTreeMap::new(), conflict: None }
    }

    fn command(&mut self, site: Site) -> &mut CommandEdit {
        self.commands.entry(site).or_default()
    }

    fn splices(&mut self, file: FileId) -> &mut Splices<'p> {
        self.splices.entry(file).or_insert_with(|| Splices::new(&self.project[file].bytes))
    }

    /// Replaces bytes that no other edit touches.
    pub fn replace(&mut self, file: FileId, span: Span, text: impl Into<String>) {
        self.splices(file).add(Splice::new(span, encode(&text.into())));
    }

    pub fn replace_argument(&mut self, site: Site, position: usize, text: impl Into<String>) {
        self.replace(site.file, self.project[site].arguments[position].span, text);
    }

    /// Replaces bytes with text that was built from them, and so holds their earlier edits.
    pub fn rewrite(&mut self, file: FileId, span: Span, text: impl Into<String>) {
        let splices = self.splices(file);
        splices.add(Splice::new(span, encode(&text.into())).built_from(splices.revision()));
    }

    /// Adds text behind the argument at `position`.
    pub fn append_to_argument(&mut self, site: Site, position: usize, text: &str) {
        let argument = self.project[site].arguments[position].span;
        let splices = self.splices(site.file);
        let added = decode(&splices.inserted_at(argument.end));
        // Each visit to a macro's body asks for the same text again.
        if !format!("{added} ").contains(&format!("{text} ")) {
            let splice = Splice::new(Span::new(argument.end, argument.end), encode(text));
            splices.add(splice.about(argument).built_from(splices.revision()));
        }
    }

    pub fn rename_command(&mut self, site: Site, name: &'static str) {
        let edit = self.command(site);
        let conflicts = edit.name.replace(name).map_or(edit.has_new_lines(), |known| known != name);
        self.conflict = self.conflict.or(conflicts.then_some(site));
    }

    pub fn remove_argument(&mut self, site: Site, position: usize) {
        let edit = self.command(site);
        if !edit.removed_arguments.contains(&position) {
            edit.removed_arguments.push(position);
            let conflicts = edit.has_new_lines();
            self.conflict = self.conflict.or(conflicts.then_some(site));
        }
    }

    /// The lines take the place of the edits that the command has so far, or of its removal. All
    /// that can happen to it afterwards is to be removed.
    pub fn replace_command(&mut self, site: Site, lines: Lines) {
        let basis = self.splices(site.file).revision();
        let edit = self.command(site);
        if lines.is_empty() || !edit.has_new_lines() {
            (edit.replacement, edit.basis) = (Some(lines), basis);
        } else if edit.replacement != Some(lines) {
            self.conflict.get_or_insert(site);
        }
    }

    pub fn remove_command(&mut self, site: Site) {
        self.replace_command(site, Vec::new());
    }

    /// Removes all from the head of a block to its end, with the comments above and within it.
    pub fn remove_block(&mut self, head: Site, end: Site) {
        let bytes = &self.project[head.file].bytes;
        let script = &self.project[head.file].script;
        let start = start_with_comments(bytes, script, self.project[head].span.start);
        let lines = whole_lines(bytes, Span::new(start, self.project[end].span.end));
        self.splices(head.file).add(Splice::new(lines, ""));
    }

    pub fn insert_before(&mut self, site: Site, rank: Rank, lines: Lines) {
        insert(&mut self.command(site).before, rank, lines);
    }

    pub fn insert_after(&mut self, site: Site, rank: Rank, lines: Lines) {
        insert(&mut self.command(site).after, rank, lines);
    }

    pub fn is_replaced(&self, site: Site) -> bool {
        self.commands.get(&site).is_some_and(|edit| edit.replacement.is_some())
    }

    /// The positions of the arguments that have not been removed.
    pub fn remaining_arguments(&self, site: Site) -> Vec<usize> {
        let removed = self.commands.get(&site).map_or(&[][..], |edit| &edit.removed_arguments);
        (0..self.project[site].arguments.len())
            .filter(|position| !removed.contains(position))
            .collect()
    }

    pub fn touches(&self, file: FileId) -> bool {
        self.commands_in(file).next().is_some()
            || self.splices.get(&file).is_some_and(|it| !it.is_empty())
    }

    fn commands_in(&self, file: FileId) -> impl Iterator<Item = (&Site, &CommandEdit)> {
        let rest = self.commands.range(Site { file, command: 0 }..);
        rest.take_while(move |(site, _)| site.file == file)
    }

    /// The source text with the replacements so far.
    pub fn text(&self, file: FileId, span: Span) -> String {
        match self.splices.get(&file) {
            Some(splices) => decode(&splices.text(span)),
            None => decode(&self.project[file].bytes[span.range()]),
        }
    }

    /// A written argument as it now reads, with its quotes.
    pub fn argument(&self, site: Site, position: usize) -> String {
        self.text(site.file, self.project[site].arguments[position].span)
    }

    /// Every written argument as it now reads.
    pub fn arguments(&self, site: Site) -> Vec<String> {
        (0..self.project[site].arguments.len())
            .map(|position| self.argument(site, position))
            .collect()
    }

    /// A written argument as it would read inside quotes.
    pub fn argument_for_quotes(&self, site: Site, position: usize) -> String {
        let argument = self.project[site].arguments[position];
        let text = self.text(site.file, argument.content);
        match argument.kind {
            ArgumentKind::Quoted => text,
            ArgumentKind::Bracket => escape(&text),
            _ => text.replace("\\\"", "\"").replace('"', "\\\""),
        }
    }

    pub fn comments_in(&self, site: Site) -> impl Iterator<Item = Span> + use<'p> {
        let command = self.project[site].span;
        let comments = &self.project[site.file].script.comments;
        let rest = &comments[comments.partition_point(|comment| comment.start < command.start)..];
        rest.iter().copied().take_while(move |comment| command.contains(*comment))
    }

    /// The comments inside a command that its new lines do not carry.
    pub fn comments_missing_from(&self, site: Site, lines: &[String]) -> Lines {
        let comments = self
            .comments_in(site)
            .map(|comment| decode(&self.project[site.file].bytes[comment.range()]));
        comments.filter(|comment| !lines.iter().any(|line| line.contains(comment))).collect()
    }

    /// Cuts the arguments from `position` on out of a command, and returns the comments among them.
    pub fn cut_from(&mut self, site: Site, position: usize) -> Lines {
        let (command, bytes) = (&self.project[site], &self.project[site.file].bytes);
        let (Some(first), Some(last)) = (command.arguments.get(position), command.arguments.last())
        else {
            return Lines::new();
        };
        let among = self
            .comments_in(site)
            .filter(|comment| comment.start > first.span.start)
            .collect::<Vec<_>>();
        let Some(comment) = among.last() else {
            for position in position..command.arguments.len() {
                self.remove_argument(site, position);
            }
            return Lines::new();
        };
        let previous = bytes[..first.span.start].trim_ascii_end().len();
        // The closing parenthesis must not end up on the line of an earlier comment.
        let follows_comment = self
            .comments_in(site)
            .any(|earlier| earlier.start < previous && previous <= earlier.end);
        let start = if follows_comment && comment.end < last.span.end {
            first.span.start
        } else {
            previous
        };
        self.rewrite(site.file, Span::new(start, comment.end.max(last.span.end)), String::new());
        among.iter().map(|comment| decode(&bytes[comment.range()])).collect()
    }

    /// Whether no line ends between two offsets of a file.
    pub fn on_one_line(&self, file: FileId, from: usize, to: usize) -> bool {
        !self.project[file].bytes[from.min(to)..to.max(from)].contains(&b'\n')
    }

    /// Whether a comment stands directly above the command or behind it.
    pub fn has_comment(&self, site: Site) -> bool {
        let (file, span) = (&self.project[site.file], self.project[site].span);
        start_with_comments(&file.bytes, &file.script, span.start)
            < line_start(&file.bytes, span.start)
            || self.has_remark(site)
    }

    /// Whether a comment stands behind the command, on its last line.
    pub fn has_remark(&self, site: Site) -> bool {
        let (comments, end) =
            (&self.project[site.file].script.comments, self.project[site].span.end);
        let next = comments.get(comments.partition_point(|comment| comment.start < end));
        next.is_some_and(|comment| self.on_one_line(site.file, end, comment.start))
    }
}

/// Each visit to a macro's body asks for the same lines again.
fn insert(groups: &mut Vec<(Rank, Lines)>, rank: Rank, lines: Lines) {
    let group = (rank, lines);
    if !group.1.is_empty() && !groups.contains(&group) {
        groups.push(group);
    }
}
