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
