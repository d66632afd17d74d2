//! GitLab's Code Quality report.

use cumigrate_rules::Severity;
use serde_json::{Value, json};

use super::located::{Checkout, Located, locate};
use crate::record::RunRecord;

pub fn report(run: &RunRecord, checkout: &Checkout) -> Value {
    locate(run, checkout).iter().map(issue).collect()
}

fn issue(Located { finding, path, fingerprint }: &Located) -> Value {
    let severity = match finding.severity {
        Severity::Note => "info",
        Severity::Warning => "major",
        Severity::Error => "critical",
    };
    json!({
        "check_name": finding.rule,
        "description": format!("{}: {}", finding.rule, finding.message),
        "severity": severity,
        "fingerprint": fingerprint,
        "location": {
            "path": path,
            "lines": { "begin": finding.start.line, "end": finding.end.line },
        },
    })
}
