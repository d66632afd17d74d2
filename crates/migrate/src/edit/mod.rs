//! Collects edits against the original bytes, and applies them in each file's own style.

mod apply;
mod layout;
mod style;

use std::collections::BTreeMap;

use cumigrate_model::{FileId, Place, Project, Site};
use cumigrate_syntax::lines::{line_start, start_with_comments};
use cumigrate_syntax::{ArgumentKind, Span};

pub(crate) use style::decode;

/// Original bytes, and the text that takes their place.
type Edit = (Span, String);

/// Lines of new code in lower case, without indentation. One may hold a multi-line command.
pub(crate) type Lines = Vec<String>;

/// The order of code that is inserted at one spot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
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
    after: Vec<(Rank, Lines)>,
    name: Option<&'static str>,
    removed_arguments: Vec<usize>,
}

pub(crate) struct Editor<'p> {
    project: &'p Project,
    commands: BTreeMap<Site, CommandEdit>,
    /// Replacements within commands. One that lies inside another gives way to it.
    replacements: BTreeMap<Place, String>,
    /// The first bytes for which two different replacements were asked.
    conflict: Option<Place>,
}

impl<'p> Editor<'p> {
    pub fn new(project: &'p Project) -> Self {
        Self { project, commands: BTreeMap::new(), replacements: BTreeMap::new(), conflict: None }
    }

    fn command(&mut self, site: Site) -> &mut CommandEdit {
        self.commands.entry(site).or_default()
    }

    pub fn replace(&mut self, file: FileId, span: Span, text: impl Into<String>) {
        let (place, text) = (Place { file, span }, text.into());
        if self.replacements.get(&place).is_some_and(|earlier| *earlier != text) {
            self.conflict.get_or_insert(place);
        }
        self.replacements.insert(place, text);
    }

    pub fn replace_argument(&mut self, site: Site, position: usize, text: impl Into<String>) {
        self.replace(site.file, self.project[site].arguments[position].span, text);
    }

    /// Replaces bytes with text that was built from them, and so holds their earlier edits.
    pub fn rewrite(&mut self, file: FileId, span: Span, text: String) {
        self.replacements.insert(Place { file, span }, text);
    }

    /// Adds text behind the argument at `position`.
    pub fn append_to_argument(&mut self, site: Site, position: usize, text: &str) {
        let end = self.project[site].arguments[position].span.end;
        let place = Place { file: site.file, span: Span::new(end, end) };
        let added = self.replacements.entry(place).or_default();
        // Each visit to a macro's body asks for the same text again.
        if !format!("{added} ").contains(&format!("{text} ")) {
            added.push_str(text);
        }
    }

    pub fn rename_command(&mut self, site: Site, name: &'static str) {
        self.command(site).name = Some(name);
    }

    pub fn remove_argument(&mut self, site: Site, position: usize) {
        let removed = &mut self.command(site).removed_arguments;
        if !removed.contains(&position) {
            removed.push(position);
        }
    }

    pub fn replace_command(&mut self, site: Site, lines: Lines) {
        self.command(site).replacement = Some(lines);
    }

    pub fn remove_command(&mut self, site: Site) {
        self.replace_command(site, Vec::new());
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
        self.commands_in(file).next().is_some() || self.replacements_in(file).next().is_some()
    }

    fn commands_in(&self, file: FileId) -> impl Iterator<Item = (&Site, &CommandEdit)> {
        let rest = self.commands.range(Site { file, command: 0 }..);
        rest.take_while(move |(site, _)| site.file == file)
    }

    fn replacements_in(&self, file: FileId) -> impl Iterator<Item = (&Place, &String)> {
        let rest = self.replacements.range(Place { file, span: Span::default() }..);
        rest.take_while(move |(place, _)| place.file == file)
    }

    /// The source text with the replacements so far.
    pub fn text(&self, file: FileId, span: Span) -> String {
        let from = Place { file, span: Span::new(span.start, span.start) };
        let within = self
            .replacements
            .range(from..)
            .take_while(|(place, _)| place.file == file && place.span.start < span.end);
        let inner =
            within.filter(|(place, _)| span.contains(place.span) && place.span.end > span.start);
        let edits = inner.map(|(place, text)| (place.span, text.clone())).collect();
        apply::splice(&self.project[file].bytes, span, edits)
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
            || file.script.comments.iter().any(|comment| {
                comment.start >= span.end && self.on_one_line(site.file, span.end, comment.start)
            })
    }
}

/// Each visit to a macro's body asks for the same lines again.
fn insert(groups: &mut Vec<(Rank, Lines)>, rank: Rank, lines: Lines) {
    let group = (rank, lines);
    if !group.1.is_empty() && !groups.contains(&group) {
        groups.push(group);
    }
}

/// Literal text as it must be written inside quotes.
pub(crate) fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace("${", "\\${")
}

/// Source text as one argument, in quotes only if it needs them.
pub(crate) fn quote(source: &str) -> String {
    let plain =
        !source.is_empty() && !source.contains([' ', '\t', '\n', '"', '(', ')', '#', ';', '\\']);
    if plain { source.to_owned() } else { format!("\"{source}\"") }
}

/// `if(test)` around the lines, or the lines alone where there is no test.
pub(crate) fn guarded(test: Option<&str>, lines: Lines) -> Lines {
    match test {
        Some(test) if !lines.is_empty() => {
            [vec![format!("if({test})")], lines, vec!["endif()".to_owned()]].concat()
        }
        _ => lines,
    }
}
