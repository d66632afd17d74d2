//! Evaluates generator expressions.

use super::Text;
use crate::space::{Case, Space, When, has_unknown};

/// What a text is evaluated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// By the name of the language.
    Compile(&'static str),
    /// Finding out what a target's links hand on to its compiles.
    Usage,
    Link,
    DeviceLink,
}

pub struct Expressions<'a> {
    pub space: &'a Space,
    pub purpose: Purpose,
    pub build_type: &'a Text,
    /// A property of the named target, or of the one that is being built.
    pub property: &'a dyn Fn(Option<&str>, &str) -> Text,
}

/// An expression that has begun.
#[derive(Clone, PartialEq)]
enum Open {
    /// Its name, then each argument so far.
    Collecting(Vec<String>),
    Passing,
    Dropping,
}

#[derive(Clone, Default, PartialEq)]
struct State {
    open: Vec<Open>,
}

impl State {
    fn write(&mut self, text: &Text, case: &mut Case, out: &mut Vec<Text>) {
        if self.open.contains(&Open::Dropping) {
            return;
        }
        let collected = self.open.iter_mut().rev().find_map(|open| match open {
            Open::Collecting(words) => words.last_mut(),
            _ => None,
        });
        match collected {
            Some(word) => word.push_str(&text.pick(case)),
            None => out.push(text.clone()),
        }
    }
}

