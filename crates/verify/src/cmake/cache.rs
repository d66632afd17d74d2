//! What CMake recorded about a build folder and its compilers.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;

use crate::files;

/// The entries of `CMakeCache.txt`.
#[derive(Default)]
pub struct Cache(HashMap<String, String>);

impl Cache {
    /// Empty if CMake did not get as far as writing one.
    pub fn read(build: &Path) -> Self {
        let text = files::read_text(&build.join("CMakeCache.txt")).unwrap_or_default();
        let entries = text.lines().filter_map(|line| {
            let (key, value) = line.split_once('=')?;
            Some((key.split_once(':')?.0.to_owned(), value.to_owned()))
        });
        Self(entries.collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

/// The variables that CMake wrote when it identified the compilers.
#[derive(Default)]
pub struct Compilers(HashMap<String, String>);

impl Compilers {
    pub fn read(build: &Path) -> Self {
        let set_pattern = regex!(r#"(?m)^\s*set\((\w+) "([^"\n]*)"\)"#);
        let entries = |folder: &Path| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.map(|entry| entry.path())
        };
        let mut variables = HashMap::new();
        let is_version = |path: &PathBuf| files::name(path).starts_with(char::is_numeric);
        for folder in entries(&build.join("CMakeFiles")).filter(is_version) {
            for file in entries(&folder).filter(|it| files::name(it).ends_with("Compiler.cmake")) {
                let text = files::read_text(&file).unwrap_or_default();
                let sets = set_pattern.captures_iter(&text);
                variables.extend(sets.map(|set| (set[1].to_owned(), set[2].to_owned())));
            }
        }
        Self(variables)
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
        self.host_folders("IMPLICIT_INCLUDE_DIRECTORIES")
    }

    /// Where the host linker looks for libraries by itself.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        self.host_folders("IMPLICIT_LINK_DIRECTORIES")
    }

    fn host_folders(&self, property: &str) -> Vec<PathBuf> {
        let lists = ["CXX", "C"].into_iter().filter_map(|it| self.get(it, property));
        lists
            .flat_map(|list| list.split_terminator(';'))
            .map(|folder| files::real(Path::new(folder)))
            .unique()
            .collect()
    }
}
