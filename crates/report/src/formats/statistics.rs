//! `--statistics`: how often each rule was found.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::record::{FindingRecord, RunRecord};

#[derive(Serialize)]
pub struct Row<'run> {
    rule: &'run str,
    count: usize,
    safe_fixes: usize,
    unsafe_fixes: usize,
}

/// The most frequent first.
pub fn rows(run: &RunRecord) -> Vec<Row<'_>> {
    let by_rule = run.findings().into_iter().into_group_map_by(|finding| finding.rule.as_str());
    let rows = by_rule.into_iter().map(|(rule, findings)| {
        let [safe_fixes, unsafe_fixes] = fixable(&findings);
        Row { rule, count: findings.len(), safe_fixes, unsafe_fixes }
    });
    rows.sorted_by_key(|row| (Reverse(row.count), row.rule)).collect()
}

/// How many have a safe fix, and how many an unsafe one.
pub fn fixable(findings: &[&FindingRecord]) -> [usize; 2] {
    let fixes = || findings.iter().flat_map(|finding| &finding.fix);
    [true, false].map(|safe| fixes().filter(|fix| fix.safe == safe).count())
}

pub fn write(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let digits = rows.first().map_or(0, |row| row.count.to_string().len());
    let width = rows.iter().map(|row| row.rule.len()).max().unwrap_or_default();
    for Row { rule, count, safe_fixes, unsafe_fixes } in rows {
        let fixes = [(safe_fixes, "--fix"), (unsafe_fixes, "--unsafe-fixes")];
        let fixes = fixes.iter().filter(|(number, _)| **number > 0);
        let fixes = fixes.map(|(number, flag)| format!("{number} with {flag}")).join(", ");
        writeln!(out, "{}", format!("{count:>digits$}  {rule:width$}  {fixes}").trim_end())?;
    }
    Ok(())
}
