//! `stale-setting`: FindCUDA's `-D` settings in the files that configure a project.

use std::path::Path;

use cumigrate_rules::Severity;
use cumigrate_rules::inventory;
use cumigrate_rules::modern::MODERN;
use cumigrate_syntax::Span;
use cumigrate_syntax::lines::whole_lines;
use regex::regex;

use super::Loaders;
use super::inputs::modern_input;
use crate::context::Context;
use crate::passed::{ends_in_comment, scripts, settings_in};
use crate::{Edit, Finding, Fix};

pub(super) fn passes(context: &Context, name: &str) -> bool {
    scripts(context)
        .any(|(_, text)| settings_in(&text).any(|span| &text[span.range()] == name.as_bytes()))
}

pub(super) fn check(context: &Context, loaders: &Loaders) -> Vec<Finding> {
    let uses_cuda = !context.enablings.is_empty() || context.toolkit_finds().next().is_some();
    if !uses_cuda || loaders.may_run() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (path, text) in scripts(context) {
        for span in settings_in(&text) {
            let name = String::from_utf8_lossy(&text[span.range()]);
            let Some(modern) = modern_input(&name) else { continue };
            if !is_passed(&path, &text, span)
                || context.uses(&name).next().is_some()
                || loaders.is_known_elsewhere(&name)
            {
                continue;
            }
            let message = format!("the project ignores `{name}`, since it does not load FindCUDA");
            let finding = Finding::in_file("stale-setting", &path, span, message)
                .with_help(format!("use {modern}"));
            findings.push(
                if MODERN.fetches_sources.is_match(&String::from_utf8_lossy(&text[..span.start])) {
                    finding
                        .because("it may be meant for another project that this file builds")
                        .at_most(Severity::Note)
                } else if inventory::inputs().get(&*name).is_some_and(|input| input.inert) {
                    finding.at_most(Severity::Note)
                } else {
                    finding.with_fix(renamed(context, &path, &text, span))
                },
            );
        }
    }
    findings
}

/// Whether a name is given to CMake, and not in a comment or the key of an environment variable.
fn is_passed(path: &Path, text: &[u8], name: Span) -> bool {
    let before = String::from_utf8_lossy(&text[..name.start]);
    let is_key = text[name.end] == b'"';
    let is_cache_key = path.extension().is_some_and(|end| end == "json")
        && before.rfind("\"cacheVariables\"") > before.rfind("\"environment");
    !ends_in_comment(&before) && (!is_key || is_cache_key)
}

fn renamed(context: &Context, path: &Path, text: &[u8], span: Span) -> Option<Fix> {
    let name = str::from_utf8(&text[span.range()]).ok()?;
    let is_list = text[span.end..whole_lines(text, span).end].contains(&b';');
    let new = match name {
        // The language does not look below CUDAToolkit_ROOT for nvcc.
        "CUDA_TOOLKIT_ROOT_DIR" if !context.enablings.is_empty() => {
            return as_compiler(path, text, span);
        }
        "CUDA_TOOLKIT_ROOT_DIR" => "CUDAToolkit_ROOT".to_owned(),
        "CUDA_NVCC_EXECUTABLE" => "CMAKE_CUDA_COMPILER".to_owned(),
        "CUDA_HOST_COMPILER" | "CUDA_SEPARABLE_COMPILATION" => format!("CMAKE_{name}"),
        _ if is_list => return None,
        _ => format!("CMAKE_CUDA_FLAGS{}", name.strip_prefix("CUDA_NVCC_FLAGS")?),
    };
    Some(Fix::changing([Edit { path: path.to_owned(), span, text: new.into() }]))
}

/// Names the nvcc of a toolkit whose folder is one plain word.
fn as_compiler(path: &Path, text: &[u8], name: Span) -> Option<Fix> {
    let rest = String::from_utf8_lossy(&text[name.end..whole_lines(text, name).end]);
    let (whole, [sign, folder, after]) =
        regex!(r#"^(?::PATH)?(="?|"\s*:\s*")([\w/.${}-]+?)/?([\s"']|$)"#)
            .captures(&rest)?
            .extract();
    let span = Span::new(name.start, name.end + whole.len() - after.len());
    let text = format!("CMAKE_CUDA_COMPILER{sign}{folder}/bin/nvcc").into();
    Some(Fix::changing([Edit { path: path.to_owned(), span, text }]))
}
