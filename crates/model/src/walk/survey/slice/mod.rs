//! The commands that decide which files a project reaches and which languages it enables.
//!
//! Those are the ones that lead to a file, the ones that may set a variable which such a command
//! reads, and the loops and calls around them. Names are matched without regard to scope or order.

mod sweep;

use rustc_hash::FxHashSet;

use super::written::{Written, ends, referenced};
use crate::trace::{ReadForm, SourceFile, Step};
use crate::value::fits;
use sweep::sweep;

/// Each round follows at least one more link of a chain of variables.
const ROUND_LIMIT: usize = 16;

/// Only a whole walk can tell what the project reaches.
pub(super) struct TooIntricate;

type Names = FxHashSet<Box<[u8]>>;

#[derive(Default)]
pub(super) struct Slice {
    /// The variables that its commands read.
    wanted: Names,
    /// The variables that may hold the name of a wanted one, for a `set(${name} …)`.
    holders: Names,
    /// The variables that hold a computed text, which may be any name.
    computed: Names,
    /// The parameters and loop variables that its commands read. Only a macro can change those.
    given: Names,
    /// The functions and macros that have such a `set`, or call one that has.
    setters: FxHashSet<String>,
    /// Those of them that are given the name of a wanted variable.
    borrowers: FxHashSet<String>,
    /// The functions and macros that hold any of its commands.
    callees: FxHashSet<String>,
    /// Whether the commands that link libraries belong to it.
    pub follows_links: bool,
    /// Whether any of its commands has the word `ARGV`.
    pub reads_argv: bool,
    commands: usize,
}

#[derive(Default)]
pub(super) struct Marks {
    /// For each command of a script, whether it is in the slice.
    pub taken: Vec<bool>,
    /// The extent of the slice when the last sweep began.
    extent: Option<usize>,
}

impl Marks {
    pub fn are_made(&self) -> bool {
        self.extent.is_some()
    }
}

type Marked<'a> = (&'a SourceFile, &'a mut Marks);

impl Slice {
    fn want(&mut self, name: &[u8]) {
        if !self.wanted.contains(name) {
            self.wanted.insert(name.into());
        }
    }

    /// Only running a command tells all that it reads, since names may be bare or computed.
    pub fn want_reads(&mut self, step: &Step, file: &SourceFile) {
        let command = Written::at(file, step.site.command);
        let end = command.telling_arguments().last().map_or(0, |last| last.span.end);
        let reads = step.reads.iter().filter(|read| read.place.span.end <= end);
        let untold = reads.filter(|read| read.form == ReadForm::Bare || read.spelled.is_none());
        untold.for_each(|read| self.want(read.name.as_bytes()));
    }

    /// Takes in all commands of these scripts that belong to it, and says whether any was new.
    pub fn grow(&mut self, scripts: &mut [Marked]) -> Result<bool, TooIntricate> {
        let commands = self.commands;
        for _ in 0..ROUND_LIMIT {
            let known = self.extent();
            for (file, marks) in scripts.iter_mut().rev() {
                let is_first = !marks.are_made();
                if marks.extent.replace(self.extent()) != Some(self.extent()) {
                    marks.taken.resize(file.script.commands.len(), false);
                    let marks = &mut marks.taken;
                    sweep(self, file, marks, is_first)?;
                }
            }
            if self.extent() == known {
                return Ok(self.commands > commands);
            }
        }
        Err(TooIntricate)
    }

    /// The size of all that decides whether a command belongs. Nothing is ever taken out.
    fn extent(&self) -> usize {
        let functions = self.setters.len() + self.borrowers.len() + self.callees.len();
        let variables = [&self.wanted, &self.holders, &self.computed, &self.given].map(Names::len);
        variables.iter().sum::<usize>() + functions + usize::from(self.follows_links)
    }

    /// The wanted names that a script may compute. Those of source folders are CMake's to set.
    fn computable(&self) -> impl Iterator<Item = &[u8]> {
        let is_cmakes = |name: &[u8]| {
            matches!(name, b"CMAKE_SOURCE_DIR" | b"PROJECT_SOURCE_DIR")
                || name.starts_with(b"CMAKE_CURRENT_")
        };
        self.wanted.iter().map(|name| &**name).filter(move |name| !is_cmakes(name))
    }

    fn wants_like(&self, outline: &str) -> bool {
        let mut names = self.computable().filter_map(|name| str::from_utf8(name).ok());
        names.any(|name| fits(outline, name))
    }

    fn wants_ends_of(&self, word: &[u8]) -> bool {
        let [start, end] = ends(word);
        self.computable().any(|name| name.starts_with(start) && name.ends_with(end))
    }

    /// Whether a written argument may be the name of a wanted variable.
    fn is_name(&self, word: &[u8]) -> bool {
        match referenced(word) {
            Some(holder) => self.holders.contains(holder),
            None if word.contains(&b'$') => {
                let ends = ends(word);
                ends.iter().all(|end| !end.contains(&b'/'))
                    && ends.iter().copied().flatten().any(u8::is_ascii_alphanumeric)
                    && self.wants_ends_of(word)
            }
            None => self.wanted.contains(word),
        }
    }
}
