//! `language-in-function` and `language-too-deep`: the language is on only where its variables are.

use cumigrate_model::{Condition, DirectoryId, Meaning, Step, StepId, Target};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::build::{self, CudaTarget};
use crate::conditions::coincide;
use crate::context::Context;
use crate::directories::Inherited;
use crate::leftovers::is_independent;
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let top = context.project.top();
    let is_everywhere = |&(step, _): &(&Step, Condition)| reaches(context, step, top);
    if context.enablings.iter().all(is_everywhere) {
        return Vec::new();
    }
    let coverage = Coverage::of(context);
    let uncovered = targets.iter().filter(|of| !coverage.includes(context, of.definition, of.when));
    let compiling = uncovered.filter_map(|of| {
        let need = format!("{} has CUDA sources", build::name(of.definition));
        unmet(context, of.definition, of.when, &need)
    });
    let programs = context.targets.all().flat_map(|target| {
        let definitions = target.definitions.iter();
        let made = definitions.filter(|step| context.project.name(step) == "add_executable");
        made.map(move |&definition| (target, definition))
    });
    let programs = programs.filter(|(_, made)| !coverage.includes(context, made, made.when));
    let linking = programs.filter_map(|(program, definition)| {
        let (library, when) = library_in_need(context, program, targets)?;
        let need = format!("{} links {}", build::name(definition), build::name(library.definition));
        unmet(context, definition, context.logic.and(definition.when, when), &need)
    });
    compiling.chain(linking).unique_by(|finding| (finding.path.clone(), finding.span)).collect()
}

/// The function call or `block()` whose end takes the language's variables with it.
pub(crate) fn inner_scope<'p>(context: &Context<'p>, step: &'p Step) -> Option<&'p Step> {
    let outer = context.project.ancestry(step).skip(1);
    outer.take_while(|outer| outer.directory == step.directory).find(|outer| {
        let is_block = context.project.name(outer) == "block"
            && (!outer.has("SCOPE_FOR") || outer.has("VARIABLES"));
        outer.meaning == Meaning::OwnFunction || is_block
    })
}

fn reaches_all(context: &Context, enabling: &Step) -> bool {
    // Nothing says from where a function that the project never calls will be called.
    context.is_uncalled(enabling) || context.policies.is_new("CMP0220", (4, 5), enabling)
}

/// Whether a directory ends with the variables that `enabling` sets.
fn reaches(context: &Context, enabling: &Step, directory: DirectoryId) -> bool {
    let project = context.project;
    if reaches_all(context, enabling) {
        return true;
    }
    let scope = inner_scope(context, enabling);
    let Some(added) = project[directory].added_by.filter(|_| directory != enabling.directory)
    else {
        return directory == enabling.directory && scope.is_none();
    };
    let mut path = project.ancestry(&project[added]);
    added > enabling.id
        && project.is_within(directory, enabling.directory)
        && scope.is_none_or(|scope| path.any(|outer| outer.id == scope.id))
}

/// A static library with CUDA code that leaves the program without a runtime or a device link.
fn library_in_need<'t, 'c, 'p>(
    context: &Context<'p>,
    program: &Target<'p>,
    targets: &'t [CudaTarget<'c, 'p>],
) -> Option<(&'t CudaTarget<'c, 'p>, Condition)> {
    let linked =
        build::linked(context, program, |owner, link| build::is_handed_on(context, owner, link));
    let mut links = linked.iter().flat_map(|(target, _)| &target.links);
    let may_have_runtime = links.any(|link| {
        let name = link.item.value.outline();
        let is_own = context.targets.get(&link.item.value).is_some_and(Target::is_built);
        let package = name.split_once("::").map(|(package, _)| package).filter(|_| !is_own);
        let is_foreign = package.is_some_and(|name| name != "CUDA" && !is_independent(name));
        name.contains("cudart") || name.contains('?') && !is_own || is_foreign
    });
    linked.iter().skip(1).find_map(|&(library, when)| {
        let library = build::visits(targets, library).first()?;
        let is_on = |property| build::is_on(context, library, property) != Condition::NEVER;
        let lacks_device_link =
            is_on("CUDA_SEPARABLE_COMPILATION") && !is_on("CUDA_RESOLVE_DEVICE_SYMBOLS");
        (context.is_static(library.target) && (lacks_device_link || !may_have_runtime))
            .then(|| (library, context.logic.and(when, library.when)))
    })
}

/// Where the language is on, or may be.
pub(super) struct Coverage<'p> {
    everywhere: Condition,
    enablings: Inherited<'p>,
    conditions: FxHashMap<StepId, Condition>,
    unknown_includes: Inherited<'p>,
}

impl<'p> Coverage<'p> {
    pub fn of(context: &Context<'p>) -> Self {
        let (project, enablings) = (context.project, &context.enablings);
        let unbounded = enablings.iter().filter(|(step, _)| reaches_all(context, step));
        let unknown = project.unresolved.iter().map(|&step| &project[step]);
        let includes = unknown.filter(|step| project.name(step) == "include");
        Self {
            everywhere: context.logic.any(unbounded.map(|&(_, when)| when)),
            enablings: Inherited::new(project, enablings.iter().map(|&(step, _)| step)),
            conditions: enablings.iter().map(|&(step, when)| (step.id, when)).collect(),
            unknown_includes: Inherited::new(project, includes),
        }
    }

    /// Whether that holds at the end of a target's directory.
    pub fn includes(&self, context: &Context, definition: &Step, when: Condition) -> bool {
        let (logic, directory) = (context.logic, definition.directory);
        logic.overlap(self.everywhere, when)
            || self.unknown_includes.around(directory).next().is_some()
            || self.enablings.around(directory).any(|step| {
                logic.overlap(self.conditions[&step.id], when) && reaches(context, step, directory)
            })
    }
}

fn unmet(context: &Context, definition: &Step, when: Condition, need: &str) -> Option<Finding> {
    let project = context.project;
    let mut enablings = context.enablings.iter();
    let &(enabling, _) = enablings.find(|(_, enabled)| coincide(context.logic, *enabled, when))?;
    let place = project.place(enabling.site);
    let finding = if inner_scope(context, enabling).is_some() {
        let message = format!("CUDA is enabled only until this scope ends, but {need}");
        context
            .finding("language-in-function", place, message)
            .with_help("enable it at file scope, or in a macro")
    } else {
        let message = format!("CUDA is enabled only from this directory down, but {need} outside");
        context
            .finding("language-too-deep", place, message)
            .with_help("enable it in a directory that holds both")
    };
    Some(finding.with_fix(enabled_again(context, enabling, definition.directory)))
}

/// Enables the language again after the call that led to `enabling`, when its settings are made.
fn enabled_again(context: &Context, enabling: &Step, directory: DirectoryId) -> Option<Fix> {
    let project = context.project;
    let mut calls = project.ancestry(enabling).skip(1).filter(|outer| {
        outer.meaning != Meaning::Ordinary || project.name(outer) == "add_subdirectory"
    });
    let call = calls.find(|call| reaches(context, call, directory))?;
    let edit = fix::insert_after(project, call.site, "enable_language(CUDA)");
    (call.when == enabling.when && project.visits(call.site).count() == 1)
        .then(|| Fix::changing([edit]))
}
