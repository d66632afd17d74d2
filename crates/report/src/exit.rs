//! Exit codes. A run ends with the highest that applies.

use cumigrate_lint::Finding;
use cumigrate_rules::Severity;
use cumigrate_workspace::checks::is_failure_to_read;

pub const CLEAN: u8 = 0;
/// Warnings or errors remain: findings, a pending diff, a refusal.
pub const FINDINGS: u8 = 1;
/// A usage or I/O error.
pub const ERROR: u8 = 2;
/// Verification ended with `differs` or `broken`.
pub const REJECTED: u8 = 3;
pub const UNVERIFIED: u8 = 4;
/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

pub fn for_finding(finding: &Finding) -> u8 {
    match finding.severity {
        Severity::Note => CLEAN,
        _ if is_failure_to_read(finding) => ERROR,
        Severity::Warning | Severity::Error => FINDINGS,
    }
}
