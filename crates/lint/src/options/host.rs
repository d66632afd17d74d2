//! `host-option`: an option of the host compiler that stops nvcc.

use cumigrate_model::{Atom, Place, Step};
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;

use crate::build::{CudaTarget, Route, Setting, expressions};
use crate::conditions::{self, asks_about, coincide};
use crate::context::Context;
use crate::{Finding, Fix, fix};

pub(super) const NOT_FOR_CUDA: &str = "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:";

pub(super) fn check(context: &Context, of: &CudaTarget) -> Vec<Finding> {
    let forwards_slashes =
        of.settings.iter().any(|setting| setting.word.text.ends_with("-forward-slash-prefix-opts"));
    let rejected = of.settings.iter().enumerate().filter(|&(at, setting)| {
        let is_msvcs = setting.word.text.starts_with('/');
        is_rejected(setting, of.settings.get(at + 1))
            && !(is_msvcs && forwards_slashes)
            && !may_be_for_clang(context, setting)
            && coincide(context.logic, setting.when(), of.when)
            && context.accepts(setting.when(), |atom| with_msvc(atom).filter(|_| is_msvcs))
    });
    let findings = rejected.filter_map(|(_, setting)| {
        let text = setting.word.text.replace('?', "…");
        let help = match setting.route {
            Route::Flags => format!("write `-Xcompiler={text}`"),
            _ => format!("keep it from nvcc: `{NOT_FOR_CUDA}{text}>`"),
        };
        let message = format!("`{text}` reaches nvcc, which rejects it");
        let finding = context.finding("host-option", setting.word.place(context)?, message);
        Some(if text.starts_with("/D") || text.starts_with("/I") {
            with_dash(context, setting, finding)
        } else {
            finding.with_help(help).with_fix(kept_from_nvcc(context, setting))
        })
    });
    findings.collect()
}

/// Definitions and include folders have a spelling that both compilers take.
fn with_dash(context: &Context, setting: &Setting, finding: Finding) -> Finding {
    let dashed = setting.word.text.replacen('/', "-", 1);
    let spelling = setting.word.spelling(context);
    let edit = spelling.map(|place| fix::replace(context.project, place, dashed.as_str()));
    finding
        .because("it works only with the Visual Studio generators, which translate it")
        .with_help("write it with a dash")
        .with_fix(edit.map(|edit| Fix::changing([edit])))
        .at_most(Severity::Note)
}

/// The answer to a test of the C or C++ compiler on Windows, where nvcc works only with MSVC.
fn with_msvc(atom: &Atom) -> Option<bool> {
    let mut names = conditions::symbols(atom).into_iter().filter_map(conditions::name);
    let is_about_host = |name: &str| ["C_COMPILER_ID", "CXX_COMPILER_ID"].contains(&name);
    let expression =
        expressions::asked(atom).and_then(|text| text.strip_prefix("$<")?.split_once(':'));
    let asks = expression.is_some_and(|(name, _)| is_about_host(name))
        || names.any(|name| is_about_host(name.trim_start_matches("CMAKE_")));
    asks.then(|| conditions::texts(atom).any(|text| text.contains("MSVC")))
}

fn is_rejected(setting: &Setting, following: Option<&Setting>) -> bool {
    let is_unlisted = |known: &[String], value: &str| {
        !value.contains(['?', '"']) && !known.iter().any(|known| known == value)
    };
    match (setting.long(), setting.value()) {
        // It takes the next word for its value, whichever command gave that.
        (Some("--Werror"), None) => {
            following.is_none_or(|next| !MODERN.warning_kinds.contains(&next.word.text))
        }
        (Some("--Werror"), Some(kinds)) => {
            kinds.split(',').any(|kind| is_unlisted(&MODERN.warning_kinds, kind))
        }
        (Some("--std"), Some(standard)) => is_unlisted(&MODERN.standards, standard),
        _ => MODERN.host_option.is_match(&setting.word.text),
    }
}

/// Clang compiles CUDA too, and takes all of these.
pub(super) fn may_be_for_clang(context: &Context, setting: &Setting) -> bool {
    let is_clang = |text: &str| text.to_ascii_lowercase().contains("clang");
    let mut compilers = context.writes("CMAKE_CUDA_COMPILER").iter();
    compilers.any(|(_, write)| is_clang(&write.value.outline()))
        || asks_about(context.logic, setting.when(), |name| {
            name == "CMAKE_CUDA_COMPILER_ID" || name.contains("CUDA") && is_clang(name)
        })
}

pub(super) fn writes_cuda_flags(step: &Step) -> bool {
    step.writes.iter().any(|write| write.name.starts_with("CMAKE_CUDA_FLAGS"))
}

fn kept_from_nvcc(context: &Context, setting: &Setting) -> Option<Fix> {
    let project = context.project;
    let place = setting.word.spelling(context)?;
    let site = fix::site_at(project, place)?;
    let argument = project[site].arguments.iter().find(|one| one.span.contains(place.span))?;
    // A variable that holds the option may have other uses.
    let is_direct = |step: &Step| match setting.route {
        Route::Flags => writes_cuda_flags(step),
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
