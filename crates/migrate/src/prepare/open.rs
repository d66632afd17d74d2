//! Projects that use FindCUDA's commands, and leave loading it to a parent or a package.

use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Module};
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::{Facts, pattern};
use crate::plan::Plan;

/// Who loaded FindCUDA for a project that does not.
#[derive(Clone, Debug)]
pub(crate) enum OpenProject {
    Package(String),
    /// It may also have handed flags in.
    Parent,
}

impl OpenProject {
    pub fn note(&self) -> String {
        match self {
            Self::Package(name) => {
                format!("the project now finds CUDA itself, where it relied on {name} for that")
            }
            Self::Parent => "a parent project loaded FindCUDA for this one; its CUDA_NVCC_FLAGS \
                             and CMAKE_CXX_FLAGS still reach nvcc here, its other FindCUDA \
                             settings do not"
                .to_owned(),
        }
    }
}

/// Adds the load that the project has been relying on.
pub(super) fn load_module(facts: &Facts, plan: &mut Plan) -> Option<OpenProject> {
    let project = facts.project;
    let calls = facts.needing_module().collect_vec();
    if project.loads().next().is_some()
        || facts.module != Module::Stock
        || !facts.is_whole_project()
    {
        return None;
    }
    let first = calls.first()?;
    let package = project.steps_named(&["find_package"]).find(|find| {
        find.id < first.id
            && find.word(0).is_some_and(|name| pattern(&CONVENTIONS.runs_findcuda).is_match(&name))
    });
    let declaration = facts.first_in(project.top(), "project");
    let earliest = package.or(declaration).map(|step| step.id);
    let results = inventory::outputs().keys().flat_map(|name| facts.reads(name));
    let uses = results.map(|(step, _)| *step).filter(|step| Some(step.id) > earliest);
    let anchor = facts.anchor(&uses.chain(calls).collect_vec())?;
    let required = if facts.reads("CUDA_FOUND").is_empty() { " REQUIRED" } else { "" };
    plan.editor.insert_before(
        anchor.site,
        Rank::Toolkit,
        vec![format!("find_package(CUDA{required})")],
    );
    Some(package.and_then(|find| find.word(0)).map_or(OpenProject::Parent, OpenProject::Package))
}
