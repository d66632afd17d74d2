//! CMake's regular expressions.

use regex::{Regex, regex};

/// The pattern, if it means the same to CMake, which has no classes such as `\d` and no `{2}`.
pub(super) fn cmake_regex(text: &str) -> Option<Regex> {
    if regex!(r"\\[[:alnum:]<>]|\{|\(\?|\[\[:").is_match(text) {
        return None;
    }
    Regex::new(&format!("(?s){text}")).ok()
}
