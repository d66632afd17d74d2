//! Pairs each of nvcc's options with the word that is its value.

use std::collections::VecDeque;

use cumigrate_rules::nvcc::{self, Takes};

/// An option with its value, or any other word.
#[derive(Clone, Debug)]
pub struct Flag<W> {
    pub long: Option<&'static str>,
    pub value: Option<String>,
    pub words: Vec<W>,
}

impl<W> Flag<W> {
    /// Whether it is an option that takes a value, and no word follows it.
    pub fn lacks_value(&self) -> bool {
        let option = self.long.and_then(nvcc::option);
        self.value.is_none() && option.is_some_and(|option| option.takes != Takes::None)
    }

    pub fn is(&self, long: &str) -> bool {
        self.long == Some(long)
    }

    /// Whether nvcc no longer has the option.
    pub fn is_removed(&self) -> bool {
        self.is("--host-compilation") || self.is("--device-emulation")
    }
}

/// Pairs each option with the word that is its value.
pub fn group<W>(words: Vec<W>, text: impl Fn(&W) -> String) -> Vec<Flag<W>> {
    group_coinciding(words, text, |_, _| true)
}

/// The same for the words of several configurations in one list. An option's value is the next
/// word that can be on a command line with it.
pub fn group_coinciding<W>(
    words: Vec<W>,
    text: impl Fn(&W) -> String,
    coincide: impl Fn(&W, &W) -> bool,
) -> Vec<Flag<W>> {
    let mut flags = Vec::new();
    let mut words = VecDeque::from(words);
    while let Some(word) = words.pop_front() {
        let spelled = text(&word);
        let option = nvcc::option(&spelled);
        let mut flag = Flag {
            long: option.map(|option| option.long),
            value: option.and_then(|option| option.value).map(str::to_owned),
            words: vec![word],
        };
        if option.is_some_and(|option| option.takes != Takes::None && option.value.is_none())
            && let Some(next) = words.iter().position(|it| coincide(&flag.words[0], it))
            && let Some(value) = words.remove(next)
        {
            flag.value = Some(text(&value));
            flag.words.push(value);
        }
        flags.push(flag);
    }
    flags
}
