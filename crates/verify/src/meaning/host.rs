//! The command line of GCC, and of the compilers that follow it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cumigrate_rules::commands::COMMANDS;
use itertools::Itertools;
use regex::regex;

use super::listed;
use crate::files;
use crate::plan::Invocation;

/// Keys of [`HostSettings::options`] under which several spellings replace one another.
pub const OPTIMIZATION: &str = "optimization";
pub const DEBUG_INFO: &str = "debug information";
pub const POSITION_INDEPENDENCE: &str = "position independence";
const FLOATING_POINT: &str = "floating point";
const SANITIZERS: &str = "sanitizers";

#[derive(Clone, Debug)]
pub struct HostLine {
    pub folder: PathBuf,
    pub program: String,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// A whole option, such as `-O2` or `-march=native`.
    Flag(String),
    /// An option and its value, whether they came as one word or as two.
    Valued(String, String),
    Input(String),
}

/// What a compile does, apart from the names of its files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostSettings {
    /// By name, as `-DNAME=VALUE`.
    pub macros: BTreeMap<String, String>,
    pub include_folders: Vec<PathBuf>,
    pub system_include_folders: Vec<PathBuf>,
    pub forced_includes: Vec<String>,
    /// The last `-std`, such as `gnu++11`.
    pub dialect: Option<String>,
    /// Each under the name of what it sets.
    pub options: BTreeMap<String, String>,
}

/// Of these the order counts, so all of one name make one option.
const SEARCHED_IN_ORDER: [&str; 3] = ["-idirafter", "-imacros", "-iquote"];

impl HostLine {
    pub fn parse(invocation: &Invocation) -> Self {
        const ATTACH: [&str; 7] = ["-isystem", "-iquote", "-D", "-U", "-I", "-L", "-l"];
        let mut arguments = invocation.words.iter().cloned();
        let program = arguments.next().unwrap_or_default();
        let mut words = Vec::new();
        while let Some(word) = arguments.next() {
            let attached = ATTACH.iter().find_map(|name| Some((name, word.strip_prefix(name)?)));
            words.push(if listed(&COMMANDS.host.take_a_word, &word) {
                Word::Valued(word, arguments.next().unwrap_or_default())
            } else if let Some((name, value)) = attached {
                Word::Valued((*name).to_owned(), value.to_owned())
            } else if word.starts_with('-') {
                Word::Flag(word)
            } else {
                Word::Input(word)
            });
        }
        Self { folder: invocation.folder.clone(), program, words }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Flag(it) if it == flag))
    }

    /// Whether a link asks the linker itself to export all symbols, as `ENABLE_EXPORTS` does.
    pub fn enables_exports(&self) -> bool {
        self.has("-Wl,--export-dynamic") || self.has("-Wl,-E")
    }

    /// In order, the options that may set or take back one another under different names.
    pub fn interacting_options(&self) -> Vec<String> {
        let options = self.words.iter().filter_map(|word| match word {
            Word::Valued(name, value) if name == "--param" => Some(format!("{name}={value}")),
            Word::Flag(flag) if regex!(r"^-([fm]|W[^,]*$|-param=)").is_match(flag) => {
                Some(flag.clone())
            }
            _ => None,
        });
        options.filter(|flag| !is_position_independence(flag)).collect()
    }

    pub fn output(&self) -> Option<PathBuf> {
        self.words.iter().rev().find_map(|word| match word {
            Word::Valued(name, path) if name == "-o" => Some(files::absolute(&self.folder, path)),
            _ => None,
        })
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        let inputs = self.words.iter().filter_map(|word| match word {
            Word::Input(path) => Some(files::absolute(&self.folder, path)),
            _ => None,
        });
        inputs.collect()
    }

    /// The arguments without those that name an output or ask for one.
    pub fn arguments_without_outputs(&self) -> Vec<&str> {
        let words = self.words.iter().map(|word| match word {
            Word::Flag(word) | Word::Input(word) => vec![word.as_str()],
            Word::Valued(name, value) => vec![name.as_str(), value.as_str()],
        });
        words.filter(|words| !listed(&COMMANDS.host.plumbing, words[0])).flatten().collect()
    }

    pub fn settings(&self) -> HostSettings {
        let mut settings = HostSettings::default();
        for word in &self.words {
            match word {
                Word::Flag(flag) => settings.add_flag(flag),
                Word::Valued(name, value) => settings.add_valued(name, value, &self.folder),
                Word::Input(_) => {}
            }
        }
        settings
    }
}

impl HostSettings {
    fn add_valued(&mut self, name: &str, value: &str, folder: &Path) {
        let path = || files::real(&folder.join(value));
        match name {
            _ if listed(&COMMANDS.host.plumbing, name) => {}
            "-D" => {
                let (name, body) = value.split_once('=').unwrap_or((value, "1"));
                self.macros.insert(name.to_owned(), format!("-D{name}={body}"));
            }
            // Only the compiler's own macros are there to be taken away.
            "-U" if value.starts_with('_') => {
                self.macros.insert(value.to_owned(), format!("-U{value}"));
            }
            "-U" => {
                self.macros.remove(value);
            }
            "-I" => self.include_folders.push(path()),
            "-isystem" => self.system_include_folders.push(path()),
            "-include" => self.forced_includes.push(value.to_owned()),
            _ if SEARCHED_IN_ORDER.contains(&name) => {
                let option = self.options.entry(name.to_owned()).or_insert_with(|| name.to_owned());
                *option = format!("{option} {value}");
            }
            _ => {
                let option = format!("{name} {value}");
                self.options.insert(option.clone(), option);
            }
        }
    }

