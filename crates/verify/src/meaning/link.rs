//! What a link takes in, and the options that reach the linker.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cumigrate_rules::commands::COMMANDS;
use itertools::Itertools;

use super::host::Word;
use super::{HostLine, HostSettings, listed};
use crate::files;
use crate::plan::Plan;
use crate::tools::Toolkit;

#[derive(Debug, Default)]
pub struct LinkSettings {
    /// In order of first mention: the system's and the toolkit's by name, all others by path.
    pub libraries: Vec<String>,
    /// The `-L` folders that are neither the system's nor the toolkit's.
    pub search_folders: BTreeSet<String>,
    pub run_paths: BTreeSet<PathBuf>,
    pub options: BTreeMap<String, String>,
}

/// Follows a link's words as the linker does.
struct Reader<'a> {
    plan: &'a Plan,
    line: &'a HostLine,
    /// Where a library is known by its name alone.
    well_known: Vec<PathBuf>,
    searched: Vec<PathBuf>,
    only_static: bool,
    whole_archives: bool,
    /// An option for the linker, with the values that have followed it so far.
    pending: Vec<String>,
    settings: LinkSettings,
}

impl LinkSettings {
    pub fn read(line: &HostLine, plan: &Plan, toolkit: &Toolkit) -> Self {
        let well_known =
            [toolkit.library_folders.clone(), plan.compilers.library_folders()].concat();
        let named = line.words.iter().filter_map(|word| match word {
            Word::Valued(name, path) if name == "-L" => Some(files::real(&line.folder.join(path))),
            _ => None,
        });
        let named: Vec<_> = named.collect();
        let others = named.iter().filter(|folder| !well_known.contains(folder));
        let mut reader = Reader {
            settings: Self {
                search_folders: others.map(|folder| plan.folders.label(folder)).collect(),
                ..Self::default()
            },
            searched: [named, well_known.clone()].concat(),
            well_known,
            plan,
            line,
            only_static: false,
            whole_archives: false,
            pending: Vec::new(),
        };
        reader.read();
        reader.settings
    }
}

impl Reader<'_> {
    fn read(&mut self) {
        // With link-time optimisation the link runs the compiler too.
        let compiles = self.line.settings().options.keys().any(|it| it.starts_with("-flto"));
        let mut driver = HostSettings::default();
        for word in &self.line.words {
            match word {
                Word::Flag(flag) if flag.starts_with("-Wl,") => {
                    flag.split(',').skip(1).for_each(|word| self.linker_word(word));
                }
                Word::Valued(name, word) if name == "-Xlinker" => self.linker_word(word),
                Word::Valued(name, library) if name == "-l" => self.library_by_name(library),
                Word::Flag(flag) if flag == "-pthread" => self.library_by_name("pthread"),
                Word::Input(path) => {
                    self.library_by_path(&files::absolute(&self.line.folder, path));
                }
                Word::Flag(flag) if reaches_link(flag) || compiles && shapes_code(flag) => {
                    driver.add_flag(flag);
                }
                Word::Valued(name, value) if name != "-L" && reaches_link(name) => {
                    driver.add_flag(&format!("{name} {value}"));
                }
                Word::Flag(_) | Word::Valued(..) => {}
            }
        }
        self.finish_linker_option();
        self.settings.options.extend(driver.options);
        let neutral = |text: &String| self.plan.folders.neutral(text);
        let options = self.settings.options.iter();
        self.settings.options = options.map(|(key, it)| (neutral(key), neutral(it))).collect();
    }

    fn linker_word(&mut self, word: &str) {
        if word.starts_with('-') {
            self.finish_linker_option();
        }
        match word.trim_start_matches('-') {
            "Bstatic" => self.only_static = true,
            "Bdynamic" => self.only_static = false,
            "whole-archive" => self.whole_archives = true,
            "no-whole-archive" => self.whole_archives = false,
            _ if word.starts_with('-') => self.pending.extend(word.splitn(2, '=').map_into()),
            _ => self.pending.push(word.to_owned()),
        }
    }

    fn finish_linker_option(&mut self) {
        let words = std::mem::take(&mut self.pending);
        let Some((name, values)) = words.split_first() else {
            return;
        };
        match name.trim_start_matches('-') {
            "rpath" => {
                // CMake pads the list with colons, to make room for the installed paths.
                let paths = values.iter().flat_map(|it| it.split(':')).filter(|it| !it.is_empty());
                self.settings.run_paths.extend(paths.map(|it| files::real(Path::new(it))));
            }
            "rpath-link" | "dependency-file" => {}
            _ => {
                let option = format!("-Wl,{}", words.join(","));
                self.settings.options.insert(option.clone(), option);
            }
        }
    }

    fn library_by_name(&mut self, name: &str) {
        let extensions: &[&str] = if self.only_static { &["a"] } else { &["so", "a"] };
        let candidates = self.searched.iter().cartesian_product(extensions);
        let found = candidates
            .map(|(folder, extension)| folder.join(format!("lib{name}.{extension}")))
            .find(|path| path.exists() || self.plan.links.iter().any(|it| it.output == *path));
        match found {
            Some(path) => self.library_by_path(&path),
            None => self.add_library(name.to_owned()),
        }
    }

    fn library_by_path(&mut self, path: &Path) {
        if files::has_extension(path, &["o", "obj"]) {
            return;
        }
        let folder = files::real(&path.with_file_name(""));
        let file = files::name(path);
        let stem = file.strip_prefix("lib").and_then(|rest| {
            // An archive is only the library of its name where there is no shared one.
            let lone_archive =
                rest.strip_suffix(".a").filter(|_| !path.with_extension("so").exists());
            rest.strip_suffix(".so").or(lone_archive)
        });
        match stem {
            Some(stem) if self.well_known.contains(&folder) => self.add_library(stem.to_owned()),
            _ => self.add_library(self.plan.folders.neutral(&folder.join(file).to_string_lossy())),
        }
    }

    fn add_library(&mut self, mut library: String) {
        if self.whole_archives {
            library += " (whole archive)";
        }
        if !self.settings.libraries.contains(&library) {
            self.settings.libraries.push(library);
        }
    }
}

fn reaches_link(flag: &str) -> bool {
    let starts_with_any = |list: &[String]| list.iter().any(|start| flag.starts_with(start));
    let table = &COMMANDS.host;
    !listed(&table.plumbing, flag)
        && (starts_with_any(&table.also_link) || !starts_with_any(&table.compile_only))
}

fn shapes_code(flag: &str) -> bool {
    ["-O", "-f", "-g", "-m"].iter().any(|start| flag.starts_with(start))
}
