//! Regular expressions in the tables.

use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

/// It is compiled when first used, since most runs need few of them.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        let compile = || Regex::new(&self.text).expect("the tests use every pattern");
        self.compiled.get_or_init(compile).is_match(text)
    }
}
