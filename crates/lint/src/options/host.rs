//! `host-option`: an option of the host compiler that stops nvcc.

use std::sync::LazyLock;

use cumigrate_model::{Place, Step};
use cumigrate_rules::modern::MODERN;
use regex::Regex;

use crate::build::{CudaTarget, Route, Setting};
use crate::conditions::{asks_about, coincide};
use crate::context::{Context, pattern};
use crate::{Finding, Fix, fix};

const NOT_FOR_CUDA: &str = "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:";

static HOST_OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(&MODERN.host_option));

pub(super) fn check(context: &Context, of: &CudaTarget) -> Vec<Finding> {
    let forwards_slashes =
        of.settings.iter().any(|setting| setting.word.text.ends_with("-forward-slash-prefix-opts"));
    let rejected = of.settings.iter().filter(|setting| {
        is_rejected(setting)
            && !(forwards_slashes && setting.word.text.starts_with('/'))
            && !may_be_for_clang(context, setting)
            && coincide(context.logic, setting.when(), of.when)
    });
    let findings = rejected.filter_map(|setting| {
        let text = &setting.word.text;
        let help = match setting.route {
            Route::Flags => format!("write `-Xcompiler={text}`"),
            _ => format!("keep it from nvcc: `{NOT_FOR_CUDA}{text}>`"),
        };
        let message = format!("`{text}` reaches nvcc, which rejects it");
        let finding = context.finding("host-option", setting.word.place(context)?, message);
        Some(finding.with_help(help).with_fix(kept_from_nvcc(context, setting)))
    });
    findings.collect()
}

fn is_rejected(setting: &Setting) -> bool {
    let is_unlisted = |known: &[String], value: &str| {
        !value.contains(['?', '"']) && !known.iter().any(|known| known == value)
    };
    match (setting.long(), setting.value()) {
        // It takes the next word for its value.
        (Some("--Werror"), None) => true,
        (Some("--Werror"), Some(kinds)) => {
            kinds.split(',').any(|kind| is_unlisted(&MODERN.warning_kinds, kind))
        }
        (Some("--std"), Some(standard)) => is_unlisted(&MODERN.standards, standard),
        _ => HOST_OPTION.is_match(&setting.word.text),
    }
}

/// Clang compiles CUDA too, and takes all of these.
fn may_be_for_clang(context: &Context, setting: &Setting) -> bool {
    let is_clang = |text: &str| text.to_ascii_lowercase().contains("clang");
    let mut compilers = context.writes("CMAKE_CUDA_COMPILER").iter();
    compilers.any(|(_, write)| is_clang(&write.value.outline()))
        || asks_about(context.logic, setting.when(), |name| {
            name == "CMAKE_CUDA_COMPILER_ID" || name.contains("CUDA") && is_clang(name)
        })
}

fn kept_from_nvcc(context: &Context, setting: &Setting) -> Option<Fix> {
    let project = context.project;
    let place = setting.word.spelling(context)?;
    let site = fix::site_at(project, place)?;
    let argument = project[site].arguments.iter().find(|one| one.span.contains(place.span))?;
    // A variable that holds the option may have other uses.
    let is_direct = |step: &Step| match setting.route {
        Route::Flags => step.writes.iter().any(|write| write.name.starts_with("CMAKE_CUDA_FLAGS")),
        Route::Options(own) | Route::Verbatim(own) => own.site == site,
    };
    if !project.visits(site).all(is_direct) || setting.long() == Some("--std") {
        return None;
    }
    let written = context.bytes(Place { span: argument.content, ..place });
    let edit = match setting.route {
        Route::Verbatim(_) => return None,
        Route::Options(_) if !written.starts_with(b"$<$<COMPILE_LANGUAGE:CUDA>:") => {
            fix::wrap(project, place, NOT_FOR_CUDA, ">")
        }
        _ => fix::wrap(project, place, "-Xcompiler=", ""),
    };
    Some(Fix::changing([edit]))
}
