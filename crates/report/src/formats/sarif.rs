//! SARIF 2.1.0, for code scanning services and editors.

use std::cmp::Reverse;
use std::path::{Component, Path};

use anyhow::anyhow;
use cumigrate_rules::{Rule, rules};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::checkouts::{Checkouts, HostedFile};
use super::located::{Located, locate};
use crate::record::{EditRecord, FixRecord, Position, RunRecord};
use crate::{exit, terminal};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// With more in one run, GitHub's code scanning rejects the whole upload.
const MOST_RESULTS: usize = 25_000;
const HOME: &str = "%SRCROOT%";
const NOT_IN_A_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn log(run: &RunRecord, checkouts: &Checkouts) -> Value {
    let notification = |level, text: &str| json!({ "level": level, "message": message(text) });
    let mut notifications = run.errors.iter().map(|it| notification("error", it)).collect_vec();
    let mut located = locate(run, checkouts);
    if located.len() > MOST_RESULTS {
        let text = format!(
            "GitHub rejects a SARIF run with more than 25,000 results, so the least severe {} of \
             these {} are left out; --format json has them all, and --select or a baseline makes \
             them fewer",
            located.len() - MOST_RESULTS,
            located.len(),
        );
        notifications.push(notification("warning", &text));
        terminal::warn(&anyhow!(text));
        located = most_severe(located);
    }
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "cumigrate",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules().iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": run.errors.is_empty() && run.exit_code != exit::ERROR,
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
        }],
    });
    log["runs"][0]["results"] = located.iter().map(|it| result(it, checkouts)).collect();
    let others = located.iter().filter_map(|it| it.file.checkout.as_deref()).unique();
    for top in others {
        log["runs"][0]["originalUriBaseIds"][base_id(Some(top))] = base(top);
    }
    log
}

/// As many as GitHub takes, in the order that they had.
fn most_severe(located: Vec<Located>) -> Vec<Located> {
    let ranked = located.into_iter().sorted_by_key(|it| Reverse(it.finding.severity));
    ranked.take(MOST_RESULTS).sorted_by_key(|it| it.finding).collect()
}

fn message(text: &str) -> Value {
    // Section 3.11.6 reads `[text](target)` as a link. Other brackets may stand as they are.
    let text = if text.contains("](") {
        &text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")
    } else {
        text
    };
    json!({ "text": without_placeholders(text) })
}

/// Section 3.11.5 reserves single braces in every message string, plain or Markdown.
fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn rule(rule: &Rule) -> Value {
    let Rule { why, before, after, .. } = rule;
    let mut help = message(&format!("{why}\nBefore:\n{before}\nAfter:\n{after}"));
    let markdown = format!("{why}\nBefore:\n```cmake\n{before}```\nAfter:\n```cmake\n{after}```\n");
    help["markdown"] = without_placeholders(&markdown).into();
    json!({
        "id": rule.name,
        "shortDescription": message(&rule.summary),
        "fullDescription": message(&why.lines().join(" ")),
        "help": help,
        "defaultConfiguration": { "level": rule.severity },
    })
}

fn result(Located { finding, file, fingerprint }: &Located, checkouts: &Checkouts) -> Value {
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&finding.full_text()),
        "locations": [{ "physicalLocation": {
            "artifactLocation": artifact(file),
            "region": region(finding.start, finding.end),
        }}],
        "partialFingerprints": { "cumigrate/v1": fingerprint },
    });
    if let Some(fix) = &finding.fix {
        result["fixes"] = json!([self::fix(fix, checkouts)]);
    }
    result
}

fn fix(fix: &FixRecord, checkouts: &Checkouts) -> Value {
    let replacement = |edit: &&EditRecord| {
        json!({
            "deletedRegion": region(edit.start, edit.end),
            "insertedContent": { "text": edit.text },
        })
    };
    let edits: Vec<_> = fix.edits.iter().sorted().collect();
    let changes = edits.chunk_by(|one, next| one.path == next.path).map(|edits| {
        json!({
            "artifactLocation": artifact(&checkouts.file(&edits[0].path)),
            "replacements": edits.iter().map(replacement).collect::<Value>(),
        })
    });
    let description =
        if fix.safe { "Safe: the build stays the same" } else { "Unsafe: this changes the build" };
    json!({
        "description": message(description),
        "artifactChanges": changes.collect::<Value>(),
        "properties": { "safe": fix.safe },
    })
}

fn artifact(file: &HostedFile) -> Value {
    json!({ "uri": uri(&file.path), "uriBaseId": base_id(file.checkout.as_deref()) })
}

fn base_id(checkout: Option<&str>) -> String {
    checkout.map_or(HOME.to_owned(), |top| format!("checkout {top}"))
}

/// Where one of several checkouts lies.
fn base(top: &str) -> Value {
    let description = message(&format!("The git checkout at {top}"));
    // Section 3.14.14 allows no `..` in a base.
    if Path::new(top).components().all(|part| matches!(part, Component::Normal(_))) {
        json!({ "uri": format!("{}/", uri(top)), "uriBaseId": HOME, "description": description })
    } else {
        json!({ "description": description })
    }
}

fn uri(path: &str) -> String {
    utf8_percent_encode(path, NOT_IN_A_URI).to_string()
}

fn region(start: Position, end: Position) -> Value {
    json!({
        "startLine": start.line,
        "startColumn": start.column,
        "endLine": end.line,
        "endColumn": end.column,
    })
}
