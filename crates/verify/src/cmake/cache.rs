//! What CMake recorded about a build folder and its compilers.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;

use crate::files;

/// The entries of `CMakeCache.txt`.
#[derive(Default)]
pub struct Cache(BTreeMap<String, Entry>);

pub struct Entry {
    /// Such as `BOOL` or `INTERNAL`.
    pub kind: String,
    pub value: String,
}

impl Cache {
    /// Empty if CMake did not get as far as writing one.
    pub fn read(build: &Path) -> Self {
        let text = files::read_text(&build.join("CMakeCache.txt")).unwrap_or_default();
        let entries =
            text.lines().filter(|line| !line.starts_with(['/', '#'])).filter_map(|line| {
                let (key, value) = line.split_once('=')?;
                let (name, kind) = key.rsplit_once(':')?;
                Some((name.to_owned(), Entry { kind: kind.to_owned(), value: value.to_owned() }))
            });
        Self(entries.collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|entry| entry.value.as_str())
    }

    pub fn entries(&self) -> &BTreeMap<String, Entry> {
        &self.0
    }
}

/// The variables that CMake wrote when it identified the compilers.
#[derive(Default)]
pub struct Compilers(HashMap<String, String>);

impl Compilers {
    pub fn read(build: &Path) -> Self {
        let set_pattern = regex!(r#"(?m)^\s*set\((\w+) "([^"\n]*)"\)"#);
        let mut variables = HashMap::new();
        for file in Self::files(build) {
            let text = files::read_text(&file).unwrap_or_default();
            let sets = set_pattern.captures_iter(&text);
            variables.extend(sets.map(|set| (set[1].to_owned(), set[2].to_owned())));
        }
        Self(variables)
    }

    /// `CMakeCXXCompiler.cmake` and its kin.
    pub fn files(build: &Path) -> impl Iterator<Item = PathBuf> {
        let entries = |folder: PathBuf| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.map(|entry| entry.path())
        };
        let versions = entries(build.join("CMakeFiles"))
            .filter(|path| files::name(path).starts_with(char::is_numeric));
        versions.flat_map(entries).filter(|it| files::name(it).ends_with("Compiler.cmake"))
    }

    pub fn get(&self, language: &str, property: &str) -> Option<&str> {
        let value = self.0.get(&format!("CMAKE_{language}_{property}"));
        value.map(String::as_str)
    }

    /// Whether this is the compiler or link driver of any language.
    pub fn is_driver(&self, program: &str) -> bool {
        !program.is_empty()
            && self.0.iter().any(|(name, value)| {
                value == program
                    && (name.ends_with("_COMPILER") || name.ends_with("_LINK_LAUNCHER"))
            })
    }

    /// Where the host compiler looks for headers by itself.
    pub fn include_folders(&self) -> Vec<PathBuf> {
        self.folders(&["CXX", "C"], "IMPLICIT_INCLUDE_DIRECTORIES")
    }

    /// Where the host linker looks for libraries by itself.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        self.folders(&["CXX", "C"], "IMPLICIT_LINK_DIRECTORIES")
    }

    /// Where nvcc's host compiler does, which CMake hands to the links of nvcc's objects.
    pub fn library_folders_of_nvcc(&self) -> Vec<PathBuf> {
        self.folders(&["CUDA"], "IMPLICIT_LINK_DIRECTORIES")
    }

    fn folders(&self, languages: &[&str], property: &str) -> Vec<PathBuf> {
        let lists = languages.iter().filter_map(|it| self.get(it, property));
        lists
            .flat_map(|list| list.split_terminator(';'))
            .map(|folder| files::real(Path::new(folder)))
            .unique()
            .collect()
    }
}
