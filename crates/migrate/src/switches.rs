//! The options that guard a project's CUDA code, which verification switches over.

use cumigrate_model::{Atom, Symbol, is_true};
use itertools::Itertools;

use crate::facts::{CallSite, Facts};

pub(crate) fn of(facts: &Facts) -> Vec<(String, String)> {
    let project = facts.project;
    let guarded = project
        .loads()
        .chain(facts.sites.iter().flat_map(CallSite::steps))
        .chain(facts.flag_writes());
    let atoms = guarded.map(|step| step.when).unique().flat_map(|when| facts.logic.atoms(when));
    let switches = atoms.filter_map(|atom| {
        let Atom::IsTrue(contents) = atom else {
            return None;
        };
        let (name, is_on) = match contents.iter().exactly_one().ok()?.symbol()? {
            Symbol::Cache { name, default }
                if facts.writes(name).iter().any(|(step, _)| {
                    step.has("BOOL") || project.name(step).ends_with("option")
                }) =>
            {
                (name, default.text().is_none_or(|text| is_true(&text)))
            }
            Symbol::Outside(name)
                if ["WITH_", "USE_", "ENABLE_", "BUILD_"]
                    .iter()
                    .any(|part| name.contains(part))
                    && !name.starts_with("CMAKE_") =>
            {
                (name, false)
            }
            _ => return None,
        };
        Some((name.to_string(), if is_on { "OFF" } else { "ON" }.to_owned()))
    });
    switches.unique().collect()
}
