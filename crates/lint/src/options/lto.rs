//! `host-lto`: the host compiler's link-time optimisation on what nvcc generates.

use cumigrate_model::{Condition, Target};
use cumigrate_rules::Severity;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::host;
use crate::build::{self, CudaTarget, Route, Setting, expressions};
use crate::conditions::{coincide, texts};
use crate::context::Context;
use crate::{Finding, Fix, fix};

pub(super) fn check<'p>(context: &Context<'p>, targets: &[CudaTarget<'_, 'p>]) -> Vec<Finding> {
    let optimised = targets.iter().filter_map(|of| Some((of, switch(context, of)?))).collect_vec();
    let made: FxHashSet<_> = optimised.iter().map(|(of, _)| of.target.definitions[0].id).collect();
    let findings = optimised.iter().filter_map(|&(of, setting)| {
        let is_merged =
            |other: &Target| context.is_static(other) || other.definitions[0].has("OBJECT");
        let together = context.targets.link_closure(of.target).into_iter().filter(|other| {
            let is_optimised = other.definitions.first().is_some_and(|it| made.contains(&it.id));
            other.is(of.target) || is_optimised && is_merged(other)
        });
        let sources = together.flat_map(|target| build::sources::for_cuda(context, target));
        let mut sources =
            sources.filter(|source| coincide(context.logic, source.when, setting.when()));
        let is_for_one_source = matches!(setting.route, Route::Verbatim(step)
            if step.has("SOURCE") || context.project.name(step) == "set_source_files_properties");
        let has_several = sources.nth(1).is_some() && !is_for_one_source;
        let finding = context
            .finding(
                "host-lto",
                setting.place(context)?,
                "-flto reaches the host compiler for CUDA sources",
            )
            .because(
                "a link with two such objects fails: \"symbol `fatbinData' is already defined\"",
            )
            .with_help("give it to C and C++ alone, or use INTERPROCEDURAL_OPTIMIZATION")
            .with_fix(withheld(context, setting));
        Some(if has_several { finding } else { finding.at_most(Severity::Note) })
    });
    findings.collect()
}

/// The options that a setting hands to the host compiler.
fn for_host<'s>(setting: &'s Setting) -> Vec<&'s str> {
    match setting.long() {
        Some("--compiler-options") => {
            setting.value().unwrap_or_default().split([',', ' ', '"', '\'']).collect()
        }
        Some(_) => Vec::new(),
        None => vec![setting.word.text.as_str()],
    }
}

/// `-flto=thin` and `-flto=full` are Clang's.
fn is_gccs_lto(option: &str) -> bool {
    option == "-flto"
        || option.strip_prefix("-flto=").is_some_and(|it| !["thin", "full"].contains(&it))
}

/// The setting that switches it on, unless a later one switches it off.
fn switch<'t, 'p>(context: &Context, of: &'t CudaTarget<'_, 'p>) -> Option<&'t Setting<'p>> {
    let mut off = Condition::NEVER;
    of.settings.iter().rev().find(|setting| {
        if for_host(setting).contains(&"-fno-lto") {
            off = context.logic.or(off, setting.when());
        }
        for_host(setting).into_iter().any(is_gccs_lto)
            && !context.logic.implies(setting.when(), off)
            && !host::may_be_for_clang(context, setting)
            && coincide(context.logic, setting.when(), of.when)
            && context.accepts(setting.when(), |atom| {
                let text =
                    expressions::asked(atom).map_or_else(|| texts(atom).join(" "), str::to_owned);
                (text.contains("Clang") && !text.contains("GNU")).then_some(false)
            })
    })
}

fn withheld(context: &Context, setting: &Setting) -> Option<Fix> {
    let (project, place) = (context.project, setting.spelling(context)?);
    let site = fix::site_at(project, place)?;
    let is_alone = for_host(setting).len() == 1;
    let is_whole = project[site].arguments.iter().any(|it| it.content == place.span);
    let edit = match setting.route {
        Route::Options(step) if step.site == site && is_whole && setting.long().is_none() => {
            fix::wrap(project, place, host::NOT_FOR_CUDA, ">")
        }
        Route::Flags if is_alone && project.visits(site).all(host::writes_cuda_flags) => {
            fix::remove_words(project, place)?
        }
        _ => return None,
    };
    Some(Fix::changing([edit]))
}
