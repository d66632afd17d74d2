//! Projects that use FindCUDA's commands, and leave loading it to a parent or a package.

use cumigrate_model::{Cause, Project};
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
    /// It lies in a project that never adds it, and that would now hand on CMake's own flags.
    Fragment,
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
            Self::Fragment => {
                "no project adds this folder, so only its own calls are rewritten".to_owned()
            }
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
    Some(match package.and_then(|find| find.word(0)) {
        Some(name) => OpenProject::Package(name),
        None if declaration.is_none() && is_left_out(facts) => OpenProject::Fragment,
        None => OpenProject::Parent,
    })
}

/// Whether the outermost project around this folder is known never to add it.
fn is_left_out(facts: &Facts) -> bool {
    let (tree, own) = (facts.code.tree(), &facts.project.files()[0].path);
    let scripts = own.ancestors().skip(2).map(|folder| folder.join("CMakeLists.txt"));
    let host = scripts.filter(|script| tree.kind(script).is_some()).last();
    host.map(|script| Project::load(tree, &script)).is_some_and(|host| {
        host.limit_passed.is_none()
            && host.loads().next().is_some()
            && host.files().iter().all(|file| file.path != *own)
            && host.unseen.iter().all(|it| it.cause != Cause::ComputedPath)
    })
}
