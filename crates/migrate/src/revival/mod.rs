//! Takes out of the old scripts what a release of the toolkit no longer has.
//!
//! The result still uses FindCUDA. So the verifier can check these changes on their own, and then
//! hold the migration to the same build as ever.

mod flags;
mod headers;
mod lists;
mod removed;

use std::path::Path;

use cumigrate_lint::Finding;
use cumigrate_model::{Place, Project, Site, Step, Tree};
use cumigrate_rules::gpus;
use cumigrate_rules::toolkits::{self, Release};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::Regex;
use regex::regex;

use crate::FileChange;
use crate::edit::{EditedFile, Editor, decode};
use crate::facts::Facts;

/// The changes that let an old project build with a newer toolkit.
#[derive(Clone, Debug)]
pub struct Revival {
    pub toolkit: Release,
    /// The scripts with these changes alone.
    pub changes: Vec<FileChange>,
    /// One for each change, located in the original files.
    pub notes: Vec<Finding>,
    /// The architectures, flags and libraries that the build may lose.
    pub lost: Vec<String>,
    /// Those that it may gain.
    pub gained: Vec<String>,
    /// The cache entries whose defaults held some of them.
    pub cache_entries: Vec<String>,
}

pub(crate) fn revive(
    tree: &dyn Tree,
    entry: &Path,
    toolkit: Release,
) -> Option<(Revival, Vec<EditedFile>)> {
    // With the version known, what a version check already leaves out never runs.
    let project = Project::load_for_toolkit(tree, entry, toolkit);
    let facts = Facts::gather(&project, tree, project.legacy_module()?);
    let revival = Revival {
        toolkit,
        changes: vec![],
        notes: vec![],
        lost: vec![],
        gained: vec![],
        cache_entries: vec![],
    };
    let mut reviver =
        Reviver { facts: &facts, editor: Editor::new(&project), dropped: Vec::new(), revival };
    reviver.architecture_flags();
    reviver.architecture_lists();
    reviver.removed_flags();
    reviver.removed_libraries();
    reviver.header_libraries(tree);
    reviver.finish()
}

struct Reviver<'f, 'p> {
    facts: &'f Facts<'p>,
    editor: Editor<'p>,
    dropped: Vec<(Site, Span)>,
    revival: Revival,
}

/// What may stand between two words that reach nvcc.
const GAP: &str = r#"[\s;"]+"#;

