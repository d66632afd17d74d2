//! What a command does as far as its text tells, with nothing expanded.

use cumigrate_syntax::{Argument, Command, Segment};
use regex::bytes::regex;

use crate::trace::SourceFile;

#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    command: &'a Command,
    pub bytes: &'a [u8],
}

impl<'a> Written<'a> {
    pub fn at(file: &'a SourceFile, command: usize) -> Self {
        Self { command: &file.script.commands[command], bytes: &file.bytes }
    }

    pub fn name(self) -> &'a str {
        &self.command.name
    }

    pub fn words(self) -> impl Iterator<Item = &'a [u8]> {
        self.command.arguments.iter().map(move |argument| &self.bytes[argument.content.range()])
    }

    pub fn word(self, position: usize) -> &'a [u8] {
        let argument = self.command.arguments.get(position);
        argument.map_or(&[], |argument| &self.bytes[argument.content.range()])
    }

    /// An argument with `?` for each reference. `None` if that would fit nearly any name.
    pub fn outline(self, position: usize) -> Option<String> {
        let segments = self.command.arguments.get(position)?.segments(self.bytes);
        let parts = segments.iter().map(|segment| match segment {
            Segment::Text { bytes, .. } => String::from_utf8_lossy(bytes),
            Segment::Reference { .. } => "?".into(),
        });
        Some(parts.collect::<String>()).filter(|it| it.contains(char::is_alphanumeric))
    }

    /// For a command that leads to files, how many of its first arguments it takes to name them.
    fn paths(self) -> Option<usize> {
        match self.name() {
            "include"
            | "add_subdirectory"
            | "find_package"
            | "find_dependency"
            | "find_host_package"
            | "configure_file"
            | "configure_package_config_file" => Some(self.command.arguments.len().min(1)),
            "install" if matches!(self.word(0), b"FILES" | b"DIRECTORY" | [b'$', ..]) => {
                Some(self.words().take_while(|word| *word != b"DESTINATION").count())
            }
            _ => None,
        }
    }

    pub fn may_lead_to_source(self) -> bool {
        let Some(count) = self.paths() else { return false };
        let seeks_config = self.name() == "install" && self.word(0) == b"FILES";
        let mut paths = self.words().take(count);
        paths.any(|path| !is_foreign(path) && (!seeks_config || may_be_package_config(path)))
    }

    /// Whether it points a variable into the project, where [`is_foreign`] would not expect that.
    pub fn moves_foreign_folder(self) -> bool {
        let is_source = || regex!(r"(?-u)(?:SOURCE|LIST)_DIR\}").is_match(self.word(1));
        let name = self.word(0);
        self.name() == "set"
            && (name == b"CMAKE_ROOT" || name.ends_with(b"_BINARY_DIR") && is_source())
    }

    pub fn may_link(self) -> bool {
        let property = || self.words().skip_while(|word| *word != b"PROPERTY").nth(1);
        match self.name() {
            "link_libraries" | "target_link_libraries" => true,
            "set_property" => {
                property().is_none_or(|it| it.ends_with(b"LINK_LIBRARIES") || it.contains(&b'$'))
            }
            _ => false,
        }
    }

    /// The arguments whose values matter to a survey.
    pub fn telling_arguments(self) -> &'a [Argument] {
        let all = &self.command.arguments;
        if self.name() == "if" { &[] } else { &all[..self.paths().unwrap_or(all.len())] }
    }

    /// Where it names the variable that it sets. A command that only makes one unknown does not
    /// count, as that leads to no more files.
    pub fn result(self) -> Option<usize> {
        Some(match (self.name(), self.word(0)) {
            ("set" | "unset" | "option" | "get_filename_component" | "separate_arguments", _) => 0,
            ("list", b"GET" | b"LENGTH" | b"JOIN" | b"FIND")
            | ("string", b"TOUPPER" | b"TOLOWER" | b"STRIP")
            | ("file", b"TO_CMAKE_PATH" | b"TO_NATIVE_PATH") => self.command.arguments.len() - 1,
            ("string", b"REGEX") if self.word(1) == b"REPLACE" => 4,
            ("string", b"REPLACE") => 3,
            ("list" | "aux_source_directory", _)
            | ("string", b"APPEND" | b"PREPEND" | b"CONCAT")
            | ("file", b"GLOB" | b"GLOB_RECURSE" | b"RELATIVE_PATH") => 1,
            _ => return None,
        })
    }

    /// The parameters of a function or macro, or the variable of a loop.
    pub fn bound_names(self) -> impl Iterator<Item = &'a [u8]> {
        let (skipped, count) = match self.name() {
            "function" | "macro" => (1, usize::MAX),
            "foreach" => (0, 1),
            _ => (0, 0),
        };
        self.words().skip(skipped).take(count)
    }

    pub fn sets_any_name(self) -> bool {
        self.result().is_some_and(|at| self.word(at).contains(&b'$') && self.outline(at).is_none())
    }
}

/// Whether a path lies in a build folder, or in CMake's own and cannot be FindCUDA.
fn is_foreign(path: &[u8]) -> bool {
    let start = regex!(r"(?-u)^\$\{(?:\w+_BINARY_DIR\}/[^;]*|CMAKE_ROOT\}/[^;$]*)$");
    start.is_match(path) && !path.starts_with(b"${CMAKE_ROOT}/Modules/FindCUDA")
}

fn may_be_package_config(path: &[u8]) -> bool {
    let end = path.rsplit(|&byte| byte == b'}').next().unwrap_or(path);
    path.contains(&b';') || end.ends_with(b"onfig.cmake") || b"onfig.cmake".ends_with(end)
}

/// The variable, if the word is one plain reference.
pub(super) fn referenced(word: &[u8]) -> Option<&[u8]> {
    word.strip_prefix(b"${")?.strip_suffix(b"}").filter(|name| !name.contains(&b'$'))
}

/// What stands before the first reference of a word, and after the last.
pub(super) fn ends(word: &[u8]) -> [&[u8]; 2] {
    [word.split(|&byte| byte == b'$').next(), word.rsplit(|&byte| byte == b'}').next()]
        .map(Option::unwrap_or_default)
}
