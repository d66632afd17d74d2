//! CMake's regular expressions.

use regex::{Regex, regex};

/// The pattern, if it means the same to CMake, which has no classes such as `\d` and no `{2}`.
pub(super) fn cmake_regex(text: &str) -> Option<Regex> {
    if regex!(r"\\[[:alnum:]<>]|\{|\(\?|\[\[:").is_match(text) {
        return None;
    }
    Regex::new(&format!("(?s){text}")).ok()
}

/// What `string(REGEX REPLACE)` gives, which writes a group as `\1`.
pub(super) fn replace_matches(pattern: &str, replacement: &str, text: &str) -> Option<String> {
    let template = (0..10).fold(replacement.replace('$', "$$"), |template, group| {
        template.replace(&format!("\\{group}"), &format!("${{{group}}}"))
    });
    Some(cmake_regex(pattern)?.replace_all(text, template).into_owned())
}
