//! The command line of GCC, and of the compilers that follow it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cumigrate_rules::commands::COMMANDS;
use itertools::Itertools;
use regex::regex;

use crate::listed;

/// Keys of [`HostSettings::options`] under which several spellings replace one another.
pub const OPTIMIZATION: &str = "optimization";
pub const DEBUG_INFO: &str = "debug information";
pub const POSITION_INDEPENDENCE: &str = "position independence";
const FLOATING_POINT: &str = "floating point";
const SANITIZERS: &str = "sanitizers";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostOption {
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

impl HostOption {
    /// Pairs each option with its value.
    pub fn read_all(words: impl IntoIterator<Item = String>) -> Vec<Self> {
        let mut words = words.into_iter();
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            options.push(if Self::takes_a_word(&word) {
                Self::Valued(word, words.next().unwrap_or_default())
            } else {
                Self::read(word)
            });
        }
        options
    }

    pub fn takes_a_word(option: &str) -> bool {
        listed(&COMMANDS.host.take_a_word, option)
    }

    /// Reads a word that needs no other.
    pub fn read(word: String) -> Self {
        const ATTACH: [&str; 7] = ["-isystem", "-iquote", "-D", "-U", "-I", "-L", "-l"];
        match ATTACH.iter().find_map(|name| Some((name, word.strip_prefix(name)?))) {
            Some((name, value)) => Self::Valued((*name).to_owned(), value.to_owned()),
            None if word.starts_with('-') => Self::Flag(word),
            None => Self::Input(word),
        }
    }

    /// Its text, if it may set or take back options of other names.
    pub fn interacting(&self) -> Option<String> {
        match self {
            Self::Valued(name, value) if name == "--param" => Some(format!("{name}={value}")),
            Self::Flag(flag) if regex!(r"^-([fm]|W[^,]*$|-param=)").is_match(flag) => {
                (!is_position_independence(flag)).then(|| flag.clone())
            }
            _ => None,
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::Flag(flag) => flag_effect(flag),
            Self::Valued(name, value) => valued_effect(name, value),
            Self::Input(_) => Effect::None,
        }
    }
}

/// What one option does to a compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// A macro's name, and its option unless it is taken away.
    Macro(String, Option<String>),
    Folder {
        path: String,
        is_system: bool,
    },
    ForcedInclude(String),
    Dialect(String),
    /// What it sets, and the option unless that is the default.
    Sets(String, Option<String>),
    /// It joins the earlier options of a family, in which the order counts.
    Joins(&'static str, String),
}

fn valued_effect(name: &str, value: &str) -> Effect {
    let option = format!("{name} {value}");
    match name {
        _ if listed(&COMMANDS.host.plumbing, name) => Effect::None,
        "-D" => {
            let (name, body) = value.split_once('=').unwrap_or((value, "1"));
            Effect::Macro(name.to_owned(), Some(format!("-D{name}={body}")))
        }
        // Only the compiler's own macros are there to be taken away.
        "-U" => {
            Effect::Macro(value.to_owned(), value.starts_with('_').then(|| format!("-U{value}")))
        }
        "-I" | "-isystem" => Effect::Folder { path: value.to_owned(), is_system: name != "-I" },
        "-include" => Effect::ForcedInclude(value.to_owned()),
        _ => match SEARCHED_IN_ORDER.into_iter().find(|family| *family == name) {
            Some(family) => Effect::Joins(family, value.to_owned()),
            None => Effect::Sets(option.clone(), Some(option)),
        },
    }
}

