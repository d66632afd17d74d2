//! One round over one script, which adds to the slice what belongs to it so far.

use std::ops::Range;

use cumigrate_syntax::{Clause, Segment, Statement};

use super::{Slice, TooIntricate};
use crate::trace::SourceFile;
use crate::walk::survey::written::{Written, referenced};

pub(super) fn sweep(
    slice: &mut Slice,
    file: &SourceFile,
    marks: &mut [bool],
    is_first: bool,
) -> Result<(), TooIntricate> {
    let mut sweep = Sweep { slice, file, marks, is_borrowing: false, is_first, around: Vec::new() };
    sweep.statements(&file.script.statements).map(drop)
}

struct Sweep<'a> {
    slice: &'a mut Slice,
    file: &'a SourceFile,
    marks: &'a mut [bool],
    /// Whether it stands in one of the borrowers, where any variable may hold a wanted name.
    is_borrowing: bool,
    /// Whether no round has gone over this script yet.
    is_first: bool,
    /// The commands of each block but `if` that it stands in, the head first.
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
                    if self.is_first && command.moves_foreign_folder() {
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
        self.around.extend((head.name() != "if").then_some(at..end));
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
            return match referenced(name) {
                Some(holder) => {
                    self.is_borrowing || slice.is_name(name) || slice.computed.contains(holder)
                }
                None if name.contains(&b'$') => {
                    slice.wants_ends_of(name)
                        && command.outline(result).is_none_or(|it| slice.wants_like(&it))
                }
                None => {
                    slice.wanted.contains(name) || slice.given.contains(name) && self.is_in_macro()
                }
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

    fn is_in_macro(&self) -> bool {
        self.around.iter().any(|block| Written::at(self.file, block.start).name() == "macro")
    }

    /// Notes where the command hands on the name of a wanted variable.
    fn follow_names(&mut self, command: Written) {
        let slice = &mut *self.slice;
        let holder = match (command.name(), command.word(0)) {
            ("set" | "foreach", _) => 0,
            ("list", b"APPEND" | b"PREPEND") => 1,
            ("list" | "string" | "get_filename_component", _) => {
                let result = command.result().filter(|_| self.is_first);
                return slice.computed.extend(result.map(|at| command.word(at).into()));
            }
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
                    [Segment::Text { bytes, .. }] if self.is_given(bytes) => {
                        self.slice.given.insert(bytes.as_slice().into());
                    }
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
