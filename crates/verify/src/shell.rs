//! Takes a line for the shell apart into the programs that it runs.

use std::path::{Path, PathBuf};

use regex::regex;

use crate::files;

/// A program and its arguments, and the folder that it runs in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Invocation {
    pub folder: PathBuf,
    pub words: Vec<String>,
}

impl Invocation {
    /// `copy` for `cmake -E copy`.
    pub fn tool_of_cmake(&self) -> Option<&str> {
        match self.words.as_slice() {
            [program, mode, tool, ..] if program.ends_with("cmake") && mode == "-E" => Some(tool),
            _ => None,
        }
    }

    /// Whether this is no program, but a `;`, `|` or the like that stands between two.
    pub fn is_operator(&self) -> bool {
        matches!(self.words.as_slice(), [only] if only.chars().all(|it| ";|&<>()".contains(it)))
    }
}

/// Follows `cd`, and fills in `@file` arguments. Every operator but `&&` is an invocation of its
/// own, so that one which a flag brings in cuts the command short, as it does in a build.
pub fn split(line: &str, start: &Path) -> Vec<Invocation> {
    let quoted_or_operator =
        regex!(r#"\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$\([^)]*\)|(&&|[;|&<>()]+)"#);
    let operators = quoted_or_operator.captures_iter(line).filter_map(|found| found.get(1));

    let mut folder = PathBuf::from(start);
    let mut invocations = Vec::new();
    let mut position = 0;
    for operator in operators.map(Some).chain([None]) {
        let text = &line[position..operator.map_or(line.len(), |it| it.start())];
        position = operator.map_or(line.len(), |it| it.end());
        match shlex::split(text).unwrap_or_else(|| vec![text.to_owned()]).as_slice() {
            [] => {}
            [only] if only == ":" => {}
            [cd, target] if cd == "cd" => folder = files::absolute(&folder, target),
            words => invocations.push(Invocation {
                words: words.iter().flat_map(|word| expand_file(word, &folder)).collect(),
                folder: folder.clone(),
            }),
        }
        invocations.extend(
            operator.filter(|it| it.as_str() != "&&").map(|it| Invocation {
                words: vec![it.as_str().to_owned()],
                folder: folder.clone(),
            }),
        );
    }
    invocations
}

fn expand_file(word: &str, folder: &Path) -> Vec<String> {
    let contents = word.strip_prefix('@').map(|file| files::read_text(&folder.join(file)));
    let words = contents.and_then(|text| shlex::split(&text.ok()?));
    words.unwrap_or_else(|| vec![word.to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_operator_outside_quotes_ends_a_command() {
        let line = r#": && cd "a b" && cc '-DA=;' "-DB=\">" -DC=\| `x | y` -Ia;b > c"#;
        let invocations = split(line, Path::new("/build"));
        assert!(invocations.iter().all(|it| it.folder == Path::new("/build/a b")));
        let texts: Vec<_> = invocations.iter().map(|it| it.words.join(" ")).collect();
        assert_eq!(texts, [r#"cc -DA=; -DB="> -DC=| `x | y` -Ia"#, ";", "b", ">", "c"]);
    }
}
