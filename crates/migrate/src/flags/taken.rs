//! What leaves the flags for variables and properties of its own.

use cumigrate_model::{Item, Site, Step, Value};
use cumigrate_options::Flag;

use super::dialect;
use super::extraction::Extraction;
use super::words::WrittenWord;
use super::writes::SimpleWrite;
use crate::edit::Lines;
use crate::facts::Facts;
use crate::given::flags::{evaluated, is_architecture};

pub(super) struct Taken<'e> {
    pub architectures: Option<&'e Extraction>,
    pub dialect: bool,
}

impl Taken<'_> {
    /// The lines that say what a write's flags no longer do.
    pub fn mirrors(&self, write: &SimpleWrite) -> Lines {
        let architectures = self
            .architectures
            .and_then(|taken| taken.mirrors.get(&write.site))
            .cloned()
            .unwrap_or_default();
        let year = write
            .flags
            .iter()
            .rfind(|flag| self.dialect && flag.is("--std"))
            .and_then(|flag| dialect::year(flag.value.as_deref()?));
        let required = year
            .filter(|year| *year >= "20")
            .map(|_| "set(CMAKE_CUDA_STANDARD_REQUIRED ON)".to_owned());
        architectures
            .into_iter()
            .chain(year.map(|year| format!("set(CMAKE_{} {year})", dialect::PROPERTY)))
            .chain(required)
            .collect()
    }

    /// The words of a value that stay flags.
    pub fn remaining_words(&self, facts: &Facts, value: &Value, step: &Step) -> Vec<Item> {
        let is_taken = |flag: &Flag<_>| {
            self.architectures.is_some() && is_architecture(flag)
                || self.dialect && flag.is("--std")
        };
        evaluated(facts, value, step)
            .into_iter()
            .filter(|flag| !is_taken(flag))
            .flat_map(|flag| flag.words)
            .collect()
    }

    pub fn remaining<'w>(
        &self,
        site: Site,
        flags: &'w [Flag<WrittenWord>],
    ) -> Vec<&'w Flag<WrittenWord>> {
        let is_taken = |flag: &&Flag<WrittenWord>| {
            flag.is_removed()
                || self.dialect && flag.is("--std")
                || self.architectures.is_some_and(|taken| taken.has_taken(site, flag))
        };
        flags.iter().filter(|flag| !is_taken(flag)).collect()
    }
}