    pub(super) fn add_flag(&mut self, flag: &str) {
        if let Some(dialect) = flag.trim_start_matches('-').strip_prefix("std=") {
            self.dialect = Some(canonical_dialect(dialect));
            return;
        }
        let positive = positive_form(flag);
        let (key, value) = match flag {
            _ if listed(&COMMANDS.host.plumbing, flag) => return,
            "-pie" | "-no-pie" => ("-pie", Some(flag.to_owned())),
            "-O0" => (OPTIMIZATION, None),
            "-O" => (OPTIMIZATION, Some("-O1".to_owned())),
            _ if flag.starts_with("-O") => (OPTIMIZATION, Some(flag.to_owned())),
            "-g0" => (DEBUG_INFO, None),
            // A plain `-g` does not lower the level.
            "-g" if self.options.get(DEBUG_INFO).is_some_and(|level| level == "-g3") => {
                return;
            }
            "-g" | "-g2" => (DEBUG_INFO, Some("-g".to_owned())),
            "-g1" | "-g3" => (DEBUG_INFO, Some(flag.to_owned())),
            _ if is_position_independence(flag) => (POSITION_INDEPENDENCE, Some(flag.to_owned())),
            // The compiler does not tell which checks these leave on.
            _ if positive.starts_with("-fsanitize") => {
                let earlier = self.options.get(SANITIZERS).map_or("", String::as_str);
                let mut all = earlier.split_whitespace().filter(|it| *it != flag).collect_vec();
                all.push(flag);
                if !all.iter().any(|it| it.starts_with("-fno-")) {
                    all.sort_unstable();
                }
                (SANITIZERS, Some(all.join(" ")))
            }
            _ if listed(&COMMANDS.host.floating_point, &positive) => {
                let earlier = self.options.get(FLOATING_POINT).map_or("", String::as_str);
                let earlier = earlier.split_whitespace().filter(|it| positive_form(it) != positive);
                (FLOATING_POINT, Some(earlier.chain([flag]).join(" ")))
            }
            _ => match positive.split_once('=') {
                Some((name, _)) if listed(&COMMANDS.host.last_value_wins, name) => {
                    (name, Some(flag.to_owned()))
                }
                _ => (positive.as_str(), Some(flag.to_owned())),
            },
        };
        match value {
            Some(value) => self.options.insert(key.to_owned(), value),
            None => self.options.remove(key),
        };
    }
}

fn is_position_independence(flag: &str) -> bool {
    ["-fpic", "-fpie"].contains(&positive_form(flag).to_lowercase().as_str())
}

/// `-frtti` for `-fno-rtti`.
fn positive_form(flag: &str) -> String {
    match flag.split_at_checked(2) {
        Some((kind @ ("-f" | "-m" | "-W"), rest)) => {
            format!("{kind}{}", rest.strip_prefix("no-").unwrap_or(rest))
        }
        _ => flag.to_owned(),
    }
}

/// `gnu++11` for `gnu++0x`.
pub(super) fn canonical_dialect(dialect: &str) -> String {
    let alias = dialect.split_once("++").and_then(|(family, year)| {
        Some(format!("{family}++{}", COMMANDS.host.dialects.get(year)?))
    });
    alias.unwrap_or_else(|| dialect.to_owned())
}

#[cfg(test)]
mod tests {
    use super::super::invocation;
    use super::*;

    fn settings(arguments: &str) -> HostSettings {
        HostLine::parse(&invocation(&format!("c++ {arguments}"))).settings()
    }

    #[test]
    fn spellings_of_one_meaning_are_equal() {
        for (one, other) in [
            ("-O2 -Wall -O3", "-O3 -Wall -Wall"),
            ("-O3 -O0 -g -g0", ""),
            ("-g3 -g", "-g3"),
            ("-DA -D B=2", "-DB=1 -DB=2 -DA=1"),
            ("-DNDEBUG -UNDEBUG", ""),
            ("-frtti -fno-rtti", "-fno-rtti"),
            ("-march=native -march=core2", "-march=core2"),
            ("-std=c++0x", "-std=gnu++17 --std=c++11"),
            ("-Iinc -MD -MF a.d -o a.o -c a.c", "-I /build/x/../inc"),
        ] {
            assert_eq!(settings(one), settings(other), "{one} against {other}");
        }
    }

    #[test]
    fn different_meanings_differ() {
        for (one, other) in [
            ("-O2 -O3", "-O3 -O2"),
            ("-UA -DA", "-DA -UA"),
            ("-DA", "-DA="),
            ("-U_FORTIFY_SOURCE", ""),
            ("-fsanitize=address -fsanitize=undefined", "-fsanitize=undefined"),
            ("-ffast-math -fno-finite-math-only", "-fno-finite-math-only -ffast-math"),
            ("-fsanitize=undefined -fno-sanitize=all", "-fno-sanitize=all -fsanitize=undefined"),
            ("-iquote a -iquote b", "-iquote b -iquote a"),
            ("-std=c++17", "-std=gnu++17"),
        ] {
            assert_ne!(settings(one), settings(other), "{one} against {other}");
        }
    }
}
