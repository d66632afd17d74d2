//! Why each new line is there, and the old line that it stands for.

use std::cell::LazyCell;
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cumigrate_edit::{FileChange, decode};
use cumigrate_model::{FileKind, Project};
use cumigrate_rules::reasons::reasons;
use cumigrate_syntax::{Script, parse};
use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub path: PathBuf,
    /// Counted from one.
    pub number: usize,
    /// The command that begins there, on one line.
    pub text: String,
}

impl Line {
    /// The text, cut to what fits in a sentence.
    pub fn short_text(&self) -> String {
        let end = self.text.char_indices().nth(90);
        end.map_or_else(|| self.text.clone(), |(end, _)| format!("{}…", &self.text[..end]))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// In the changed file.
    pub new: Line,
    /// A sentence, with code in backticks.
    pub reason: &'static str,
    /// In the original file.
    pub old: Option<Line>,
}

fn lines(path: &Path, bytes: &[u8], script: &Script) -> Vec<Line> {
    let (mut number, mut counted) = (1, 0);
    let each = script.commands.iter().map(|command| {
        number += bytes[counted..command.span.start].find_iter("\n").count();
        counted = command.span.start;
        let arguments =
            command.arguments.iter().map(|it| decode(&bytes[it.span.range()])).join(" ");
        let text = format!("{}({})", command.name, arguments.split_whitespace().join(" "));
        Line { path: path.to_owned(), number, text }
    });
    each.collect()
}

/// The commands that a change adds or alters, each with the old number of the last kept one above.
fn new_lines(change: &FileChange) -> Vec<(Line, usize)> {
    let [before, after] =
        [&change.before, &change.after].map(|it| lines(&change.path, it, &parse(it)));
    let mut kept = HashMap::<_, VecDeque<_>>::new();
    for line in before {
        kept.entry(line.text).or_default().push_back(line.number);
    }
    let (mut new, mut above) = (Vec::new(), 0);
    for line in after {
        match kept.get_mut(&line.text).and_then(VecDeque::pop_front) {
            Some(number) => above = above.max(number),
            None => new.push((line, above)),
        }
    }
    new
}

/// The old line is the nearest of the kind that the reason names, in the same file if there is one.
pub(crate) fn of(old: &Project, changes: &[FileChange]) -> Vec<Explanation> {
    let scripts = old.files().iter().filter(|file| file.kind == FileKind::Script);
    let before = LazyCell::new(|| {
        scripts.flat_map(|it| lines(&it.path, &it.bytes, &it.script)).collect_vec()
    });
    let mut origins = HashMap::new();
    let mut explanations = Vec::new();
    for (new, above) in changes.iter().flat_map(new_lines) {
        for reason in reasons().iter().filter(|reason| reason.line.is_match(&new.text)) {
            let fitting = origins.entry(&reason.why).or_insert_with(|| {
                before.iter().filter(|old| reason.stands_for.is_match(&old.text)).collect_vec()
            });
            let distance =
                |old: &&&Line| (old.path != new.path, (2 * old.number).abs_diff(2 * above + 1));
            let old = fitting.iter().min_by_key(distance).map(|&old| old.clone());
            explanations.push(Explanation { new: new.clone(), reason: &reason.why, old });
        }
    }
    explanations
}
