//! `invalid-architecture`: an element that is not written as CMake wants it.

use std::path::Path;

use cumigrate_model::{Atom, Condition, Symbol, Value, is_true, parse_version};
use cumigrate_rules::gpus;
use cumigrate_rules::modern::MODERN;
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::regex;

use super::{Choice, ENVIRONMENT, PROPERTY};
use crate::build::{self, ARCHITECTURES, Word, words};
use crate::conditions::{coincide, is_opaque, symbols};
use crate::context::{Context, contains};
use crate::{Finding, Fix, fix, minimum, outside};

/// Each of these must be the whole list.
const KEYWORDS: [&str; 3] = ["all", "all-major", "native"];

pub(super) fn check(context: &Context, choices: &[Choice]) -> Vec<Finding> {
    let of_targets = choices.iter().map(|choice| (choice.value.clone(), choice.when));
    // CMake checks the list when the language is first enabled.
    let tried = build::first_enablings(context).flat_map(|(step, when)| {
        [ARCHITECTURES, ENVIRONMENT].map(|name| (context.project.value_at(name, step), when))
    });
    let lists = of_targets.chain(tried).unique();
    lists.flat_map(|(value, when)| of_list(context, &value, when)).collect()
}

fn of_list(context: &Context, value: &Value, when: Condition) -> Vec<Finding> {
    let logic = context.logic;
    let mut list = words::of_list(value, when, logic);
    // A prefix or an ending is wrong whatever number it is put to.
    let is_told =
        |text: &str| !text.contains('?') || regex!(r"^(sm_|compute_)|\+PTX$").is_match(text);
    list.retain(|word| {
        is_told(&word.text) && !word.text.contains(['$', '>']) && is_true(&word.text)
    });
    let findings = list.iter().filter_map(|word| {
        let text = word.text.as_str();
        if is_number(text) || may_be_replaced(context, word, when) {
            return None;
        }
        let finding =
            |message| Some(context.finding("invalid-architecture", word.place(context)?, message));
        if KEYWORDS.contains(&text) {
            let mut others = list.iter().filter(|other| other.text != text);
            let other = others.find(|other| coincide(logic, other.when, word.when))?;
            let finding = finding(format!(
                "`{text}` must be the whole list, but has {} beside it",
                other.text
            ))?;
            return Some(finding.with_help(format!("keep `{text}` alone, or list numbers")));
        }
        // Some frameworks have keywords of their own.
        if text.chars().all(char::is_alphabetic) && outside::may_set_up_cuda(context) {
            return None;
        }
        let right = respelled(text).filter(|right| fits(context, right, list.len()));
        let fix = right.as_ref().and_then(|right| replaced(context, word, right));
        Some(finding(misspelt(text))?.with_help(help(right)).with_fix(fix))
    });
    findings.collect()
}

fn is_number(text: &str) -> bool {
    regex!(r"^\d+[af]?(-real|-virtual)?$").is_match(text)
}

fn misspelt(text: &str) -> String {
    format!("`{}` is not how {PROPERTY} names an architecture", text.replace('?', "…"))
}

fn help(right: Option<String>) -> String {
    let usual = || "write numbers such as `86`, `86-real` or `86-virtual`".to_owned();
    right.map_or_else(usual, |right| format!("write `{right}`"))
}

/// A keyword must be the whole list, and the oldest CMake that the project takes must have it.
fn fits(context: &Context, right: &str, length: usize) -> bool {
    let since = |word| parse_version(MODERN.since.values.get(PROPERTY)?.get(word)?);
    right
        .split(';')
        .filter_map(since)
        .all(|since| length == 1 && !right.contains(';') && since <= minimum::highest(context))
}

/// For an element that a preset or a script passes.
pub(super) fn passed(path: &Path, span: Span, text: &str) -> Option<Finding> {
    // What is no other tool's spelling may be a placeholder in a text for people.
    let right = respelled(text).filter(|right| right != text)?;
    Some(
        Finding::in_file("invalid-architecture", path, span, misspelt(text))
            .with_help(help(Some(right))),
    )
}

/// Whether a test picks this default out, as `if(GPUS STREQUAL "Auto")` does, or may do so.
fn may_be_replaced(context: &Context, word: &Word, when: Condition) -> bool {
    let logic = context.logic;
    let shared = logic.atoms(when);
    let has_it = |symbol: &&Symbol| matches!(symbol, Symbol::Cache { default, .. } if default.outline().contains(&word.text));
    logic.atoms(word.when).iter().any(|atom| {
        is_opaque(atom) && !shared.contains(atom)
            || matches!(atom, Atom::Test(..)) && symbols(atom).iter().any(has_it)
    })
}

/// The list that is meant by nvcc's, FindCUDA's or PyTorch's way to write it.
fn respelled(text: &str) -> Option<String> {
    let number = regex!(r"^(?i)(sm_?|compute_)?(\d+)\.?(\d[af]?)(\+PTX|-real|-virtual)?$");
    let each = text.split([' ', ',']).filter(|word| !word.is_empty()).map(|word| {
        let lower = word.to_ascii_lowercase();
        if let Some(found) = number.captures(&lower) {
            let suffix = found.get(4).map(|it| it.as_str()).filter(|it| it.starts_with('-'));
            return Some(format!("{}{}{}", &found[2], &found[3], suffix.unwrap_or_default()));
        }
        match lower.as_str() {
            "auto" => Some("native".to_owned()),
            "common" => Some("all-major".to_owned()),
            keyword if KEYWORDS.contains(&keyword) => Some(lower.clone()),
            _ => Some(gpus::select(word)?.iter().map(|gpu| gpu.number).unique().join(";")),
        }
    });
    Some(each.collect::<Option<Vec<_>>>()?.join(";")).filter(|list| !list.is_empty())
}

/// A variable of the project's own may have other uses, which need its spelling.
fn replaced(context: &Context, word: &Word, right: &str) -> Option<Fix> {
    let (project, place) = (context.project, word.spelling(context)?);
    let command = context.bytes(project.place(fix::site_at(project, place)?));
    // In a list of pairs, only a quoted value can hold several.
    let is_quoted = project[place.file].bytes[..place.span.start].ends_with(b"\"");
    let fits = is_quoted || !right.contains(';') || !contains(command, "PROPERTIES");
    (contains(command, PROPERTY) && fits)
        .then(|| Fix::changing([fix::replace(project, place, right)]))
}
