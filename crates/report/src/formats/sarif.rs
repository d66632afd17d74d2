//! SARIF 2.1.0, for code scanning services and editors.

use cumigrate_rules::{Rule, rules};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::located::{Checkout, Located, locate};
use crate::exit;
use crate::record::{EditRecord, FixRecord, Position, RunRecord};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const NOT_IN_A_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn log(run: &RunRecord, checkout: &Checkout) -> Value {
    let errors =
        run.errors.iter().map(|text| json!({ "level": "error", "message": { "text": text } }));
    json!({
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
                "toolExecutionNotifications": errors.collect::<Value>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": locate(run, checkout).iter().map(|it| result(it, checkout)).collect::<Value>(),
        }],
    })
}

fn rule(rule: &Rule) -> Value {
    let Rule { why, before, after, .. } = rule;
    json!({
        "id": rule.name,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": why.lines().join(" ") },
        "help": {
            "text": format!("{why}\nBefore:\n{before}\nAfter:\n{after}"),
            "markdown": format!("{why}\nBefore:\n```cmake\n{before}```\nAfter:\n```cmake\n{after}```\n"),
        },
        "defaultConfiguration": { "level": rule.severity },
    })
}

fn result(Located { finding, path, fingerprint }: &Located, checkout: &Checkout) -> Value {
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": { "text": finding.full_text() },
        "locations": [{ "physicalLocation": {
            "artifactLocation": artifact(path),
            "region": region(finding.start, finding.end),
        }}],
        "partialFingerprints": { "cumigrate/v1": fingerprint },
    });
    if let Some(fix) = &finding.fix {
        result["fixes"] = json!([self::fix(fix, checkout)]);
    }
    result
}

fn fix(fix: &FixRecord, checkout: &Checkout) -> Value {
    let replacement = |edit: &&EditRecord| {
        json!({
            "deletedRegion": region(edit.start, edit.end),
            "insertedContent": { "text": edit.text },
        })
    };
    let edits: Vec<_> = fix.edits.iter().sorted().collect();
    let changes = edits.chunk_by(|one, next| one.path == next.path).map(|edits| {
        json!({
            "artifactLocation": artifact(&checkout.path(&edits[0].path)),
            "replacements": edits.iter().map(replacement).collect::<Value>(),
        })
    });
    let description =
        if fix.safe { "Safe: the build stays the same" } else { "Unsafe: this changes the build" };
    json!({
        "description": { "text": description },
        "artifactChanges": changes.collect::<Value>(),
        "properties": { "safe": fix.safe },
    })
}

fn artifact(path: &str) -> Value {
    json!({ "uri": utf8_percent_encode(path, NOT_IN_A_URI).to_string(), "uriBaseId": "%SRCROOT%" })
}

fn region(start: Position, end: Position) -> Value {
    json!({
        "startLine": start.line,
        "startColumn": start.column,
        "endLine": end.line,
        "endColumn": end.column,
    })
}
