//! What the project's C++ and CUDA sources are sure to include.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cumigrate_model::{EntryKind, Item, Step, normalize};
use itertools::Itertools;
use regex::bytes::regex;
use rustc_hash::FxHashMap;

use crate::context::Context;

/// Longer chains of headers are not followed.
const DEPTH_LIMIT: usize = 64;

/// Searches sources, and the project's headers that they include, for one kind of header.
pub(crate) struct Includes<'c, 'p> {
    context: &'c Context<'p>,
    is_wanted: fn(&str) -> bool,
    by_name: OnceCell<FxHashMap<&'c OsStr, Vec<&'c Path>>>,
    answers: RefCell<FxHashMap<PathBuf, Option<String>>>,
}

impl<'c, 'p> Includes<'c, 'p> {
    pub fn new(context: &'c Context<'p>, is_wanted: fn(&str) -> bool) -> Self {
        Self { context, is_wanted, by_name: OnceCell::new(), answers: RefCell::default() }
    }

    /// For a source that a command lists, a wanted header of which the project has no copy.
    pub fn of_source(&self, step: &Step, source: &Item) -> Option<String> {
        let path = normalize(&self.context.project[step.directory].source.join(source.text()?));
        let header = self.of_file(&path, 0)?;
        Some(format!("{} includes <{header}>", path.file_name()?.to_string_lossy()))
    }

    fn of_file(&self, path: &Path, depth: usize) -> Option<String> {
        if let Some(known) = self.answers.borrow().get(path) {
            return known.clone();
        }
        // Headers may include each other.
        self.answers.borrow_mut().insert(path.to_owned(), None);
        let tree = self.context.tree;
        let text =
            tree.kind(path).filter(|_| depth < DEPTH_LIMIT).and_then(|_| tree.read(path).ok())?;
        let found = unconditional(&text).into_iter().find_map(|name| {
            match self.own_headers(path, &name).as_slice() {
                [] => (self.is_wanted)(&name).then_some(name),
                [header] => self.of_file(header, depth + 1),
                _ => None,
            }
        });
        self.answers.borrow_mut().insert(path.to_owned(), found.clone());
        found
    }

    /// The files that a name may stand for.
    fn own_headers(&self, includer: &Path, name: &str) -> Vec<PathBuf> {
        let beside = normalize(&includer.with_file_name(name));
        if self.context.tree.kind(&beside) == Some(EntryKind::File) {
            return vec![beside];
        }
        let by_name = self.by_name.get_or_init(|| {
            let files = self.context.files().iter();
            let named = files.filter_map(|path| Some((path.file_name()?, path.as_path())));
            named.into_group_map().into_iter().collect()
        });
        let namesakes = Path::new(name).file_name().and_then(|last| by_name.get(last));
        let fitting = namesakes.into_iter().flatten().filter(|path| path.ends_with(name));
        fitting.map(|path| path.to_path_buf()).collect()
    }
}

/// The headers that a file includes outside comments, and under no `#if` but its include guard.
fn unconditional(text: &[u8]) -> Vec<String> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let code = regex!(r"(?s-u)//[^\n]*|/\*.*?\*/").replace_all(text, &b""[..]);
    let directive =
        regex!(r#"(?m-u)^[ \t]*#[ \t]*(\w+)[ \t]*(?:!\s*defined)?[ \t(<"]*([\w./+-]*)"#);
    let directives = directive.captures_iter(&code).map(|found| found.extract::<2>().1);
    let directives = directives.collect_vec();
    let (mut are_guards, mut names) = (Vec::new(), Vec::new());
    for (at, &[keyword, operand]) in directives.iter().enumerate() {
        match keyword {
            b"if" | b"ifdef" | b"ifndef" => {
                are_guards.push(directives.get(at + 1) == Some(&[b"define", operand]));
            }
            b"else" | b"elif" => {
                are_guards.pop();
                are_guards.push(false);
            }
            b"endif" => drop(are_guards.pop()),
            b"include" if !are_guards.contains(&false) && !operand.is_empty() => {
                names.push(operand.to_str_lossy().into_owned());
            }
            _ => {}
        }
    }
    names
}
