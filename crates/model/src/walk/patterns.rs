//! CMake's regular expressions.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Regex, regex};
use rustc_hash::FxHashMap;

/// How many compiled patterns a thread keeps.
const KEPT_LIMIT: usize = 256;

thread_local! {
    /// Loops and functions use a pattern again and again, and compiling one costs a hundred matches.
    static KEPT: RefCell<FxHashMap<String, Option<Rc<Regex>>>> = RefCell::default();
}

/// The pattern, if it means the same to CMake, which has no classes such as `\d` and no `{2}`.
pub fn cmake_regex(text: &str) -> Option<Rc<Regex>> {
    KEPT.with_borrow_mut(|kept| {
        if kept.len() == KEPT_LIMIT {
            kept.clear();
        }
        kept.entry(text.to_owned()).or_insert_with(|| compile(text).map(Rc::new)).clone()
    })
}

fn compile(text: &str) -> Option<Regex> {
    if regex!(r"\\[[:alnum:]<>]|\{|\(\?|\[\[:").is_match(text) {
        return None;
    }
    Regex::new(&format!("(?s){text}")).ok()
}

/// What `string(REGEX REPLACE)` gives, which writes a group as `\1`.
pub(super) fn replace_matches(pattern: &str, replacement: &str, text: &str) -> Option<String> {
    let literal = replacement.replace('$', "$$");
    let template = regex!(r"\\([0-9])").replace_all(&literal, "$${$1}");
    Some(cmake_regex(pattern)?.replace_all(text, template).into_owned())
}
