//! What a link takes in, and the options that reach the linker.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cumigrate_options::{HostOption, HostSettings, listed, reaches_link};
use cumigrate_rules::commands::COMMANDS;
use itertools::Itertools;
use regex::regex;

use super::Plan;
use crate::files;
use crate::meaning::HostLine;
use crate::tools::Toolkit;

#[derive(Debug, Default)]
pub struct LinkSettings {
    /// In order of first mention: the system's and the toolkit's by name, all others by path.
    pub libraries: Vec<String>,
    /// The same in order of last mention, which decides what an archive can serve.
    pub last_mentions: Vec<String>,
    /// For each library, such options before it as `--as-needed` that are in force there.
    pub modes: BTreeMap<String, Vec<String>>,
    /// The `-L` folders that are neither the system's nor the toolkit's.
    pub search_folders: BTreeSet<String>,
    pub run_paths: Vec<PathBuf>,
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
    /// Keyed by what they set.
    modes: BTreeMap<&'static str, String>,
    /// An option for the linker, with the values that have followed it so far.
    pending: Vec<String>,
    settings: LinkSettings,
}

impl LinkSettings {
    pub fn read(line: &HostLine, plan: &Plan, toolkit: &Toolkit) -> Self {
        let well_known =
            [toolkit.library_folders.clone(), plan.compilers.library_folders()].concat();
        let named = line.words.iter().filter_map(|word| match word {
            HostOption::Valued(name, path) if name == "-L" => {
                Some(files::real(&line.folder.join(path)))
            }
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
            modes: BTreeMap::new(),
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
        let mut driver = Vec::new();
        for word in &self.line.words {
            match word {
                HostOption::Flag(flag) if flag.starts_with("-Wl,") => {
                    flag.split(',').skip(1).for_each(|word| self.linker_word(word));
                }
                HostOption::Valued(name, word) if name == "-Xlinker" => self.linker_word(word),
                HostOption::Valued(name, word) if ["-T", "-u", "-z"].contains(&name.as_str()) => {
                    self.linker_word(name);
                    self.linker_word(word);
                }
                HostOption::Flag(flag) if flag == "-s" => self.linker_word(flag),
                HostOption::Valued(name, library) if name == "-l" => self.library_by_name(library),
                HostOption::Flag(flag) if flag == "-pthread" => self.library_by_name("pthread"),
                HostOption::Input(path) => {
                    self.library_by_path(&files::absolute(&self.line.folder, path));
                }
                HostOption::Flag(flag) if reaches_link(flag) || compiles && shapes_code(flag) => {
                    driver.push(word.clone());
                }
                HostOption::Valued(name, value) if name != "-L" && reaches_link(name) => {
                    driver.push(HostOption::Flag(format!("{name} {value}")));
                }
                HostOption::Flag(_) | HostOption::Valued(..) => {}
            }
        }
        self.finish_linker_option();
        self.settings.options.extend(HostSettings::read(&driver, |it| it.into()).options);
        let neutral = |text: &String| self.plan.folders.neutral(text);
        let options = self.settings.options.iter();
        self.settings.options = options.map(|(key, it)| (neutral(key), neutral(it))).collect();
    }

    fn linker_word(&mut self, word: &str) {
        let Some(name) = word.strip_prefix('-') else {
            if self.pending.is_empty() {
                self.library_by_path(&files::absolute(&self.line.folder, word));
            } else {
                self.pending.push(word.to_owned());
            }
            return;
        };
        self.finish_linker_option();
        if let Some(keyword) = name.strip_prefix('z').filter(|it| !it.is_empty()) {
            return self.pending.extend(["z".to_owned(), keyword.to_owned()]);
        }
        let mut parts = name.trim_start_matches('-').splitn(2, '=');
        let name = parts.next().unwrap_or_default();
        match COMMANDS.linker.aliases.get(name).map_or(name, String::as_str) {
            "Bstatic" => self.only_static = true,
            "Bdynamic" => self.only_static = false,
            "whole-archive" => self.whole_archives = true,
            "no-whole-archive" => self.whole_archives = false,
            mode @ ("as-needed" | "no-as-needed") => {
                self.modes.insert("as-needed", format!("-Wl,--{mode}"));
            }
            "start-group" => drop(self.modes.insert("group", "-Wl,--start-group".to_owned())),
            "end-group" => drop(self.modes.remove("group")),
            name => self.pending.extend(name.split(' ').chain(parts).map_into()),
        }
    }

    fn finish_linker_option(&mut self) {
        let words = std::mem::take(&mut self.pending);
        let Some((name, values)) = words.split_first() else {
            return;
        };
        let dashes = if name.len() == 1 { "-" } else { "--" };
        let option = format!("-Wl,{dashes}{}", words.join(","));
        let (subject, option) = match (name.as_str(), values) {
            ("rpath", _) => {
                // CMake pads the list with colons, to make room for the installed paths.
                let paths = values.iter().flat_map(|it| it.split(':')).filter(|it| !it.is_empty());
                return self.settings.run_paths.extend(paths.map(run_path));
            }
            ("rpath-link" | "dependency-file", _) => return,
            ("export-dynamic", []) => ("-rdynamic".to_owned(), "-rdynamic".to_owned()),
            ("z", [keyword]) => (format!("-z {}", subject(keyword)), option),
            (_, []) => (subject(name), option),
            _ if listed(&COMMANDS.linker.last_value_wins, name) => (name.clone(), option),
            _ => (option.clone(), option),
        };
        self.settings.options.insert(subject, option);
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
        self.settings.last_mentions.retain(|earlier| *earlier != library);
        self.settings.last_mentions.push(library.clone());
        if !self.settings.libraries.contains(&library) {
            self.settings.modes.insert(library.clone(), self.modes.values().cloned().collect());
            self.settings.libraries.push(library);
        }
    }
}

/// One that starts at `$ORIGIN` leads nowhere on this machine, and stays as it is.
pub fn run_path(text: &str) -> PathBuf {
    let path = Path::new(text);
    if path.is_absolute() { files::real(path) } else { path.to_owned() }
}

/// What an option or a keyword of `-z` sets: `relro` for `norelro`, and `now` for `lazy`.
fn subject(name: &str) -> String {
    let name = COMMANDS.linker.opposites.get(name).map_or(name, String::as_str);
    regex!(r"^no-?(..)|=.*|^(O)\d$").replace_all(name, "$1$2").into_owned()
}

fn shapes_code(flag: &str) -> bool {
    ["-O", "-f", "-g", "-m"].iter().any(|start| flag.starts_with(start))
}
