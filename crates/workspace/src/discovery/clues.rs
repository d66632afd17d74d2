//! What one quick look at a script's text tells, without parsing it.
//!
//! Comments and strings count as code. That can make a project be modelled in vain, but not
//! overlooked.

use std::hash::Hasher;
use std::path::Path;

use cumigrate_syntax::MAX_FILE_BYTES;
use regex::bytes::{Match, Regex};
use rustc_hash::FxHasher;

use crate::disk;

/// What another script would call a script by: its folder for a `CMakeLists.txt`, else its stem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u64);

impl Name {
    pub fn of_file(script: &Path) -> Self {
        let name = match script.parent().filter(|_| disk::is_lists_file(script)) {
            Some(folder) => folder.file_name(),
            None => script.file_stem(),
        };
        Self::new(b"", name.unwrap_or_default().as_encoded_bytes())
    }

    fn new(prefix: &[u8], name: &[u8]) -> Self {
        let mut hasher = FxHasher::default();
        prefix.iter().chain(name).for_each(|byte| hasher.write_u8(byte.to_ascii_lowercase()));
        Self(hasher.finish())
    }
}

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Clues {
    /// Or has a comment for cumigrate, which may be unused.
    pub mentions_cuda: bool,
    /// It cannot be read, or runs a file that the search does not see.
    pub is_opaque: bool,
    /// It can spell a path that leaves its folder.
    pub looks_outward: bool,
    /// The scripts that it runs, except plain subdirectories.
    pub runs: Vec<Name>,
    /// It runs a script whose name is computed.
    pub runs_any: bool,
}

#[derive(Clone)]
pub struct Patterns {
    cuda: Regex,
    /// Apart from the words, since so short a pattern would slow the search for those.
    outward_path: Regex,
    path_surgery: Regex,
    running: Regex,
}

impl Patterns {
    pub fn new() -> Self {
        let pattern = |text| Regex::new(text).expect("a valid pattern");
        Self {
            cuda: pattern(r"(?-u)cuda|nvcc|\.cu\b|cumigrate:"),
            outward_path: pattern(r#"(?-u)\.\.+|[\s("]/\w+/"#),
            path_surgery: pattern("_filename_|cmake_path|replace"),
            running: pattern("include|_subdirectory|subdirs|_package|_dependency"),
        }
    }

    /// Leaves the text in lower case, which costs far less than a search in any case.
    pub fn read(&self, text: &mut [u8]) -> Clues {
        // UTF-16 has a NUL within its first few bytes.
        if text.len() > MAX_FILE_BYTES || text[..text.len().min(64)].contains(&0) {
            return Clues { is_opaque: true, ..Clues::default() };
        }
        text.make_ascii_lowercase();
        let is_ellipsis = |found: Match| found.as_bytes().starts_with(b"...");
        let mut clues = Clues {
            mentions_cuda: self.cuda.is_match(text),
            looks_outward: self.path_surgery.is_match(text)
                || !self.outward_path.find_iter(text).all(is_ellipsis),
            ..Clues::default()
        };
        for command in self.running.find_iter(text) {
            let rest = &text[command.end()..];
            let gap = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            if let [b'(', arguments @ ..] = &rest[gap..] {
                clues.note(command.as_bytes(), first_argument(arguments));
            }
        }
        clues
    }
}

impl Clues {
    fn note(&mut self, command: &[u8], path: &[u8]) {
        let is = |start: &[u8]| command.starts_with(start);
        let mut parts = path.split(|&byte| byte == b'/');
        let last = parts.clone().rfind(|part| !part.is_empty()).unwrap_or_default();
        self.is_opaque |= parts.any(|part| matches!(part, [b'.', second, ..] if *second != b'.'));
        let is_computed = last.iter().any(|byte| b"$#[;\\".contains(byte));
        if is(b"subdirs") || is_computed || matches!(last, b"" | b"." | b"..") {
            self.runs_any = true;
        } else if is(b"include") {
            let stem = last.strip_suffix(b".cmake");
            self.is_opaque |= stem.is_none() && last.contains(&b'.');
            self.runs.push(Name::new(b"", stem.unwrap_or(last)));
        } else if !is(b"_subdir") {
            self.runs.push(Name::new(b"find", last));
        } else if path.starts_with(b"/") || path.iter().any(|byte| b"$.".contains(byte)) {
            self.runs.push(Name::new(b"", last));
        }
    }
}

fn first_argument(arguments: &[u8]) -> &[u8] {
    let mut words = match arguments.trim_ascii_start() {
        [b'"', quoted @ ..] => return quoted.split(|&byte| byte == b'"').next().unwrap_or(quoted),
        unquoted => unquoted.split(|&byte| byte == b')' || byte.is_ascii_whitespace()),
    };
    words.next().unwrap_or_default()
}
