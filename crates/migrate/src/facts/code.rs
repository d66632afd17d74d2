//! Questions about a project's files other than its CMake scripts.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cumigrate_lint::passed;
use cumigrate_model::Tree;
use cumigrate_rules::commands::COMMANDS;
use cumigrate_rules::conventions::CONVENTIONS;
use itertools::Itertools;
use regex::bytes::{Regex, regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pattern;

const OTHER_CODE: [&str; 11] =
    ["cu", "cuh", "h", "hh", "hpp", "hxx", "inl", "inc", "ipp", "tpp", "in"];
const INSTRUCTIONS: [&str; 11] =
    ["md", "rst", "txt", "sh", "bat", "ps1", "py", "yml", "yaml", "json", "mk"];

/// A pattern over bytes that is put together from fixed and escaped parts.
pub(crate) fn bytes_pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("a valid pattern")
}

fn passed_by_command(text: &[u8]) -> Vec<String> {
    let macros = regex!(r#"(?-u)-D(CMAKE_CXX_FLAGS)(?::\w+)?=(?:"[^"\n]*|'[^'\n]*)?-D\w"#);
    let host = macros.captures(text).map(|found| found.extract::<1>().1[0]);
    let names = passed::settings_in(text).map(|name| &text[name.range()]).chain(host);
    names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}

fn set_by_toolchain(script: &[u8]) -> Vec<String> {
    if !regex!(r"(?im-u)^\s*set\s*\(\s*CMAKE_SYSTEM_NAME\s|^set\s*\(\s*CMAKE_C(XX)?_COMPILER\s")
        .is_match(script)
    {
        return Vec::new();
    }
    let settings =
        regex!(r"(?m-u)^\s*(?i:set|list)\s*\(\s*(?:APPEND\s+)?(CUDA_\w+|CMAKE_CXX_FLAGS)");
    settings
        .captures_iter(script)
        .map(|found| String::from_utf8_lossy(&found[1]).into_owned())
        .collect()
}

pub(crate) struct Code<'p> {
    tree: &'p dyn Tree,
    top: &'p Path,
    files: OnceCell<Vec<PathBuf>>,
    by_name: OnceCell<HashMap<OsString, Vec<PathBuf>>>,
    passed: OnceCell<FxHashSet<String>>,
    scripts_above: OnceCell<String>,
    optional_headers: OnceCell<BTreeSet<String>>,
    has_toolchain_with_c_compiler: OnceCell<bool>,
    passes_c_compiler: OnceCell<bool>,
    /// The answers of `mentions`, by pattern.
    mentioned: RefCell<FxHashMap<String, bool>>,
    included: RefCell<FxHashMap<PathBuf, Option<Vec<PathBuf>>>>,
}

