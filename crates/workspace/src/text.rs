//! Small pieces of text for messages and records.

use cumigrate_syntax::Span;
use itertools::Itertools;

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b and c`; of many, the first few and how many more.
pub fn list(mut names: Vec<String>) -> String {
    const MOST_NAMES: usize = 4;
    if names.len() > MOST_NAMES + 1 {
        let rest = names.split_off(MOST_NAMES).len();
        names.push(format!("{rest} more"));
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

/// The text of a span, the same however it is indented or wrapped.
pub fn squeezed(source: &[u8], span: Span) -> String {
    String::from_utf8_lossy(source.get(span.range()).unwrap_or_default())
        .split_whitespace()
        .join(" ")
}
