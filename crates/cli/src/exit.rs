//! Exit codes. A run ends with the highest that applies; the verifier adds 3 and 4.

use cumigrate_lint::Finding;
use cumigrate_rules::Severity;

pub const CLEAN: u8 = 0;
/// Warnings or errors remain: findings, a pending diff, a refusal.
pub const FINDINGS: u8 = 1;
/// A usage or I/O error.
pub const ERROR: u8 = 2;

pub fn for_finding(finding: &Finding) -> u8 {
    match finding.severity {
        Severity::Note => CLEAN,
        _ if finding.rule.name == "unreadable-file" => ERROR,
        Severity::Warning | Severity::Error => FINDINGS,
    }
}