impl<'p> Reviver<'_, 'p> {
    /// One visit to each command that can hand words on to a build.
    fn commands(&self) -> Vec<&'p Step> {
        let project = self.facts.project;
        let hands_on = |step: &&Step| {
            !matches!(project.name(step), "if" | "elseif" | "else" | "message" | "option")
                && !step.has("REMOVE_ITEM")
                && (project.name(step) != "string" || step.has("APPEND"))
        };
        project.script_steps().filter(hands_on).unique_by(|step| step.site).collect()
    }

    /// The matches among a command's arguments, outside comments and the help of a cache entry.
    fn matches(&self, site: Site, pattern: &Regex) -> Vec<(Span, String)> {
        let (command, bytes) = (&self.facts.project[site], &self.facts.project[site.file].bytes);
        let arguments = command.arguments.iter().map(|argument| argument.content);
        let values = arguments.take_while(|span| &bytes[span.range()] != b"CACHE").collect_vec();
        let found = pattern.find_iter(&bytes[command.span.range()]).map(|found| {
            let start = command.span.start + found.start();
            (Span::new(start, start + found.len()), decode(found.as_bytes()))
        });
        found
            .filter(|(span, _)| values.iter().any(|value| value.range().contains(&span.start)))
            .collect()
    }

    fn is_gone(&self, number: u32) -> bool {
        toolkits::architectures().get(&number).is_some_and(|it| it.is_gone_in(self.revival.toolkit))
    }

    /// The number that the toolkit has for the same GPU, if it has retired this one.
    fn new_number(&self, number: u32) -> Option<u32> {
        toolkits::architectures().get(&number)?.renamed.filter(|_| self.is_gone(number))
    }

    /// A flag or a word with the new numbers, if each retired architecture in it has one.
    fn renumbered(&self, text: &str, numbers: &[u32]) -> Option<String> {
        let gone = numbers.iter().filter(|&&number| self.is_gone(number)).collect_vec();
        let start = (!gone.is_empty()).then(|| text.to_owned())?;
        gone.into_iter().try_fold(start, |text, &old| {
            let new = self.new_number(old)?;
            let text = text.replace(&old.to_string(), &new.to_string());
            Some(text.replace(&gpus::dotted(old), &gpus::dotted(new)))
        })
    }

    /// Lists the change of each retired number to its new one, with and without a letter behind it.
    fn note_renumbering(&mut self, numbers: &[u32]) {
        let lettered = |number| {
            let names = Self::spellings(number).into_iter().cartesian_product(["", "a", "f"]);
            names.map(|(name, letter)| name + letter)
        };
        for &old in numbers {
            if let Some(new) = self.new_number(old) {
                self.revival.lost.extend(lettered(old));
                self.revival.gained.extend(lettered(new));
            }
        }
    }

    /// The toolkit's oldest architecture, whose PTX runs on every GPU that it supports.
    fn oldest(&self) -> u32 {
        toolkits::architectures().keys().copied().find(|&it| !self.is_gone(it)).unwrap_or_default()
    }

    fn spellings(number: u32) -> [String; 2] {
        [format!("sm_{number}"), format!("compute_{number}")]
    }

    /// Drops the text at `span`, or puts `instead` in its place.
    fn alter(&mut self, site: Site, span: Span, instead: Option<&str>) {
        let project = self.facts.project;
        let old = decode(&project[site.file].bytes[span.range()]);
        let old = regex!(r#"[\s;"\\]+"#).replace_all(&old, " ");
        let outcome =
            instead.map_or_else(|| "is dropped".to_owned(), |it| format!("becomes `{it}`"));
        let message = format!("`{}` {outcome}: CUDA {} lacks it", old.trim(), self.revival.toolkit);
        let place = Place { file: site.file, span };
        self.revival.notes.push(Finding::new("intended-difference", project, place, message));
        self.note_cache_entries(site);
        match instead {
            Some(text) => {
                let text = format!("{text}{}", self.open_quote(site, span));
                self.editor.replace(site.file, span, text);
            }
            None => self.dropped.push((site, span)),
        }
    }

    fn note_cache_entries(&mut self, site: Site) {
        let declarations = self.facts.project.visits(site).filter(|step| step.has("CACHE"));
        self.revival.cache_entries.extend(declarations.filter_map(|step| step.word(0)));
    }

    /// A span over two arguments may hold one of their quotes, and not its partner.
    fn open_quote(&self, site: Site, span: Span) -> &'static str {
        let arguments = &self.facts.project[site].arguments;
        let is_quoted = |offset: usize| {
            arguments.iter().any(|it| it.span != it.content && it.span.range().contains(&offset))
        };
        match (is_quoted(span.start), is_quoted(span.end - 1)) {
            (true, false) => "\"",
            (false, true) => " \"",
            _ => "",
        }
    }

    /// Removes neighbouring words together, with the separator before or behind them.
    fn remove(&mut self, site: Site, spans: &[Span]) {
        let (command, bytes) = (&self.facts.project[site], &self.facts.project[site.file].bytes);
        let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || **byte == b';';
        for (position, argument) in command.arguments.iter().enumerate() {
            let content = argument.content;
            let inside = spans
                .iter()
                .filter(|span| span.start < content.end && content.start < span.end)
                .map(|span| Span::new(span.start.max(content.start), span.end.min(content.end)));
            let runs = inside.coalesce(|a, b| {
                let between = bytes.get(a.end..b.start).unwrap_or_default();
                let touch = between.iter().all(|byte| is_gap(&byte));
                if touch { Ok(Span::new(a.start, a.end.max(b.end))) } else { Err((a, b)) }
            });
            for run in runs {
                let before =
                    bytes[content.start..run.start].iter().rev().take_while(is_gap).count();
                let behind = bytes[run.end..content.end].iter().take_while(is_gap).count();
                match (run.start - before == content.start, run.end + behind == content.end) {
                    (true, true) => self.editor.remove_argument(site, position),
                    (true, false) => {
                        self.editor.replace(site.file, Span::new(run.start, run.end + behind), "");
                    }
                    _ => self.editor.replace(site.file, Span::new(run.start - before, run.end), ""),
                }
            }
        }
        let kept = match command.name.as_str() {
            "list" | "string" => 2,
            "target_link_libraries" => 1,
            _ => 0,
        };
        if self.editor.remaining_arguments(site).len() <= kept {
            self.editor.remove_command(site);
        }
    }

    fn finish(mut self) -> Option<(Revival, Vec<EditedFile>)> {
        let dropped = std::mem::take(&mut self.dropped).into_iter().sorted();
        for (site, spans) in &dropped.chunk_by(|(site, _)| *site) {
            self.remove(site, &spans.map(|(_, span)| span).collect_vec());
        }
        self.revival.notes.sort_by(|a, b| (&a.path, a.span).cmp(&(&b.path, b.span)));
        let files = self.editor.finish().ok().filter(|files| !files.is_empty())?;
        let changes = files.iter().map(|file| file.change.clone()).collect();
        Some((Revival { changes, ..self.revival }, files))
    }
}
