//! Follows `#include` lines without a preprocessor.
//!
//! Every line counts, whatever `#if` it stands under, so this finds all that a compile may read.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use regex::regex;

use crate::files;

/// Reads each file, and looks for each header in each list of folders, only once.
pub struct Headers {
    /// The host compiler's own folders.
    pub system_folders: Vec<PathBuf>,
    files: RefCell<HashMap<PathBuf, Rc<File>>>,
    searches: RefCell<HashMap<Vec<PathBuf>, Rc<Search>>>,
}

pub struct File {
    pub path: PathBuf,
    includes: Vec<Include>,
    /// Whether it has an `#include` whose name comes from a macro.
    pub computes_a_name: bool,
    code: OnceCell<String>,
}

struct Include {
    lookup: Lookup,
    /// The file of that name beside the including one, which a name in quotes finds first.
    beside: Option<PathBuf>,
}

/// A header that is looked for in the include folders.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub name: Rc<str>,
    /// Whether `__has_include` asks for it, so that a compile works with it and without it.
    pub is_optional: bool,
}

/// Include folders in the order in which they are searched.
pub struct Search {
    pub folders: Vec<PathBuf>,
    found: RefCell<HashMap<Rc<str>, Option<PathBuf>>>,
}

/// All that one compile may read.
#[derive(Default)]
pub struct Reach {
    pub files: Vec<Rc<File>>,
    pub lookups: HashSet<Lookup>,
}

impl Headers {
    pub fn new(system_folders: Vec<PathBuf>) -> Self {
        Self { system_folders, files: RefCell::default(), searches: RefCell::default() }
    }

    /// As in GCC, a folder that is also a system folder keeps its later place.
    pub fn search(&self, user: &[PathBuf], system: &[PathBuf]) -> Rc<Search> {
        let built_in = &self.system_folders;
        let user = user.iter().filter(|folder| !system.contains(folder));
        let named = user.chain(system).filter(|folder| !built_in.contains(folder));
        let folders: Vec<PathBuf> = named.chain(built_in).unique().cloned().collect();
        let mut searches = self.searches.borrow_mut();
        let search = searches
            .entry(folders.clone())
            .or_insert_with(|| Rc::new(Search { folders, found: RefCell::default() }));
        Rc::clone(search)
    }

    pub fn reach(&self, source: &Path, forced: &[String], search: &Search) -> Reach {
        let mut reach = Reach::default();
        let mut pending = vec![source.to_owned()];
        for name in forced {
            let name = Rc::from(name.as_str());
            pending.extend(search.find(&name));
            reach.lookups.insert(Lookup { name, is_optional: false });
        }
        let mut seen = HashSet::new();
        while let Some(path) = pending.pop() {
            if !seen.insert(path.clone()) {
                continue;
            }
            let file = self.file(path);
            // A system header may include the toolkit's, as nccl.h does, but seldom at second hand.
            let is_system = self.is_system(&file.path, search);
            for include in &file.includes {
                let found = include.beside.clone().or_else(|| {
                    reach.lookups.insert(include.lookup.clone());
                    search.find(&include.lookup.name)
                });
                let is_new = |path: &PathBuf| !seen.contains(path);
                pending.extend(
                    found.filter(|it| is_new(it) && !(is_system && self.is_system(it, search))),
                );
            }
            reach.files.push(file);
        }
        reach
    }

    /// Whether the compiler's own folders hold this header, and no named one does.
    pub fn is_system(&self, path: &Path, search: &Search) -> bool {
        let holder = search.folders.iter().find(|folder| path.starts_with(folder));
        holder.is_some_and(|folder| self.system_folders.contains(folder))
    }

    /// Whether two headers read the same, with all that they include from beside them.
    pub fn are_twins(&self, one: &Path, other: &Path) -> bool {
        let mut pending = vec![(one.to_owned(), other.to_owned())];
        let mut seen = HashSet::new();
        while let Some((one, other)) = pending.pop() {
            if one == other || !seen.insert(one.clone()) {
                continue;
            }
            if !files::are_equal(&one, &other) {
                return false;
            }
            let (one, other) = (self.file(one), self.file(other));
            for (one, other) in one.includes.iter().zip(&other.includes) {
                match (&one.beside, &other.beside) {
                    (Some(one), Some(other)) => pending.push((one.clone(), other.clone())),
                    (None, None) => {}
                    _ => return false,
                }
            }
        }
        true
    }

    fn file(&self, path: PathBuf) -> Rc<File> {
        let mut known = self.files.borrow_mut();
        let file = known.entry(path).or_insert_with_key(|path| Rc::new(File::read(path)));
        Rc::clone(file)
    }
}

impl Search {
    pub fn find(&self, name: &Rc<str>) -> Option<PathBuf> {
        let mut found = self.found.borrow_mut();
        let path = found.entry(Rc::clone(name)).or_insert_with(|| {
            let mut candidates = self.folders.iter().map(|folder| folder.join(&**name));
            candidates.find(|path| path.is_file()).map(|path| files::real(&path))
        });
        path.clone()
    }
}

impl File {
    /// A file that the build has yet to generate reads as empty.
    fn read(path: &Path) -> Self {
        // The last form is a macro that a later `#include NAME` may expand.
        let header_pattern = regex!(
            r#"(?:^\s*#\s*include(?:_next)?|(__has_include)\s*\(|^\s*#\s*define\s+\w+)\s*([<"])([^<>"]+)[>"]"#
        );
        let text = files::read_text(path).unwrap_or_default();
        let directives = text.lines().filter(|line| line.trim_ascii_start().starts_with('#'));
        let directives = directives.filter(|line| line.contains(['<', '"']));
        let includes =
            directives.flat_map(|line| header_pattern.captures_iter(line)).map(|header| {
                let beside = (&header[2] == "\"").then(|| path.with_file_name("").join(&header[3]));
                Include {
                    beside: beside.filter(|it| it.is_file()).map(|it| files::real(&it)),
                    lookup: Lookup {
                        name: Rc::from(&header[3]),
                        is_optional: header.get(1).is_some(),
                    },
                }
            });
        Self {
            path: path.to_owned(),
            includes: includes.collect(),
            computes_a_name: regex!(r"(?m-u)^[ \t]*#[ \t]*include[ \t]+\w").is_match(&text),
            code: OnceCell::new(),
        }
    }

    /// The text without comments and string literals.
    pub fn code(&self) -> &str {
        let prose = regex!(r#"//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"#);
        self.code.get_or_init(|| {
            let text = files::read_text(&self.path).unwrap_or_default();
            prose.replace_all(&text, " ").into_owned()
        })
    }

    /// Whether it names a header that is nowhere to be found, as one is before it is generated.
    pub fn lacks_a_header(&self, search: &Search) -> bool {
        self.includes.iter().any(|it| it.beside.is_none() && search.find(&it.lookup.name).is_none())
    }

    pub fn uses(&self, identifier: &str) -> bool {
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let code = self.code();
        code.match_indices(identifier).any(|(start, found)| {
            !code[..start].ends_with(is_word) && !code[start + found.len()..].starts_with(is_word)
        })
    }
}