impl<'p> Code<'p> {
    pub const HOST_SOURCES: [&'static str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm"];
    pub const CXX_SOURCES: [&'static str; 5] = ["cc", "cpp", "cxx", "c++", "C"];

    pub fn new(tree: &'p dyn Tree, top: &'p Path) -> Self {
        Self {
            tree,
            top,
            files: OnceCell::new(),
            by_name: OnceCell::new(),
            passed: OnceCell::new(),
            scripts_above: OnceCell::new(),
            optional_headers: OnceCell::new(),
            has_toolchain_with_c_compiler: OnceCell::new(),
            passes_c_compiler: OnceCell::new(),
            mentioned: RefCell::default(),
            included: RefCell::default(),
        }
    }

    pub fn tree(&self) -> &'p dyn Tree {
        self.tree
    }

    pub fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| self.tree.files_below(self.top))
    }

    fn contents(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Vec<u8>> {
        let chosen = self
            .files()
            .iter()
            .filter(move |path| wanted(&path.extension().unwrap_or_default().to_string_lossy()));
        chosen.filter_map(|path| self.tree.read(path).ok())
    }

    fn code_files(&self) -> impl Iterator<Item = Vec<u8>> {
        self.contents(|end| Self::HOST_SOURCES.contains(&end) || OTHER_CODE.contains(&end))
    }

    fn mentions(&self, pattern: &Regex) -> bool {
        let search = || self.code_files().any(|text| pattern.is_match(&text));
        *self.mentioned.borrow_mut().entry(pattern.as_str().to_owned()).or_insert_with(search)
    }

    pub fn tests_macro(&self, name: &str) -> bool {
        self.mentions(&bytes_pattern(&format!(
            r"(?m)(^\s*#\s*(el)?if.*|defined\W*)\b{}\b",
            regex::escape(name)
        )))
    }

    /// The headers that some source asks for with `__has_include`.
    pub fn optional_headers(&self) -> &BTreeSet<String> {
        self.optional_headers.get_or_init(|| {
            let mut names = BTreeSet::new();
            for text in self.code_files() {
                let found =
                    regex!(r#"(?-u)__has_include\s*\(\s*[<"]([^>"]+)"#).captures_iter(&text);
                names.extend(found.map(|it| String::from_utf8_lossy(&it[1]).into_owned()));
            }
            names
        })
    }

    pub fn tests_an_export_macro(&self) -> bool {
        self.mentions(regex!(r"(?m-u)(^\s*#\s*(el)?if.*|defined\W*)\w_EXPORTS\b"))
    }

    /// Whether a program may need its own symbols at run time.
    pub fn looks_up_symbols(&self) -> bool {
        let lookups = COMMANDS.libraries.symbol_lookups.iter().join("|");
        self.mentions(&bytes_pattern(&format!(r"\b({lookups})\b")))
    }

    /// Whether the project's presets, scripts, instructions or toolchain files pass a `CUDA_` cache
    /// entry, or macros in `CMAKE_CXX_FLAGS`.
    pub fn passes(&self, name: &str) -> bool {
        let passed = self.passed.get_or_init(|| {
            let hidden = passed::ci_files(self.tree, self.top);
            let hidden = hidden.iter().filter_map(|path| self.tree.read(path).ok());
            let texts = self.contents(|end| end.is_empty() || INSTRUCTIONS.contains(&end));
            let on_command_lines = texts.chain(hidden).flat_map(|text| passed_by_command(&text));
            let modules = self.contents(|end| end == "cmake");
            on_command_lines.chain(modules.flat_map(|text| set_by_toolchain(&text))).collect()
        });
        passed.contains(name)
    }

    pub fn has_toolchain_with_c_compiler(&self) -> bool {
        let setting = regex!(r"(?m-u)^\s*(?i:set|find_program)\s*\(\s*CMAKE_C_COMPILER\s");
        // Deeper ones belong to bundled projects.
        let is_own = |path: &&PathBuf| {
            path.extension().is_some_and(|end| end == "cmake")
                && path.strip_prefix(self.top).is_ok_and(|path| path.components().count() <= 3)
        };
        let find = || {
            let files = self.files().iter().filter(is_own);
            files.filter_map(|path| self.tree.read(path).ok()).any(|text| setting.is_match(&text))
        };
        *self.has_toolchain_with_c_compiler.get_or_init(find)
    }

    /// Whether the project's presets, CI or build scripts pick the C compiler.
    pub fn passes_c_compiler(&self) -> bool {
        *self.passes_c_compiler.get_or_init(|| {
            let setting = regex!(r#"(?-u)\b(CC|(D ?)?CMAKE_C_COMPILER(:\w+)?)(=|"?\s*:\s)"#);
            let scripts = self.files().iter().filter(|it| passed::may_hold_settings(it)).cloned();
            let scripts = scripts.chain(passed::ci_files(self.tree, self.top));
            scripts.filter_map(|path| self.tree.read(&path).ok()).any(|it| setting.is_match(&it))
        })
    }

    /// Whether a script in a folder around the project passes a cache entry, as `try_compile` and
    /// `ExternalProject_Add` do.
    pub fn is_passed_from_above(&self, name: &str) -> bool {
        let scripts = self.scripts_above.get_or_init(|| {
            let scripts = self.top.ancestors().skip(1).map(|folder| folder.join("CMakeLists.txt"));
            let own = scripts.filter(|script| self.tree.kind(script).is_some()).collect_vec();
            let modules =
                own.iter().flat_map(|script| self.tree.list(&script.with_file_name("cmake")));
            let all = modules.map(|(path, _)| path).chain(own.iter().cloned());
            let texts = all.filter_map(|path| self.tree.read(&path).ok());
            texts.map(|text| String::from_utf8_lossy(&text).into_owned()).collect()
        });
        scripts.contains(&format!("-D{name}=")) || scripts.contains(&format!("-D{name}:"))
    }

    /// False only if all that a source includes is the system's or the project's, at any depth.
    pub fn may_include_toolkit(&self, source: &Path) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![source.to_owned()];
        while let Some(file) = pending.pop() {
            let mut included = self.included.borrow_mut();
            let Some(headers) =
                included.entry(file).or_insert_with_key(|file| self.own_headers(file))
            else {
                return true;
            };
            pending.extend(headers.iter().filter(|header| seen.insert((*header).clone())).cloned());
        }
        false
    }

    /// The project's headers that a file may include; `None` if it may include the toolkit's.
    fn own_headers(&self, file: &Path) -> Option<Vec<PathBuf>> {
        let include = regex!(
            r#"(?m-u)(?:^(?:\xEF\xBB\xBF)?\s*#\s*include\b|__has_include\s*\()\s*(?:["<]([^">\n]*))?"#
        );
        let text = self.tree.read(file).ok()?;
        let by_name = self.by_name.get_or_init(|| {
            let files = self.files().iter().cloned();
            files.into_group_map_by(|path| path.file_name().unwrap_or_default().to_owned())
        });
        let mut headers = Vec::new();
        for found in include.captures_iter(&text) {
            let name = String::from_utf8_lossy(found.get(1)?.as_bytes());
            let tail = name.rsplit("./").next().unwrap_or_default();
            let spellings = [tail.to_owned(), format!("{tail}.in"), format!("{tail}.cmake")];
            let known = headers.len();
            for tail in &spellings {
                let namesakes = Path::new(tail).file_name().and_then(|name| by_name.get(name));
                headers.extend(
                    namesakes.into_iter().flatten().filter(|it| it.ends_with(tail)).cloned(),
                );
            }
            let is_own = headers.len() > known;
            if pattern(&CONVENTIONS.toolkit_header).is_match(&name)
                && !(is_own && name.contains('/'))
                || !is_own && !pattern(&CONVENTIONS.system_header).is_match(&name)
            {
                return None;
            }
        }
        Some(headers)
    }
}
