//! The commands that decide which files a project reaches and which languages it enables.
//!
//! Those are the ones that lead to a file, the ones that may set a variable which such a command
//! reads, and the loops and calls around them. Names are matched without regard to scope or order.

use std::ops::Range;

use cumigrate_syntax::{Clause, Segment, Statement};
use rustc_hash::FxHashSet;

use super::written::Written;
use crate::trace::{ReadForm, SourceFile, Step};
use crate::value::fits;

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
    pub fn want(&mut self, name: &[u8]) {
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
                    let mut sweep = Sweep {
                        slice: self,
                        file,
                        marks,
                        is_borrowing: false,
                        is_first,
                        around: Vec::new(),
                    };
                    sweep.statements(&file.script.statements)?;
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
        self.wanted.len() + self.holders.len() + functions + usize::from(self.follows_links)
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

    /// A quick test of what stands before the first reference and after the last.
    fn wants_ends_of(&self, word: &[u8]) -> bool {
        let start = word.split(|&byte| byte == b'$').next().unwrap_or_default();
        let end = word.rsplit(|&byte| byte == b'}').next().unwrap_or_default();
        self.computable().any(|name| name.starts_with(start) && name.ends_with(end))
    }

    /// Whether a written argument may be the name of a wanted variable.
    fn is_name(&self, word: &[u8]) -> bool {
        match word.strip_prefix(b"${").and_then(|rest| rest.strip_suffix(b"}")) {
            Some(holder) => self.holders.contains(holder),
            None => self.wanted.contains(word),
        }
    }
}

/// One round over one script.
struct Sweep<'a> {
    slice: &'a mut Slice,
    file: &'a SourceFile,
    marks: &'a mut [bool],
    /// Whether it stands in one of the borrowers, where any variable may hold a wanted name.
    is_borrowing: bool,
    is_first: bool,
    /// The commands of each loop, function and macro that it stands in, the head first.
    around: Vec<Range<usize>>,
}

