//! `cumigrate explain [NAME]`.

use std::io::{self, Write};

use anyhow::Result;
use codespan_reporting::term::termcolor::{Buffer, ColorSpec};
use cumigrate_report::exit;
use cumigrate_report::terminal::{Stream, paint};
use cumigrate_rules::blockers::{Blocker, blocker};
use cumigrate_rules::{Rule, rule, rules};

pub fn run(name: Option<&str>) -> Result<u8> {
    // One name may be both a rule's and a refusal's.
    let refusal = name.and_then(blocker);
    let chosen = match name {
        Some(name) => rule(name).map(std::slice::from_ref).unwrap_or_default(),
        None => rules(),
    };
    Stream::Out.print(|out| {
        for (index, rule) in chosen.iter().enumerate() {
            if index > 0 {
                writeln!(out, "\n")?;
            }
            describe(out, rule)?;
        }
        if let Some(refusal) = refusal {
            write!(out, "{}", if chosen.is_empty() { "" } else { "\n\n" })?;
            advise(out, refusal)?;
        }
        Ok(())
    })?;
    Ok(exit::CLEAN)
}

fn describe(out: &mut Buffer, rule: &Rule) -> io::Result<()> {
    paint(out, ColorSpec::new().set_bold(true), rule.name.as_bytes())?;
    write!(out, " ({}): {}\n\n{}", rule.severity.name(), rule.summary, rule.why)?;
    if let Some(fix) = &rule.fix {
        write!(out, "\nFix:\n{fix}")?;
    }
    for (heading, code) in [("Before", &rule.before), ("After", &rule.after)] {
        writeln!(out, "\n{heading}:")?;
        for line in code.lines() {
            writeln!(out, "    {line}")?;
        }
    }
    if !rule.reports.is_empty() {
        writeln!(out, "\nReported in:\n    {}", rule.reports.join("\n    "))?;
    }
    Ok(())
}

fn advise(out: &mut Buffer, blocker: &Blocker) -> io::Result<()> {
    paint(out, ColorSpec::new().set_bold(true), blocker.name.as_bytes())?;
    writeln!(out, " (refusal): {}.", blocker.advice)?;
    if !blocker.example.is_empty() {
        writeln!(out, "\nFor example:")?;
    }
    blocker.example.lines().try_for_each(|line| writeln!(out, "    {line}"))
}
