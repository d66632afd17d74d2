//! A command of GCC, or of a compiler that follows it, as it runs in a folder.

use std::path::PathBuf;

use cumigrate_options::{HostOption, HostSettings, listed};
use cumigrate_rules::commands::COMMANDS;

use crate::files;
use crate::shell::Invocation;

#[derive(Clone, Debug)]
pub struct HostLine {
    pub folder: PathBuf,
    pub program: String,
    pub words: Vec<HostOption>,
}

impl HostLine {
    pub fn parse(invocation: &Invocation) -> Self {
        let mut words = invocation.words.iter().cloned();
        let program = words.next().unwrap_or_default();
        Self { folder: invocation.folder.clone(), program, words: HostOption::read_all(words) }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| matches!(word, HostOption::Flag(it) if it == flag))
    }

    /// Whether a link asks the linker itself to export all symbols, as `ENABLE_EXPORTS` does.
    pub fn enables_exports(&self) -> bool {
        self.has("-Wl,--export-dynamic") || self.has("-Wl,-E")
    }

    /// In order, the options that may set or take back one another under different names.
    pub fn interacting_options(&self) -> Vec<String> {
        self.words.iter().filter_map(HostOption::interacting).collect()
    }

    pub fn output(&self) -> Option<PathBuf> {
        self.words.iter().rev().find_map(|word| match word {
            HostOption::Valued(name, path) if name == "-o" => {
                Some(files::absolute(&self.folder, path))
            }
            _ => None,
        })
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        let inputs = self.words.iter().filter_map(|word| match word {
            HostOption::Input(path) => Some(files::absolute(&self.folder, path)),
            _ => None,
        });
        inputs.collect()
    }

    /// The arguments without those that name an output or ask for one.
    pub fn arguments_without_outputs(&self) -> Vec<&str> {
        let words = self.words.iter().map(|word| match word {
            HostOption::Flag(word) | HostOption::Input(word) => vec![word.as_str()],
            HostOption::Valued(name, value) => vec![name.as_str(), value.as_str()],
        });
        words.filter(|words| !listed(&COMMANDS.host.plumbing, words[0])).flatten().collect()
    }

    pub fn settings(&self) -> HostSettings {
        HostSettings::read(&self.words, |path| files::real(&self.folder.join(path)))
    }
}
