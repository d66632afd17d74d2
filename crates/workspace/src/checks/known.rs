//! Sets aside the findings that a baseline lists.

use std::iter;

use cumigrate_lint::Finding;

use super::Sources;
use crate::paths::{self, folder_of};
use crate::settings::Settings;

/// The findings that are new, and those that a baseline knows. `findings` are in file order.
pub fn set_aside(
    findings: Vec<Finding>,
    sources: &Sources,
    settings: &Settings,
) -> (Vec<Finding>, Vec<Finding>) {
    if settings.request.ignores_baselines {
        return (findings, Vec::new());
    }
    let of_each_file = findings.chunk_by(|one, next| one.path == next.path);
    let known: Vec<_> =
        of_each_file.flat_map(|it| which_are_known(it, sources, settings)).collect();
    let (old, new): (Vec<_>, Vec<_>) = iter::zip(findings, known).partition(|&(_, known)| known);
    let strip = |pairs: Vec<(Finding, bool)>| pairs.into_iter().map(|pair| pair.0).collect();
    (strip(new), strip(old))
}

fn which_are_known(findings: &[Finding], sources: &Sources, settings: &Settings) -> Vec<bool> {
    let file = &findings[0].path;
    let Some(path) = settings.baseline_of(file) else {
        return vec![false; findings.len()];
    };
    // The run fails for that. It must not also fix what the baseline may have listed.
    let Some(baseline) = settings.read_baseline(&path) else {
        return vec![true; findings.len()];
    };
    baseline.knows(&paths::relative(file, folder_of(&path)), findings, &sources[file])
}
