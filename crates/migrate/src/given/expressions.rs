//! Text that holds generator expressions, or goes into one.

use cumigrate_model::Value;
use regex::{Captures, regex};

use crate::facts::Facts;

/// How many generator expressions the text leaves open.
pub(crate) fn nesting(text: &str) -> isize {
    let text = text.replace("<build>", "");
    text.matches("$<").count().cast_signed() - text.matches('>').count().cast_signed()
}

/// Spells out each `>` that closes nothing, since it would close an expression around the text.
pub(crate) fn escape_brackets(text: &str) -> String {
    let mut open = 0_usize;
    let escaped = regex!(r"\$<|>").replace_all(text, |found: &Captures| {
        match (&found[0], open) {
            (">", 0) => return "$<ANGLE-R>".to_owned(),
            (">", _) => open -= 1,
            _ => open += 1,
        }
        found[0].to_owned()
    });
    escaped.into_owned()
}

/// All text that a value may hold, with cache entries at their defaults.
fn text_of(facts: &Facts, value: &Value) -> String {
    value.with_defaults(facts.logic).outline().replace("<build>", "")
}

/// Whether a value has a `>` that closes nothing, as in `-DVEC=vec<float>`.
pub(crate) fn has_loose_bracket(facts: &Facts, value: &Value) -> bool {
    let text = text_of(facts, value);
    text.contains('>') && escape_brackets(&text) != text
}

pub(crate) fn has_expression(facts: &Facts, value: &Value) -> bool {
    text_of(facts, value).contains("$<")
}

/// Whether an expression in the text may give several elements that are not written in it.
pub(crate) fn may_give_list(text: &str) -> bool {
    text.contains("$<TARGET_PROPERTY:") || text.contains("$<SEMICOLON>")
}

/// The line that does [`escape_brackets`] at configure time, for text without expressions.
pub(crate) fn escaping_line(variable: &str, text: &str) -> String {
    format!(r#"string(REPLACE ">" "$<ANGLE-R>" {variable} "{text}")"#)
}

/// An argument that gives the text where the guard holds.
pub(crate) fn conditional(guard: &str, text: &str) -> String {
    format!("\"$<{guard}:{}>\"", escape_brackets(text))
}

/// Whether a text begins with a conditional expression whose test fails for every CUDA source.
pub(crate) fn is_empty_for_cuda(text: &str) -> bool {
    let innermost = regex!(r"\$<(\w+)(?::([^<>]*))?>");
    let Some(mut test) = text.strip_prefix("$<").map(str::to_owned) else { return false };
    while test.starts_with("$<") && innermost.is_match(&test) {
        let answer = |found: &Captures| {
            let words = found.get(2).map_or("", |it| it.as_str()).split(',').collect::<Vec<_>>();
            match (&found[1], words.as_slice()) {
                ("COMPILE_LANGUAGE" | "COMPILE_LANG_AND_ID", [first, ..])
                    if !first.is_empty() && !words.iter().any(|it| ["CUDA", "?"].contains(it)) =>
                {
                    "0"
                }
                ("COMPILE_LANGUAGE", _) if words.contains(&"CUDA") => "1",
                ("NOT", ["1"]) => "0",
                ("NOT", ["0"]) => "1",
                ("AND", _) if words.contains(&"0") => "0",
                ("OR", _) if words.contains(&"1") => "1",
                ("AND" | "OR", _)
                    if words.iter().all(|it| *it == words[0]) && words[0].len() == 1 =>
                {
                    return words[0].to_owned();
                }
                _ => "?",
            }
            .to_owned()
        };
        test = innermost.replace(&test, answer).into_owned();
    }
    test.starts_with("0:")
}