impl Sweep<'_> {
    /// Goes backwards, since a value is mostly made before it is used. Says whether any of the
    /// statements is in the slice.
    fn statements(&mut self, statements: &[Statement]) -> Result<bool, TooIntricate> {
        let mut has_any = false;
        for statement in statements.iter().rev() {
            has_any |= match *statement {
                Statement::Block { ref clauses, end } => self.block(clauses, end)?,
                Statement::Command(at) => {
                    let command = Written::at(self.file, at);
                    if self.is_first && command.sets_cmake_root() {
                        return Err(TooIntricate);
                    }
                    self.follow_names(command);
                    if !self.marks[at] && self.belongs(command) {
                        self.take(at);
                    }
                    self.marks[at]
                }
            };
        }
        Ok(has_any)
    }

    fn block(&mut self, clauses: &[Clause], end: usize) -> Result<bool, TooIntricate> {
        let at = clauses[0].head;
        let head = Written::at(self.file, at);
        if head.name() == "foreach" {
            self.follow_names(head);
        }
        let function = matches!(head.name(), "function" | "macro")
            .then(|| String::from_utf8_lossy(head.word(0)).to_ascii_lowercase());

        let was_borrowing = self.is_borrowing;
        self.is_borrowing |= function.as_ref().is_some_and(|it| self.slice.borrowers.contains(it));
        let depth = self.around.len();
        self.around.extend((head.bound_names().next().is_some()).then_some(at..end));
        let mut has_any = false;
        for clause in clauses.iter().rev() {
            has_any |= self.statements(&clause.body)?;
        }
        self.around.truncate(depth);
        self.is_borrowing = was_borrowing;

        if let Some(name) = function {
            if has_any && name.contains('$') {
                return Err(TooIntricate);
            }
            let mut body = (at..end).map(|at| Written::at(self.file, at));
            let (setters, is_first) = (&self.slice.setters, self.is_first);
            if body.any(|it| setters.contains(it.name()) || is_first && it.sets_any_name()) {
                self.slice.setters.insert(name.clone());
            }
            self.slice.callees.extend(has_any.then_some(name));
        }
        if has_any && !self.marks[at] {
            self.take(at);
        }
        Ok(has_any)
    }

    fn belongs(&self, command: Written) -> bool {
        let slice = &self.slice;
        if let Some(result) = command.result() {
            let name = command.word(result);
            return slice.is_name(name)
                || name.contains(&b'$')
                    && slice.wants_ends_of(name)
                    && match command.outline(result) {
                        Some(outline) => slice.wants_like(&outline),
                        None => self.is_borrowing,
                    };
        }
        match command.name() {
            // The minimum sets policies, which decide whether a cache entry hides a variable.
            "subdirs"
            | "project"
            | "enable_language"
            | "cmake_language"
            | "cmake_minimum_required" => true,
            _ if slice.follows_links && command.may_link() => true,
            "cmake_parse_arguments" => {
                let prefix = command.outline(if command.word(0) == b"PARSE_ARGV" { 2 } else { 0 });
                prefix.is_none_or(|prefix| slice.wants_like(&format!("{prefix}_?")))
            }
            name => command.may_lead_to_source() || slice.callees.contains(name),
        }
    }

    /// Notes where the command hands on the name of a wanted variable.
    fn follow_names(&mut self, command: Written) {
        let slice = &mut *self.slice;
        let holder = match (command.name(), command.word(0)) {
            ("set" | "foreach", _) => 0,
            ("list", b"APPEND" | b"PREPEND") => 1,
            (name, _) => {
                if slice.setters.contains(name)
                    && (self.is_borrowing || command.words().any(|word| slice.is_name(word)))
                {
                    slice.borrowers.insert(name.to_owned());
                }
                return;
            }
        };
        let mut values = command.words().skip(holder + 1);
        let is_holder = values.by_ref().take_while(|it| !is_lists(it)).any(|it| slice.is_name(it))
            || values.any(|list| slice.holders.contains(list));
        slice.holders.extend(is_holder.then(|| command.word(holder).into()));
    }

    fn take(&mut self, at: usize) {
        let command = Written::at(self.file, at);
        self.marks[at] = true;
        self.slice.commands += 1;
        for argument in command.telling_arguments() {
            let word = &command.bytes[argument.content.range()];
            self.slice.reads_argv |= word.windows(4).any(|part| part == b"ARGV");
            if word.contains(&b'$') {
                self.want_references(&argument.segments(command.bytes));
            }
        }
        let slice = &mut *self.slice;
        // Names that no reference spells. Knowing the bare ones before they are read saves a pass.
        match command.name() {
            "list" => slice.want(command.word(1)),
            "include" | "find_package" | "find_dependency" | "find_host_package" => {
                slice.want(b"CMAKE_MODULE_PATH");
            }
            "foreach" => {
                let lists = command.words().skip_while(|it| !is_lists(it)).skip(1);
                lists.for_each(|list| slice.want(list));
            }
            _ => {}
        }
    }

    fn want_references(&mut self, segments: &[Segment]) {
        for segment in segments {
            if let Segment::Reference { name, .. } = segment {
                match name.as_slice() {
                    [Segment::Text { bytes, .. }] if self.is_given(bytes) => {}
                    [Segment::Text { bytes, .. }] => self.slice.want(bytes),
                    parts => self.want_references(parts),
                }
            }
        }
    }

    /// Whether a name is that of a parameter or a loop's variable, which its block leaves as it is.
    fn is_given(&self, name: &[u8]) -> bool {
        let has = |at| Written::at(self.file, at).words().any(|word| word == name);
        let binds = |at| Written::at(self.file, at).bound_names().any(|bound| bound == name);
        let block = self.around.iter().rfind(|block| binds(block.start));
        block.is_some_and(|block| !block.clone().skip(1).any(has))
    }
}

fn is_lists(word: &[u8]) -> bool {
    matches!(word, b"LISTS" | b"ZIP_LISTS")
}
