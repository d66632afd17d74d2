//! Which of the libraries' headers a source includes, itself or through the project's headers.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cumigrate_model::{Condition, EntryKind, normalize};
use cumigrate_rules::toolkits;
use itertools::Itertools;
use regex::{Captures, regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::preprocessor::{Directive, Macros, directives};
use crate::build::expressions::Language;
use crate::context::Context;

/// Longer chains of headers are not followed.
const DEPTH_LIMIT: usize = 64;

/// What a compiler is given for the sources of one target.
pub(super) struct Compile {
    pub language: Language,
    pub macros: Macros,
    pub folders: Vec<PathBuf>,
}

/// An `#include` of a header of which the project has no copy.
pub(super) struct Inclusion {
    pub header: String,
    pub when: Condition,
    /// False below a test of a macro that a header out of sight may define.
    pub is_sure: bool,
    /// Where the source has told the libraries to take any dialect.
    pub waived: Condition,
}

type Cache<Key, Element> = RefCell<FxHashMap<Key, Rc<[Element]>>>;

pub(super) struct Includes<'c, 'p> {
    context: &'c Context<'p>,
    by_name: OnceCell<FxHashMap<&'c OsStr, Vec<&'c Path>>>,
    files: Cache<PathBuf, Directive>,
    /// By the folder of the file that includes them, and their name.
    headers: Cache<(PathBuf, String), PathBuf>,
}

/// One `#if` that has begun, or the file around them.
#[derive(Clone, Copy)]
struct Branch {
    when: Condition,
    /// What is left for a later `#elif` or `#else`.
    rest: Condition,
    is_sure: bool,
}

/// The state of the preprocessor in one source.
struct Run<'r> {
    compile: &'r Compile,
    macros: Macros,
    seen: FxHashSet<PathBuf>,
    unsure: Option<Inclusion>,
}

impl<'c, 'p> Includes<'c, 'p> {
    pub fn new(context: &'c Context<'p>) -> Self {
        let (files, headers) = Default::default();
        Self { context, by_name: OnceCell::new(), files, headers }
    }

    /// The first that is sure in the configurations of `when`, or else the first that may be.
    pub fn of_source(&self, path: &Path, compile: &Compile, when: Condition) -> Option<Inclusion> {
        let (macros, seen) = (compile.macros.clone(), FxHashSet::default());
        let mut run = Run { compile, macros, seen, unsure: None };
        let file = Branch { when, rest: Condition::NEVER, is_sure: true };
        self.of_file(path, file, &mut run, 0).or(run.unsure)
    }

    fn of_file(&self, path: &Path, file: Branch, run: &mut Run, depth: usize) -> Option<Inclusion> {
        if depth > DEPTH_LIMIT || !run.seen.insert(path.to_owned()) {
            return None;
        }
        let (logic, directives) = (self.context.logic, self.directives(path));
        let (mut here, mut outer) = (file, Vec::new());
        for (at, Directive { keyword, operand }) in directives.iter().enumerate() {
            if keyword.starts_with("if") {
                outer.push(here);
                here.rest = here.when;
            }
            match keyword.trim_start_matches("el") {
                test @ ("if" | "ifdef" | "ifndef" | "se") => {
                    let test = match test {
                        "ifdef" => format!("defined {operand}"),
                        "ifndef" => format!("!defined {operand}"),
                        "if" => with_found_headers(operand, run.compile.language),
                        _ => "1".to_owned(),
                    };
                    let is_guard = directives.get(at + 1).is_some_and(|next| {
                        let name = next.operand.split_whitespace().next().unwrap_or("?");
                        next.keyword == "define" && test.starts_with('!') && test.contains(name)
                    });
                    here = match run.macros.test(&test, logic) {
                        Some(test) => Branch {
                            when: logic.and(here.rest, test.holds),
                            rest: logic.unless(here.rest, test.holds),
                            is_sure: here.is_sure && (test.is_sure || is_guard),
                        },
                        None => Branch { when: Condition::NEVER, rest: Condition::NEVER, ..here },
                    };
                }
                "endif" => here = outer.pop().unwrap_or(file),
                _ if here.when == Condition::NEVER => {}
                "define" if here.is_sure => run.macros.define(operand, here.when),
                "undef" => run.macros.undefine(operand, here.when, logic),
                "include" => {
                    let found = self.of_include(path, operand, here, run, depth);
                    if found.is_some() {
                        return found;
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn of_include(
        &self,
        includer: &Path,
        operand: &str,
        here: Branch,
        run: &mut Run,
        depth: usize,
    ) -> Option<Inclusion> {
        let name = operand.strip_prefix(['<', '"'])?.split(['>', '"']).next()?;
        let header = match &*self.own_headers(includer, name) {
            [] => None,
            [only] => Some(only.clone()),
            several => {
                let mut paths = run.compile.folders.iter().map(|it| normalize(&it.join(name)));
                Some(paths.find(|path| several.contains(path))?)
            }
        };
        if let Some(header) = header {
            return self.of_file(&header, here, run, depth + 1);
        }
        let cccl = toolkits::cccl();
        let is_wanted = cccl.header.is_match(name)
            || run.compile.language == Language::Cuda && cccl.header_for_nvcc.is_match(name);
        let inclusion = is_wanted.then(|| Inclusion {
            header: name.to_owned(),
            when: here.when,
            is_sure: here.is_sure,
            waived: run.macros.defined(&cccl.dialect_waiver, self.context.logic),
        })?;
        if inclusion.is_sure {
            return Some(inclusion);
        }
        run.unsure.get_or_insert(inclusion);
        None
    }

    fn directives(&self, path: &Path) -> Rc<[Directive]> {
        let tree = self.context.tree;
        let read = || {
            let text = tree.kind(path).and_then(|_| tree.read(path).ok());
            directives(&text.unwrap_or_default()).into()
        };
        Rc::clone(self.files.borrow_mut().entry(path.to_owned()).or_insert_with(read))
    }

    /// The files that a name may stand for.
    fn own_headers(&self, includer: &Path, name: &str) -> Rc<[PathBuf]> {
        let search = || {
            let beside = normalize(&includer.with_file_name(name));
            if self.context.tree.kind(&beside) == Some(EntryKind::File) {
                return [beside].into();
            }
            let by_name = self.by_name.get_or_init(|| {
                let files = self.context.files().iter();
                let named = files.filter_map(|path| Some((path.file_name()?, path.as_path())));
                named.into_group_map().into_iter().collect()
            });
            let namesakes = Path::new(name).file_name().and_then(|last| by_name.get(last));
            let fitting = namesakes.into_iter().flatten().filter(|path| path.ends_with(name));
            fitting.map(|path| path.to_path_buf()).collect()
        };
        let key = (includer.with_file_name(""), name.to_owned());
        Rc::clone(self.headers.borrow_mut().entry(key).or_insert_with(search))
    }
}

/// The test with each `__has_include` answered that asks nvcc for one of the libraries' headers.
fn with_found_headers(test: &str, language: Language) -> String {
    let answer = |found: &Captures| {
        let is_there = language == Language::Cuda && toolkits::cccl().header.is_match(&found[1]);
        if is_there { "1".to_owned() } else { found[0].to_owned() }
    };
    regex!(r"__has_include *\( *<([^>]+)> *\)").replace_all(test, answer).into_owned()
}
