//! Projects that use FindCUDA's commands, and leave loading it to a parent or a package.

use cumigrate_model::{Cause, Project, Step};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Module};
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::{Facts, pattern};
use crate::plan::{Plan, Planned};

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
pub(super) fn load_module(facts: &Facts, plan: &mut Plan) -> Option<Planned<OpenProject>> {
    let project = facts.project;
    let calls = facts.needing_module().collect_vec();
    if facts.module != Module::Stock || !facts.is_whole_project() {
        return None;
    }
    if project.loads().next().is_some() {
        return load_as_subdirectory(facts, &calls, plan);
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
    Some(Ok(match package.and_then(|find| find.word(0)) {
        Some(name) => OpenProject::Package(name),
        None if declaration.is_none() && is_left_out(facts) => OpenProject::Fragment,
        None => OpenProject::Parent,
    }))
}

/// A library may load FindCUDA only where it is the top project, and else rely on its parent.
fn load_as_subdirectory<'p>(
    facts: &Facts<'p>,
    calls: &[&'p Step],
    plan: &mut Plan,
) -> Option<Planned<OpenProject>> {
    let project = facts.project;
    let at_top = project.loads().filter(|load| load.directory == project.top()).collect_vec();
    let is_under_test = |step: &&Step| {
        project.ancestry(step).any(|outer| facts.asks_for_parent(&project[outer.opener]))
    };
    if at_top.is_empty() || !at_top.iter().all(is_under_test) {
        return None;
    }
    // The walk answers some such tests as the top project would.
    let others = project.loads().filter(|load| !is_under_test(load)).collect_vec();
    let is_open = |step: &&Step| {
        at_top[0].id < step.id
            && !is_under_test(step)
            && !facts.logic.implies(step.when, facts.any_of(&others))
    };
    let calls = calls.iter().copied().filter(is_open).collect_vec();
    calls.first()?;
    // The parent decides whether there is CUDA, which no find of the project's own would keep.
    if facts.reads("CUDA_FOUND").iter().any(|(step, _)| is_open(step)) {
        let message = "as a subdirectory, this project lets its parent's FindCUDA decide on CUDA";
        return Some(facts.refuse(at_top[0].site, message, "parents-find"));
    }
    let results = inventory::outputs().keys().flat_map(|name| facts.reads(name));
    let uses = results.map(|(step, _)| *step).filter(is_open).chain(calls).collect_vec();
    let anchor = facts.anchor(&uses)?;
    if facts.logic.implies(anchor.when, facts.any_of(&at_top)) {
        // A second find would count as needless, so the first one moves.
        let mut results = inventory::outputs().keys().flat_map(|name| facts.reads(name));
        if results.any(|(step, _)| step.id < anchor.id)
            || at_top.iter().any(|it| it.items.len() != 2 || !it.has("REQUIRED"))
        {
            return None;
        }
        for load in &at_top {
            plan.editor.remove_command(load.site);
        }
    }
    let find = "find_package(CUDA REQUIRED)".to_owned();
    plan.editor.insert_before(anchor.site, Rank::Toolkit, vec![find]);
    Some(Ok(OpenProject::Parent))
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
