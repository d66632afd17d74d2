//! The command line of nvcc.

use std::collections::BTreeMap;

use cumigrate_rules::commands::COMMANDS;
use cumigrate_rules::nvcc::{self, Takes};
use itertools::Itertools;

use crate::{Flag, HostOption, canonical_dialect, listed};

pub const RELOCATABLE: &str = "--relocatable-device-code";

/// nvcc's own options that end up on the host compiler's line, as it spells them there.
const FOR_THE_HOST: [(&str, &str); 5] = [
    ("--define-macro", "-D"),
    ("--undefine-macro", "-U"),
    ("--include-path", "-I"),
    ("--system-include", "-isystem"),
    ("--pre-include", "-include"),
];

const MODES: [(&str, Mode); 12] = [
    ("--generate-dependencies", Mode::Dependencies),
    ("--generate-nonsystem-dependencies", Mode::Dependencies),
    ("--device-link", Mode::DeviceLink),
    ("--preprocess", Mode::Other),
    ("--ptx", Mode::Compile(Format::Ptx)),
    ("--cubin", Mode::Compile(Format::Cubin)),
    ("--fatbin", Mode::Compile(Format::Fatbin)),
    ("--optix-ir", Mode::Compile(Format::OptixIr)),
    ("--cuda", Mode::Compile(Format::HostCode)),
    ("--compile", Mode::Compile(Format::Object)),
    ("--device-c", Mode::Compile(Format::Object)),
    ("--device-w", Mode::Compile(Format::Object)),
];

/// Options that other methods than [`NvccOptions::own_options`] account for.
const READ_ELSEWHERE: [&str; 9] = [
    "--compiler-bindir",
    "--compiler-options",
    "--debug",
    "--generate-code",
    "--gpu-architecture",
    "--gpu-code",
    "--optimize",
    "--output-file",
    "--std",
];

/// Long names with their values, in order. What nvcc does not know counts as `-Xcompiler`.
#[derive(Clone, Debug, Default)]
pub struct NvccOptions {
    pub options: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Compile(Format),
    DeviceLink,
    Dependencies,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Format {
    Object,
    Ptx,
    Cubin,
    Fatbin,
    OptixIr,
    /// C++ for the host compiler, from `nvcc -cuda`.
    HostCode,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Object => "o",
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::OptixIr => "optixir",
            Self::HostCode => "ii",
        }
    }

    /// Whether the file holds device code and nothing for the host.
    pub fn is_device_only(self) -> bool {
        !matches!(self, Self::Object | Self::HostCode)
    }
}

impl NvccOptions {
    pub fn read(words: Vec<String>) -> Self {
        let mut options = Self::default();
        for flag in &crate::group(words, String::clone) {
            options.add(flag);
        }
        options
    }

    pub fn add(&mut self, flag: &Flag<String>) {
        if let Some(long) = flag.long {
            let name = COMMANDS.nvcc.aliases.get(long).map_or(long, String::as_str);
            self.options.push((name, flag.value.clone().unwrap_or_default()));
        } else if !flag.words[0].is_empty() {
            let escaped = flag.words[0].replace('\\', "\\\\").replace(',', "\\,");
            self.options.push(("--compiler-options", escaped));
        }
    }

    pub fn values(&self, name: &str) -> impl DoubleEndedIterator<Item = &str> {
        let named = self.options.iter().filter(move |option| option.0 == name);
        named.map(|option| option.1.as_str())
    }

    pub fn last(&self, name: &str) -> Option<&str> {
        self.values(name).next_back().map(|value| value.trim_matches('"'))
    }

    pub fn mode(&self) -> Mode {
        let given = MODES.iter().find(|(name, _)| self.last(name).is_some());
        given.map_or(Mode::Other, |&(_, mode)| mode)
    }

    /// `None` leaves the choice to nvcc.
    pub fn host_compiler(&self) -> Option<&str> {
        self.last("--compiler-bindir").filter(|program| !program.is_empty())
    }

    /// The dialect of nvcc's own front end, such as `c++14`.
    pub fn dialect(&self) -> Option<String> {
        self.last("--std").map(canonical_dialect)
    }

    pub fn is_relocatable(&self) -> bool {
        self.own_options().contains_key(RELOCATABLE)
    }

    /// What the host compiler is told, in the order in which nvcc tells it.
    pub fn host_options(&self) -> Vec<HostOption> {
        HostOption::read_all([self.forwarded_words(), self.translated_words()].concat())
    }

    /// The words behind `-Xcompiler`, which nvcc pastes into a shell command.
    pub fn forwarded_words(&self) -> Vec<String> {
        let pasted = self.values("--compiler-options").flat_map(split_list).join(" ");
        shlex::split(&pasted).unwrap_or_else(|| vec![format!("-{pasted}")])
    }

