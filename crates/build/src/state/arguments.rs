//! Sorts a command's arguments, where which of them are there depends on the configuration.

use cumigrate_model::{Condition, DirectoryId};

use super::State;
use crate::read::Arguments;
use crate::space::{Space, When, Words};
use crate::text::{Quoting, Text};

/// Each text that the first argument can be, with the arguments behind it.
pub fn split_first(
    arguments: &[When<Text>],
    when: Condition,
    space: &Space,
) -> Vec<When<(String, Arguments)>> {
    let (mut found, mut left) = (Vec::new(), when);
    for (index, first) in arguments.iter().enumerate() {
        for form in first.value.forms(space.and(left, first.when), space) {
            found.push(When::new(form.when, (form.value, arguments[index + 1..].to_vec())));
        }
        left = space.unless(left, first.when);
        if left == Condition::NEVER {
            break;
        }
    }
    found
}

pub fn keyword_in(argument: &Text, keywords: &[&'static str]) -> Option<&'static str> {
    keywords.iter().copied().find(|keyword| argument.constant() == Some(keyword))
}

pub fn has(arguments: &[When<Text>], keyword: &str, space: &Space) -> Condition {
    space.wherever(arguments, |it| it.constant() == Some(keyword))
}

pub fn without(arguments: &[When<Text>], keywords: &[&'static str]) -> Arguments {
    arguments.iter().filter(|it| keyword_in(&it.value, keywords).is_none()).cloned().collect()
}

/// Arguments, each with the last keyword before it. That is empty before the first.
pub struct Sections(Vec<When<(&'static str, Text)>>);

impl Sections {
    pub fn of(arguments: &[When<Text>], keywords: &[&'static str], space: &Space) -> Self {
        Self(space.scan(arguments, "", |section, argument, _, out| {
            match argument.map(|it| (keyword_in(it, keywords), it)) {
                Some((Some(keyword), _)) => *section = keyword,
                Some((None, argument)) => out.push((*section, argument.clone())),
                None => {}
            }
        }))
    }

    pub fn behind(&self, keywords: &[&str]) -> Arguments {
        let chosen = self.0.iter().filter(|it| keywords.contains(&it.value.0));
        chosen.map(|it| When::new(it.when, it.value.1.clone())).collect()
    }
}

/// The arguments as one list.
pub fn list(arguments: &[When<Text>], space: &Space) -> Text {
    let mut list = Text::default();
    for it in arguments {
        list.add_element(&it.value, it.when, space);
    }
    list
}

pub fn words(arguments: &[When<Text>], space: &Space) -> Words {
    list(arguments, space).split(Quoting::List, space)
}

impl State<'_> {
    /// The arguments as a list of absolute paths. What a generator expression holds stays as it is.
    pub(super) fn paths(&self, arguments: &[When<Text>], directory: DirectoryId) -> Text {
        let paths =
            self.space.scan(&words(arguments, self.space), 0_usize, |depth, word, _, out| {
                let Some(word) = word else { return };
                out.push(if *depth > 0 { word.clone() } else { self.absolute(word, directory) });
                *depth =
                    (*depth + word.matches('<').count()).saturating_sub(word.matches('>').count());
            });
        Text::list(&paths)
    }
}