fn flag_effect(flag: &str) -> Effect {
    if let Some(dialect) = flag.trim_start_matches('-').strip_prefix("std=") {
        return Effect::Dialect(canonical_dialect(dialect));
    }
    let positive = positive_form(flag);
    let (key, value) = match flag {
        _ if listed(&COMMANDS.host.plumbing, flag) || flag.starts_with("-Wl,") => {
            return Effect::None;
        }
        "-pie" | "-no-pie" => ("-pie", Some(flag)),
        "-O0" => (OPTIMIZATION, None),
        "-O" => (OPTIMIZATION, Some("-O1")),
        _ if flag.starts_with("-O") => (OPTIMIZATION, Some(flag)),
        "-g0" => (DEBUG_INFO, None),
        "-g" | "-g2" => (DEBUG_INFO, Some("-g")),
        "-g1" | "-g3" => (DEBUG_INFO, Some(flag)),
        _ if is_position_independence(flag) => (POSITION_INDEPENDENCE, Some(flag)),
        _ if positive.starts_with("-fsanitize") => {
            return Effect::Joins(SANITIZERS, flag.to_owned());
        }
        _ if listed(&COMMANDS.host.floating_point, &positive) => {
            return Effect::Joins(FLOATING_POINT, flag.to_owned());
        }
        _ => match positive.split_once('=') {
            Some((name, _)) if listed(&COMMANDS.host.last_value_wins, name) => (name, Some(flag)),
            _ => (positive.as_str(), Some(flag)),
        },
    };
    Effect::Sets(key.to_owned(), value.map(str::to_owned))
}

impl HostSettings {
    /// `locate` gives the folder that a path leads to.
    pub fn read(options: &[HostOption], locate: impl Fn(&str) -> PathBuf) -> Self {
        let mut settings = Self::default();
        for option in options {
            match option.effect() {
                Effect::None => {}
                Effect::Macro(name, value) => set(&mut settings.macros, name, value),
                Effect::Folder { path, is_system: false } => {
                    settings.include_folders.push(locate(&path));
                }
                Effect::Folder { path, is_system: true } => {
                    settings.system_include_folders.push(locate(&path));
                }
                Effect::ForcedInclude(file) => settings.forced_includes.push(file),
                Effect::Dialect(dialect) => settings.dialect = Some(dialect),
                // A plain `-g` does not lower the level.
                Effect::Sets(key, Some(value))
                    if value == "-g"
                        && settings.options.get(&key).is_some_and(|it| it == "-g3") => {}
                Effect::Sets(key, value) => set(&mut settings.options, key, value),
                Effect::Joins(family, member) => settings.join(family, &member),
            }
        }
        settings
    }

    fn join(&mut self, family: &str, member: &str) {
        let earlier = self.options.get(family).map(String::as_str);
        let mut all = earlier.unwrap_or_default().split_whitespace().collect_vec();
        match family {
            SANITIZERS => all.retain(|it| *it != member),
            FLOATING_POINT => all.retain(|it| positive_form(it) != positive_form(member)),
            _ => all = vec![earlier.unwrap_or(family)],
        }
        all.push(member);
        // The compiler does not tell which checks are left on after one is taken back.
        if family == SANITIZERS && !all.iter().any(|it| it.starts_with("-fno-")) {
            all.sort_unstable();
        }
        self.options.insert(family.to_owned(), all.join(" "));
    }
}

fn set(map: &mut BTreeMap<String, String>, key: String, value: Option<String>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}

/// Whether an option on a link does more than reach a compiler that is not run.
pub fn reaches_link(flag: &str) -> bool {
    let starts_with_any = |list: &[String]| list.iter().any(|start| flag.starts_with(start));
    let table = &COMMANDS.host;
    !listed(&table.plumbing, flag)
        && (starts_with_any(&table.also_link) || !starts_with_any(&table.compile_only))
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
pub fn canonical_dialect(dialect: &str) -> String {
    let alias = dialect.split_once("++").and_then(|(family, year)| {
        Some(format!("{family}++{}", COMMANDS.host.dialects.get(year)?))
    });
    alias.unwrap_or_else(|| dialect.to_owned())
}

#[cfg(test)]
mod tests {

    use super::*;

    fn settings(arguments: &str) -> HostSettings {
        HostSettings::read(&HostOption::read_all(shlex::split(arguments).unwrap()), |it| it.into())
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
            ("-Iinc -MD -MF a.d -o a.o -c a.c", "-I inc"),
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
