//! The lists that a project's presets and scripts pass to it.

use std::path::{Path, PathBuf};

use cumigrate_model::is_true;
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits::{self, Release};
use cumigrate_syntax::Span;
use regex::regex;

use super::{Choice, spelling};
use crate::build::ARCHITECTURES;
use crate::context::Context;
use crate::{Finding, outside, passed};

pub(super) fn check(
    context: &Context,
    choices: &[Choice],
    toolkit: Option<Release>,
) -> Vec<Finding> {
    // A project that compares the list or computes from it may have spellings of its own.
    let is_rewritten = context.reads(ARCHITECTURES).iter().any(|(step, _)| {
        matches!(context.project.name(step), "string" | "foreach")
            || ["STREQUAL", "MATCHES", "IN_LIST", "TRANSFORM"].iter().any(|it| step.has(it))
                && !step.has("")
    });
    if !choices.iter().any(Choice::takes_builders)
        || is_rewritten
        || outside::may_set_up_cuda(context)
    {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (path, text) in passed::scripts(context) {
        for (span, element) in elements(&text) {
            let finding = spelling::passed(&path, span, &element).or_else(|| {
                not_in_release(&path, span, &element, toolkit.filter(|_| is_preset(&path))?)
            });
            let before = String::from_utf8_lossy(&text[..span.start]);
            let finding = finding.filter(|_| !passed::ends_in_comment(&before));
            findings.extend(finding.map(|finding| {
                if MODERN.fetches_sources.is_match(&before) {
                    finding
                        .because("it may be meant for another project that this file builds")
                        .at_most(Severity::Note)
                } else {
                    finding
                }
            }));
        }
    }
    findings
}

fn is_preset(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "json")
}

/// Where a preset first passes a list.
pub(super) fn by_preset(context: &Context) -> Option<(PathBuf, Span)> {
    let mut presets = passed::scripts(context).filter(|(path, _)| is_preset(path));
    presets.find_map(|(path, text)| {
        let (span, _) = elements(&text).into_iter().find(|(_, element)| is_true(element))?;
        Some((path, span))
    })
}

/// The elements of each list that a text spells out, as `-DNAME=…` or as a key in JSON.
fn elements(text: &[u8]) -> Vec<(Span, String)> {
    let list = regex::bytes::regex!(
        r#"(?x-u)
        "(?:CMAKE_CUDA_ARCHITECTURES|CUDAARCHS)" \s*:\s* (?:\{[^{}]*?"value"\s*:\s*)? "([\w.+;,\ -]+)"
        | -D\ ?CMAKE_CUDA_ARCHITECTURES(?::STRING)?=
          (?: "(\w[\w.+;,\ -]*)" | '(\w[\w.+;,\ -]*)' | ([\w.+-]+)(?:\s|$) )"#
    );
    let lists = list.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    let elements = lists.flat_map(|list| {
        let written = String::from_utf8_lossy(list.as_bytes());
        let found = regex!("[^;]+").find_iter(&written).map(|element| {
            let span = Span::new(list.start() + element.start(), list.start() + element.end());
            (span, element.as_str().to_owned())
        });
        found.collect::<Vec<_>>()
    });
    elements.collect()
}

/// A note, since another preset may be the one for this release.
fn not_in_release(path: &Path, span: Span, element: &str, toolkit: Release) -> Option<Finding> {
    let name = element.split('-').next()?;
    let since = toolkits::architecture_since(name)?;
    let (rule, message) = match toolkits::architecture(name)?.gone {
        Some(gone) if gone <= toolkit => {
            ("removed-architecture", format!("architecture {name} was removed in CUDA {gone}"))
        }
        _ if since > toolkit => {
            ("architecture-too-new", format!("architecture {name} came with CUDA {since}"))
        }
        _ => return None,
    };
    let help = format!("keep it from the presets that are used with CUDA {toolkit}");
    Some(Finding::in_file(rule, path, span, message).with_help(help).at_most(Severity::Note))
}