impl Expressions<'_> {
    pub fn evaluate(&self, text: &Text) -> Text {
        if !text.0.iter().any(|part| part.value.contains("$<")) {
            return text.clone();
        }
        let token = regex::regex!(r"\$<|[>:,]|[^$>:,]+|\$");
        let tokens = text.0.iter().flat_map(|part| {
            token.find_iter(&part.value).map(|it| When::new(part.when, it.as_str()))
        });
        let tokens: Vec<_> = tokens.collect();
        let parts = self.space.scan(&tokens, State::default(), |state, token, case, out| {
            if let Some(token) = token {
                self.read(state, token, case, out);
            }
        });
        let mut result = Text::default();
        for part in &parts {
            result.append(&part.value, part.when, self.space);
        }
        result
    }

    fn read(&self, state: &mut State, token: &str, case: &mut Case, out: &mut Vec<Text>) {
        let is_dropped = state.open.contains(&Open::Dropping);
        match (token, state.open.last_mut()) {
            ("$<", _) if is_dropped => state.open.push(Open::Dropping),
            ("$<", _) => state.open.push(Open::Collecting(vec![String::new()])),
            (">", Some(_)) => {
                if let Some(Open::Collecting(words)) = state.open.pop() {
                    let result = self.call(&words[0], &words[1..], case);
                    state.write(&result, case, out);
                }
            }
            (":", Some(Open::Collecting(words))) if words.len() == 1 => {
                match self.passes(&words[0], case) {
                    Some(passes) => {
                        state.open.pop();
                        state.open.push(if passes { Open::Passing } else { Open::Dropping });
                    }
                    None => words.push(String::new()),
                }
            }
            (",", Some(Open::Collecting(words))) if words.len() > 1 => words.push(String::new()),
            _ => state.write(&token.into(), case, out),
        }
    }

    /// For an expression that gives its content or nothing, which of the two.
    fn passes(&self, name: &str, case: &mut Case) -> Option<bool> {
        Some(match name {
            "1" | "BUILD_INTERFACE" | "BUILD_LOCAL_INTERFACE" | "TARGET_NAME" => true,
            "0" | "INSTALL_INTERFACE" => false,
            "LINK_ONLY" => self.purpose != Purpose::Usage,
            "COMPILE_ONLY" => self.purpose == Purpose::Usage,
            "DEVICE_LINK" => self.purpose == Purpose::DeviceLink,
            "HOST_LINK" => self.purpose != Purpose::DeviceLink,
            _ if has_unknown(name) => case.holds(self.space.is_true(name)),
            _ => return None,
        })
    }

    fn call(&self, name: &str, arguments: &[String], case: &mut Case) -> Text {
        let space = self.space;
        if let Some(holds) = self.test(name, arguments, case) {
            return if holds { "1" } else { "0" }.into();
        }
        match (name, arguments) {
            ("ANGLE-R", []) => ">".into(),
            ("COMMA", []) => ",".into(),
            ("SEMICOLON", []) => ";".into(),
            ("QUOTE", []) => "\"".into(),
            ("CONFIG" | "CONFIGURATION", []) => self.build_type.clone(),
            ("COMPILE_LANGUAGE", []) => self.language().into(),
            ("IF", [test, then, otherwise]) => {
                if case.holds(space.is_true(test)) { then } else { otherwise }.as_str().into()
            }
            ("UPPER_CASE", [text]) if !has_unknown(text) => text.to_ascii_uppercase().into(),
            ("LOWER_CASE", [text]) if !has_unknown(text) => text.to_ascii_lowercase().into(),
            ("JOIN", [list, glue @ ..]) if !has_unknown(list) => {
                let elements: Vec<_> = list.split(';').filter(|it| !it.is_empty()).collect();
                elements.join(&glue.join(",")).into()
            }
            ("TARGET_PROPERTY", [property]) => (self.property)(None, property),
            ("TARGET_PROPERTY", [target, property]) => (self.property)(Some(target), property),
            ("TARGET_OBJECTS", [target]) => format!("{OBJECTS_OF}{target}").into(),
            _ => {
                let colon = if arguments.is_empty() { "" } else { ":" };
                let written = format!("$<{name}{colon}{}>", arguments.join(","));
                // What looks into a target or at a language may give another result for each.
                let is_relative = name.contains("LANG") || name.contains("GENEX_EVAL");
                let key = format!("{written}{:?}", is_relative.then_some(self.purpose));
                space.unknown(key, || space.spell(&written)).into()
            }
        }
    }

    fn language(&self) -> &'static str {
        match self.purpose {
            Purpose::Compile(language) => language,
            _ => "",
        }
    }

    fn test(&self, name: &str, arguments: &[String], case: &mut Case) -> Option<bool> {
        let space = self.space;
        let is_among = |word: &str, words: &[String]| words.iter().any(|it| it == word);
        Some(match (name, arguments) {
            ("BOOL", [_, ..]) => case.holds(space.is_true(&arguments.join(","))),
            ("NOT", [test]) => !case.holds(space.is_true(test)),
            ("AND", _) => arguments.iter().all(|test| case.holds(space.is_true(test))),
            ("OR", _) => arguments.iter().any(|test| case.holds(space.is_true(test))),
            ("STREQUAL", [left, right]) => case.holds(space.test("STREQUAL", left, right)),
            ("EQUAL", [left, right]) => case.holds(space.test("EQUAL", left, right)),
            ("IN_LIST", [left, right]) => case.holds(space.test("IN_LIST", left, right)),
            (_, [left, right])
                if name.starts_with("VERSION_") && !has_unknown(&arguments.concat()) =>
            {
                cumigrate_model::decide(name, left, right)?
            }
            ("CONFIG", [_, ..]) => {
                let build_type = self.build_type.pick(case);
                arguments.iter().any(|it| it.eq_ignore_ascii_case(&build_type))
            }
            ("COMPILE_LANGUAGE", [_, ..]) => is_among(self.language(), arguments),
            ("CUDA_COMPILER_ID", [_, ..]) => is_among("NVIDIA", arguments),
            ("COMPILE_LANG_AND_ID", [language, ids @ ..]) => {
                let asked = format!("{language}_COMPILER_ID");
                language == self.language() && {
                    let answer = self.call(&asked, ids, case);
                    case.holds(answer.is_true(space))
                }
            }
            _ => return None,
        })
    }
}

/// Stands before the name of the target whose objects a list of sources holds.
pub const OBJECTS_OF: &str = "/‹objects›/";
