//! How nvcc spells its options.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// What follows an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Takes {
    None,
    /// One value; of several occurrences the last wins.
    One,
    /// Values separated by commas; occurrences add up.
    List,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    short: String,
    takes: Takes,
    formerly: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    options: HashMap<String, Entry>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/nvcc.toml")));

static SPELLINGS: LazyLock<HashMap<&str, (&str, Takes)>> = LazyLock::new(|| {
    let spellings = TABLE.options.iter().flat_map(|(long, entry)| {
        let names = [long, &entry.short].into_iter().chain(&entry.formerly);
        names.map(|name| (name.as_str(), (long.as_str(), entry.takes)))
    });
    spellings.collect()
});

/// A word of a command line that names an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NvccOption<'word> {
    pub long: &'static str,
    pub takes: Takes,
    /// The value, where the same word holds it: `-arch=sm_80`, `-DX`, `-O3`.
    pub value: Option<&'word str>,
}

/// Reads one word as an option. `None` for a file, a value or a host compiler's option.
pub fn option(word: &str) -> Option<NvccOption<'_>> {
    let named = |name: &str, value| {
        let &(long, takes) = SPELLINGS.get(name)?;
        Some(NvccOption { long, takes, value })
    };
    named(word, None)
        .or_else(|| word.split_once('=').and_then(|(name, value)| named(name, Some(value))))
        .or_else(|| {
            let (name, value) = word.split_at_checked(2)?;
            let numeric = value.bytes().all(|byte| byte.is_ascii_digit());
            let attaches = matches!(name, "-D" | "-U" | "-I" | "-L" | "-l") || numeric;
            named(name, Some(value)).filter(|option| attaches && option.takes != Takes::None)
        })
}
