//! GitLab's Code Quality report.

use cumigrate_rules::Severity;
use serde_json::{Value, json};

use super::checkouts::Checkouts;
use super::located::{Located, locate};
use crate::record::RunRecord;

pub fn report(run: &RunRecord, checkouts: &Checkouts) -> Value {
    locate(run, checkouts).iter().map(issue).collect()
}

fn issue(Located { finding, file, fingerprint }: &Located) -> Value {
    let severity = match finding.severity {
        Severity::Note => "info",
        Severity::Warning => "major",
        Severity::Error => "critical",
    };
    let checkout = file.checkout.as_ref().map(|top| format!(" (in {top})")).unwrap_or_default();
    json!({
        "check_name": finding.rule,
        "description": format!("{}: {}{checkout}", finding.rule, finding.message),
        "severity": severity,
        "fingerprint": fingerprint,
        "location": {
            "path": file.path,
            "lines": { "begin": finding.start.line, "end": finding.end.line },
        },
    })
}