    /// nvcc's own options as it hands them to the host compiler.
    pub fn translated_words(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.last("--optimize").map(|level| format!("-O{level}")));
        words.extend(self.last("--debug").map(|_| "-g".to_owned()));
        for (name, value) in &self.options {
            let Some(spelling) = host_spelling(name) else { continue };
            for item in split_list(value) {
                let item = if spelling == "-D" { &item } else { item.trim_matches('"') };
                words.extend([spelling.to_owned(), item.to_owned()]);
            }
        }
        words
    }

    /// The options that are nvcc's own business and not at their defaults, by what they set.
    pub fn own_options(&self) -> BTreeMap<String, String> {
        let table = &COMMANDS.nvcc;
        let mut set = self.spelled_options();
        let fast_math = set.contains_key("--use_fast_math").then_some(&table.fast_math);
        set.retain(|name, spelling| {
            let default = fast_math.and_then(|it| it.get(name)).or(table.defaults.get(name));
            default.is_none_or(|default| *spelling != format!("{name}={default}"))
        });
        set
    }

    /// The same with those that only spell out a default.
    pub fn spelled_options(&self) -> BTreeMap<String, String> {
        let table = &COMMANDS.nvcc;
        let mut set = BTreeMap::new();
        for (name, value) in &self.options {
            let takes = nvcc::option(name).map(|option| option.takes);
            let mut put = |key: &str, spelling: String| set.insert(key.to_owned(), spelling);
            match *name {
                "--device-c" | "--device-w" => {
                    put(RELOCATABLE, format!("{RELOCATABLE}={}", *name == "--device-c"));
                }
                _ if is_read_elsewhere(name) || listed(&table.plumbing, name) => {}
                _ if takes == Some(Takes::List) => {
                    // An option may have its value in the next list.
                    for (subject, item) in sub_options(name, &self.values(name).collect_vec()) {
                        put(&format!("{name}={subject}"), format!("{name}={item}"));
                    }
                }
                _ if value.is_empty() => {
                    put(name, (*name).to_owned());
                }
                _ => {
                    put(name, format!("{name}={}", value.trim_matches('"')));
                }
            }
        }
        set
    }
}

fn is_read_elsewhere(name: &str) -> bool {
    READ_ELSEWHERE.contains(&name)
        || MODES.iter().any(|(mode, _)| *mode == name)
        || host_spelling(name).is_some()
}

/// How nvcc spells one of its own options for the host compiler, if it hands it on.
pub fn host_spelling(long: &str) -> Option<&'static str> {
    FOR_THE_HOST.iter().find(|(name, _)| *name == long).map(|&(_, spelling)| spelling)
}

/// Splits at commas as nvcc does: not between double quotes, which stay, nor after a backslash.
pub fn split_list(list: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut item = String::new();
    let mut quoted = false;
    let mut characters = list.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => item.extend(characters.next()),
            ',' if !quoted => items.push(std::mem::take(&mut item)),
            _ => {
                quoted ^= character == '"';
                item.push(character);
            }
        }
    }
    items.push(item);
    items.retain(|item| !item.is_empty());
    items
}

/// The options in the values of `-Xptxas` or its kin, each after what it sets.
fn sub_options(name: &str, lists: &[&str]) -> Vec<(String, String)> {
    let table = &COMMANDS.nvcc;
    let pasted = lists.iter().flat_map(|list| split_list(list)).join(" ");
    let mut words = shlex::split(&pasted).unwrap_or_else(|| vec![pasted]).into_iter();
    if !["--ptxas-options", "--nvlink-options"].contains(&name) {
        return words.map(|word| (word.clone(), word)).collect();
    }
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let (written, value) = match word.split_once('=') {
            Some((written, value)) => (written, Some(value.to_owned())),
            None if word.len() > 2 && word.starts_with("-O") => ("-O", Some(word[2..].to_owned())),
            None => (word.as_str(), None),
        };
        let long = table.ptxas_names.get(written).cloned();
        let long = long.unwrap_or_else(|| format!("--{}", written.trim_start_matches('-')));
        let takes_a_value = listed(&table.ptxas_takes_a_value, &long);
        let value = value.or_else(|| takes_a_value.then(|| words.next())?);
        let option = [long.clone()].into_iter().chain(value).join("=");
        options.push((if takes_a_value { long } else { option.clone() }, option));
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HostSettings;

    fn meaning(arguments: &str) -> (BTreeMap<String, String>, HostSettings) {
        let line = NvccOptions::read(shlex::split(arguments).unwrap());
        (line.own_options(), HostSettings::read(&line.host_options(), |it| it.into()))
    }

    #[test]
    fn spellings_of_one_meaning_are_equal() {
        for (one, other) in [
            ("-lineinfo -maxrregcount 32", "--maxrregcount=32 --generate-line-info"),
            ("-maxrregcount=16 -maxrregcount=32", "-maxrregcount=32"),
            ("-dc a.cu -m64", "-x cu -rdc=true -c a.cu -MD -MT a.o -MF a.d"),
            ("--fmad=true -rdc=false", ""),
            ("--use_fast_math --ftz=true", "-use_fast_math"),
            ("--expt-extended-lambda", "--extended-lambda"),
            ("-Xptxas -v,-O1 -Xptxas=-O2", "-Xptxas '-O2 -v'"),
            (r#"-Xcompiler ',"-Wall","-Wa,-x"'"#, r"-Xcompiler '-Wall -Wa\,-x'"),
            (
                "-Xptxas -v,-dlcm=cg,-O2",
                "-Xptxas --def-load-cache -Xptxas cg,--verbose,--opt-level=2",
            ),
            ("-Xcompiler=-Wall,-fopenmp", "-Wall -fopenmp"),
            ("-O3 -Xcompiler -O1,-g,-DA", "-g -DA=1 -Xcompiler=-O3"),
            ("-DA,B=2", "-DA -DB=2"),
            ("-DA=2 -Xcompiler -DA=1", "-DA=2"),
        ] {
            assert_eq!(meaning(one), meaning(other), "{one} against {other}");
        }
    }

    #[test]
    fn different_meanings_differ() {
        for (one, other) in [
            ("--use_fast_math --ftz=false", "--use_fast_math"),
            ("-dc", "-c"),
            ("-G", "-g"),
            ("-Xptxas -O1", "-O1"),
            (r#"'-DS="x"'"#, "-DS=x"),
            ("-DA=1 -DB=2", "'-DA=1 -DB=2'"),
            (r"-Xcompiler '-Wa\,-x'", "-Xcompiler -Wa,-x"),
        ] {
            assert_ne!(meaning(one), meaning(other), "{one} against {other}");
        }
    }
}
